// This kernel subtracts the local mean from each value, or divides the value by the root of the
// local mean square. Each invocation takes one value.
//
// @import shared/grid.wgsl
// @constant DIVIDES: bool. Whether `sums` are of squares, and it divides. It subtracts otherwise.

struct Shape {
    images: u32,
    // The maps of one image, and the pixels of one map.
    maps: u32,
    pixels: u32,
    // The least divisor.
    floor: f32,
}

@group(0) @binding(1) var<uniform> shape: Shape;
@group(0) @binding(2) var<storage> input: array<f32>;
// Each pixel of each image has the weighted sum of its window.
@group(0) @binding(3) var<storage> sums: array<f32>;
// Near a border only part of a window lies on the image. Each pixel has the weight of that part.
@group(0) @binding(4) var<storage> coverage: array<f32>;
@group(0) @binding(5) var<storage, read_write> output: array<f32>;

const THREADS = 256u;

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_index) local_index: u32,
) {
    let index = (origin.x + workgroup_id.x) * THREADS + local_index;
    if index >= shape.images * shape.maps * shape.pixels {
        return;
    }
    let pixel = index % shape.pixels;
    let image = index / shape.pixels / shape.maps;
    let mean = sums[image * shape.pixels + pixel] / coverage[pixel];
    if DIVIDES {
        let value = input[index];
        let divisor = select(sqrt(mean), shape.floor, mean < shape.floor * shape.floor);
        output[index] = value / divisor;
    } else {
        output[index] = input[index] - mean;
    }
}
