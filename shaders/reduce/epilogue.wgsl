// The epilogue finishes a sum and stores it, within the kernel that summed it:
//
//     output = chain(clip(alpha * sum + beta * output + bias + residual))
//
// @import shared/vector1.wgsl | shared/vector4.wgsl
// @import reduce/no_chain.wgsl | reduce/chain.wgsl
// @constant Output: type. A vector of the output, of f32 or f16. All arithmetic is in f32.
// @constant Residual: type. A vector of the residual.
// @constant Bias: type. One value of the bias.
// @constant ADDS_OUTPUT: bool. Whether `beta * output` is added. The output is not read otherwise.
// @constant HAS_BIAS: bool. Whether a bias is added.
// @constant BIAS_BY_COLUMN: bool. Whether each float of a vector has a bias of its own.
// @constant HAS_RESIDUAL: bool. Whether the residual is added.
// @constant CLIPS_LOW: bool. Whether `low` bounds the result.
// @constant CLIPS_HIGH: bool. Whether `high` bounds the result.

struct Epilogue {
    // The factors of the sum and of the old output.
    alpha: f32,
    beta: f32,
    // The bounds of the clip.
    low: f32,
    high: f32,
    // The bits of infinity, with the sign shifted out. Under fast math, a compiler that saw them
    // as a constant could fold the test for NaN away.
    shifted_infinity: u32,
}

@group(0) @binding(10) var<uniform> epilogue: Epilogue;
@group(0) @binding(11) var<storage> bias: array<Bias>;
@group(0) @binding(12) var<storage> residual: array<Residual>;
@group(0) @binding(13) var<storage, read_write> output: array<Output>;

// Finishes `sum` and stores it. `index` counts vectors, and `bias_index` counts floats.
fn emit(index: u32, sum: Vector, bias_index: u32) {
    var value = epilogue.alpha * sum;
    if ADDS_OUTPUT {
        value += epilogue.beta * Vector(output[index]);
    }
    if HAS_BIAS {
        let taken = bias_index + vec4u(0u, 1u, 2u, 3u) * u32(BIAS_BY_COLUMN && VECTOR_WIDTH == 4u);
        let biases = vec4(bias[taken.x], bias[taken.y], bias[taken.z], bias[taken.w]);
        value += vector_of(vec4f(biases), 0u);
    }
    if HAS_RESIDUAL {
        value += Vector(residual[index]);
    }
    var clipped = value;
    if CLIPS_LOW {
        clipped = max(clipped, Vector(epilogue.low));
    }
    if CLIPS_HIGH {
        clipped = min(clipped, Vector(epilogue.high));
    }
    if CLIPS_LOW || CLIPS_HIGH {
        // A clip may turn a NaN into a bound, however it is written. Only the bits show a NaN.
        let bits = bitcast<VectorBits>(value);
        let is_nan = (bits << VectorBits(1u)) > VectorBits(epilogue.shifted_infinity);
        clipped = bitcast<Vector>(select(bitcast<VectorBits>(clipped), bits, is_nan));
    }
    output[index] = Output(through_chain(index, clipped));
}
