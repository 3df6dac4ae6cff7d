// This file reads and writes the lines of one pass of Stockham's FFT along the middle axis of a tensor
// `[outer, n, inner]`. Earlier passes have done transforms of `done` points, and this one makes those
// LENGTH times as long. Its line `j` takes the points `j + k n / LENGTH`.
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
    // The points of the signal, and the sizes of the middle axis of the input and the output.
    signal_length: u32,
    input_length: u32,
    output_length: u32,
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

// Returns the nth root of unity of this number, as a coarse root times a fine one. The fine roots are
// stored less 1, so that the product adds next to no error.
fn root_of_unity(number: u32) -> vec2f {
    let fine = twiddles[shape.fine_table + number % FINE_ROOTS];
    let coarse = twiddles[shape.fine_table + FINE_ROOTS + min(number / FINE_ROOTS, shape.coarse_roots - 1u)];
    return coarse + complex_product(coarse, fine);
}

fn read_point(line: u32, k: u32) -> vec2f {
    let column = line % shape.columns;
    let j = column / shape.inner;
    let index = j + k * shape.point_step;
    let is_mirrored = MIRRORS && 2u * index > shape.signal_length;
    var stored = select(index, shape.signal_length - index, is_mirrored);
    let exists = index < shape.signal_length && stored < shape.input_length;
    if PADS || MIRRORS {
        stored = min(stored, shape.input_length - 1u);
    }
    let row = line / shape.columns * shape.input_length + stored;
    var z = vec2f(input[row * shape.inner + column % shape.inner]);
    if !IS_FIRST {
        return complex_product(z, root_of_unity(k * (j % shape.done) * shape.root_step));
    }
    z.y = select(z.y * select(shape.input_sign, -shape.input_sign, is_mirrored), 0.0, IS_REAL);
    if HAS_INPUT_FACTORS {
        z = complex_product(z, input_factors[min(index, shape.signal_length - 1u)]);
    }
    return select(z, vec2f(), PADS && !exists);
}

fn write_point(line: u32, k: u32, point: vec2f) {
    let column = line % shape.columns;
    let j = column / shape.inner;
    let index = (j / shape.done * LENGTH + k) * shape.done + j % shape.done;
    if index < shape.output_length {
        var z = point * vec2f(shape.real_scale, shape.imaginary_scale);
        if HAS_OUTPUT_FACTORS {
            z = complex_product(z, output_factors[index]);
        }
        store((line / shape.columns * shape.output_length + index) * shape.inner + column % shape.inner, z);
    }
}
