// A pooling that imports this file reads and writes f32, four at a time. The alternative is
// pixels_f16.wgsl.

alias Pixels = vec4u;

const MINUS_INFINITY = 0xff800000u;

// Returns the bits of each pixel, with its sign at the top of the word.
fn bits_of(pixels: Pixels) -> vec4u {
    return pixels;
}

fn pixels_of_bits(bits: vec4u) -> Pixels {
    return bits;
}

fn floats_of(pixels: Pixels) -> vec4f {
    return bitcast<vec4f>(pixels);
}

fn pixels_of_floats(values: vec4f) -> Pixels {
    return bitcast<vec4u>(values);
}
