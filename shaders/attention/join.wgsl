// This kernel joins the results that attention/attention.wgsl found for parts of the keys. Each
// counts by its share of the sum of the weights.
//
// @import shared/grid.wgsl

struct Shape {
    row_count: u32,
    // The width of a row, counted in vec4s.
    value_width: u32,
    part_count: u32,
}

@group(0) @binding(1) var<uniform> shape: Shape;
// The rows of each part, and then the greatest score and the sum of each.
@group(0) @binding(2) var<storage> parts: array<vec4f>;
@group(0) @binding(3) var<storage, read_write> output: array<vec4f>;

const THREADS = 64u;

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_index) local_index: u32,
) {
    let position = (origin.x + workgroup_id.x) * THREADS + local_index;
    let part_size = shape.row_count * shape.value_width;
    if position >= part_size {
        return;
    }
    let first_summary = shape.part_count * part_size + position / shape.value_width;
    var greatest = parts[first_summary].x;
    for (var part = 1u; part < shape.part_count; part++) {
        greatest = max(greatest, parts[first_summary + part * shape.row_count].x);
    }
    var total = 0.0;
    var sum = vec4f();
    for (var part = 0u; part < shape.part_count; part++) {
        let summary = parts[first_summary + part * shape.row_count];
        let weight = summary.y * exp(summary.x - greatest);
        total += weight;
        sum += weight * parts[part * part_size + position];
    }
    output[position] = sum / select(total, 1.0, total == 0.0);
}
