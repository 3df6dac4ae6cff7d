// This file reads blocks of the operands straight from memory, for the kernels that stage nothing.
// A block has four rows or columns, and RUN_K steps of K.
//
// @import shared/outer_product.wgsl
// @import gemm/left_matrix.wgsl
// @import gemm/right_matrix.wgsl | conv/patches.wgsl

const RUN_K = select(1u, 4u, LEFT_IN_RUNS || RIGHT_IN_RUNS);

// The places of a block of the result. An operand that is not read in runs needs only the first.
struct Places {
    left: array<vec4u, 4>,
    right: array<Place, 4>,
}

fn places_of(matrix: u32, row: u32, column: u32) -> Places {
    var places: Places;
    for (var i = 0u; i < 4u; i++) {
        let columns = column + COLUMN_SPREAD * (select(0u, i, RIGHT_IN_RUNS) + COMPONENTS);
        places.left[i] = left_place(matrix, row + select(0u, i, LEFT_IN_RUNS));
        places.right[i] = right_place(matrix, columns);
    }
    return places;
}

// Returns `sums` plus the products of the RUN_K steps from `k` on.
fn add_run(sums: mat4x4f, places: Places, k: u32) -> mat4x4f {
    if RUN_K == 1u {
        let left_values = left_vec4(places.left[0], k);
        return add_outer_product(sums, left_values, right_vec4(places.right[0], k));
    }
    var left: mat4x4f;
    var right: mat4x4f;
    for (var i = 0u; i < 4u; i++) {
        left[i] = left_vec4(places.left[i], k + select(i, 0u, LEFT_IN_RUNS));
        right[i] = right_vec4(places.right[i], k + select(i, 0u, RIGHT_IN_RUNS));
    }
    if LEFT_IN_RUNS {
        left = transpose(left);
    }
    if RIGHT_IN_RUNS {
        right = transpose(right);
    }
    return add_product(sums, left, right);
}
