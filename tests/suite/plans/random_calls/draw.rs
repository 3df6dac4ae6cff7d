//! Random sizes, in which every order of magnitude is as likely as another.

use std::fmt::{Debug, Write};

pub struct Draw {
    pub rng: fastrand::Rng,
    /// No tensor may have more.
    pub max_elements: usize,
    /// What was drawn, for the message of a failure.
    pub description: String,
}

impl Draw {
    pub fn new(seed: u64, max_elements: usize) -> Self {
        Self {
            rng: fastrand::Rng::with_seed(seed),
            max_elements,
            description: String::new(),
        }
    }

    pub fn describe(&mut self, value: impl Debug) {
        write!(self.description, "{value:?} ").unwrap();
    }

    /// From 1 to `most`. Plans choose kernels by what divides a size, so many are round, or one off that.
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

    /// From 1 to `most`, but as a rule 3 at most, as strides are.
    pub fn step(&mut self, most: usize) -> usize {
        match self.rng.u8(..8) {
            0 => self.size(most),
            1..4 => self.size(most.min(3)),
            _ => 1,
        }
    }

    /// Sizes whose product is at most `most`. Any one may take nearly all of it, or all may be alike.
    pub fn sizes<const N: usize>(&mut self, most: usize) -> [usize; N] {
        let cap = if self.rng.bool() {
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

    /// Now and then 0 in place of `size`.
    pub fn or_empty(&mut self, size: usize) -> usize {
        if self.rng.u8(..40) == 0 { 0 } else { size }
    }

    /// [`sizes`](Self::sizes), any of which may be 0.
    pub fn shape<const N: usize>(&mut self, most: usize) -> [usize; N] {
        let shape = self.sizes(most).map(|size| self.or_empty(size));
        self.describe(shape);
        shape
    }

    pub fn flag(&mut self, name: &str) -> bool {
        let is_set = self.rng.bool();
        if is_set {
            write!(self.description, "{name} ").unwrap();
        }
        is_set
    }
}
