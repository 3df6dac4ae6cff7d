// These are the operations of reductions and scans, on the bits of their values. A minimum or a
// maximum with a NaN is that NaN.
//
// @import lines/keys.wgsl

const SUM = 0u;
const PRODUCT = 1u;
const MAXIMUM = 2u;
const MINIMUM = 3u;
// This maximum of floats is one instruction, and may lose a NaN.
const QUICK_MAXIMUM = 4u;
const ANY_BITS = 5u;

fn combined(operation: u32, a: u32, b: u32) -> u32 {
    if operation == SUM {
        return select(a + b, bitcast<u32>(bitcast<f32>(a) + bitcast<f32>(b)), IS_FLOAT);
    }
    if operation == PRODUCT {
        return select(a * b, bitcast<u32>(bitcast<f32>(a) * bitcast<f32>(b)), IS_FLOAT);
    }
    if operation == QUICK_MAXIMUM {
        return bitcast<u32>(max(bitcast<f32>(a), bitcast<f32>(b)));
    }
    if operation == ANY_BITS {
        return a | b;
    }
    if operation == MAXIMUM {
        return select(a, b, key_of(b) > key_of(a));
    }
    // Adding 1 takes a NaN's key from the greatest to the least.
    return select(a, b, key_of(b) + u32(IS_FLOAT) < key_of(a) + u32(IS_FLOAT));
}

fn each_combined(operation: u32, a: vec4u, b: vec4u) -> vec4u {
    return vec4u(
        combined(operation, a.x, b.x),
        combined(operation, a.y, b.y),
        combined(operation, a.z, b.z),
        combined(operation, a.w, b.w),
    );
}

fn all_combined(operation: u32, values: vec4u) -> u32 {
    let low = combined(operation, values.x, values.y);
    return combined(operation, low, combined(operation, values.z, values.w));
}
