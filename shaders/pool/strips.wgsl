// This kernel finds the maximum or the mean of small windows, where the rows of the input and of
// the output are whole vectors of four. Each invocation takes a strip of four outputs across and
// ROWS down, so that windows which overlap share their loads and their reduction along a row.
//
// @import pool/pixels_f32.wgsl | pool/pixels_f16.wgsl
// @import pool/ranks.wgsl
// @import shared/grid.wgsl
// @constant IS_MAX: bool. Whether it finds the maximum. It finds the mean otherwise.
// @constant WINDOW_HEIGHT: u32
// @constant WINDOW_WIDTH: u32
// @constant STRIDE_Y: u32
// @constant STRIDE_X: u32
// @constant PADDING_X: u32. The columns to the left of the image that the windows hang over.
// @constant ROWS: u32. The output rows of a strip.

struct Shape {
    // The strips of all planes, and those down one plane.
    strips: u32,
    strips_down: u32,
    // The sizes of a plane. Widths are counted in vectors.
    in_height: u32,
    in_vectors: u32,
    out_height: u32,
    out_vectors: u32,
    // The rows above the image that the windows hang over.
    padding_y: u32,
}

@group(0) @binding(1) var<uniform> shape: Shape;
@group(0) @binding(2) var<storage> input: array<Pixels>;
@group(0) @binding(3) var<storage, read_write> output: array<Pixels>;

const THREADS = 128u;
// A strip's line of input starts with this many vectors of padding, at the left border.
const VECTORS_BEFORE = (PADDING_X + 3u) / 4u;
// Its first window starts at this pixel of the line.
const FIRST_PIXEL = 4u * VECTORS_BEFORE - PADDING_X;
const LINE_VECTORS = (FIRST_PIXEL + 3u * STRIDE_X + WINDOW_WIDTH + 3u) / 4u;
const IN_ROWS = (ROWS - 1u) * STRIDE_Y + WINDOW_HEIGHT;

// A term is the rank of a pixel for a maximum, and the bits of its f32 for a mean. Either way a
// term of 0 changes nothing, and stands for the padding.
fn terms_of(pixels: Pixels) -> vec4u {
    if IS_MAX {
        return ranks_of(bits_of(pixels));
    }
    return bitcast<vec4u>(floats_of(pixels));
}

fn combined(a: vec4u, b: vec4u) -> vec4u {
    if IS_MAX {
        return max(a, b);
    }
    return bitcast<vec4u>(bitcast<vec4f>(a) + bitcast<vec4f>(b));
}

// Reduces one row of each of the four windows at `out_vector`. A row outside the image gives 0.
fn reduced_row(plane: u32, row: u32, out_vector: u32) -> vec4u {
    var line: array<u32, 4u * LINE_VECTORS>;
    for (var i = 0u; i < LINE_VECTORS; i++) {
        // Before the first vector, this wraps to beyond the last.
        let vector = out_vector * STRIDE_X + i - VECTORS_BEFORE;
        let is_inside = (row < shape.in_height) & (vector < shape.in_vectors);
        let index = (plane * shape.in_height + row) * shape.in_vectors + vector;
        // With no branch around them, loads overlap.
        let terms = select(vec4u(), terms_of(input[select(0u, index, is_inside)]), is_inside);
        for (var component = 0u; component < 4u; component++) {
            line[4u * i + component] = terms[component];
        }
    }
    var result = vec4u();
    for (var x = FIRST_PIXEL; x < FIRST_PIXEL + WINDOW_WIDTH; x++) {
        let terms = vec4u(
            line[x],
            line[x + STRIDE_X],
            line[x + 2u * STRIDE_X],
            line[x + 3u * STRIDE_X],
        );
        result = combined(result, terms);
    }
    return result;
}

// Returns how many of `count` rows or columns from `first` on lie within the image. `first` counts
// the padding.
fn count_inside(first: vec4u, count: u32, padding: u32, size: u32) -> vec4u {
    return min(first + count, vec4u(padding + size)) - max(first, vec4u(padding));
}

fn means(sums: vec4u, out_y: u32, out_vector: u32) -> Pixels {
    let top = vec4u(out_y * STRIDE_Y);
    let lefts = (4u * out_vector + vec4u(0u, 1u, 2u, 3u)) * STRIDE_X;
    let rows = count_inside(top, WINDOW_HEIGHT, shape.padding_y, shape.in_height);
    let columns = count_inside(lefts, WINDOW_WIDTH, PADDING_X, 4u * shape.in_vectors);
    return pixels_of_floats(bitcast<vec4f>(sums) / vec4f(rows * columns));
}

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_index) local_index: u32,
) {
    let strip = (origin.x + workgroup_id.x) * THREADS + local_index;
    if strip >= shape.strips {
        return;
    }
    let out_vector = strip % shape.out_vectors;
    let first_out_y = strip / shape.out_vectors % shape.strips_down * ROWS;
    let plane = strip / shape.out_vectors / shape.strips_down;

    var rows: array<vec4u, IN_ROWS>;
    for (var y = 0u; y < IN_ROWS; y++) {
        // Above the first row, this wraps to beyond the last.
        rows[y] = reduced_row(plane, first_out_y * STRIDE_Y + y - shape.padding_y, out_vector);
    }
    for (var i = 0u; i < ROWS; i++) {
        var result = rows[i * STRIDE_Y];
        for (var y = 1u; y < WINDOW_HEIGHT; y++) {
            result = combined(result, rows[i * STRIDE_Y + y]);
        }
        let out_y = first_out_y + i;
        if out_y < shape.out_height {
            let index = (plane * shape.out_height + out_y) * shape.out_vectors + out_vector;
            if IS_MAX {
                output[index] = pixels_of_bits(bits_of_ranks(result));
            } else {
                output[index] = means(result, out_y, out_vector);
            }
        }
    }
}
