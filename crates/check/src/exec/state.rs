//! The symbolic state, and how states fork and merge: predicated execution with state merging.
//!
//! A state's `path_condition` holds exactly when control is there. Its `facts` are true whenever
//! control is there, and may say less than all. The path condition must be exact because the prover
//! also negates it, to ask whether an invocation can miss a barrier.
//!
//! A fork splits a path condition into two that exclude each other. A merge takes their
//! disjunction, and makes each variable a choice between its two values, so neither loses anything.

use super::value::Symbolic;
use super::{BarrierInterval, Context, ExecResult, Executor, STEP_WORK};
use crate::ir::Body;
use crate::term::Cond;
use naga::{Expression, Handle, Span};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// Copies of this many slots are soon freed, and the work alone bounds those that are not.
const FEW_SLOTS: usize = 64;
/// Copying this many bytes of slots counts as one step.
const BYTES_PER_STEP: usize = 256;
/// The work of merging one slot, besides that on its terms.
const SLOT_MERGE_WORK: u64 = STEP_WORK / 8;

/// What is known at one point of the kernel, over all the paths that lead there.
#[derive(Clone)]
pub struct State<'a> {
    pub path_condition: Cond,
    pub facts: Cond,
    /// The values of the private globals, then the result and the locals of each active call.
    pub slots: Vec<Symbolic<'a>>,
    pub interval: BarrierInterval,
}

/// One active call.
pub struct Frame<'a> {
    pub body: Body<'a>,
    pub arguments: Vec<Symbolic<'a>>,
    /// The value of each expression that has been evaluated.
    pub values: Vec<Option<Symbolic<'a>>>,
    /// The slot of the result. The locals follow it.
    pub result_slot: usize,
    /// The states that have taken a `break`, and wait for the end of its loop or switch.
    pub breaks: Vec<State<'a>>,
    /// The states that have taken a `continue`, and wait for the end of the loop's body.
    pub continues: Vec<State<'a>>,
    /// The states that have returned, and wait for the end of the function.
    pub returns: Vec<State<'a>>,
    /// For each load that only `select`s use, the positions in the trace of its latest indices.
    pub selected_loads: FxHashMap<Handle<Expression>, Range<usize>>,
}

impl State<'_> {
    /// Returns the state that every invocation starts in, before any variable is declared.
    pub fn start(fence_count: usize) -> Self {
        Self {
            path_condition: Cond::TRUE,
            facts: Cond::TRUE,
            slots: Vec::new(),
            interval: BarrierInterval::start(fence_count),
        }
    }

    /// Returns whether it is known, without solving, that control is never here.
    pub fn is_dead(&self) -> bool {
        self.path_condition == Cond::FALSE
    }

    /// Takes control away: returns the state, and leaves a dead one in its place.
    pub fn leave(&mut self) -> Self {
        let dead = Self {
            path_condition: Cond::FALSE,
            facts: Cond::TRUE,
            slots: Vec::new(),
            interval: self.interval.clone(),
        };
        std::mem::replace(self, dead)
    }
}

impl Frame<'_> {
    /// Returns the slot of the function's local variable with this index.
    pub fn local_slot(&self, local: usize) -> usize {
        self.result_slot + 1 + local
    }
}

impl<'a> Executor<'a> {
    /// Returns a copy of `state`, which is paid for before it is made.
    pub(super) fn copy_of(&mut self, state: &State<'a>) -> ExecResult<State<'a>> {
        let bytes = size_of_val(&state.slots[..]);
        if state.slots.len() > FEW_SLOTS && !self.terms.budget.hold(bytes) {
            // The refusal has spent the budget, so this ends the run.
            self.check_limits(Span::UNDEFINED)?;
        }
        self.spend(1 + bytes / BYTES_PER_STEP, Span::UNDEFINED)?;
        Ok(state.clone())
    }

    /// Splits off the part of `state` where `cond` holds.
    pub(super) fn fork(&mut self, state: &mut State<'a>, cond: Cond) -> ExecResult<State<'a>> {
        let taken = State {
            path_condition: self.terms.and(state.path_condition, cond),
            ..self.copy_of(state)?
        };
        state.path_condition = self.terms.and(state.path_condition, !cond);
        Ok(taken)
    }

    pub(super) fn context(&self, state: &State) -> Context {
        Context {
            path_condition: state.path_condition,
            facts: state.facts,
            inside: self.current_loop,
        }
    }

    /// Returns the state that is `a` or `b`, whichever control came through. Their path conditions
    /// must exclude each other.
    fn merge(&mut self, a: State<'a>, b: State<'a>) -> State<'a> {
        if a.is_dead() {
            return b;
        }
        if b.is_dead() {
            return a;
        }
        let from_a = self.terms.beyond(a.path_condition, b.path_condition);
        let path_condition = self.terms.or(a.path_condition, b.path_condition);
        self.merge_on(from_a, path_condition, a, &b)
    }

    /// Merges two live states into one with this `path_condition`. Where the path condition holds,
    /// `from_a` must say whether control came through `a`.
    pub(super) fn merge_on(
        &mut self,
        from_a: Cond,
        path_condition: Cond,
        mut a: State<'a>,
        b: &State<'a>,
    ) -> State<'a> {
        for (slot, other) in a.slots.iter_mut().zip(&b.slots) {
            if !self.terms.budget.spend(SLOT_MERGE_WORK) {
                break;
            }
            *slot = self.select(from_a, slot, other);
        }
        let facts = self.terms.choose(from_a, a.facts, b.facts);
        State {
            path_condition,
            facts,
            slots: a.slots,
            interval: a.interval.merge(self.terms, from_a, &b.interval),
        }
    }

    /// Merges all of `others` into `state`.
    pub(super) fn gather(&mut self, state: &mut State<'a>, others: Vec<State<'a>>) {
        for other in others.into_iter().rev() {
            *state = self.merge(other, state.leave());
        }
    }

    /// Restores the path condition after a construct that has no other way out, since every
    /// invocation that entered it is then here. What the path condition had gained is still true,
    /// and becomes a fact.
    pub(super) fn reconverge(&mut self, state: &mut State<'a>, entry_path_condition: Cond) {
        if !state.is_dead() {
            let learned = self
                .terms
                .beyond(state.path_condition, entry_path_condition);
            state.facts = self.terms.and(state.facts, learned);
            state.path_condition = entry_path_condition;
        }
    }
}
