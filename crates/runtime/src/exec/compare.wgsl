// This kernel reports the first value of a candidate's result that differs from the trusted one. It
// then spoils every value, so that the next candidate must write each. An invocation takes one.

struct Shape {
    // The number of values.
    length: u32,
    // The value that the result is left with.
    spoilt: f32,
}

// The first workgroup of this dispatch.
@group(0) @binding(0) var<uniform> origin: vec3u;
@group(0) @binding(1) var<uniform> shape: Shape;
@group(0) @binding(2) var<storage> trusted: array<f32>;
@group(0) @binding(3) var<storage, read_write> result: array<f32>;
@group(0) @binding(4) var<storage, read_write> first_failure: atomic<u32>;

const THREADS = 256u;

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_index) local_index: u32,
) {
    let index = (origin.x + workgroup_id.x) * THREADS + local_index;
    if index < shape.length {
        // Bits are compared, so that no NaN slips past. Adding a quarter makes 0 and -0 equal.
        if bitcast<u32>(result[index] + 0.25) != bitcast<u32>(trusted[index] + 0.25) {
            atomicMin(&first_failure, index);
        }
        result[index] = shape.spoilt;
    }
}
