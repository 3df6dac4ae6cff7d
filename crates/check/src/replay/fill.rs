//! What storage buffers hold when a run starts.
//!
//! A proof must hold for all contents, so a fault on any fill is real. A fill is a function of the
//! address, so a buffer of any length costs nothing and a second run reads the same.

use super::device::scramble;
use super::memory::Address;
use super::value::Concrete;
use naga::{Scalar, ScalarKind};

/// A descending fill starts again after this many words.
const DESCENDING_PERIOD: u64 = 4096;

/// The contents of storage, where the launch and the witness do not give them.
#[derive(Clone, Copy)]
pub enum Fill {
    /// Integers are drawn from `0..below`, and floats from -1 to 1.
    Random { seed: u64, below: u64 },
    /// Every integer has these bits, and every float is their value as an `i32`.
    Constant(u32),
    /// Values rise with the offset.
    Ascending,
    /// Values fall with the offset.
    Descending,
    /// Every value is unknown, so whatever the run shows holds for all contents.
    Unknown,
}

impl Fill {
    /// The fills that a search for a fault tries, in order.
    pub const ALL: [Self; 7] = [
        Self::Random { seed: 1, below: 8 },
        Self::Constant(0),
        Self::Descending,
        Self::Ascending,
        Self::Constant(1),
        Self::Random {
            seed: 2,
            below: 1 << 32,
        },
        Self::Constant(u32::MAX),
    ];

    /// Returns one of [`Self::ALL`]. Consecutive seeds go through all of them.
    pub fn seeded(seed: u64) -> Self {
        match Self::ALL[seed as usize % Self::ALL.len()] {
            Self::Random { below, .. } => Self::Random { seed, below },
            fixed => fixed,
        }
    }

    pub(super) fn value<'a>(self, address: Address, scalar: Scalar) -> Concrete<'a> {
        let Address { global, offset } = address;
        let word = offset / 4;
        let by_kind = |integer: u64, float: f64| match scalar.kind {
            ScalarKind::Float => Concrete::float(float, scalar.width),
            _ => Concrete::from_bits(integer, scalar),
        };
        match self {
            Self::Random { seed, below } => {
                let bits = scramble(seed ^ (offset << 16) ^ ((global as u64) << 56));
                let below_two = (bits >> 40) as f64 / f64::from(1 << 23);
                by_kind((bits >> 8) % below, below_two - 1.0)
            }
            Self::Constant(value) => by_kind(value.into(), f64::from(value as i32)),
            Self::Ascending => by_kind(word, offset as f64),
            Self::Descending => {
                let integer = DESCENDING_PERIOD - 1 - word % DESCENDING_PERIOD;
                by_kind(integer, -(offset as f64))
            }
            Self::Unknown => Concrete::Unknown,
        }
    }
}
