// This file describes a batch of GEMMs, and reads their left operand. That operand is `rows` by
// `k`, and the right one is `k` by `columns`. Another file reads the right operand and places the
// result, through `right_place`, `right_vec4` and `target_of`.
//
// Operands are read four rows or four columns at a time. A place says where the four lie, and gives
// a vec4 of their values for each k. A row or column past the edge repeats another, and its sums
// are never stored.
//
// An operand that lies along K in whole vec4s may be read in runs instead. A place is then that of
// one row or column, and gives its values for four steps of K.
//
// @import shared/vector1.wgsl | shared/vector4.wgsl
// @import reduce/epilogue.wgsl
// @constant Operand: type. The type of the matrices' values.
// @constant LEFT_ALONG_K: bool. Whether neighbours in the left operand's memory lie along K.
// @constant LEFT_IN_RUNS: bool. Whether the left operand is read in runs.
// @constant WHOLE_ROWS: bool. Whether no workgroup hangs over the last row.
// @needs RIGHT_VEC4S

struct Gemm {
    matrices: u32,
    rows: u32,
    columns: u32,
    k: u32,
    // The number of parts that K is split into, and the length of each but the last.
    splits: u32,
    split_k: u32,
    // The distance between the partial sums of neighbouring splits, counted in vectors.
    split_vectors: u32,
    // The distance between the left matrices. It is 0 for one that the whole batch shares.
    left_step: u32,
}

@group(0) @binding(1) var<uniform> gemm: Gemm;
// These are two views of the left operand.
@group(0) @binding(5) var<storage> left: array<Operand>;
@group(0) @binding(6) var<storage> left_vec4s: array<vec4<Operand>>;

const COMPONENTS = vec4u(0u, 1u, 2u, 3u);
// The distance between the four columns of a vec4. Where memory moves one float at a time,
// neighbouring columns go to neighbouring invocations instead.
const COLUMN_SPREAD = select(RIGHT_VEC4S, 1u, VECTOR_WIDTH == 4u);

// The place of one column in the result.
struct Target {
    // The indices of the output and of the bias in the first row.
    index: u32,
    bias_index: u32,
    // The steps of both from one row to the next.
    step: u32,
    bias_step: u32,
}

// Returns the place of the four rows from `row` on, or in runs that of `row` alone.
fn left_place(matrix: u32, row: u32) -> vec4u {
    if LEFT_IN_RUNS {
        return vec4u(matrix * (gemm.left_step / 4u) + min(row, gemm.rows - 1u) * (gemm.k / 4u));
    }
    if !LEFT_ALONG_K && VECTOR_WIDTH == 4u {
        return vec4u(matrix * (gemm.left_step / 4u) + min(row, gemm.rows - 4u) / 4u);
    }
    let clamped_rows = min(row + COMPONENTS, vec4u(gemm.rows - 1u));
    let rows = select(clamped_rows, row + COMPONENTS, WHOLE_ROWS);
    return matrix * gemm.left_step + rows * select(1u, gemm.k, LEFT_ALONG_K);
}

fn left_vec4(place: vec4u, k: u32) -> vec4f {
    if LEFT_IN_RUNS {
        return vec4f(left_vec4s[place.x + k / 4u]);
    }
    if !LEFT_ALONG_K && VECTOR_WIDTH == 4u {
        return vec4f(left_vec4s[place.x + k * (gemm.rows / 4u)]);
    }
    let index = place + k * select(gemm.rows, 1u, LEFT_ALONG_K);
    return vec4f(vec4(left[index.x], left[index.y], left[index.z], left[index.w]));
}

// Emits the sum for one row of `column`. The outputs of its split begin at `split_start`.
fn emit_row(split_start: u32, column: Target, row: u32, sum: Vector) {
    if WHOLE_ROWS || row < gemm.rows {
        let index = split_start + column.index + row * column.step;
        emit(index, sum, column.bias_index + row * column.bias_step);
    }
}
