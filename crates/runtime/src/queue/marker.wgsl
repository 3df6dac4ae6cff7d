// Ends a pass by storing its mark, a 64-bit number, in the slot that the number names.

@group(0) @binding(0) var<uniform> mark: vec2<u32>;
@group(0) @binding(1) var<storage, read_write> slots: array<vec2<u32>>;

@compute @workgroup_size(1)
fn main() {
    slots[mark.x % arrayLength(&slots)] = mark;
}
