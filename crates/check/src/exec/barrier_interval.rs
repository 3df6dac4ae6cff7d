//! Barrier intervals: which barrier an invocation passed last.
//!
//! Once barriers are known not to diverge, two invocations of a workgroup are unordered exactly
//! when they last passed the same barrier in the same iteration of every loop around it. Only two
//! accesses in the same interval can race.
//!
//! An interval is kept as a list of the barriers that may be the last, each with a condition that
//! holds whenever it is. The list may allow too much, which can only suggest more races.

use crate::ir::Fence;
use crate::term::{Cond, Subst, Term, Terms};
use naga::Barrier;
use smallvec::SmallVec;
use std::rc::Rc;

/// The work of comparing the sites of two barriers.
const COMPARISON_WORK: u64 = 2;
/// The site of the start of the kernel. Every other site has a serial number, which is positive.
const KERNEL_START: u32 = 0;

/// The barriers that may be the last, for each [`Fence`] that matters to the kernel.
#[derive(Clone, PartialEq)]
pub struct BarrierInterval {
    by_fence: SmallVec<[Rc<[LastBarrier]>; 2]>,
}

/// A barrier that may be the last.
#[derive(Clone, PartialEq)]
struct LastBarrier {
    /// A condition that holds whenever this barrier is the last.
    when: Cond,
    /// The number of a barrier, or of the head of a loop whose body is still being run.
    site: u32,
    /// The iteration of each summarised loop around the barrier.
    iterations: Vec<Term>,
}

/// A summarised loop that has a barrier in it.
#[derive(Clone, Copy)]
pub(super) struct LoopHead {
    /// The site that stands for whichever barrier was the last at the head.
    pub site: u32,
    pub iteration: Term,
    /// A spare variable with the range of `iteration`.
    pub earlier: Term,
}

impl BarrierInterval {
    pub(super) fn start(fence_count: usize) -> Self {
        Self::at(KERNEL_START, fence_count)
    }

    /// Returns the interval that starts at `site`, for every fence.
    pub(super) fn at(site: u32, fence_count: usize) -> Self {
        Self {
            by_fence: SmallVec::from_elem(surely(site, &[]), fence_count),
        }
    }

    fn last_barriers(&self, fence: Fence) -> &[LastBarrier] {
        &self.by_fence[fence as usize]
    }

    /// Starts a new interval for each fence that `barrier` is.
    pub(super) fn pass(&mut self, barrier: Barrier, site: u32, iterations: &[Term]) {
        for (list, fence) in self.by_fence.iter_mut().zip(Fence::ALL) {
            if fence.is_part_of(barrier) {
                *list = surely(site, iterations);
            }
        }
    }

    /// Returns the interval that is `self` where `from_self` holds, and `other` elsewhere.
    pub(super) fn merge(self, terms: &mut Terms, from_self: Cond, other: &Self) -> Self {
        let pairs = self.by_fence.into_iter().zip(&other.by_fence);
        Self {
            by_fence: pairs
                .map(|(own, other)| merge(terms, from_self, own, other))
                .collect(),
        }
    }

    pub(super) fn substituted(&self, terms: &mut Terms, subst: &mut Subst) -> Self {
        let lists = self.by_fence.iter();
        Self {
            by_fence: lists
                .map(|list| substitute(terms, list, subst).into())
                .collect(),
        }
    }

    /// Returns the interval at the head of a loop that is entered in `self`, and whose back edge is
    /// taken in `back`.
    pub(super) fn at_loop_head(&self, terms: &mut Terms, back: &Self, head: LoopHead) -> Self {
        let pairs = self.by_fence.iter().zip(&back.by_fence);
        Self {
            by_fence: pairs
                .map(|(entry, back)| at_loop_head(terms, entry, back, head))
                .collect(),
        }
    }

    /// Replaces the placeholder site `head` with the interval that it stands for.
    pub(super) fn resolve(&mut self, terms: &mut Terms, head: u32, actual: &Self) {
        for (list, actual) in self.by_fence.iter_mut().zip(&actual.by_fence) {
            resolve(terms, list, head, actual);
        }
    }

    /// Tests quickly whether [`BarrierInterval::overlap`] can hold at all.
    pub fn may_overlap(&self, terms: &Terms, other: &Self, fence: Fence) -> bool {
        let ours = self.last_barriers(fence);
        let theirs = other.last_barriers(fence);
        let comparisons = ours.len() * theirs.len();
        terms.budget.charge(COMPARISON_WORK * comparisons as u64);
        ours.iter().any(|a| theirs.iter().any(|b| a.site == b.site))
    }

