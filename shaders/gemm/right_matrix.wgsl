// This file reads the right operand of a GEMM and places its result, both as packed matrices.
// left_matrix.wgsl explains the terms. The alternative is conv/patches.wgsl.
//
// @import shared/vector1.wgsl | shared/vector4.wgsl
// @import gemm/left_matrix.wgsl
// @constant RIGHT_ALONG_K: bool. Whether neighbours in the right operand's memory lie along K.
// @constant RIGHT_IN_RUNS: bool. Whether the right operand is read in runs.

struct Batch {
    // The distance between the right matrices. It is 0 for one that the whole batch shares.
    right_step: u32,
}

@group(0) @binding(2) var<uniform> batch: Batch;
// These are two views of the right operand.
@group(0) @binding(3) var<storage> right: array<Operand>;
@group(0) @binding(4) var<storage> right_vec4s: array<vec4<Operand>>;

alias Place = vec4u;

// Returns the place of the four columns, or in runs that of the first alone.
fn right_place(matrix: u32, columns: vec4u) -> Place {
    if RIGHT_IN_RUNS {
        let column = min(columns.x, gemm.columns - 1u);
        return vec4u(matrix * (batch.right_step / 4u) + column * (gemm.k / 4u));
    }
    if !RIGHT_ALONG_K && VECTOR_WIDTH == 4u {
        return vec4u(matrix * (batch.right_step / 4u) + min(columns.x, gemm.columns - 4u) / 4u);
    }
    let matrix_start = matrix * batch.right_step;
    let clamped_columns = min(columns, vec4u(gemm.columns - 1u));
    return matrix_start + clamped_columns * select(1u, gemm.k, RIGHT_ALONG_K);
}

fn right_vec4(place: Place, k: u32) -> vec4f {
    if RIGHT_IN_RUNS {
        return vec4f(right_vec4s[place.x + k / 4u]);
    }
    if !RIGHT_ALONG_K && VECTOR_WIDTH == 4u {
        return vec4f(right_vec4s[place.x + k * (gemm.columns / 4u)]);
    }
    let index = place + k * select(gemm.columns, 1u, RIGHT_ALONG_K);
    return vec4f(vec4(right[index.x], right[index.y], right[index.z], right[index.w]));
}

fn target_of(matrix: u32, column: u32) -> Target {
    let row_vectors = gemm.columns / VECTOR_WIDTH;
    let index = matrix * gemm.rows * row_vectors + column / VECTOR_WIDTH;
    return Target(index, column, row_vectors, 0u);
}
