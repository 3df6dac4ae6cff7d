// This is a line as shape_lines.wgsl stores it, and as sample_lines.wgsl reads it.

// The words of a line lie in two vectors, so that a line is two loads.
struct Line {
    // These are the two words of the centre, the reciprocal of the width in quanta, and the y of
    // the Voigt function.
    shape: vec4u,
    // These are the two words of the height, the first point that the line reaches, and the point
    // after the last.
    extent: vec4u,
}
