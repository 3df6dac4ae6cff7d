// The low and high word of word * factor + addend, where factor and addend are below 2^16.
// The twin of wide_native.wgsl.
fn multiply_add(word: u32, factor: u32, addend: u32) -> vec2u {
    let low = (word & 0xffffu) * factor + addend;
    let high = (word >> 16u) * factor + (low >> 16u);
    return vec2u(word * factor + addend, high >> 16u);
}
