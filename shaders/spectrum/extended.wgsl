// The lines of one list can differ in height by 1e300, and a faint one may be all that reaches a
// point. So the spectrum's kernels add floats that carry an exponent of their own.

// It stands for mantissa * 2^exponent.
struct Extended {
    mantissa: f32,
    exponent: i32,
}

const ZERO_EXPONENT = -(1i << 24u);

// It is a function, since glslang takes the HLSL of a constant struct for a recursion.
fn extended_zero() -> Extended {
    return Extended(0.0, ZERO_EXPONENT);
}

// Returns 2^n for n up to 127, and 0 where that would be no normal number.
fn power_of_two(n: i32) -> f32 {
    return bitcast<f32>(u32(max(n + 127, 0)) << 23u);
}

// Returns value * 2^exponent, for a value that is not negative. The new exponent is a multiple of
// 32, and the mantissa lies from 2^-16 to 2^16, so two of them can be multiplied and then added.
fn extended(value: f32, exponent: i32) -> Extended {
    let bits = bitcast<u32>(value);
    let biased = i32((bits >> 23u) & 0xffu);
    let whole = biased - 127 + exponent;
    let coarse = (whole + 16) & ~31;
    let mantissa_bits = (bits & 0x7fffffu) | (u32(whole - coarse + 127) << 23u);
    let is_zero = biased == 0;
    return Extended(
        select(bitcast<f32>(mantissa_bits), 0.0, is_zero),
        select(coarse, ZERO_EXPONENT, is_zero),
    );
}

fn add(a: Extended, b: Extended) -> Extended {
    let exponent = max(a.exponent, b.exponent);
    let from_a = a.mantissa * power_of_two(a.exponent - exponent);
    let from_b = b.mantissa * power_of_two(b.exponent - exponent);
    return Extended(from_a + from_b, exponent);
}
