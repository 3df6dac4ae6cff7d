// Finds the first value of a candidate's result that is not the trusted one, and then spoils them all,
// so that the next candidate must write each.

struct Shape { length: u32, spoilt: f32 }

@group(0) @binding(0) var<uniform> origin: vec3u;
@group(0) @binding(1) var<uniform> shape: Shape;
@group(0) @binding(2) var<storage> trusted: array<f32>;
@group(0) @binding(3) var<storage, read_write> result: array<f32>;
@group(0) @binding(4) var<storage, read_write> first_failure: atomic<u32>;

const THREADS = 256u;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) me: u32) {
    let at = (origin.x + workgroup.x) * THREADS + me;
    if at < shape.length {
        // By their bits, which a NaN cannot slip past. Adding a quarter makes the two zeros one.
        if bitcast<u32>(result[at] + 0.25) != bitcast<u32>(trusted[at] + 0.25) {
            atomicMin(&first_failure, at);
        }
        result[at] = shape.spoilt;
    }
}
