// This kernel ends a pass by storing the pass's mark, in the slot that the mark's low word picks.

// The low and the high word of a 64-bit number. In an application's encoder the high word is 0.
@group(0) @binding(0) var<uniform> mark: vec2<u32>;
@group(0) @binding(1) var<storage, read_write> slots: array<vec2<u32>>;

@compute @workgroup_size(1)
fn main() {
    var stored = mark;
    // The host cannot tell in which order such encoders run, so slot 0 counts their passes, and each
    // pass stores the count beside its mark.
    if mark.y == 0u {
        slots[0].y += 1u;
        stored.y = slots[0].y;
    }
    slots[mark.x % arrayLength(&slots)] = stored;
}
