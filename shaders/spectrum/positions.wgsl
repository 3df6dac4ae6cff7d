// One f32 cannot place a narrow line on a wide grid, so a position is a whole number of quanta and
// a fraction of one. Integers subtract exactly, and no compiler can fold that away.

struct Position {
    whole: i32,
    fraction: f32,
}

// The places at which one task samples its lines: neighbouring points, or the nodes of a box.
const SAMPLES = 16u;

// These are Chebyshev's extrema on the interval from 0 to 1, which are sin(pi * k / 30)^2. They lie
// in a matrix, since glslang takes the HLSL of a constant array for a recursion.
const NODES_OF_BOX = mat4x4f(
    0.0, 0.0109261996, 0.0432272712, 0.0954915028,
    0.1654346968, 0.25, 0.3454915028, 0.4477357684,
    0.5522642316, 0.6545084972, 0.75, 0.8345653032,
    0.9045084972, 0.9567727288, 0.9890738004, 1.0,
);

// Returns where a node of a box lies, as a share of its width.
fn share_at_node(node: u32) -> f32 {
    return NODES_OF_BOX[node / 4u][node % 4u];
}

// Returns a - b, in quanta.
fn difference(a: Position, b: Position) -> f32 {
    return f32(a.whole - b.whole) + (a.fraction - b.fraction);
}
