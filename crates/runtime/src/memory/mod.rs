//! The memory of tensors: where it comes from, the commands that use it, reading it back, and the
//! deferred errors that follow its contents.

mod allocation;
mod buffer_pool;
mod deferred;
mod dispatch;
mod effect;
mod external;
mod layer;
mod ledger;
mod read;
mod region;
mod staged;
mod storage;

pub use allocation::Allocation;
pub use deferred::{DeferredError, ElementCheck};
pub use effect::Write;
pub use layer::{Memory, TableKey};
pub use region::Region;
pub use staged::Staged;
