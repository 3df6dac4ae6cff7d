// This file gives lines the Lorentz profile, with x in half widths. The alternative is voigt.wgsl.

fn profile(x: f32, y: f32) -> f32 {
    return 1.0 / fma(x, x, 1.0);
}
