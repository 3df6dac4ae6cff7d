//! Which barrier an invocation passed last.
//!
//! Once barriers are known not to diverge, two invocations of a workgroup are unordered exactly
//! when they last passed the same barrier in the same iteration of every loop around it.

use crate::term::{Cond, Subst, Term, Terms};
use std::rc::Rc;

/// The work of comparing the places of two barriers.
const COMPARISON_WORK: u64 = 2;

/// The barriers that may be the last, for workgroup memory and for storage.
#[derive(Clone, PartialEq)]
pub struct BarrierInterval([Rc<[Since]>; 2]);

#[derive(Clone, PartialEq)]
struct Since {
    /// Holds whenever this barrier is the last.
    when: Cond,
    /// A barrier, or the head of a loop whose body is still being run.
    place: u32,
    iterations: Vec<Term>,
}

impl BarrierInterval {
    pub(super) fn start() -> Self {
        Self::at(0)
    }

    pub(super) fn at(place: u32) -> Self {
        let only: Rc<[Since]> = Rc::new([Since {
            when: Cond::TRUE,
            place,
            iterations: Vec::new(),
        }]);
        Self([only.clone(), only])
    }

    pub(super) fn pass(&mut self, is_storage: bool, place: u32, iterations: &[Term]) {
        self.0[usize::from(is_storage)] = Rc::new([Since {
            when: Cond::TRUE,
            place,
            iterations: iterations.into(),
        }]);
    }

    pub(super) fn merge(self, terms: &mut Terms, from_self: Cond, other: &Self) -> Self {
        Self([0, 1].map(|space| {
            let (a, b) = (&self.0[space], &other.0[space]);
            if a == b {
                return a.clone();
            }
            let mut all = Vec::new();
            include(terms, &mut all, a, from_self);
            include(terms, &mut all, b, !from_self);
            all.into()
        }))
    }

    pub(super) fn substituted(&self, terms: &mut Terms, subst: &mut Subst) -> Self {
        Self([0, 1].map(|space| substitute(terms, &self.0[space], subst).into()))
    }

    /// The barrier interval at the head of a loop, called `head`, that is entered in `self` and goes round in
    /// `back`. `earlier` is a spare variable with the range of `iteration`.
    pub(super) fn at_loop_head(
        &self,
        terms: &mut Terms,
        back: &Self,
        head: u32,
        iteration: Term,
        earlier: Term,
    ) -> Self {
        Self([0, 1].map(|space| {
            let (skips, barriers): (Vec<Since>, Vec<Since>) = back.0[space]
                .iter()
                .cloned()
                .partition(|since| since.place == head);
            // If an iteration can pass no barrier, the last one may lie any number of iterations back.
            let (entered, previous) = match skips.is_empty() {
                true => (terms.le(iteration, Term::ZERO), terms.offset(iteration, -1)),
                false => (Cond::TRUE, earlier),
            };
            let in_the_past = terms.below(previous, iteration);
            let mut step_back = Subst::new(terms, [(iteration, previous)]);
            let barriers = substitute(terms, &barriers, &mut step_back);
            let mut all = Vec::new();
            include(terms, &mut all, &self.0[space], entered);
            include(terms, &mut all, &barriers, in_the_past);
            all.into()
        }))
    }

    /// Replaces the placeholder `head` with what it turned out to stand for.
    pub(super) fn resolve(&mut self, terms: &mut Terms, head: u32, actual: &Self) {
        for (list, actual) in self.0.iter_mut().zip(&actual.0) {
            terms
                .budget
                .charge(COMPARISON_WORK * (4 + list.len() as u64));
            match &list[..] {
                [
                    Since {
                        when: Cond::TRUE,
                        place,
                        ..
                    },
                ] if *place == head => *list = actual.clone(),
                _ if list.iter().any(|since| since.place == head) => {
                    let mut all = Vec::new();
                    for since in list.iter() {
                        match since.place == head {
                            true => include(terms, &mut all, actual, since.when),
                            false => {
                                include(terms, &mut all, std::slice::from_ref(since), Cond::TRUE)
                            }
                        }
                    }
                    *list = all.into();
                }
                _ => {}
            }
        }
    }

    /// A quick test that [`BarrierInterval::overlap`] can hold at all.
    pub fn may_overlap(&self, terms: &Terms, other: &Self, is_storage: bool) -> bool {
        let space = usize::from(is_storage);
        terms
            .budget
            .charge(COMPARISON_WORK * (self.0[space].len() * other.0[space].len()) as u64);
        self.0[space]
            .iter()
            .any(|a| other.0[space].iter().any(|b| a.place == b.place))
    }

    /// Holds if no barrier parts `self` from `other`, as seen by the invocation that `second` names.
    pub fn overlap(
        &self,
        terms: &mut Terms,
        other: &Self,
        second: &mut Subst,
        is_storage: bool,
    ) -> Cond {
        let space = usize::from(is_storage);
        let mut any = Cond::FALSE;
        for b in substitute(terms, &other.0[space], second) {
            if !terms
                .budget
                .spend(COMPARISON_WORK * self.0[space].len() as u64)
            {
                break;
            }
            for a in self.0[space].iter().filter(|a| a.place == b.place) {
                let parts = [
                    a.when,
                    b.when,
                    terms.all_equal(&a.iterations, &b.iterations),
                ];
                let both = terms.all(&parts);
                any = terms.or(any, both);
            }
        }
        any
    }
}

fn substitute(terms: &mut Terms, list: &[Since], subst: &mut Subst) -> Vec<Since> {
    let new = list.iter().map(|since| Since {
        when: subst.cond(terms, since.when),
        place: since.place,
        iterations: subst.terms(terms, &since.iterations),
    });
    new.filter(|since| since.when != Cond::FALSE).collect()
}

fn include(terms: &mut Terms, all: &mut Vec<Since>, more: &[Since], only_if: Cond) {
    for since in more {
        if !terms.budget.spend(COMPARISON_WORK * all.len() as u64)
            || !terms.budget.hold(2 * size_of::<Since>())
        {
            return;
        }
        let when = terms.and(since.when, only_if);
        match all
            .iter_mut()
            .find(|known| known.place == since.place && known.iterations == since.iterations)
        {
            Some(known) => known.when = terms.or(known.when, when),
            None if when != Cond::FALSE => all.push(Since {
                when,
                ..since.clone()
            }),
            None => {}
        }
    }
}