    /// Returns a condition that holds if no barrier parts one invocation in `self` from another in
    /// `other`. `second` turns the terms of the first invocation into those of the other.
    pub fn overlap(
        &self,
        terms: &mut Terms,
        other: &Self,
        second: &mut Subst,
        fence: Fence,
    ) -> Cond {
        let ours = self.last_barriers(fence);
        let theirs = substitute(terms, other.last_barriers(fence), second);
        let mut any = Cond::FALSE;
        for b in theirs {
            if !terms.budget.spend(COMPARISON_WORK * ours.len() as u64) {
                break;
            }
            for a in ours.iter().filter(|a| a.site == b.site) {
                let same_iterations = terms.all_equal(&a.iterations, &b.iterations);
                let both = terms.all(&[a.when, b.when, same_iterations]);
                any = terms.or(any, both);
            }
        }
        any
    }
}

/// Returns the list in which one barrier is surely the last.
fn surely(site: u32, iterations: &[Term]) -> Rc<[LastBarrier]> {
    Rc::new([LastBarrier {
        when: Cond::TRUE,
        site,
        iterations: iterations.into(),
    }])
}

fn merge(
    terms: &mut Terms,
    from_a: Cond,
    a: Rc<[LastBarrier]>,
    b: &Rc<[LastBarrier]>,
) -> Rc<[LastBarrier]> {
    if a == *b {
        return a;
    }
    let mut all = Vec::new();
    include(terms, &mut all, &a, from_a);
    include(terms, &mut all, b, !from_a);
    all.into()
}

/// At the head of a loop, the last barrier is one from before the loop or one of an earlier
/// iteration.
fn at_loop_head(
    terms: &mut Terms,
    entry: &[LastBarrier],
    back: &[LastBarrier],
    head: LoopHead,
) -> Rc<[LastBarrier]> {
    let is_head = |last: &LastBarrier| last.site == head.site;
    // If an iteration can pass no barrier, the last one may lie any number of iterations back.
    let mut is_from_entry = Cond::TRUE;
    let mut previous = head.earlier;
    if !back.iter().any(is_head) {
        is_from_entry = terms.le(head.iteration, Term::ZERO);
        previous = terms.offset(head.iteration, -1);
    }
    let is_in_the_past = terms.below(previous, head.iteration);

    let in_body: Vec<LastBarrier> = back.iter().filter(|last| !is_head(last)).cloned().collect();
    let mut step_back = Subst::new(terms, [(head.iteration, previous)]);
    let in_earlier_iteration = substitute(terms, &in_body, &mut step_back);
    let mut all = Vec::new();
    include(terms, &mut all, entry, is_from_entry);
    include(terms, &mut all, &in_earlier_iteration, is_in_the_past);
    all.into()
}

fn resolve(terms: &mut Terms, list: &mut Rc<[LastBarrier]>, head: u32, actual: &Rc<[LastBarrier]>) {
    terms
        .budget
        .charge(COMPARISON_WORK * (4 + list.len() as u64));
    if !list.iter().any(|last| last.site == head) {
        return;
    }
    if let [only] = &list[..]
        && only.when == Cond::TRUE
    {
        *list = actual.clone();
        return;
    }
    let mut all = Vec::new();
    for last in list.iter() {
        if last.site == head {
            include(terms, &mut all, actual, last.when);
        } else {
            include(terms, &mut all, std::slice::from_ref(last), Cond::TRUE);
        }
    }
    *list = all.into();
}

fn substitute(terms: &mut Terms, list: &[LastBarrier], subst: &mut Subst) -> Vec<LastBarrier> {
    let substituted = list.iter().map(|last| LastBarrier {
        when: subst.cond(terms, last.when),
        site: last.site,
        iterations: subst.terms(terms, &last.iterations),
    });
    substituted
        .filter(|last| last.when != Cond::FALSE)
        .collect()
}

/// Adds the barriers of `more` to `all`, under the further condition `only_if`.
fn include(terms: &mut Terms, all: &mut Vec<LastBarrier>, more: &[LastBarrier], only_if: Cond) {
    for last in more {
        if !terms.budget.spend(COMPARISON_WORK * all.len() as u64)
            || !terms.budget.hold(2 * size_of::<LastBarrier>())
        {
            return;
        }
        let when = terms.and(last.when, only_if);
        let same = all
            .iter_mut()
            .find(|known| known.site == last.site && known.iterations == last.iterations);
        if let Some(known) = same {
            known.when = terms.or(known.when, when);
        } else if when != Cond::FALSE {
            all.push(LastBarrier {
                when,
                ..last.clone()
            });
        }
    }
}
