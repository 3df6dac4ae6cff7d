// The right operand and the result of a product, as row-major matrices. See left_matrix.wgsl.
// Constants: RIGHT_ALONG_DEPTH.
//
// @import shared/chunk1.wgsl | shared/chunk4.wgsl
// @import product/left_matrix.wgsl
// @constant RIGHT_ALONG_DEPTH: bool

struct Batch { right_step: u32 }

@group(0) @binding(2) var<uniform> batch: Batch;
@group(0) @binding(3) var<storage> right: array<f32>;
@group(0) @binding(4) var<storage> right_chunks: array<Chunk>;

alias Place = vec4u;

fn right_place(matrix: u32, columns: vec4u) -> Place {
    if !RIGHT_ALONG_DEPTH && WIDTH == 4u {
        return vec4u(matrix * (batch.right_step / 4u) + min(columns.x, product.columns - 4u) / 4u);
    }
    return matrix * batch.right_step + min(columns, vec4u(product.columns - 1u)) * select(1u, product.depth, RIGHT_ALONG_DEPTH);
}

fn right_quad(place: Place, k: u32) -> vec4f {
    if !RIGHT_ALONG_DEPTH && WIDTH == 4u {
        return vec4f(right_chunks[place.x + k * (product.columns / 4u)]);
    }
    let at = place + k * select(product.columns, 1u, RIGHT_ALONG_DEPTH);
    return vec4f(right[at.x], right[at.y], right[at.z], right[at.w]);
}

fn target_of(matrix: u32, column: u32) -> Target {
    let step = product.columns / WIDTH;
    return Target(matrix * product.rows * step + column / WIDTH, column, step, 0u);
}
