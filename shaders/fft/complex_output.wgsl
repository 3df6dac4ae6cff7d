// The output is complex. The alternative is real_output.wgsl.

@group(0) @binding(3) var<storage, read_write> output: array<vec2f>;

fn store(place: u32, z: vec2f) {
    output[place] = z;
}
