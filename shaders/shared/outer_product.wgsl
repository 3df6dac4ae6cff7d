// This file has the innermost step of a GEMM, on a 4x4 register tile.

// Returns `sums` plus the outer product of `left` and `right`. `sums[i]` is row i of the tile.
fn add_outer_product(sums: mat4x4f, left: vec4f, right: vec4f) -> mat4x4f {
    return mat4x4f(
        fma(left.xxxx, right, sums[0]),
        fma(left.yyyy, right, sums[1]),
        fma(left.zzzz, right, sums[2]),
        fma(left.wwww, right, sums[3]),
    );
}

// Returns `sums` plus the outer products of four steps, of which each operand has a vec4 apiece.
fn add_product(sums: mat4x4f, left: mat4x4f, right: mat4x4f) -> mat4x4f {
    let first = add_outer_product(sums, left[0], right[0]);
    let second = add_outer_product(first, left[1], right[1]);
    let third = add_outer_product(second, left[2], right[2]);
    return add_outer_product(third, left[3], right[3]);
}
