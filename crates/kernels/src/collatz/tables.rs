//! The tables of `collatz/trajectory.wgsl`.

use std::sync::LazyLock;

/// One jump takes this many halvings, which as many low bits of a number decide.
pub const JUMP_BITS: u32 = 10;
/// Below this, the steps are looked up. It is at least `1 << JUMP_BITS`, so that no jump passes
/// through 1.
pub const TAILS: usize = 1 << 14;

/// The jump for each value of the low bits, and then the steps from each number below `TAILS`.
pub static TABLES: LazyLock<Vec<u32>> = LazyLock::new(|| {
    let jumps = (0..1 << JUMP_BITS).map(jump);
    let tails = (0..TAILS as u64).map(steps);
    jumps.chain(tails).collect()
});

/// A jump takes `n` to `(n >> JUMP_BITS) * factor + addend`. This returns the factor in the low
/// half of a word, and the addend in the high half.
fn jump(low_bits: u32) -> u32 {
    let mut factor = 1;
    let mut addend = low_bits;
    for _ in 0..JUMP_BITS {
        if addend % 2 == 1 {
            factor *= 3;
            addend = 3 * addend + 1;
        }
        addend /= 2;
    }
    factor | addend << 16
}

fn steps(start: u64) -> u32 {
    let mut n = start;
    let mut steps = 0;
    while n > 1 {
        n = if n % 2 == 1 { 3 * n + 1 } else { n / 2 };
        steps += 1;
    }
    steps
}
