//! Finds the loops that the given values make very long, such as one up to a negative count that
//! was converted to `u32`. A device's watchdog ends such a dispatch.
//!
//! The count is computed from exact trip counts, and not replayed, which would take as long as the
//! loop. It is only a warning, and no proof rests on it.

use super::prover::Prover;
use crate::exec::{LongLoop, MAX_LOOP_ITERATIONS};
use crate::render::assignments;
use crate::solve::{self, Answer};
use crate::term::{Cond, Deps, Subst, Term};
use naga::Span;

impl Prover<'_> {
    /// Returns the place of each long loop, with a message.
    pub(super) fn long_loops(&mut self) -> Vec<(Span, String)> {
        let mut found: Vec<(Span, String)> = Vec::new();
        for long_loop in &self.trace.long_loops {
            if found.iter().all(|(span, _)| *span != long_loop.span) {
                let message = self.describe_if_long(long_loop);
                found.extend(message.map(|message| (long_loop.span, message)));
            }
        }
        found
    }

    fn describe_if_long(&mut self, long_loop: &LongLoop) -> Option<String> {
        let context = long_loop.context;
        let last = long_loop.last.unwrap_or(Term::ZERO);
        let deps = self.terms.cond_deps(context.path_condition) | self.terms.deps(last);
        if deps.meets(Deps::DATA | Deps::PARAM) {
            return None;
        }
        let passes = self.fewest_passes(long_loop)?;
        let mut is_long = Cond::TRUE;
        if long_loop.last.is_some() {
            let limit = self
                .terms
                .constant(i128::from(MAX_LOOP_ITERATIONS) / passes);
            is_long = self.terms.lt(limit, last);
        }
        // In a lint, only the first workgroup is sure to exist.
        if self.is_lint() {
            let ids = [0, 1, 2].map(|axis| self.trace.ids.workgroup_id(axis));
            let is_first = self.terms.all_equal(&ids, &[Term::ZERO; 3]);
            is_long = self.terms.and(is_long, is_first);
        }
        let Answer::Possible(mut model) = self.ask(context, is_long) else {
            return None;
        };
        let mut message = match long_loop.last {
            Some(last) => {
                let iterations = model.term(&self.terms, last).saturating_mul(passes);
                format!("this loop takes {iterations} turns in one invocation")
            }
            None => "this loop never ends".into(),
        };
        if let Some(ranges) = self.inputs.ranges()
            && let Some(point) = self.point_of(&mut model)
        {
            message += &format!(", when {}", assignments(&ranges.named(&point)));
        }
        Some(message)
    }

    /// Returns how often, at least, an invocation that enters the loop does so for as long. Returns
    /// `None` if it is not known that any does.
    fn fewest_passes(&mut self, long_loop: &LongLoop) -> Option<i128> {
        let context = long_loop.context;
        let mut passes: i128 = 1;
        let mut in_first = Vec::new();
        let mut are_exact = true;
        for at in self.trace.loops_around(context.inside) {
            let outer = &self.trace.loops[at];
            are_exact &= outer.is_exact;
            // The last iteration only finds that the loop is over.
            let last = outer.last.map_or(0, |last| self.terms.range(last).lo);
            passes = passes.saturating_mul(last.max(1));
            in_first.push((outer.iteration, outer.last));
        }
        let deps = self.terms.cond_deps(context.path_condition)
            | self.terms.deps(long_loop.last.unwrap_or(Term::ZERO));
        if !are_exact {
            return (!deps.meets(Deps::ITERATIONS)).then_some(1);
        }
        let mut is_early = Cond::TRUE;
        for &(iteration, last) in &in_first {
            let is_before_last = self.terms.lt(iteration, last?);
            is_early = self.terms.and(is_early, is_before_last);
        }
        let zeros = in_first
            .into_iter()
            .map(|(iteration, _)| (iteration, Term::ZERO));
        let enters_first =
            Subst::new(&self.terms, zeros).cond(&mut self.terms, context.path_condition);
        let skips = [enters_first, is_early, !context.path_condition];
        let starts_late = [context.path_condition, !enters_first];
        let is_same_each_time = !self
            .terms
            .deps(long_loop.last.unwrap_or(Term::ZERO))
            .meets(Deps::ITERATIONS)
            && solve::never(&mut self.terms, &skips, self.trace.given)
            && solve::never(&mut self.terms, &starts_late, self.trace.given);
        Some(if is_same_each_time { passes } else { 1 })
    }
}
