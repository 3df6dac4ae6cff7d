//! An operand of one call.

use crate::memory::{Memory, Region};
use crate::{Error, Result};
use std::borrow::Cow;
use wgsure_plan::TensorDesc;

/// Some memory on a device, and the description of a tensor in it.
#[derive(Clone)]
pub struct View<'a> {
    pub(super) memory: &'a Memory,
    /// The bytes from the first element to the last.
    pub(super) region: Region<'a>,
    desc: Cow<'a, TensorDesc>,
}

impl<'a> View<'a> {
    /// Views `region`, which holds exactly the dense tensor `desc` and starts with its storage.
    #[inline]
    pub(crate) fn dense(memory: &'a Memory, region: Region<'a>, desc: &'a TensorDesc) -> Self {
        let desc = Cow::Borrowed(desc);
        Self {
            memory,
            region,
            desc,
        }
    }

    /// Views the elements of `tensor` that `part` describes.
    pub fn of_part(tensor: impl Into<Self>, part: TensorDesc) -> Result<Self> {
        let whole = tensor.into();
        let outer = whole.desc();
        let is_within = part.offset() >= outer.offset()
            && part.offset() + part.span() <= outer.offset() + outer.span();
        if part.element() != outer.element() || !(is_within || part.is_empty()) {
            return Err(Error::Shape(format!(
                "the view {part:?} is no part of {outer:?}"
            )));
        }
        Ok(Self {
            memory: whole.memory,
            region: whole.region.with_span_of(&part),
            desc: Cow::Owned(part),
        })
    }

    /// Returns the element type and the layout.
    #[inline]
    pub fn desc(&self) -> &TensorDesc {
        &self.desc
    }
}
