// These are a chain's activations, and the error function. Each keeps its relative accuracy where
// it tends to 0, and none overflows on the way.
//
// @import chain/exponential.wgsl
// @import shared/floats.wgsl

fn tanh_f32(x: f32) -> f32 {
    // From 10 on, the result rounds to 1.
    let grown = opaque(expm1_of_moderate(2.0 * min(abs(x), 10.0)));
    let size = select(min(grown / (grown + 2.0), 1.0), 1.0, abs(x) >= 10.0);
    return nan_if(is_nan(x), with_sign_of(size, x));
}

fn sigmoid_f32(x: f32) -> f32 {
    let small = exp_f32(-abs(x));
    return select(1.0, small, has_sign(x)) / (1.0 + small);
}

fn softplus_f32(x: f32) -> f32 {
    return select(x, 0.0, has_sign(x)) + log1p_f32(exp_f32(-abs(x)));
}

fn silu_f32(x: f32) -> f32 {
    return x * sigmoid_f32(x);
}

// Returns erfc(x) * exp(x^2), for x from 0 to 10.1. With t = 1 / (1 + x / 2), that is t times a
// smooth function. The polynomial is a least-squares fit to it at 200 Chebyshev points, in relative
// error.
fn scaled_erfc(x: f32) -> f32 {
    let t = 1.0 / (1.0 + 0.5 * x);
    let s = opaque(t - 0.5);
    var series = 3.591787548e-02;
    series = series * s - 1.232264458e-02;
    series = series * s - 7.587759274e-02;
    series = series * s + 5.333208826e-02;
    series = series * s + 9.799738958e-02;
    series = series * s - 1.036212498e-01;
    series = series * s - 1.720450468e-01;
    series = series * s + 1.457673849e-01;
    series = series * s + 5.589435219e-01;
    series = series * s + 6.871606946e-01;
    series = series * s + 5.107913544e-01;
    return t * series;
}

fn erf_f32(x: f32) -> f32 {
    const TWO_OVER_ROOT_OF_PI = 1.1283791670955126;
    // The result rounds to 1 before 5.
    let size = min(abs(x), 5.0);
    let z = size * size;
    // The Taylor series has the coefficients (-1)^n / (n! (2 n + 1)).
    let tail = 1.0 / 216.0 - z * (1.0 / 1320.0 - z * (1.0 / 9360.0 - z * (1.0 / 75600.0)));
    let series = 1.0 - z * (1.0 / 3.0 - z * (1.0 / 10.0 - z * (1.0 / 42.0 - z * tail)));
    let near_zero = TWO_OVER_ROOT_OF_PI * size * series;
    let far_out = 1.0 - exp_f32(-z) * scaled_erfc(size);
    return nan_if(is_nan(x), with_sign_of(select(far_out, near_zero, size < 0.7), x));
}

fn gelu_f32(x: f32) -> f32 {
    const ROOT_OF_HALF = 0.7071067811865476;
    // This is the share of a normal distribution that lies beyond the size of x.
    let beyond = 0.5 * exp_f32(-0.5 * x * x) * scaled_erfc(min(abs(x) * ROOT_OF_HALF, 10.1));
    return x * select(opaque(1.0 - beyond), beyond, has_sign(x));
}

fn gelu_tanh_f32(x: f32) -> f32 {
    const ROOT_OF_TWO_OVER_PI = 0.7978845608028654;
    // (1 + tanh(y)) / 2 is the sigmoid of 2 y.
    return x * sigmoid_f32(2.0 * ROOT_OF_TWO_OVER_PI * x * (1.0 + 0.044715 * x * x));
}
