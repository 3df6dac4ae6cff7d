//! Whether a launch may run, and with which of wgpu's guards. The runtime and dry runs both ask
//! here, for built-in shaders and for users' alike.

mod cooperative;
mod guards;
mod key;
mod program;
mod unguarded;

pub use cooperative::{CooperativeMatrix, matrices_in};
pub use guards::Guards;
pub use key::{
    Arguments, Bound, Extent, LaunchKey, Withheld, Words, array_length, launch_key, least_bytes,
};
pub use program::{Allowance, CheckCounts, Policy, Program};
pub use unguarded::Unguarded;
