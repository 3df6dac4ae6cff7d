// This file gives lines the Lorentz profile, height / (1 + x^2), with x in half widths. The
// alternative is voigt.wgsl.
//
// @constant SHARES_DIVISION: bool. Whether two lines share one division. Then x^4 must fit in f32.

const IS_DAMPED = false;

// Returns the sum of two lines at one point.
fn two_lines(x: vec2f, damping: vec2f, height: vec2f) -> f32 {
    let divisor = fma(x, x, vec2f(1.0));
    if SHARES_DIVISION {
        return fma(height.x, divisor.y, height.y * divisor.x) / (divisor.x * divisor.y);
    }
    return height.x / divisor.x + height.y / divisor.y;
}
