// These are the functions of a chain on integers that WGSL lacks, or defines otherwise than NumPy.
// A division by zero gives 0, and a shift by 32 or more moves every bit out.

fn negate_u32(x: u32) -> u32 {
    return 0u - x;
}

fn sign_u32(x: u32) -> u32 {
    return min(x, 1u);
}

fn divide_u32(a: u32, b: u32) -> u32 {
    return select(a / max(b, 1u), 0u, b == 0u);
}

fn remainder_u32(a: u32, b: u32) -> u32 {
    return a % max(b, 1u);
}

// Back ends differ on signed division, so it is done on the magnitudes.
fn magnitude_i32(x: i32) -> u32 {
    return select(bitcast<u32>(x), 0u - bitcast<u32>(x), x < 0);
}

fn signed_i32(magnitude: u32, is_negative: bool) -> i32 {
    return bitcast<i32>(select(magnitude, 0u - magnitude, is_negative));
}

fn divide_i32(a: i32, b: i32) -> i32 {
    return signed_i32(divide_u32(magnitude_i32(a), magnitude_i32(b)), (a < 0) != (b < 0));
}

fn remainder_i32(a: i32, b: i32) -> i32 {
    return signed_i32(remainder_u32(magnitude_i32(a), magnitude_i32(b)), a < 0);
}

// Tells whether a division that truncates has rounded up.
fn rounds_up(a: i32, b: i32) -> bool {
    return (remainder_i32(a, b) != 0) & ((a < 0) != (b < 0));
}

fn floor_divide_i32(a: i32, b: i32) -> i32 {
    return divide_i32(a, b) - i32(rounds_up(a, b));
}

fn floor_remainder_i32(a: i32, b: i32) -> i32 {
    return remainder_i32(a, b) + select(0, b, rounds_up(a, b));
}

fn shift_left_u32(a: u32, count: u32) -> u32 {
    return select(0u, a << (count & 31u), count < 32u);
}

fn shift_right_u32(a: u32, count: u32) -> u32 {
    return select(0u, a >> (count & 31u), count < 32u);
}

fn shift_left_i32(a: i32, count: i32) -> i32 {
    return bitcast<i32>(shift_left_u32(bitcast<u32>(a), bitcast<u32>(count)));
}

fn shift_right_i32(a: i32, count: i32) -> i32 {
    return a >> min(bitcast<u32>(count), 31u);
}
