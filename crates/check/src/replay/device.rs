//! The simulated device: the choices that WGSL leaves open, and the ways in which back ends depart
//! from WGSL.
//!
//! A fault is confirmed only on [`Device::plain`], which conforms to WGSL. The soundness tests use
//! the other devices, to show that no fact rests on an assumption.

/// How the invocations of a workgroup are divided into subgroups.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SubgroupLayout {
    /// Subgroups are filled one by one, in the order of `local_invocation_index`.
    InOrder,
    /// There are as few subgroups as will do, and the seed decides who is in which.
    Shuffled(u64),
    /// The seed also decides the number of subgroups, which is up to one for each invocation.
    PartFilled(u64),
}

/// The behaviour of a simulated device.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct Device {
    pub subgroup_size: u32,
    pub layout: SubgroupLayout,
    /// Whether `x / 0` is all ones, `x % 0` is `x`, and a `clamp` whose bounds cross gives the
    /// lower bound.
    pub has_native_arithmetic: bool,
}

/// Where an invocation is in the subgroups of its workgroup.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct SubgroupPosition {
    /// The `subgroup_id`.
    pub subgroup: u32,
    /// The `subgroup_invocation_id`.
    pub id: u32,
}

/// Hashes a number, so that close inputs give unrelated results.
pub fn scramble(mut number: u64) -> u64 {
    for _ in 0..3 {
        number = (number ^ (number >> 29)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    }
    number
}

impl Device {
    /// Returns a device that does just what WGSL says, in the simplest way.
    pub fn plain(subgroup_size: u32) -> Self {
        Self {
            subgroup_size,
            layout: SubgroupLayout::InOrder,
            has_native_arithmetic: false,
        }
    }

    /// Returns the position of each lane. No subgroup is empty.
    pub(super) fn positions(&self, lanes: u32) -> Vec<SubgroupPosition> {
        let size = self.subgroup_size;
        let fewest_subgroups = lanes.div_ceil(size);
        match self.layout {
            SubgroupLayout::InOrder => {
                let position = |lane| SubgroupPosition {
                    subgroup: lane / size,
                    id: lane % size,
                };
                (0..lanes).map(position).collect()
            }
            SubgroupLayout::Shuffled(seed) => self.shuffled(lanes, fewest_subgroups, seed),
            SubgroupLayout::PartFilled(seed) => {
                let choices = lanes - fewest_subgroups + 1;
                let subgroups = lanes - (scramble(seed) % u64::from(choices)) as u32;
                self.shuffled(lanes, subgroups, seed)
            }
        }
    }

    /// Spreads the lanes evenly over the subgroups, in a random order. The ids in each subgroup
    /// count up from a random one, and wrap.
    fn shuffled(&self, lanes: u32, subgroups: u32, seed: u64) -> Vec<SubgroupPosition> {
        let position = |rank: u32| {
            let subgroup = rank % subgroups;
            let first_id = (scramble(seed + u64::from(subgroup)) >> 40) as u32;
            SubgroupPosition {
                subgroup,
                id: (first_id + rank / subgroups) % self.subgroup_size,
            }
        };
        let mut ranks = Vec::from_iter(0..lanes);
        ranks.sort_by_key(|&rank| scramble((seed << 16) | u64::from(rank)));
        ranks.into_iter().map(position).collect()
    }
}
