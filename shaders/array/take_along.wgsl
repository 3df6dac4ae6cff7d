// This kernel gives each output the value that its index picks.
//
// @import shared/f16.wgsl
// @import array/indexed.wgsl
// @constant WORDS: u32. The 32-bit words of an output.
// @constant WIDENS: bool. Whether the values are f16, which become f32.
// @constant RESUMES: bool. Whether an earlier stretch of the values has written the outputs.

@group(0) @binding(2) var<storage> values: array<array<u32, WORDS>>;
@group(0) @binding(3) var<storage> indices: array<u32>;
@group(0) @binding(4) var<storage, read_write> output: array<array<u32, WORDS>>;

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_index) local_index: u32,
) {
    let position = position_of(workgroup_id, local_index);
    if position >= shape.elements {
        return;
    }
    let partner = partner_of(position, indices[index_place(position)]);
    if RESUMES && !partner.exists {
        return;
    }
    var value = values[partner.place >> u32(WIDENS)];
    if WIDENS {
        value[0] = widened_half(value[0], partner.place);
    }
    output[position] = value;
}
