// Philox4x32-10 (Salmon et al., 2011): block i of four words is a keyed hash of i.
// Constants: IS_UNIFORM, IS_NORMAL; with neither, the words themselves are stored.
//
// @import shared/grid.wgsl
// @constant IS_UNIFORM: bool
// @constant IS_NORMAL: bool

struct Stream { count: u32, first_block: u32, seed_low: u32, seed_high: u32 }

@group(0) @binding(1) var<uniform> stream: Stream;
@group(0) @binding(2) var<storage, read_write> output: array<u32>;

const THREADS = 256u;
const MULTIPLIERS = vec2u(0xd2511f53u, 0xcd9e8d57u);
const KEY_STEPS = vec2u(0x9e3779b9u, 0xbb67ae85u);

// The high word of a * b, from 16-bit halves.
fn high_product(a: vec2u, b: vec2u) -> vec2u {
    let half = vec2u(16u);
    let mask = vec2u(0xffffu);
    let middle = (a >> half) * (b & mask) + (((a & mask) * (b & mask)) >> half);
    let other = (a & mask) * (b >> half) + (middle & mask);
    return (a >> half) * (b >> half) + (middle >> half) + (other >> half);
}

fn philox(block: u32) -> vec4u {
    var words = vec4u(block, 0u, 0u, 0u);
    var key = vec2u(stream.seed_low, stream.seed_high);
    for (var turn = 0u; turn < 10u; turn++) {
        let low = words.xz * MULTIPLIERS;
        let mixed = high_product(words.xz, MULTIPLIERS).yx ^ words.yw ^ key;
        words = vec4u(mixed.x, low.y, mixed.y, low.x);
        key += KEY_STEPS;
    }
    return words;
}

// Box and Muller's method. The angle stays within pi of 0, where WGSL bounds the error of sin and cos.
fn normals(words: vec4u) -> vec4f {
    let radius = sqrt(max(vec2f(), -2.0 * log((vec2f(words.xz) + 1.0) / 4294967296.0)));
    let angle = vec2f(bitcast<vec2i>(words.yw)) * (3.141592653589793 / 2147483648.0);
    return radius.xxyy * vec4f(cos(angle), sin(angle)).xzyw;
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) me: u32) {
    let block = (origin.x + workgroup.x) * THREADS + me;
    var words = philox(stream.first_block + block);
    if IS_UNIFORM {
        words = bitcast<vec4u>(vec4f(words >> vec4u(8u)) * (1.0 / 16777216.0));
    } else if IS_NORMAL {
        words = bitcast<vec4u>(normals(words));
    }
    for (var i = 0u; i < 4u; i++) {
        if 4u * block + i < stream.count {
            output[4u * block + i] = words[i];
        }
    }
}
