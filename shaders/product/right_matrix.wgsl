// The right operand and the result of a product, as row-major matrices. See left_matrix.wgsl.
// Constants: RIGHT_ALONG_DEPTH, RIGHT_RUN.

struct Batch { right_step: u32 }

@group(0) @binding(2) var<uniform> batch: Batch;
@group(0) @binding(3) var<storage> right: array<f32>;
@group(0) @binding(4) var<storage> right_quads: array<vec4f>;

alias Place = vec4u;

fn right_place(matrix: u32, columns: vec4u) -> Place {
    if !RIGHT_ALONG_DEPTH && WIDTH == 4u {
        return vec4u(matrix * (batch.right_step / 4u) + min(columns.x, product.columns - 4u) / 4u);
    }
    let step = select(1u, product.depth / RIGHT_RUN, RIGHT_ALONG_DEPTH);
    return matrix * (batch.right_step / RIGHT_RUN) + min(columns, vec4u(product.columns - 1u)) * step;
}

fn right_run(place: Place, k: u32) -> mat4x4f {
    if !RIGHT_ALONG_DEPTH && WIDTH == 4u {
        return one_quad(right_quads[place.x + k * (product.columns / 4u)]);
    }
    let at = place + select(k * product.columns, k / RIGHT_RUN, RIGHT_ALONG_DEPTH);
    if RIGHT_RUN == 4u {
        return transpose(mat4x4f(right_quads[at.x], right_quads[at.y], right_quads[at.z], right_quads[at.w]));
    }
    return one_quad(vec4f(right[at.x], right[at.y], right[at.z], right[at.w]));
}

fn target_of(matrix: u32, column: u32) -> Target {
    let step = product.columns / WIDTH;
    return Target(matrix * product.rows * step + column / WIDTH, column, step, 0u);
}
