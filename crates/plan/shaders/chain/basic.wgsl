// These are the functions of a chain on floats that need no series: signs, order, roots and casts.
//
// @import shared/f16.wgsl
// @import shared/floats.wgsl

fn negate_f32(x: f32) -> f32 {
    return bitcast<f32>(bitcast<u32>(x) ^ SIGN_BIT);
}

fn abs_f32(x: f32) -> f32 {
    return bitcast<f32>(magnitude_bits(x));
}

fn sign_f32(x: f32) -> f32 {
    return nan_if(is_nan(x), select(with_sign_of(1.0, x), 0.0, magnitude_bits(x) == 0u));
}

fn key_of_float(x: f32) -> u32 {
    return float_key(bitcast<u32>(x));
}

fn minimum_f32(a: f32, b: f32) -> f32 {
    return select(a, b, is_nan(b) | (!is_nan(a) & (key_of_float(b) < key_of_float(a))));
}

fn maximum_f32(a: f32, b: f32) -> f32 {
    return select(a, b, key_of_float(b) > key_of_float(a));
}

fn equal_f32(a: f32, b: f32) -> u32 {
    return u32(!is_nan(b) & (key_of_float(a) == key_of_float(b)));
}

fn not_equal_f32(a: f32, b: f32) -> u32 {
    return 1u - equal_f32(a, b);
}

fn less_f32(a: f32, b: f32) -> u32 {
    return u32(!is_nan(b) & (key_of_float(a) < key_of_float(b)));
}

fn less_equal_f32(a: f32, b: f32) -> u32 {
    return u32(!is_nan(b) & (key_of_float(a) <= key_of_float(b)));
}

fn is_nan_mask(x: f32) -> u32 {
    return u32(is_nan(x));
}

fn is_finite_mask(x: f32) -> u32 {
    return u32(is_finite(x));
}

fn sqrt_f32(x: f32) -> f32 {
    let is_its_own_root = (magnitude_bits(x) == 0u) | !is_finite(x);
    return nan_if(bitcast<u32>(x) > SIGN_BIT, select(sqrt(x), x, is_its_own_root));
}

fn rsqrt_f32(x: f32) -> f32 {
    var root = select(0.0, inverseSqrt(x), is_finite(x));
    root = select(root, with_sign_of(from_bits(INFINITY_BITS), x), magnitude_bits(x) == 0u);
    return nan_if(bitcast<u32>(x) > SIGN_BIT || is_nan(x), root);
}

fn rounded_to_f16(x: f32) -> f32 {
    return widened(narrowed(vec4f(x))).x;
}

// These two convert as Rust's `as` does. WGSL leaves a NaN open, and stops short of the greatest
// integer.
fn saturated_i32(x: f32) -> i32 {
    let limit = bitcast<i32>(select(~SIGN_BIT, SIGN_BIT, has_sign(x)));
    let fits = magnitude_bits(x) < bitcast<u32>(opaque(0x1p31f));
    return select(select(limit, i32(x), fits), 0, is_nan(x));
}

fn saturated_u32(x: f32) -> u32 {
    let fits = magnitude_bits(x) < bitcast<u32>(opaque(0x1p32f));
    return select(select(0xffffffffu, u32(x), fits), 0u, is_nan(x) | has_sign(x));
}
