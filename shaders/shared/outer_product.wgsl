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
