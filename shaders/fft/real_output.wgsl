// The output is the real part alone. The alternative is complex_output.wgsl.

@group(0) @binding(3) var<storage, read_write> output: array<f32>;

fn store(place: u32, z: vec2f) {
    output[place] = z.x;
}
