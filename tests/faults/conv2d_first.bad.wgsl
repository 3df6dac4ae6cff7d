// args: --workgroups 7,4,6 --len input=75264 --len weights=3456 --len bias=144 --len output=451584
// expect: same-value-race
// why: In range at 8x14, but rows of eight invocations load weights only four apart, so most are written twice.

// A 1x1 convolution from 24 to 144 channels at 56x56, with bias and ReLU6. A workgroup makes 24
// channels of an 8 x ROWS patch, from two input channels at a time.

@group(0) @binding(0) var<storage> input: array<f32>;
@group(0) @binding(1) var<storage> weights: array<f32>;
@group(0) @binding(2) var<storage> bias: array<f32>;
@group(0) @binding(3) var<storage, read_write> output: array<f32>;

const ROWS = 14u;
override LAUNCHED_ROWS = ROWS;

var<workgroup> pixels: array<f32, 2u * ROWS * 8u>;
var<workgroup> filters: array<f32, 48>;

@compute @workgroup_size(8, LAUNCHED_ROWS)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) me: vec3u) {
    let corner = group.y * ROWS * 56u + group.x * 8u;
    var sums: array<f32, 24>;
    for (var pair = 0u; pair < 12u; pair++) {
        workgroupBarrier();
        for (var i = 0u; i < 2u; i++) {
            let line = 2u * me.y + (2u * me.x + i) / 8u;
            let x = (2u * me.x + i) % 8u;
            pixels[8u * line + x] = input[(2u * pair + line / ROWS) * 3136u + corner + line % ROWS * 56u + x];
        }
        let row = 2u * me.y + me.x / 2u;
        if row < 24u {
            filters[2u * row + me.x % 2u] = weights[(24u * group.z + row) * 24u + 2u * pair + me.x % 2u];
        }
        workgroupBarrier();
        for (var k = 0u; k < 2u; k++) {
            let pixel = pixels[(k * ROWS + me.y) * 8u + me.x];
            for (var channel = 0u; channel < 24u; channel++) {
                sums[channel] += pixel * filters[2u * channel + k];
            }
        }
    }
    for (var channel = 0u; channel < 24u; channel++) {
        let plane = 24u * group.z + channel;
        output[plane * 3136u + corner + me.y * 56u + me.x] = clamp(sums[channel] + bias[plane], 0.0, 6.0);
    }
}
