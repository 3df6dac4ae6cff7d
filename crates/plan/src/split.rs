//! How an operation that is too large for a device's bindings can be cut into pieces.
//!
//! The work of an operation is a box with named axes, such as the rows, columns and K of a GEMM.
//! A [`Block`] is a smaller box within it. Each [`Operand`] says which of its dimensions follow
//! which axes, and so which part of it a block touches.

use crate::{Result, Runs, TensorDesc};
use std::ops::Range;

/// Every device can start a binding at a multiple of this many bytes.
const BINDING_ALIGNMENT: u64 = 256;

/// One axis of the work of an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Axis {
    name: &'static str,
    /// It tells apart axes that share a name.
    number: usize,
    kind: AxisKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum AxisKind {
    Parallel,
    Reduced,
    Whole,
}

impl Axis {
    /// Names an axis along which blocks write different outputs.
    pub const fn parallel(name: &'static str) -> Self {
        let kind = AxisKind::Parallel;
        Self {
            name,
            number: 0,
            kind,
        }
    }

    /// Names an axis along which blocks write the same outputs. They run in rising order, and each
    /// but the first finds in the outputs what the ones before it left.
    pub const fn reduced(name: &'static str) -> Self {
        let kind = AxisKind::Reduced;
        Self {
            name,
            number: 0,
            kind,
        }
    }

    /// Returns the axis of this number among several of one name.
    #[must_use]
    pub const fn numbered(self, number: usize) -> Self {
        Self { number, ..self }
    }

    /// Names an axis that cannot be cut.
    pub const fn whole(name: &'static str) -> Self {
        let kind = AxisKind::Whole;
        Self {
            name,
            number: 0,
            kind,
        }
    }
}

/// A range along each axis of the work.
#[derive(Clone, Debug, Default)]
pub struct Block {
    sides: Vec<Side>,
}

#[derive(Clone, Debug)]
struct Side {
    axis: Axis,
    range: Range<usize>,
    /// The length of the axis in the whole work.
    whole_length: usize,
}

impl Block {
    fn position(&self, axis: Axis) -> usize {
        let position = self.sides.iter().position(|side| side.axis == axis);
        position.unwrap_or_else(|| panic!("the split has no axis `{}`", axis.name))
    }

    /// Returns the indices that the block covers along `axis`.
    ///
    /// # Panics
    /// It panics if the operation's [`Split`] has no such axis.
    pub fn range(&self, axis: Axis) -> Range<usize> {
        self.sides[self.position(axis)].range.clone()
    }

    /// Tells whether an earlier block has written the outputs that this one writes.
    pub fn resumes(&self) -> bool {
        let resumes = |side: &Side| side.axis.kind == AxisKind::Reduced && side.range.start > 0;
        self.sides.iter().any(resumes)
    }

    pub(crate) fn axes(&self) -> impl Iterator<Item = Axis> {
        self.sides.iter().map(|side| side.axis)
    }

    /// Halves the block along the first of `axes` that allows it.
    pub(crate) fn halves(&self, mut axes: impl Iterator<Item = Axis>) -> Option<[Self; 2]> {
        /// A cut at a multiple of this leaves the second half aligned for a binding.
        const ALIGNMENT: usize = 64;
        let axis = axes.find(|&axis| axis.kind != AxisKind::Whole && self.range(axis).len() > 1)?;
        let range = self.range(axis);
        let mut half = range.len() / 2;
        if half > ALIGNMENT {
            half = half.next_multiple_of(ALIGNMENT);
        }
        let position = self.position(axis);
        let mut first = self.clone();
        first.sides[position].range.end = range.start + half;
        let mut second = self.clone();
        second.sides[position].range.start = range.start + half;
        Some([first, second])
    }
}

/// The indices along one dimension of an operand that index `i` of an axis touches: `length` of
/// them, from `i * step - padding` on, as far as they exist.
#[derive(Clone, Copy, Debug)]
pub struct Footprint {
    /// The distance between the footprints of neighbouring indices.
    pub step: usize,
    /// The number of indices in one footprint.
    pub length: usize,
    /// How far before the operand the first footprint starts.
    pub padding: usize,
}

impl Footprint {
    /// Returns footprints of `length` that lie side by side.
    pub const fn runs_of(length: usize) -> Self {
        Self {
            step: length,
            length,
            padding: 0,
        }
    }

    /// Returns the indices, below `size`, that `side` touches.
    fn indices(self, side: &Side, size: usize) -> Range<usize> {
        let unpadded = |padded: usize| padded.saturating_sub(self.padding).min(size);
        let start = unpadded(side.range.start * self.step);
        // The last block takes what is left over too, so that work which is not cut sees whole
        // operands.
        if side.range.end == side.whole_length {
            return start..size;
        }
        start..unpadded((side.range.end - 1) * self.step + self.length)
    }
}

/// An input or an output, and how it shrinks with the block.
#[derive(Clone, Debug)]
pub struct Operand {
    view: TensorDesc,
    form: Form,
    cuts: Vec<Cut>,
}

/// How a kernel sees an operand.
#[derive(Clone, Copy, Debug)]
enum Form {
    Packed,
    Strided,
    InPlace,
}

#[derive(Clone, Copy, Debug)]
struct Cut {
    dimension: usize,
    axis: Axis,
    footprint: Footprint,
}

