//! The choices that WGSL leaves to a device, and those that back ends take without leave.

/// How the invocations of a workgroup are dealt into subgroups.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SubgroupLayout {
    InOrder,
    /// As few subgroups as will do, in an order that is seeded.
    Shuffled(u64),
    /// Up to one subgroup for each invocation, in an order that is seeded.
    PartFilled(u64),
}

#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct Device {
    pub subgroup_size: u32,
    pub layout: SubgroupLayout,
    /// Whether `x / 0` is all ones, `x % 0` is `x`, and a `clamp` whose bounds cross gives the lower.
    pub has_native_arithmetic: bool,
}

/// Where an invocation sits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Seat {
    pub subgroup: u32,
    pub id: u32,
}

/// A well-mixed number for each input.
pub fn scramble(number: u64) -> u64 {
    (0..3).fold(number, |x, _| {
        (x ^ x >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    })
}

impl Device {
    /// One that does just what WGSL says, in the simplest way.
    pub fn plain(subgroup_size: u32) -> Self {
        Self {
            subgroup_size,
            layout: SubgroupLayout::InOrder,
            has_native_arithmetic: false,
        }
    }

    /// The seat of each `local_invocation_index`. No subgroup is empty.
    pub(super) fn seats(&self, lanes: u32) -> Vec<Seat> {
        let size = self.subgroup_size;
        let fewest = lanes.div_ceil(size);
        let (seed, subgroups) = match self.layout {
            SubgroupLayout::InOrder => {
                return (0..lanes)
                    .map(|at| Seat {
                        subgroup: at / size,
                        id: at % size,
                    })
                    .collect();
            }
            SubgroupLayout::Shuffled(seed) => (seed, fewest),
            SubgroupLayout::PartFilled(seed) => (
                seed,
                lanes - (scramble(seed) % u64::from(lanes - fewest + 1)) as u32,
            ),
        };
        let seat = |at: u32| {
            let subgroup = at % subgroups;
            let first_id = (scramble(seed + u64::from(subgroup)) >> 40) as u32;
            Seat {
                subgroup,
                id: (first_id + at / subgroups) % size,
            }
        };
        let mut order = Vec::from_iter(0..lanes);
        order.sort_by_key(|&at| scramble(seed << 16 | u64::from(at)));
        order.into_iter().map(seat).collect()
    }
}
