// args: --workgroups 32,1,28672 --set depth=256 --len input=234881024 --len transform=65792 --len output=234881024
// expect: race
// why: A tile of the input is read with no barrier after its neighbours' writes.

// A dense layer of 256 outputs, whose bias is the last row of its transform. It loads four tiles of the
// transform at once, and one tile of the input at a time.

@group(0) @binding(0) var<uniform> depth: u32;
@group(0) @binding(1) var<storage> input: array<f32>;
@group(0) @binding(2) var<storage> transform: array<f32>;
@group(0) @binding(3) var<storage, read_write> output: array<f32>;

const WIDTH = 256u;

var<workgroup> inputs: array<array<array<f32, 8>, 8>, 4>;
var<workgroup> weights: array<array<array<f32, 8>, 8>, 4>;

@compute @workgroup_size(8, 8, 4)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_id) me: vec3u) {
    let row = 8u * id.z + id.y;
    var sum = transform[depth * WIDTH + id.x];
    for (var start = 0u; start < depth; start += 32u) {
        weights[me.z][me.x][me.y] = transform[(start + 8u * me.z + me.y) * WIDTH + id.x];
        workgroupBarrier();
        for (var tile = 0u; tile < 4u; tile++) {
            inputs[me.z][me.y][me.x] = input[row * depth + start + 8u * tile + me.x];
            for (var k = 0u; k < 8u; k++) {
                sum += inputs[me.z][me.y][k] * weights[tile][me.x][k];
            }
        }
        workgroupBarrier();
    }
    output[row * WIDTH + id.x] = sum;
}