/// The part of an [`Operand`] that one block touches.
pub(crate) struct Part {
    /// The part as its binding sees it.
    pub bound: TensorDesc,
    /// Where those bytes lie in the operand's memory.
    pub runs: Runs,
}

impl Operand {
    /// Takes a view of an operand in whatever shape suits the axes. The kernel sees its elements in
    /// row-major order with no gaps, through a copy if they do not lie so.
    pub fn packed(view: TensorDesc) -> Self {
        Self {
            view,
            form: Form::Packed,
            cuts: Vec::new(),
        }
    }

    /// Takes a view of an input whose strides the kernel follows itself.
    pub fn strided(view: TensorDesc) -> Self {
        Self {
            form: Form::Strided,
            ..Self::packed(view)
        }
    }

    /// Takes any view, whose offset and strides the kernel follows itself. Its binding starts at an
    /// aligned place just before it, so that it needs no copy. `axis_of` gives the axis that each
    /// dimension follows.
    pub fn in_place(view: TensorDesc, axis_of: impl Fn(usize) -> Axis) -> Self {
        // A cut along the longest stride does most to shrink the binding.
        let mut dimensions = view.dimensions_by_stride();
        let still =
            Vec::from_iter((0..view.shape().len()).filter(|number| !dimensions.contains(number)));
        dimensions.extend(still);
        let mut operand = Self {
            form: Form::InPlace,
            ..Self::packed(view)
        };
        for dimension in dimensions {
            operand = operand.along(dimension, axis_of(dimension));
        }
        operand
    }

    /// Says that the index along `dimension` is the index along `axis`. If the operand is too
    /// large, its axes are cut in the order in which they were given, each down to one index before
    /// the next.
    #[must_use]
    pub fn along(self, dimension: usize, axis: Axis) -> Self {
        self.along_with(dimension, axis, Footprint::runs_of(1))
    }

    /// Says that each index along `axis` touches `footprint` along `dimension`. A second axis of
    /// the same dimension counts within what the first one leaves.
    #[must_use]
    pub fn along_with(mut self, dimension: usize, axis: Axis, footprint: Footprint) -> Self {
        self.cuts.push(Cut {
            dimension,
            axis,
            footprint,
        });
        self
    }

    pub(crate) fn axes(&self) -> impl Iterator<Item = Axis> {
        self.cuts.iter().map(|cut| cut.axis)
    }

    pub(crate) fn part(&self, block: &Block) -> Part {
        let mut view = self.view.clone();
        for cut in &self.cuts {
            let side = &block.sides[block.position(cut.axis)];
            let indices = cut.footprint.indices(side, view.shape()[cut.dimension]);
            view = view.narrowed(cut.dimension, indices);
        }
        match self.form {
            Form::Packed => Part {
                bound: view.packed(),
                runs: Runs::of_elements(&view),
            },
            Form::Strided => Part {
                bound: view.with_offset(0),
                runs: Runs::of_span(&view),
            },
            Form::InPlace => {
                let mut runs = Runs::of_span(&view);
                let lead = runs.offset % BINDING_ALIGNMENT;
                runs.offset -= lead;
                runs.run_bytes += lead;
                let bound = view.with_offset((lead / view.element().bytes()) as usize);
                Part { bound, runs }
            }
        }
    }
}

/// The axes of an operation's work, and its operands in order.
#[derive(Clone, Debug, Default)]
pub struct Split {
    pub(crate) whole: Block,
    pub(crate) inputs: Vec<Operand>,
    pub(crate) outputs: Vec<Operand>,
}

impl Split {
    /// Starts a split with no axis and no operand.
    pub fn new() -> Self {
        Self::default()
    }

    /// Returns the split of work that is never cut.
    pub fn none(inputs: &[TensorDesc], outputs: &[TensorDesc]) -> Self {
        Self {
            whole: Block::default(),
            inputs: inputs.iter().cloned().map(Operand::packed).collect(),
            outputs: outputs.iter().cloned().map(Operand::packed).collect(),
        }
    }

    /// Returns the split of work in which each output element needs only the element at the same
    /// place of each input. All operands have as many elements as the first output.
    pub fn elementwise(inputs: &[TensorDesc], outputs: &[TensorDesc]) -> Result<Self> {
        const ELEMENTS: Axis = Axis::parallel("elements");
        let mut split = Self::new().axis(ELEMENTS, outputs[0].len());
        for input in inputs {
            split = split.input(Operand::packed(input.flattened()?).along(0, ELEMENTS));
        }
        for output in outputs {
            split = split.output(Operand::packed(output.flattened()?).along(0, ELEMENTS));
        }
        Ok(split)
    }

    /// Adds an axis of `length` indices.
    #[must_use]
    pub fn axis(mut self, axis: Axis, length: usize) -> Self {
        self.whole.sides.push(Side {
            axis,
            range: 0..length,
            whole_length: length,
        });
        self
    }

    /// Adds the next input.
    #[must_use]
    pub fn input(mut self, operand: Operand) -> Self {
        self.inputs.push(operand);
        self
    }

    /// Adds the next output.
    #[must_use]
    pub fn output(mut self, operand: Operand) -> Self {
        self.outputs.push(operand);
        self
    }
}
