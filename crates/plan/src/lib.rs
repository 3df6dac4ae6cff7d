//! Operations as values, and everything about running one that needs no GPU. Depend on the
//! `wgsure` crate: nothing here is stable beyond what it re-exports.
//!
//! An [`Op`] holds an operation's attributes, and a [`TensorDesc`] describes each operand. From
//! those and the [`Profile`] of a device, [`Schedule::new`] cuts the work into pieces that fit the
//! device and makes a [`Plan`] for each. A plan is a list of [`Step`]s, and a step is one shader
//! with its arguments. [`Schedule::dry_run`] hands every dispatch to the checker exactly as the
//! runtime would, so plans for any class of device are proved on any machine.

pub mod admission;
mod cache;
mod chain;
mod class;
mod dry_run;
mod element;
mod error;
mod grid;
mod index;
mod map;
mod op;
mod plan;
mod profile;
mod ranges;
pub mod rewrite;
mod runs;
#[cfg(feature = "saved")]
pub mod saved;
mod scalars;
mod schedule;
mod shader;
mod split;
mod step;
mod tensor;
mod tuning;
mod wiring;

pub use cache::{Cache, Equivalent, lock};
pub use chain::{Chain, Function, Node, Walk};
pub use class::{AdapterKind, DeviceClass};
pub use dry_run::DryDispatch;
pub use element::{Element, ElementType, Float, Integer, Number, WORD_BYTES};
pub use error::{Error, Result};
pub use grid::{Grid, GridPart};
pub use half;
pub use index::{Axes, Index, Keep, Slice, are_kept, axes_of, axis_of, new_axis_of};
pub use map::MapOp;
pub use op::{Op, Task, require_types, typed};
pub use plan::{Plan, Slot};
pub use profile::{MAX_SUBGROUP_SIZE, Profile};
pub use ranges::overlap;
pub use runs::{Repeat, Runs};
pub use scalars::Scalars;
pub use schedule::{Piece, Schedule};
pub use shader::{Constant, ConstantType, Declarations, Library, Source, Variant};
pub use split::{Axis, Block, Footprint, Operand, Split};
pub use step::Step;
pub use tensor::{MAX_RANK, TensorDesc, broadcast_shapes};
pub use tuning::{Params, PinnedParams, Trial, TrialData, Tuning};
pub use wiring::Wiring;
