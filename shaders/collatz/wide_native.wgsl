// This file multiplies with the device's 64-bit integers. The alternative is wide_core.wgsl.

// Returns the low and the high word of word * factor + addend.
fn multiply_add(word: u32, factor: u32, addend: u32) -> vec2u {
    let wide = u64(word) * u64(factor) + u64(addend);
    return vec2u(u32(wide), u32(wide >> 32u));
}
