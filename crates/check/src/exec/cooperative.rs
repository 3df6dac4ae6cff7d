//! Loads and stores of cooperative matrices.
//!
//! Which invocation moves which element is not known, so each member of the subgroup is taken to
//! touch them all: the access is to an element at an arbitrary line and position. That covers every
//! layout that a device may choose. An operation is defined only if a whole subgroup reaches it
//! with the same operands, which becomes an obligation of subgroup uniformity.

use super::pointer::Target;
use super::trace::SubgroupUniformity;
use super::value::Symbolic;
use super::{AccessKind, Executor, Frame, State};
use crate::term::{BitOp, Cond, Deps, Range, Term};
use crate::types::{Shape, Type};
use naga::{CooperativeData, Span};

/// The alignment in bytes that Vulkan asks of the start and the stride, unless a line is shorter.
const ALIGNMENT: i128 = 16;

/// The layout of a matrix in an array. A line is a row or a column, whichever is contiguous.
#[derive(Clone, Copy)]
struct MatrixLayout {
    /// The number of the array's elements in a line.
    line_length: i128,
    /// The number of elements from the start of one line to the start of the next.
    stride: Term,
    /// The number of bytes from one element to the next.
    element_bytes: i128,
}

impl<'a> Executor<'a> {
    /// Records that a whole subgroup must come here, with the same `values`, and that `needs` must
    /// hold.
    pub(super) fn require_subgroup_uniformity(
        &mut self,
        values: Vec<Term>,
        needs: Cond,
        span: Span,
        state: &State,
    ) {
        if !self.ir.entry().workgroup_size[0].is_multiple_of(self.strategy.subgroup_size) {
            let what = "a cooperative matrix in a workgroup whose width is no multiple of the subgroup size";
            self.not_covered(span, what);
        }
        if self.may_record::<SubgroupUniformity>(size_of_val(&values[..])) {
            self.trace.subgroup_uniformity.push(SubgroupUniformity {
                context: self.context(state),
                span,
                values,
                needs,
            });
        }
    }

    /// Runs a load or a store of a matrix of type `ty`.
    pub(super) fn move_matrix(
        &mut self,
        frame: &mut Frame<'a>,
        data: CooperativeData,
        ty: &Type,
        kind: AccessKind,
        span: Span,
        state: &State<'a>,
    ) {
        let start = self.value(frame, data.pointer);
        let stride = self.value(frame, data.stride);
        let start = start.as_pointer();
        let (Target::Global(global), Some(array), Symbolic::Int(stride, signed)) =
            (start.root, start.container(), stride)
        else {
            let what = "a cooperative matrix outside an array of shared memory";
            self.not_covered(span, what);
            return;
        };
        let (Some(lines), &Shape::Sequence { stride: bytes, .. }) =
            (ty.lines_in(array), &array.shape)
        else {
            self.not_covered(span, "a cooperative matrix in an array of this type");
            return;
        };
        let layout = MatrixLayout {
            line_length: lines.length.into(),
            stride: self.terms.wrap(stride, signed),
            element_bytes: bytes.into(),
        };
        let needs = self.is_valid_layout(start.offset, layout, kind);
        self.require_subgroup_uniformity(vec![start.offset, layout.stride], needs, span, state);

        let line = self.any_below(lines.count);
        let position = self.any_below(lines.length);
        let line_start = self.terms.op(BitOp::Mul, line, layout.stride);
        let further = self.terms.add(line_start, position);
        let element = start.advanced(self.terms, further, layout.element_bytes);
        if kind.writes() {
            self.note_anything_stored(global);
            self.note_write(global, &element, None, state);
        }
        let value = self.arbitrary_data(ty).token(self.terms);
        if let Some(access) = self.record_access(&element, global, kind, span, state) {
            access.value = vec![value];
            access.matrix_place = Some([line, position]);
        }
    }

    /// Returns the condition that every line is aligned and, for a store, that no two overlap.
    /// `start` is the byte offset of the first line.
    fn is_valid_layout(&mut self, start: Term, layout: MatrixLayout, kind: AccessKind) -> Cond {
        let alignment = ALIGNMENT.min(layout.element_bytes * layout.line_length);
        let stride_bytes = self.terms.scale(layout.stride, layout.element_bytes);
        let start_is_aligned = self.is_multiple(start, alignment);
        let stride_is_aligned = self.is_multiple(stride_bytes, alignment);
        let least_stride = if kind.writes() { layout.line_length } else { 0 };
        let least_stride = self.terms.constant(least_stride);
        let lines_are_apart = self.terms.le(least_stride, layout.stride);
        self.terms
            .all(&[start_is_aligned, stride_is_aligned, lines_are_apart])
    }

    fn is_multiple(&mut self, bytes: Term, alignment: i128) -> Cond {
        let excess = self.terms.rem(bytes, alignment);
        self.terms.eq(excess, Term::ZERO)
    }

    /// Returns any number below `count`, which a second invocation chooses for itself.
    fn any_below(&mut self, count: u32) -> Term {
        let depth = self.iterations.len().min(Deps::MAX_LOOPS - 1);
        self.private_variable(Range::new(0, i128::from(count) - 1), depth)
    }
}
