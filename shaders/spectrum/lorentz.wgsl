// height / (1 + x^2) for two lines, with x in half widths.
// Constants: SHARES_DIVISION, which needs x^4 to fit in an f32.
//
// @constant SHARES_DIVISION: bool

const IS_DAMPED = false;

fn two_lines(x: vec2f, damping: vec2f, height: vec2f) -> f32 {
    let divisor = fma(x, x, vec2f(1.0));
    if SHARES_DIVISION {
        return fma(height.x, divisor.y, height.y * divisor.x) / (divisor.x * divisor.y);
    }
    return height.x / divisor.x + height.y / divisor.y;
}
