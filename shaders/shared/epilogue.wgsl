// output = clip(alpha * sum + beta * output + bias + residual), fused into the kernel that sums.
// Constants: ADDS_OUTPUT, HAS_BIAS, BIAS_BY_COLUMN, HAS_RESIDUAL, CLIPS_LOW, CLIPS_HIGH.
//
// @import shared/chunk1.wgsl | shared/chunk4.wgsl
// @constant ADDS_OUTPUT: bool
// @constant HAS_BIAS: bool
// @constant BIAS_BY_COLUMN: bool
// @constant HAS_RESIDUAL: bool
// @constant CLIPS_LOW: bool
// @constant CLIPS_HIGH: bool

// `shifted_infinity` is the bits of infinity, with the sign shifted out. Under fast math, a compiler that saw
// them could fold the test for NaN away.
struct Epilogue { alpha: f32, beta: f32, low: f32, high: f32, shifted_infinity: u32 }

@group(0) @binding(10) var<uniform> epilogue: Epilogue;
@group(0) @binding(11) var<storage> bias: array<f32>;
@group(0) @binding(12) var<storage> residual: array<Chunk>;
@group(0) @binding(13) var<storage, read_write> output: array<Chunk>;

// `at` counts chunks, and `bias_at` floats.
fn emit(at: u32, sum: Chunk, bias_at: u32) {
    var value = epilogue.alpha * sum;
    if ADDS_OUTPUT {
        value += epilogue.beta * output[at];
    }
    if HAS_BIAS {
        let source = bias_at + vec4u(0u, 1u, 2u, 3u) * u32(BIAS_BY_COLUMN && WIDTH == 4u);
        value += chunk_of(vec4f(bias[source.x], bias[source.y], bias[source.z], bias[source.w]), 0u);
    }
    if HAS_RESIDUAL {
        value += residual[at];
    }
    var clipped = value;
    if CLIPS_LOW {
        clipped = max(clipped, Chunk(epilogue.low));
    }
    if CLIPS_HIGH {
        clipped = min(clipped, Chunk(epilogue.high));
    }
    if CLIPS_LOW || CLIPS_HIGH {
        // A clip may turn a NaN into a bound, however it is written. Only the bits tell.
        let bits = bitcast<Bits>(value);
        let is_nan = (bits << Bits(1u)) > Bits(epilogue.shifted_infinity);
        clipped = bitcast<Chunk>(select(bitcast<Bits>(clipped), bits, is_nan));
    }
    output[at] = clipped;
}
