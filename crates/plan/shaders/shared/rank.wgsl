// Under fast math, a compiler may take floats to be finite. So a maximum that must keep a NaN or an
// infinity is found among integers.

// Returns the rank of a float among all floats, with every NaN on top.
fn rank(bits: u32) -> u32 {
    let ordered = select(bits | 0x80000000u, ~bits, bits >= 0x80000000u);
    return select(ordered, 0xffffffffu, bits > 0xff800000u);
}
