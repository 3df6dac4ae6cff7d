// This kernel copies a matrix to where it is factorised. Beside each row it puts the row's number,
// which then moves with it.
//
// @import shared/grid.wgsl

struct Shape {
    // The side of the matrix and the distance between the rows of the copy, in fours.
    size_vec4s: u32,
    stride_vec4s: u32,
}

@group(0) @binding(1) var<uniform> shape: Shape;
@group(0) @binding(2) var<storage> matrix: array<vec4f>;
@group(0) @binding(3) var<storage, read_write> factors: array<vec4f>;

@compute @workgroup_size(32, 8)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_id) local_id: vec3u,
) {
    let place = (origin + workgroup_id).xy * vec2u(32u, 8u) + local_id.xy;
    if place.x < shape.stride_vec4s {
        var value = vec4f(f32(place.y));
        if place.x < shape.size_vec4s {
            value = matrix[place.y * shape.size_vec4s + place.x];
        }
        factors[place.y * shape.stride_vec4s + place.x] = value;
    }
}
