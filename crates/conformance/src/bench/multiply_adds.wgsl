// Nothing but multiply-adds, in sixteen chains, to measure the device's fp32 peak.

@group(0) @binding(0) var<storage, read_write> values: array<vec4f>;

const ITERATIONS = 256u;
const STEPS = 16u;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let start = values[id.x];
    var chains = array(start, 2.0 * start, 3.0 * start, 4.0 * start);
    for (var iteration = 0u; iteration < ITERATIONS; iteration++) {
        for (var step = 0u; step < STEPS; step++) {
            for (var chain = 0u; chain < 4u; chain++) {
                chains[chain] = fma(chains[chain], vec4f(0.5), start);
            }
        }
    }
    // Each chain has settled at twice its start.
    values[id.x] = (chains[0] + chains[1] + chains[2] + chains[3]) / 8.0;
}
