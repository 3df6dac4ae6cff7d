// This file gives lines the Voigt profile. The alternative is lorentz.wgsl. It computes
//
//     K(x, y) = (y / pi) * integral of exp(-t^2) / ((x - t)^2 + y^2) dt
//
// by quadrature. Every node adds a positive term, so the error stays relative, far into the wings.
//
// @constant NODES: u32. The nodes of the trapezoid rule.

const PI = 3.141592653589793;
// The trapezoid rule errs by exp(-(pi / SPACING)^2). Beyond NODES / 2 spacings, exp(-t^2) is
// negligible.
const SPACING = 0.75;
// Once x^2 + y^2 passes FAR, Gauss-Hermite quadrature with four nodes is good to 1e-6.
const FAR = 64.0;
const HERMITE_NODES = vec4f(
    -1.6506801238857847,
    -0.5246476232752903,
    0.5246476232752903,
    1.6506801238857847,
);
const HERMITE_WEIGHTS = vec4f(
    0.08131283544724518,
    0.8049140900055128,
    0.8049140900055128,
    0.08131283544724518,
);

// Returns cos(2 * angle), from Taylor's series for the sine. WGSL lets `cos` err by 2^-11, and some
// drivers use all of that.
fn cosine_of_twice(angle: f32) -> f32 {
    let reduced = angle - PI * round(angle / PI);
    let square = reduced * reduced;
    let from_ninth = 1.0 / 362880.0 - square / 39916800.0;
    let from_fifth = 1.0 / 120.0 + square * (-1.0 / 5040.0 + square * from_ninth);
    let sine = reduced * (1.0 + square * (-1.0 / 6.0 + square * from_fifth));
    return 1.0 - 2.0 * sine * sine;
}

fn profile(x: f32, y: f32) -> f32 {
    if x * x + y * y > FAR {
        let gaps = x - HERMITE_NODES;
        return dot(HERMITE_WEIGHTS / PI, y / (gaps * gaps + y * y));
    }
    // Nodes that straddle x keep clear of the pole at x + iy, and make its residue real.
    let nearest = round(x / SPACING);
    var sum = 0.0;
    for (var node = 0u; node < NODES; node++) {
        let gap = (nearest + f32(node) + 0.5 - f32(NODES / 2u)) * SPACING;
        sum += exp(-(x - gap) * (x - gap)) / (gap * gap + y * y);
    }
    var value = sum * y * (SPACING / PI);
    if y < PI / SPACING {
        // This term is the residue of the pole.
        let numerator = 2.0 * exp(y * y - x * x) * cosine_of_twice(x * y);
        value += numerator / (1.0 + exp(y * (2.0 * PI / SPACING)));
    }
    return value;
}
