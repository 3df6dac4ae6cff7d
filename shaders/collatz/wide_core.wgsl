// This file multiplies into 64 bits with 32-bit integers. The alternative is wide_native.wgsl.

// Returns the low and the high word of word * factor + addend. The last two must be below 2^16.
fn multiply_add(word: u32, factor: u32, addend: u32) -> vec2u {
    let low = (word & 0xffffu) * factor + addend;
    let high = (word >> 16u) * factor + (low >> 16u);
    return vec2u(word * factor + addend, high >> 16u);
}
