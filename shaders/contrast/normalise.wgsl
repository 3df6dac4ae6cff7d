// Takes the local mean from each value, or divides it by the root of the local mean square. Near a
// border only part of the window lies on the image; `coverage` is the weight of that part.
// Constants: SQUARES.
//
// @import shared/grid.wgsl
// @constant SQUARES: bool

struct Shape { images: u32, maps: u32, pixels: u32, floor: f32 }

@group(0) @binding(1) var<uniform> shape: Shape;
@group(0) @binding(2) var<storage> input: array<f32>;
@group(0) @binding(3) var<storage> sums: array<f32>;
@group(0) @binding(4) var<storage> coverage: array<f32>;
@group(0) @binding(5) var<storage, read_write> output: array<f32>;

const THREADS = 256u;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) me: u32) {
    let at = (origin.x + workgroup.x) * THREADS + me;
    if at >= shape.images * shape.maps * shape.pixels {
        return;
    }
    let pixel = at % shape.pixels;
    let mean = sums[at / shape.pixels / shape.maps * shape.pixels + pixel] / coverage[pixel];
    if SQUARES {
        output[at] = input[at] / select(sqrt(mean), shape.floor, mean < shape.floor * shape.floor);
    } else {
        output[at] = input[at] - mean;
    }
}
