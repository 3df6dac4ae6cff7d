//! The types and shapes of tensors, and their elements on the host and on the device.

mod constant;
mod data_type;
mod device;
mod elements;
pub mod shape;

pub use constant::{Constant, MAX_HOST_ELEMENTS, Numbers};
pub use data_type::DataType;
pub use device::{DeviceTensor, Stored};
pub(crate) use device::{each_storage, map_storage};
pub use elements::{Element, Elements};
pub use shape::Shape;
