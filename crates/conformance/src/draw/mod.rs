//! Random sizes, in which every order of magnitude is as likely as another.

mod layer;
mod spread;
mod views;

pub(crate) use spread::Spread;

pub(crate) use layer::{RandomLayer, extent};

/// The source of one random case.
pub struct Draw {
    /// The generator.
    pub rng: fastrand::Rng,
    /// The most elements that any tensor may have.
    pub max_elements: usize,
}

impl Draw {
    /// The floats of the smallest binding that a device may have.
    pub const BINDING_FLOATS: usize = 1 << 25;
    /// The most multiply-adds of one call. More only makes more launches of the same kinds.
    pub const MAX_WORK: usize = 1 << 38;

    /// Starts from `seed`.
    pub fn new(seed: u64, max_elements: usize) -> Self {
        let rng = fastrand::Rng::with_seed(seed);
        Self { rng, max_elements }
    }

    /// Draws from 1 to `most`. Plans choose kernels by what divides a size, so many are round, or
    /// one off that.
    pub fn size(&mut self, most: usize) -> usize {
        let size = (most as f64 + 1.0).powf(self.rng.f64()) as usize;
        let shaped = match self.rng.u8(..8) {
            0 | 1 => size.next_multiple_of(4),
            2 => size.next_power_of_two(),
            3 => size.next_power_of_two() + 1,
            _ => size,
        };
        shaped.min(most).max(1)
    }

    /// Draws from 1 to `most`, but as a rule 3 at most, as strides are.
    pub fn step(&mut self, most: usize) -> usize {
        match self.rng.u8(..8) {
            0 => self.size(most),
            1..4 => self.size(most.min(3)),
            _ => 1,
        }
    }

    /// Draws sizes whose product is at most `most`. Any one may take nearly all of it, or all may
    /// be alike.
    pub fn sizes<const N: usize>(&mut self, most: usize) -> [usize; N] {
        let cap = if self.flag() {
            most
        } else {
            4 * (most as f64).powf(1.0 / N as f64) as usize
        };
        let mut room = most;
        let mut sizes = [1; N];
        for size in &mut sizes {
            *size = self.size(room.min(cap));
            room /= *size;
        }
        self.rng.shuffle(&mut sizes);
        sizes
    }

    /// Returns `size`, or now and then 0.
    pub fn or_empty(&mut self, size: usize) -> usize {
        if self.one_in(40) { 0 } else { size }
    }

    /// Draws [`sizes`](Self::sizes), any of which may be 0.
    pub fn shape<const N: usize>(&mut self, most: usize) -> [usize; N] {
        self.sizes(most).map(|size| self.or_empty(size))
    }

    /// Draws a size of a usual layer or matrix, from 1 to about `most`. Small sizes are as likely
    /// as large ones, and many are multiples of 4 or 32.
    pub fn usual_size(&mut self, most: usize) -> usize {
        let shift = 2 * self.rng.u32(..3);
        let size = self.rng.usize(1..=(most >> shift).max(1));
        size.next_multiple_of(self.one_of(&[1, 4, 32]))
    }

    /// Picks one of `choices`.
    pub fn one_of<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    /// Returns true once in `times`.
    pub fn one_in(&mut self, times: u8) -> bool {
        self.rng.u8(..times) == 0
    }

    /// Returns true half of the time.
    pub fn flag(&mut self) -> bool {
        self.rng.bool()
    }
}
