//! The counter-based generator Philox4x32-10 (Salmon et al., 2011).

const ROUNDS: usize = 10;
const MULTIPLIERS: [u64; 2] = [0xd251_1f53, 0xcd9e_8d57];
const KEY_STEPS: [u32; 2] = [0x9e37_79b9, 0xbb67_ae85];

/// Returns the word at `index` of the stream of `seed`.
pub fn philox(seed: u64, index: usize) -> u32 {
    let mut words = [(index / 4) as u32, 0, 0, 0];
    let mut key = [seed as u32, (seed >> 32) as u32];
    for _ in 0..ROUNDS {
        let first = u64::from(words[0]) * MULTIPLIERS[0];
        let second = u64::from(words[2]) * MULTIPLIERS[1];
        words = [
            (second >> 32) as u32 ^ words[1] ^ key[0],
            second as u32,
            (first >> 32) as u32 ^ words[3] ^ key[1],
            first as u32,
        ];
        key[0] = key[0].wrapping_add(KEY_STEPS[0]);
        key[1] = key[1].wrapping_add(KEY_STEPS[1]);
    }
    words[index % 4]
}
