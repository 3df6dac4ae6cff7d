// This file reads and writes the lines of one pass of Stockham's FFT along the middle axis of a
// tensor `[outer, n, inner]`. Earlier passes have done transforms of `done` points, and this one
// makes those LENGTH times as long. Its line `j` takes the points `j + k n / LENGTH`.
//
// The first pass also fits the signal to n points, and the last one scales and cuts the result.
//
// @import fft/butterflies.wgsl
// @import fft/complex_output.wgsl | fft/real_output.wgsl
// @constant LENGTH: u32. The points of a line.
// @constant Input: type. It is vec2f, or f32 for a real signal.
// @constant IS_REAL: bool. Whether the input is real.
// @constant MIRRORS: bool. Whether the input is the first half of a signal with Hermitian symmetry.
// @constant PADS: bool. Whether some of the n points lie past the input, and are 0.
// @constant READS_ACROSS: bool. Whether neighbours in the input belong to neighbouring lines.
// @constant WRITES_ACROSS: bool. Whether neighbours in the output do.
// @constant IS_FIRST: bool. Whether this is the first pass.
// @constant HAS_INPUT_FACTORS: bool. Whether each input point is multiplied by one.
// @constant HAS_OUTPUT_FACTORS: bool. Whether each output point is.

struct Shape {
    // The lines of the whole tensor, and those of one index of `outer`.
    lines: u32,
    columns: u32,
    inner: u32,
    done: u32,
    // It is n / LENGTH, and n / LENGTH / done.
    point_step: u32,
    root_step: u32,
    // The points of the signal, and the size of the middle axis of the input.
    signal_length: u32,
    input_length: u32,
    // Each `done * inner` lines write a block of this many places. The last pass may cut it short.
    output_block: u32,
    // Where the tables start in `twiddles`: that of this pass's stages, and those of the nth roots.
    stage_table: u32,
    fine_table: u32,
    coarse_roots: u32,
    // An inverse transform conjugates what it reads and writes, through these factors of the parts.
    input_sign: f32,
    real_scale: f32,
    imaginary_scale: f32,
}

@group(0) @binding(1) var<uniform> shape: Shape;
@group(0) @binding(2) var<storage> input: array<Input>;
@group(0) @binding(5) var<storage> input_factors: array<vec2f>;
@group(0) @binding(6) var<storage> output_factors: array<vec2f>;

const FINE_ROOTS = 1024u;

// Returns the nth root of unity of this number, as a coarse root times a fine one. The fine roots
// are stored less 1, so that the product adds next to no error.
fn root_of_unity(number: u32) -> vec2f {
    let fine = twiddles[shape.fine_table + number % FINE_ROOTS];
    let coarse_number = min(number / FINE_ROOTS, shape.coarse_roots - 1u);
    let coarse = twiddles[shape.fine_table + FINE_ROOTS + coarse_number];
    return coarse + complex_product(coarse, fine);
}

// Where a line lies. A size that must be 1 is written so, which turns the places of a line of
// neighbours into constant offsets.
struct Line {
    inner: u32,
    // The place of its index 0 along the middle axis of the input.
    input_start: u32,
    // The indices of its inputs along that axis start here, and rise by this step.
    first_input: u32,
    input_step: u32,
    // The place of its block of the output, and the same two for its places within that.
    output_start: u32,
    first_output: u32,
    output_step: u32,
    // Point k is multiplied by the root of unity whose number is k times this.
    root_step: u32,
}

fn line_of(number: u32) -> Line {
    let columns = select(1u, shape.columns, READS_ACROSS);
    let inner = select(1u, shape.inner, READS_ACROSS && WRITES_ACROSS);
    let done = select(shape.done, 1u, IS_FIRST);
    let column = number % columns;
    // This many neighbouring lines write neighbours.
    let run = done * inner;
    return Line(
        inner,
        number / columns * shape.input_length * inner + column % inner,
        column / inner,
        select(1u, shape.point_step, READS_ACROSS),
        number / run * shape.output_block,
        number % run,
        run,
        number % run / inner * shape.root_step,
    );
}

fn read_point(line: Line, k: u32) -> vec2f {
    let index = line.first_input + k * line.input_step;
    let is_mirrored = MIRRORS && 2u * index > shape.signal_length;
    var stored = select(index, shape.signal_length - index, is_mirrored);
    let exists = (index < shape.signal_length) & (stored < shape.input_length);
    if PADS || MIRRORS {
        stored = min(stored, shape.input_length - 1u);
    }
    var z = vec2f(input[line.input_start + stored * line.inner]);
    if !IS_FIRST {
        return complex_product(z, root_of_unity(k * line.root_step));
    }
    z.y = select(z.y * select(shape.input_sign, -shape.input_sign, is_mirrored), 0.0, IS_REAL);
    if HAS_INPUT_FACTORS {
        z = complex_product(z, input_factors[min(index, shape.signal_length - 1u)]);
    }
    return select(z, vec2f(), PADS && !exists);
}

fn write_point(line: Line, k: u32, point: vec2f) {
    let place = line.first_output + k * line.output_step;
    if place < shape.output_block {
        var z = point * vec2f(shape.real_scale, shape.imaginary_scale);
        if HAS_OUTPUT_FACTORS {
            z = complex_product(z, output_factors[place / line.inner]);
        }
        store(line.output_start + place, z);
    }
}
