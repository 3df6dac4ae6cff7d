//! The tables of `collatz/trajectory.wgsl`.

use std::sync::LazyLock;

const JUMP_BITS: u32 = 10;
/// Below this, the steps are looked up. At least `1 << JUMP_BITS`, so that no jump passes through 1.
pub const TAILS: usize = 1 << 14;

pub static TABLES: LazyLock<Vec<u32>> = LazyLock::new(|| {
    (0..1 << JUMP_BITS)
        .map(jump)
        .chain((0..TAILS as u64).map(steps))
        .collect()
});

fn jump(low_bits: u32) -> u32 {
    let halve = |(factor, rest): (u32, u32), _| {
        if rest % 2 == 1 {
            (3 * factor, (3 * rest).div_ceil(2))
        } else {
            (factor, rest / 2)
        }
    };
    let (factor, rest) = (0..JUMP_BITS).fold((1, low_bits), halve);
    factor | rest << 16
}

fn steps(start: u64) -> u32 {
    let next = |&n: &u64| Some(if n % 2 == 1 { 3 * n + 1 } else { n / 2 });
    std::iter::successors(Some(start), next)
        .take_while(|&n| n > 1)
        .count() as u32
}
