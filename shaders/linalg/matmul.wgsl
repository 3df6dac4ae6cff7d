// The operands of tile_product.wgsl for a batch of row-major matrices, either of them transposed.

// How far apart the matrices of a batch are: 0 for one that all share.
struct Batch { left_step: u32, right_step: u32 }

@group(0) @binding(2) var<uniform> batch: Batch;
// Each operand is bound twice: a quad is a chunk along a row, but four floats down a column.
@group(0) @binding(3) var<storage> left: array<f32>;
@group(0) @binding(4) var<storage> left_chunks: array<Chunk>;
@group(0) @binding(5) var<storage> right: array<f32>;
@group(0) @binding(6) var<storage> right_chunks: array<Chunk>;

fn left_quad(matrix: u32, row: u32, k: u32) -> vec4f {
    var quad = vec4f();
    for (var i = 0u; i < 4u; i += select(WIDTH, 1u, LEFT_ALONG_DEPTH)) {
        if row + i < product.rows {
            if LEFT_ALONG_DEPTH {
                quad[i] = left[matrix * batch.left_step + (row + i) * product.depth + k];
            } else {
                quad = with_chunk(quad, i, left_chunks[(matrix * batch.left_step + k * product.rows + row + i) / WIDTH]);
            }
        }
    }
    return quad;
}

struct Place { start: u32, column: u32 }

fn place_of(matrix: u32, column: u32) -> Place {
    return Place(matrix * batch.right_step, column);
}

fn right_quad(place: Place, k: u32) -> vec4f {
    var quad = vec4f();
    for (var i = 0u; i < 4u; i += select(WIDTH, 1u, RIGHT_ALONG_DEPTH)) {
        let column = place.column + i;
        if column < product.columns {
            if RIGHT_ALONG_DEPTH {
                quad[i] = right[place.start + column * product.depth + k];
            } else {
                quad = with_chunk(quad, i, right_chunks[(place.start + k * product.columns + column) / WIDTH]);
            }
        }
    }
    return quad;
}

fn emit_quad(start: u32, matrix: u32, row: u32, column: u32, sums: vec4f) {
    for (var i = 0u; i < 4u; i += WIDTH) {
        if column + i < product.columns {
            emit(start + ((matrix * product.rows + row) * product.columns + column + i) / WIDTH, chunk_of(sums, i), column + i);
        }
    }
}
