//! Records when the value of a load that only `select`s use is kept. [`crate::discards`] finds
//! those loads.

use super::trace::Selection;
use super::{Executor, Frame, State};
use crate::term::Cond;
use naga::{Expression, Handle};

impl<'a> Executor<'a> {
    /// Notes an expression that has just been evaluated. The obligations on its indices start at
    /// `first_index` in the trace.
    pub(super) fn note_selection(
        &mut self,
        frame: &mut Frame<'a>,
        handle: Handle<Expression>,
        first_index: usize,
        state: &State,
    ) {
        let discards = frame.body.discards;
        if discards.is_selected(handle) {
            for index in &mut self.trace.indices[first_index..] {
                index.is_selected = true;
            }
            frame
                .selected_loads
                .insert(handle, first_index..self.trace.indices.len());
        }
        for (load, route) in discards.loads_in(handle) {
            let indices = frame.selected_loads.get(load).cloned().unwrap_or_default();
            if indices.is_empty() || !self.may_record::<Selection>(0) {
                continue;
            }
            let mut keeps = Cond::TRUE;
            for arm in route {
                // With a vector for a condition, one component is enough to keep the value.
                let mut components = Vec::new();
                self.value(frame, arm.condition).leaves(&mut components);
                let mut is_chosen = Cond::FALSE;
                for component in components {
                    is_chosen = self
                        .terms
                        .or(is_chosen, component.as_cond().negated_if(!arm.is_accept));
                }
                keeps = self.terms.and(keeps, is_chosen);
            }
            self.trace.selections.push(Selection {
                context: self.context(state),
                indices,
                keeps,
            });
        }
    }
}
