// This kernel finds the mean of each pixel, or of its square, over the feature maps of an image.
// Each invocation takes one pixel. Many maps run as several passes.
//
// @import shared/grid.wgsl
// @constant SQUARES: bool. Whether it is the mean of the squares.
// @constant IS_FIRST_PASS: bool. Whether the sums start from 0. A later pass adds to the output.
// @constant IS_LAST_PASS: bool. Whether this pass takes the last map, and so divides the sums.

struct Shape {
    images: u32,
    // The maps of one image, and the pixels of one map.
    maps: u32,
    pixels: u32,
    // This pass takes these maps.
    first_map: u32,
    end_map: u32,
}

@group(0) @binding(1) var<uniform> shape: Shape;
@group(0) @binding(2) var<storage> input: array<f32>;
@group(0) @binding(3) var<storage, read_write> output: array<f32>;

const THREADS = 256u;

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_index) local_index: u32,
) {
    let index = (origin.x + workgroup_id.x) * THREADS + local_index;
    if index >= shape.images * shape.pixels {
        return;
    }
    var sum = 0.0;
    if !IS_FIRST_PASS {
        sum = output[index];
    }
    for (var map = shape.first_map; map < shape.end_map; map++) {
        let image = index / shape.pixels;
        let value = input[(image * shape.maps + map) * shape.pixels + index % shape.pixels];
        sum += select(value, value * value, SQUARES);
    }
    output[index] = select(sum, sum / f32(shape.maps), IS_LAST_PASS);
}
