//! Whether a launch may run, and with which of wgpu's guards. The runtime and dry runs both ask
//! here, for built-in shaders and for users' alike.

mod cooperative;
mod described;
mod guards;
mod key;
mod program;
mod reuse;
mod unguarded;

pub use cooperative::{CooperativeMatrix, matrices_in};
pub use described::Described;
pub use guards::Guards;
pub use key::{
    Arguments, Bound, Counts, Extent, LaunchKey, TextureSize, Withheld, Words, array_length,
    launch_key, least_bytes,
};
pub use program::{Allowance, Policy, Program};
pub use reuse::{CheckCounts, Checked};
pub use unguarded::Unguarded;
