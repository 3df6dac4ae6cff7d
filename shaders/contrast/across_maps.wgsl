// The mean of each pixel, or of its square, over the feature maps of an image.
// Constants: SQUARES, IS_FIRST_PASS, IS_LAST_PASS.
//
// @import shared/grid.wgsl
// @constant SQUARES: bool
// @constant IS_FIRST_PASS: bool
// @constant IS_LAST_PASS: bool

// The columns of a pass are the maps that it takes.
struct Shape { images: u32, maps: u32, pixels: u32, first_column: u32, end_column: u32 }

@group(0) @binding(1) var<uniform> shape: Shape;
@group(0) @binding(2) var<storage> input: array<f32>;
@group(0) @binding(3) var<storage, read_write> output: array<f32>;

const THREADS = 256u;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) me: u32) {
    let at = (origin.x + workgroup.x) * THREADS + me;
    if at >= shape.images * shape.pixels {
        return;
    }
    var sum = 0.0;
    if !IS_FIRST_PASS {
        sum = output[at];
    }
    for (var map = shape.first_column; map < shape.end_column; map++) {
        let value = input[(at / shape.pixels * shape.maps + map) * shape.pixels + at % shape.pixels];
        sum += select(value, value * value, SQUARES);
    }
    output[at] = select(sum, sum / f32(shape.maps), IS_LAST_PASS);
}
