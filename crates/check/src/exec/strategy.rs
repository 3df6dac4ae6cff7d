//! What a symbolic run assumes of the device, and how much effort it spends on loops.

use super::StoredRanges;

/// The way in which subgroup ids are assumed to relate to local ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subgroups {
    /// They relate in any way, which is all that WGSL promises.
    Unrelated,
    /// They relate in any way, but there are no more subgroups than needed.
    Full,
    /// `local_invocation_index = subgroup_id * subgroup_size + subgroup_invocation_id`.
    InOrder,
}

impl Subgroups {
    pub const WEAKEST_FIRST: [Self; 3] = [Self::Unrelated, Self::Full, Self::InOrder];
}

/// The result that is assumed for an integer division by zero, a `clamp` whose bounds cross, and a
/// signed `dot` that overflows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arithmetic {
    /// The result is what WGSL says.
    Wgsl,
    /// The result may be anything. naga emits the native `clamp` for Metal and DX12, the native
    /// division for OpenGL, and signed products and sums for Metal's `dot`.
    Native,
}

/// The short loops that are unrolled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unrolling {
    None,
    /// Those that a summary would follow badly.
    WhereItGains,
    All,
}

/// The settings of one symbolic run.
#[derive(Clone, Copy)]
pub struct Strategy<'a> {
    pub subgroup_size: u32,
    pub subgroups: Subgroups,
    pub arithmetic: Arithmetic,
    pub unrolling: Unrolling,
    /// Whether to look for bounds on loop variables that have no closed form.
    pub seeks_invariants: bool,
    /// Whether to follow exact floats, stores to workgroup memory, and products with open values.
    pub follows_values: bool,
    /// The words that an earlier run, which assumed no more than this one, found workgroup memory
    /// to hold.
    pub stored: Option<&'a StoredRanges>,
    /// Whether the variable of this name is havocked: a load from it that may race, or be out of
    /// range, gives an arbitrary value.
    pub is_havocked: &'a dyn Fn(&str) -> bool,
}
