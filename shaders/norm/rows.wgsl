// This kernel normalises each row of a matrix. The lanes of a row hold all of it in registers, so
// it is read once.
//
// @import shared/floats.wgsl
// @import shared/grid.wgsl
// @import shared/vector1.wgsl | shared/vector4.wgsl
// @import chain/exponential.wgsl
// @import lines/combine.wgsl
// @import lines/lanes.wgsl
// @constant KIND: u32. One of the four below.
// @constant ITEMS: u32. The vectors of one lane.
// @constant HAS_WEIGHT: bool. Whether each column of the result is scaled.
// @constant HAS_BIAS: bool. Whether each is then shifted.

const SOFTMAX = 0u;
const LOG_SOFTMAX = 1u;
const LAYER_NORM = 2u;
const RMS_NORM = 3u;

// The exponential of anything less is no normal f32.
const LEAST_EXPONENT = -87.0;

struct Shape {
    rows: u32,
    // The length of a row, counted in vectors.
    length: u32,
    // What a norm adds to the variance.
    epsilon: f32,
}

@group(0) @binding(1) var<uniform> shape: Shape;
@group(0) @binding(2) var<storage> input: array<Vector>;
@group(0) @binding(3) var<storage> weight: array<Vector>;
@group(0) @binding(4) var<storage> bias: array<Vector>;
@group(0) @binding(5) var<storage, read_write> output: array<Vector>;

// A single float fills all four components. Past its end, a row repeats its last vector.
var<private> values: array<vec4f, ITEMS>;

fn column_of(local_index: u32, item: u32) -> u32 {
    return item * LANES + lane_of(local_index);
}

// Returns `terms`, or zeros if the item lies past the end of the row.
fn within_row(local_index: u32, item: u32, terms: vec4f) -> vec4f {
    return select(vec4f(), terms, column_of(local_index, item) < shape.length);
}

fn over_row(operation: u32, local_index: u32, of_lane: vec4u) -> f32 {
    let total = select(of_lane.x, all_combined(operation, of_lane), VECTOR_WIDTH == 4u);
    return bitcast<f32>(over_lanes(operation, local_index, total));
}

fn sum_over_row(local_index: u32, sums: vec4f) -> f32 {
    return over_row(SUM, local_index, bitcast<vec4u>(sums));
}

fn take_softmax(local_index: u32) {
    // A NaN that the maximum loses still reaches the sum.
    var maxima = values[0];
    for (var item = 1u; item < ITEMS; item++) {
        maxima = max(maxima, values[item]);
    }
    let greatest = over_row(QUICK_MAXIMUM, local_index, bitcast<vec4u>(maxima));
    var sums = vec4f();
    for (var item = 0u; item < ITEMS; item++) {
        let differences = values[item] - greatest;
        let is_masked = bitcast<vec4u>(values[item]) == vec4u(SIGN_BIT | INFINITY_BITS);
        let vanishes = is_masked | (differences < vec4f(LEAST_EXPONENT));
        let powers = select(exp(differences), vec4f(), vanishes);
        sums += within_row(local_index, item, powers);
        values[item] = select(differences, powers, KIND == SOFTMAX);
    }
    // With plus infinity, or with nothing but minus infinity, the formula gives NaN.
    let sum = nan_if(!is_finite(greatest), sum_over_row(local_index, sums));
    for (var item = 0u; item < ITEMS; item++) {
        if KIND == LOG_SOFTMAX {
            values[item] -= log_f32(sum);
        } else {
            values[item] /= sum;
        }
    }
}

fn take_norm(local_index: u32) {
    let count = f32(shape.length * VECTOR_WIDTH);
    if KIND == LAYER_NORM {
        var sums = vec4f();
        for (var item = 0u; item < ITEMS; item++) {
            sums += within_row(local_index, item, values[item]);
        }
        let mean = sum_over_row(local_index, sums) / count;
        for (var item = 0u; item < ITEMS; item++) {
            values[item] -= mean;
        }
    }
    var sums = vec4f();
    var squares = vec4f();
    for (var item = 0u; item < ITEMS; item++) {
        let terms = within_row(local_index, item, values[item]);
        sums += terms;
        squares += terms * terms;
    }
    // A large mean is known only to its last place, which may be much beside the row's spread. So
    // the mean of what is left is taken off too.
    var rest = 0.0;
    if KIND == LAYER_NORM {
        rest = sum_over_row(local_index, sums) / count;
    }
    let variance = abs(sum_over_row(local_index, squares) / count - rest * rest);
    let scale = inverseSqrt(variance + shape.epsilon);
    for (var item = 0u; item < ITEMS; item++) {
        values[item] = values[item] * scale - opaque(rest * scale);
    }
}

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_index) local_index: u32,
) {
    let row = (origin.x + workgroup_id.x) * LINES + line_of(local_index);
    for (var item = 0u; item < ITEMS; item++) {
        let column = min(column_of(local_index, item), shape.length - 1u);
        values[item] = vec4f(input[min(row, shape.rows - 1u) * shape.length + column]);
    }
    if KIND == LAYER_NORM || KIND == RMS_NORM {
        take_norm(local_index);
    } else {
        take_softmax(local_index);
    }
    for (var item = 0u; item < ITEMS; item++) {
        let column = column_of(local_index, item);
        if row < shape.rows && column < shape.length {
            var result = vector_of(values[item], 0u);
            if HAS_WEIGHT {
                result *= weight[column];
            }
            if HAS_BIAS {
                result += bias[column];
            }
            output[row * shape.length + column] = result;
        }
    }
}
