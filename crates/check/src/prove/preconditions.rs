//! Finds out which preconditions a proof rests on, by leaving each out in turn.
//!
//! # Soundness
//!
//! Each report comes from a whole check under just the preconditions that it lists. Preconditions
//! that contradict each other would prove anything, so those that the solver can refute are an
//! error.

use super::Task;
use super::search::plain_strategy;
use crate::budget::{Budget, Share};
use crate::exec::{self, Arithmetic};
use crate::inputs::Inputs;
use crate::term::{Cond, Terms};
use crate::{Error, Kernel, Report, Verdict, containment, solve};
use std::rc::Rc;

/// The work that the search for a contradiction may take.
const CONFLICT_WORK: u64 = 50_000_000;

pub fn check(task: Task, inputs: &Inputs, budget: &Budget) -> Report {
    let mut report = task.check_all_sizes(inputs, budget);
    let Some(formulas) = &inputs.formulas else {
        return report;
    };
    let mut needed = inputs.required.clone();
    for &dropped in &inputs.required {
        if report.verdict != Verdict::Proved {
            break;
        }
        let mut fewer = inputs.clone();
        fewer.required = needed.iter().copied().filter(|&at| at != dropped).collect();
        let share = budget.share(Share::Half);
        let without = task.check_all_sizes(&fewer, &share);
        budget.settle(&share);
        let is_as_good = without.verdict == Verdict::Proved
            && without.findings.len() <= report.findings.len()
            && without.assumptions.len() <= report.assumptions.len();
        if is_as_good {
            needed = fewer.required;
            report = without;
        }
    }
    if report.verdict != Verdict::Fault {
        let texts = needed
            .iter()
            .map(|&at| formulas.preconditions[at].text.clone());
        report.preconditions = texts.collect();
    }
    report
}

/// Fails if no launch can meet all the preconditions.
pub fn ensure_preconditions_can_hold(kernel: &Kernel, inputs: &Inputs) -> Result<(), Error> {
    let Some(formulas) = inputs
        .formulas
        .as_deref()
        .filter(|_| !inputs.required.is_empty())
    else {
        return Ok(());
    };
    let search = || conflict(kernel, inputs, Rc::new(Budget::new(CONFLICT_WORK)));
    if containment::isolated(search) != Some(true) {
        return Ok(());
    }
    let texts = formulas
        .preconditions
        .iter()
        .map(|precondition| precondition.text.as_str());
    Err(Error::Argument(format!(
        "no launch with these sizes can meet `{}`, so a proof would say nothing; correct the \
         preconditions or the sizes",
        Vec::from_iter(texts).join("` and `")
    )))
}

impl Task<'_> {
    /// Returns whether it is proved that the preconditions rule out these inputs.
    pub(super) fn preconditions_conflict(self, inputs: &Inputs, budget: &Budget) -> bool {
        if inputs.required.is_empty() {
            return false;
        }
        let share = Rc::new(budget.share(Share::Half));
        let is_ruled_out = conflict(self.kernel, inputs, share.clone());
        budget.settle(&share);
        is_ruled_out
    }
}

fn conflict(kernel: &Kernel, inputs: &Inputs, budget: Rc<Budget>) -> bool {
    let mut terms = Terms::new(budget.clone());
    let strategy = plain_strategy(super::USUAL_SUBGROUP_SIZE, Arithmetic::Wgsl);
    let premises = exec::premises(&kernel.ir, inputs, strategy, &mut terms);
    solve::never(&mut terms, &[premises], Cond::TRUE) && !budget.is_spent()
}
