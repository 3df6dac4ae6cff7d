// This kernel draws random numbers by Philox4x32-10 (Salmon et al., 2011). Each invocation hashes
// one counter under the seed, which gives four words. It stores the words themselves, unless a
// constant asks for floats.
//
// @import shared/grid.wgsl
// @constant IS_UNIFORM: bool. Whether the words become floats that are uniform in [0, 1).
// @constant IS_NORMAL: bool. Whether the words become floats of the standard normal distribution.

struct Stream {
    // The number of values to store.
    count: u32,
    // The counter of the first four values.
    first_counter: u32,
    // The two words of the 64-bit seed.
    seed_low: u32,
    seed_high: u32,
}

@group(0) @binding(1) var<uniform> stream: Stream;
@group(0) @binding(2) var<storage, read_write> output: array<u32>;

const THREADS = 256u;
const MULTIPLIERS = vec2u(0xd2511f53u, 0xcd9e8d57u);
const KEY_STEPS = vec2u(0x9e3779b9u, 0xbb67ae85u);

// Returns the high word of a * b, from the products of their 16-bit halves.
fn high_product(a: vec2u, b: vec2u) -> vec2u {
    let half = vec2u(16u);
    let mask = vec2u(0xffffu);
    let middle = (a >> half) * (b & mask) + (((a & mask) * (b & mask)) >> half);
    let other_middle = (a & mask) * (b >> half) + (middle & mask);
    return (a >> half) * (b >> half) + (middle >> half) + (other_middle >> half);
}

fn philox(counter: u32) -> vec4u {
    var words = vec4u(counter, 0u, 0u, 0u);
    var key = vec2u(stream.seed_low, stream.seed_high);
    for (var iteration = 0u; iteration < 10u; iteration++) {
        let low = words.xz * MULTIPLIERS;
        let mixed = high_product(words.xz, MULTIPLIERS).yx ^ words.yw ^ key;
        words = vec4u(mixed.x, low.y, mixed.y, low.x);
        key += KEY_STEPS;
    }
    return words;
}

// Returns four normal values by Box and Muller's method. The angle stays within pi of 0, where
// WGSL bounds the error of sin and cos.
fn normals(words: vec4u) -> vec4f {
    let radius = sqrt(max(vec2f(), -2.0 * log((vec2f(words.xz) + 1.0) / 4294967296.0)));
    let angle = vec2f(bitcast<vec2i>(words.yw)) * (3.141592653589793 / 2147483648.0);
    return radius.xxyy * vec4f(cos(angle), sin(angle)).xzyw;
}

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_index) local_index: u32,
) {
    let global_index = (origin.x + workgroup_id.x) * THREADS + local_index;
    var words = philox(stream.first_counter + global_index);
    if IS_UNIFORM {
        // An f32 holds the top 24 bits exactly.
        words = bitcast<vec4u>(vec4f(words >> vec4u(8u)) * (1.0 / 16777216.0));
    } else if IS_NORMAL {
        words = bitcast<vec4u>(normals(words));
    }
    for (var i = 0u; i < 4u; i++) {
        if 4u * global_index + i < stream.count {
            output[4u * global_index + i] = words[i];
        }
    }
}
