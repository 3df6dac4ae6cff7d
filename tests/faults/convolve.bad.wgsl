// args: --workgroups 36
// expect: out-of-bounds
// why: The 36 invocations are launched along one axis, so x runs off the end of a row.

// A 3x3 mask over an 8x8 signal, one invocation to each of the 6x6 outputs.

@group(0) @binding(0) var<storage> signal: array<array<u32, 8>, 8>;
@group(0) @binding(1) var<storage> mask: array<array<u32, 3>, 3>;
@group(0) @binding(2) var<storage, read_write> output: array<array<u32, 6>, 6>;

@compute @workgroup_size(1)
fn main(@builtin(global_invocation_id) id: vec3u) {
    var sum = 0u;
    for (var row = 0u; row < 3u; row++) {
        for (var column = 0u; column < 3u; column++) {
            sum += mask[row][column] * signal[id.y + row][id.x + column];
        }
    }
    output[id.y][id.x] = sum;
}
