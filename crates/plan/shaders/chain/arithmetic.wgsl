// These are a chain's operators on floats. Each result is rounded and hidden from the compiler,
// which would otherwise turn `(a + b) - a` into `b`, and lose both the rounding and any NaN.
//
// @import shared/floats.wgsl

fn add_f32(a: f32, b: f32) -> f32 {
    return opaque(a + b);
}

fn subtract_f32(a: f32, b: f32) -> f32 {
    return opaque(opaque(a) - b);
}

fn multiply_f32(a: f32, b: f32) -> f32 {
    return opaque(a * b);
}

fn divide_f32(a: f32, b: f32) -> f32 {
    return opaque(opaque(a) / b);
}
