//! Runs any [`Op`](wgsure_plan::Op): it schedules the operation, caches the schedule, tunes it if
//! asked to, and records each dispatch through admission. It knows no operation but the autotuner's
//! own.

mod call_key;
mod choices;
mod compare;
mod layer;
mod prepared;
mod recorder;
mod rehearsal;
mod runner;
mod trial;
mod tuner;
mod view;

pub use compare::CompareOp;
pub use layer::Executor;
pub use runner::DispatchLog;
pub use view::View;
