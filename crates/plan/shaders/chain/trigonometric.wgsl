// These are a chain's circular functions. WGSL lets its own `sin` err by 2^-11, and promises
// nothing beyond pi. So an angle is reduced to an eighth of a turn in integers, which is the method
// of Payne and Hanek, and a Taylor series does the rest.
//
// @import shared/floats.wgsl

const HALF_TURN = 3.141592653589793;

// Returns four words of the binary fraction of 1 / (2 pi), from word `first` on. Word 0 is its
// whole part.
fn inverse_turn_words(first: u32) -> vec4u {
    const HIGH = vec4u(0x00000000u, 0x28be60dbu, 0x9391054au, 0x7f09d5f4u);
    const LOW = vec4u(0x7d4d3770u, 0x36d8a566u, 0x4f10e410u, 0x7f9458eau);
    var words = HIGH;
    words = select(words, vec4u(HIGH.yzw, LOW.x), first == 1u);
    words = select(words, vec4u(HIGH.zw, LOW.xy), first == 2u);
    words = select(words, vec4u(HIGH.w, LOW.xyz), first == 3u);
    return select(words, LOW, first >= 4u);
}

// Returns the high word of a * b.
fn high_product(a: u32, b: u32) -> u32 {
    let low_by_low = (a & 0xffffu) * (b & 0xffffu);
    let high_by_low = (a >> 16u) * (b & 0xffffu) + (low_by_low >> 16u);
    let low_by_high = (a & 0xffffu) * (b >> 16u) + (high_by_low & 0xffffu);
    return (a >> 16u) * (b >> 16u) + (high_by_low >> 16u) + (low_by_high >> 16u);
}

// An angle as `quarters * pi / 2 + rest`, where the rest is at most pi / 4 in size.
struct Angle {
    quarters: u32,
    rest: f32,
}

// Reduces the size of x.
fn reduced_angle(x: f32) -> Angle {
    // The size is `digits * 2^(exponent - 150)`. Bits of 1 / (2 pi) before `first_bit` only add
    // whole turns.
    let digits = (magnitude_bits(x) & 0x7fffffu) | 0x800000u;
    let first_bit = max(magnitude_bits(x) >> 23u, 118u) - 118u;
    let words = inverse_turn_words(first_bit / 32u);
    let shift = first_bit % 32u;
    let window = (words.xyz << vec3u(shift)) | ((words.yzw >> vec3u(1u)) >> vec3u(31u - shift));
    // These two words are the angle as a fraction of a turn.
    let low = digits * window.y + high_product(digits, window.z);
    let carry = u32(low < digits * window.y);
    let high = digits * window.x + high_product(digits, window.y) + carry;
    let quarters = (high + (1u << 29u)) >> 30u;
    let rest = vec2u(high - (quarters << 30u), low);
    let is_negative = rest.x >= SIGN_BIT;
    let size = vec2f(select(rest, ~rest, is_negative));
    let radians = opaque(size.x + size.y * 0x1p-32f) * (2.0 * HALF_TURN / 4294967296.0);
    let is_small = abs(x) < HALF_TURN / 4.0;
    return Angle(
        select(quarters, 0u, is_small),
        select(select(radians, -radians, is_negative), abs(x), is_small),
    );
}

// Returns the sine of `quarters * pi / 2 + r`.
fn sine_of(quarters: u32, r: f32) -> f32 {
    let z = r * r;
    let odd_tail = 1.0 / 6.0 - z * (1.0 / 120.0 - z * (1.0 / 5040.0 - z * (1.0 / 362880.0)));
    let even_tail = 1.0 / 24.0 - z * (1.0 / 720.0 - z * (1.0 / 40320.0 - z * (1.0 / 3628800.0)));
    let value = select(r - r * z * odd_tail, 1.0 - z * (0.5 - z * even_tail), quarters % 2u == 1u);
    return select(value, -value, quarters % 4u >= 2u);
}

// Returns the value of an odd function at x, from that at the size of x.
fn odd_at(x: f32, of_size: f32) -> f32 {
    return bitcast<f32>(bitcast<u32>(of_size) ^ (bitcast<u32>(x) & SIGN_BIT));
}

fn sin_f32(x: f32) -> f32 {
    let angle = reduced_angle(x);
    return nan_if(!is_finite(x), odd_at(x, sine_of(angle.quarters, angle.rest)));
}

fn cos_f32(x: f32) -> f32 {
    let angle = reduced_angle(x);
    return nan_if(!is_finite(x), sine_of(angle.quarters + 1u, angle.rest));
}

fn tan_f32(x: f32) -> f32 {
    let angle = reduced_angle(x);
    let ratio = sine_of(angle.quarters, angle.rest) / sine_of(angle.quarters + 1u, angle.rest);
    return nan_if(!is_finite(x), odd_at(x, ratio));
}

// Returns the arctangent of a ratio from 0 to 1.
fn arctangent_of(ratio: f32) -> f32 {
    const TANGENT_OF_EIGHTH_OF_PI = 0.41421356;
    let is_large = ratio > TANGENT_OF_EIGHTH_OF_PI;
    let t = select(ratio, opaque(ratio - 1.0) / (ratio + 1.0), is_large);
    let z = t * t;
    let far_tail = 1.0 / 11.0 - z * (1.0 / 13.0 - z * (1.0 / 15.0 - z * (1.0 / 17.0)));
    let tail = 1.0 / 3.0 - z * (1.0 / 5.0 - z * (1.0 / 7.0 - z * (1.0 / 9.0 - z * far_tail)));
    return opaque(t - t * z * tail) + select(0.0, HALF_TURN / 4.0, is_large);
}

fn atan2_f32(y: f32, x: f32) -> f32 {
    let lesser = min(magnitude_bits(x), magnitude_bits(y));
    let greater = max(magnitude_bits(x), magnitude_bits(y));
    // WGSL promises nothing of a divisor past 2^126.
    let scale = select(1.0, 0.25, bitcast<f32>(greater) > 0x1p100f);
    var ratio = opaque(scale * bitcast<f32>(lesser)) / opaque(scale * bitcast<f32>(greater));
    ratio = select(ratio, 1.0, lesser == greater);
    ratio = select(ratio, 0.0, (lesser == 0u) | ((greater == INFINITY_BITS) & (lesser < greater)));
    var angle = arctangent_of(ratio);
    angle = select(angle, HALF_TURN / 2.0 - angle, magnitude_bits(y) > magnitude_bits(x));
    angle = select(angle, HALF_TURN - angle, has_sign(x));
    return nan_if(greater > INFINITY_BITS, with_sign_of(angle, y));
}

fn atan_f32(x: f32) -> f32 {
    return atan2_f32(x, 1.0);
}

// Returns the root of 1 - x^2, or NaN if there is none.
fn other_leg(x: f32) -> f32 {
    let square = opaque(1.0 - x) * opaque(1.0 + x);
    return nan_if(is_nan(x) | (abs(x) > 1.0), select(sqrt(square), 0.0, square == 0.0));
}

fn asin_f32(x: f32) -> f32 {
    return atan2_f32(x, other_leg(x));
}

fn acos_f32(x: f32) -> f32 {
    return atan2_f32(other_leg(x), x);
}
