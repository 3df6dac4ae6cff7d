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
    /// Whether it needs a copy, for an operation that takes no views.
    pub(crate) is_scattered: bool,
}

impl<'a> View<'a> {
    /// Views `region`, which is the span of `desc`.
    #[inline]
    pub(crate) fn new(memory: &'a Memory, region: Region<'a>, desc: &'a TensorDesc) -> Self {
        let desc = Cow::Borrowed(desc);
        Self {
            memory,
            region,
            desc,
            is_scattered: false,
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
            is_scattered: whole.is_scattered,
        })
    }

    /// Views `tensor` for an operation that follows its strides, though not those of its other
    /// inputs.
    pub fn in_place(tensor: impl Into<Self>) -> Self {
        Self {
            is_scattered: false,
            ..tensor.into()
        }
    }

    /// Returns the view with the same layout in `copy`, which holds the span of this one in any
    /// type.
    pub fn moved_to<'b>(&self, copy: impl Into<View<'b>>) -> Result<View<'b>> {
        let copy = copy.into();
        let part = self.desc.with_element(copy.desc.element()).with_offset(0);
        Ok(View {
            is_scattered: self.is_scattered,
            ..View::of_part(copy, part)?
        })
    }

    /// Returns the element type and the layout.
    #[inline]
    pub fn desc(&self) -> &TensorDesc {
        &self.desc
    }
}
