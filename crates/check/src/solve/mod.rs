//! Decides whether conditions can hold together: a small, lazy SMT solver for linear integer
//! arithmetic with uninterpreted functions.
//!
//! The linear part of a question goes to [`system`]. Disjunctions, products, bit operations and the
//! rule that a function has one result are left out at first, and [`case`] splits on one only when
//! the solution found breaks it. Leaving a constraint out can only add solutions, and the cases of
//! each split cover everything, so [`Answer::Never`] is sound. Whenever a limit is reached, the
//! answer is [`Answer::Unknown`].

mod case;
mod elimination;
mod functions;
pub mod grid;
mod polynomial;
mod products;
#[cfg(test)]
mod properties;
mod radix;
mod row;
mod system;

use crate::budget::Budget;
use crate::containment::is_stack_spent;
use crate::term::{Cond, Model, Terms};
use case::Case;
use std::rc::Rc;

/// The most that one question takes of the budget. It bounds the question's memory too, since every
/// row that is copied is paid for.
const QUESTION_WORK: u64 = 150_000_000;
/// Once this many questions about one trace have used up their work, the rest get far less. A few
/// hard ones must not take the budget from all the easy ones after them.
const PATIENT_QUESTIONS: u32 = 2;

pub enum Answer {
    /// The conditions cannot hold together.
    Never,
    /// The conditions hold in this model. That need not be a run of the kernel, since the terms may
    /// know less than the kernel does.
    Possible(Model),
    /// The solver gave up.
    Unknown,
}

/// The error that the work ran out, or that a number outgrew its bits.
struct GaveUp;

/// The part of a budget that one question may take.
struct Allowance {
    budget: Rc<Budget>,
    /// The work that the budget still has left when the question must end.
    floor: u64,
}

impl Allowance {
    fn spend(&self, work: u64) -> Result<(), GaveUp> {
        let is_affordable =
            self.budget.left() > self.floor && self.budget.spend(work.min(QUESTION_WORK));
        if is_affordable && work < QUESTION_WORK && !is_stack_spent() {
            Ok(())
        } else {
            Err(GaveUp)
        }
    }
}

/// Decides whether all of `goal` can hold where `facts` do. A fact is drawn in only when a solution
/// breaks it.
pub fn ask(terms: &mut Terms, goal: &[Cond], facts: Cond) -> Answer {
    if goal.contains(&Cond::FALSE) {
        return Answer::Never;
    }
    let work = if terms.abandoned_questions < PATIENT_QUESTIONS {
        QUESTION_WORK
    } else {
        QUESTION_WORK / 16
    };
    let allowance = Allowance {
        budget: terms.budget.clone(),
        floor: terms.budget.left().saturating_sub(work),
    };
    let mut case = Case::default();
    for &cond in goal {
        case.assert(terms, cond);
    }
    case.defer(&terms.conjuncts(facts));
    let answer = case.search(terms, &allowance, 0);
    terms.abandoned_questions += u32::from(terms.budget.left() <= allowance.floor);
    if terms.budget.is_spent() {
        Answer::Unknown
    } else {
        answer
    }
}

/// Returns whether it is proved that `goal` cannot hold where `facts` do.
pub fn never(terms: &mut Terms, goal: &[Cond], facts: Cond) -> bool {
    matches!(ask(terms, goal, facts), Answer::Never)
}
