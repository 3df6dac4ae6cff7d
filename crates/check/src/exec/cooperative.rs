//! Cooperative matrices. Which invocation moves which element is not known, so each member of the
//! subgroup is taken to touch them all.

use super::memory::{Pointer, Target};
use super::trace::{Loop, SubgroupUniformity};
use super::value::Symbolic;
use super::{AccessKind, Executor, Frame, State};
use crate::term::{BitOp, Cond, Deps, Range, Term};
use crate::types::{Shape, Type};
use naga::{CooperativeData, Span};

/// Vulkan asks this of the start and the stride, or the size of a line if that is less.
const ALIGNMENT: u64 = 16;

impl<'a> Executor<'a> {
    /// Notes that a whole subgroup must come here, with the same `values`, and that `needs` must hold.
    pub(super) fn agree(&mut self, values: Vec<Term>, needs: Cond, span: Span, state: &State) {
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

    /// A load or a store of a matrix of type `ty`.
    pub(super) fn move_matrix(
        &mut self,
        frame: &mut Frame<'a>,
        data: CooperativeData,
        ty: &Type,
        kind: AccessKind,
        span: Span,
        state: &State<'a>,
    ) {
        let (start, stride) = (
            self.value(frame, data.pointer),
            self.value(frame, data.stride),
        );
        let start = start.as_pointer();
        let (Target::Global(global), Some(array), Symbolic::Int(stride, signed)) =
            (start.root, start.container(), stride)
        else {
            return self.not_covered(
                span,
                "a cooperative matrix outside an array of shared memory",
            );
        };
        let (Some([lines, length]), &Shape::Sequence { stride: step, .. }) =
            (ty.lines_in(array), &array.shape)
        else {
            return self.not_covered(span, "a cooperative matrix in an array of this type");
        };

        let (stride, step) = (self.terms.wrap(stride, signed), i128::from(step));
        let (alignment, stride_bytes) = (
            i128::from(ALIGNMENT).min(step * i128::from(length)),
            self.terms.scale(stride, step),
        );
        let [start_is_aligned, stride_is_aligned] = [start.offset, stride_bytes].map(|bytes| {
            let excess = self.terms.rem(bytes, alignment);
            self.terms.eq(excess, Term::ZERO)
        });
        let least_stride = self
            .terms
            .constant(if kind.writes() { length.into() } else { 0 });
        let lines_are_apart = self.terms.le(least_stride, stride);
        let needs = self
            .terms
            .all(&[start_is_aligned, stride_is_aligned, lines_are_apart]);
        self.agree(vec![start.offset, stride], needs, span, state);

        let [line, along] = [lines, length].map(|count| self.any_below(count));
        let before = self.terms.op(BitOp::Mul, line, stride);
        let further = self.terms.add(before, along);
        let element: Pointer<'a> = start.advanced(self.terms, further, step);
        if kind.writes() {
            self.note_stored(global, ty, None);
        }
        let value = self.arbitrary(ty, Deps::IDS | Deps::DATA).token(self.terms);
        if let Some(access) = self.touch(&element, global, kind, span, state) {
            (access.value, access.is_collective) = (vec![value], true);
        }
    }

    /// A variable that a second invocation gets its own copy of, as it does of a loop's iteration.
    fn any_below(&mut self, count: u32) -> Term {
        let depth = self.iterations.len().min(Deps::MAX_LOOPS - 1);
        let iteration = self
            .terms
            .var(Range::new(0, i128::from(count) - 1), Deps::iteration(depth));
        self.trace.loops.push(Loop {
            parent: None,
            iteration,
            reached: Cond::TRUE,
            is_exact: false,
            has_barrier: false,
        });
        iteration
    }
}
