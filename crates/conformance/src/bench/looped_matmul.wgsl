// A square matrix product as anyone might write it: plain loops over a 4x4 block of outputs.

@group(0) @binding(0) var<uniform> n: u32;
@group(0) @binding(1) var<storage> a: array<f32>;
@group(0) @binding(2) var<storage> b: array<f32>;
@group(0) @binding(3) var<storage, read_write> c: array<f32>;

@compute @workgroup_size(16, 16)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let corner = 4u * id.xy;
    var sums: array<array<f32, 4>, 4>;
    for (var k = 0u; k < n; k++) {
        for (var i = 0u; i < 4u; i++) {
            for (var j = 0u; j < 4u; j++) {
                sums[i][j] += a[(corner.y + i) * n + k] * b[k * n + corner.x + j];
            }
        }
    }
    for (var i = 0u; i < 4u; i++) {
        for (var j = 0u; j < 4u; j++) {
            c[(corner.y + i) * n + corner.x + j] = sums[i][j];
        }
    }
}
