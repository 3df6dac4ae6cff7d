// This kernel ends a pass by storing the pass's mark, in the slot that the mark's low word picks.

// The low and the high word of a 64-bit number.
@group(0) @binding(0) var<uniform> mark: vec2<u32>;
@group(0) @binding(1) var<storage, read_write> slots: array<vec2<u32>>;

@compute @workgroup_size(1)
fn main() {
    slots[mark.x % arrayLength(&slots)] = mark;
}
