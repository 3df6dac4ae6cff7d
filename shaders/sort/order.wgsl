// This file holds what the kernels of a sort share: rows of elements, and the order that they go
// into. Elements move as they are, and their keys are worked out where they are needed.
//
// @import lines/keys.wgsl

struct Shape {
    rows: u32,
    length: u32,
    // All its bits are set for a descending order, and none for an ascending one.
    flip: u32,
}

@group(0) @binding(1) var<uniform> shape: Shape;
@group(0) @binding(2) var<storage> elements: array<u32>;

fn sort_key(bits: u32) -> u32 {
    return key_of(bits) ^ shape.flip;
}
