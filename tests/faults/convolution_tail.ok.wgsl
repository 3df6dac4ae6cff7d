// args: --workgroups 100,12 --set entries=3 --len input=55296 --len output=304704
// expect: safe
// why: Invocations past the last entry return.

// A 5x5 convolution from 2 maps of 96x96 to 12 of 92x92, through a table of weight offsets.

@group(0) @binding(0) var<uniform> entries: u32;
@group(0) @binding(1) var<storage> input: array<f32>;
@group(0) @binding(2) var<storage> weights: array<f32, 600>;
@group(0) @binding(3) var<storage> offsets: array<i32, 24>;
@group(0) @binding(4) var<storage> biases: array<f32, 12>;
@group(0) @binding(5) var<storage, read_write> output: array<f32>;

const PIXELS = 92u * 92u;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let entry = id.x / PIXELS;
    if entry >= entries {
        return;
    }
    let pixel = id.x % PIXELS;
    var sum = biases[id.y];
    for (var map = 0u; map < 2u; map++) {
        let offset = offsets[2u * id.y + map];
        if offset >= 0 && offset <= 575 {
            let corner = (2u * entry + map) * 96u * 96u + pixel / 92u * 96u + pixel % 92u;
            for (var y = 0u; y < 5u; y++) {
                for (var x = 0u; x < 5u; x++) {
                    sum += input[corner + 96u * y + x] * weights[u32(offset) + 5u * y + x];
                }
            }
        }
    }
    output[(12u * entry + id.y) * PIXELS + pixel] = sum;
}
