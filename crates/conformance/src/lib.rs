//! What each operation must compute, and the cases that it is held to. This crate serves the
//! `wgsure` command and the tests: nothing here is stable.
//!
//! An operation implements [`Conformance`] in a file under `families/`. That gives its reference
//! and its one list of [`Case`]s. Everything else walks [`families()`] and knows no operation by
//! name: [`verify`] compares results with references, [`mod@bench`] times the cases that are
//! benchmark rows, and the crate's tests prove, cut, translate and mutate the plans.

mod array;
pub mod bench;
mod call;
mod case;
mod definition;
mod draw;
mod families;
mod family;
mod input;
pub mod reference;
pub mod verify;

pub use array::Array;
pub use call::{Call, Operands};
pub use case::{Case, Size};
pub use definition::Conformance;
pub use draw::Draw;
pub use families::families;
pub use family::{Family, Feature};
pub use input::{Input, Numbers, Values};
