// This kernel transforms each 3x3 kernel into the 4x4 points that winograd.wgsl multiplies. They
// are stored as [groups, input channels, points, filters], with the filters padded to whole vec4s.
// An invocation takes one kernel, and a workgroup's z picks its group.
//
// @import shared/grid.wgsl
// @constant SIDE: u32. The filters of a workgroup, and its input channels.

// The channels of one group.
struct Shape {
    in_channels: u32,
    out_channels: u32,
}

@group(0) @binding(1) var<uniform> shape: Shape;
@group(0) @binding(2) var<storage> weights: array<f32>;
@group(0) @binding(3) var<storage, read_write> transformed: array<f32>;

fn transform(taps: vec3f) -> vec4f {
    let ends = taps.x + taps.z;
    return vec4f(taps.x, 0.5 * (ends + taps.y), 0.5 * (ends - taps.y), taps.z);
}

@compute @workgroup_size(SIDE, SIDE)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_id) local_id: vec3u,
) {
    let workgroup = origin + workgroup_id;
    let out_channel = workgroup.x * SIDE + local_id.x;
    let in_channel = workgroup.y * SIDE + local_id.y;
    let padded_filters = (shape.out_channels + 3u) / 4u * 4u;
    if out_channel >= padded_filters || in_channel >= shape.in_channels {
        return;
    }
    // A filter past the last repeats it, and its sums are never stored.
    let source = workgroup.z * shape.out_channels + min(out_channel, shape.out_channels - 1u);
    var rows: array<vec4f, 3>;
    for (var i = 0u; i < 3u; i++) {
        let first = 9u * (source * shape.in_channels + in_channel) + 3u * i;
        rows[i] = transform(vec3f(weights[first], weights[first + 1u], weights[first + 2u]));
    }
    let first_point = 16u * (workgroup.z * shape.in_channels + in_channel);
    for (var j = 0u; j < 4u; j++) {
        let column = transform(vec3f(rows[0][j], rows[1][j], rows[2][j]));
        for (var i = 0u; i < 4u; i++) {
            transformed[(first_point + 4u * i + j) * padded_filters + out_channel] = column[i];
        }
    }
}
