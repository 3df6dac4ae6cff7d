//! Keeps track of the stores that may have come before a load, so that some loads from shared
//! memory have a known value.
//!
//! Before any store to a buffer, it holds what the preconditions say. After the only store so far
//! to a workgroup variable, a location holds what some invocation put there. That is *store
//! forwarding*: it follows an index that one invocation computes and the others read.
//!
//! # Soundness
//!
//! The executor passes statements in the order of the text, and at a loop's head it takes every
//! store in the loop to have been made. So if another store could come before a load in a real run,
//! no barrier lies between the two, and they race. Likewise, a forwarded store that its invocation
//! has yet to make races with the load. The prover looks for those races.

use super::loops::LoopCode;
use super::pointer::{Pointer, Target};
use super::uninterpreted::Origin;
use super::value::Symbolic;
use super::{Executor, Frame, State};
use crate::ir::{Root, root, statements};
use crate::term::{Cond, Deps, Preimage, Subst, Term};
use naga::{Block, Function, Statement};
use rustc_hash::FxHashSet;
use std::rc::Rc;

/// The work of looking at one statement for a store.
const STATEMENT_WORK: u64 = 10;

/// The stores to one global that some invocation may have made by now.
#[derive(Clone)]
pub enum Stores<'a> {
    None,
    One(Rc<Store<'a>>),
    Many,
}

pub struct Store<'a> {
    path_condition: Cond,
    path: Vec<Term>,
    value: Symbolic<'a>,
}

impl<'a> Executor<'a> {
    /// Returns whether anything makes use of [`Stores`].
    fn tracks_stores(&self) -> bool {
        self.strategy.follows_values || !self.required_words.is_empty()
    }

    /// Notes a write to `global`. Only a plain store has a `value`.
    pub(super) fn note_write(
        &mut self,
        global: usize,
        pointer: &Pointer,
        value: Option<&Symbolic<'a>>,
        state: &State,
    ) {
        self.stores[global] = match (&self.stores[global], value) {
            (Stores::None, Some(value)) if self.strategy.follows_values && pointer.ty.tracked => {
                Stores::One(Rc::new(Store {
                    path_condition: state.path_condition,
                    path: pointer.indices(),
                    value: value.clone(),
                }))
            }
            _ => Stores::Many,
        };
    }

    /// Takes every store in a loop to have been made, since an earlier iteration may have made it.
    pub(super) fn note_writes_in(&mut self, frame: &Frame<'a>, code: LoopCode) {
        if !self.tracks_stores() {
            return;
        }
        let mut callees = FxHashSet::default();
        let mut bodies: Vec<(&Function, Vec<&Block>)> =
            vec![(frame.body.function, vec![code.body, code.continuing])];
        while let Some((function, blocks)) = bodies.pop() {
            for statement in statements(blocks) {
                self.terms.budget.charge(STATEMENT_WORK);
                let pointers = match statement {
                    Statement::Store { pointer, .. } | Statement::Atomic { pointer, .. } => {
                        std::slice::from_ref(pointer)
                    }
                    Statement::CooperativeStore { data, .. } => std::slice::from_ref(&data.pointer),
                    Statement::Call {
                        function: callee,
                        arguments,
                        ..
                    } => {
                        if callees.insert(callee) {
                            let callee = &self.ir.module.functions[*callee];
                            bodies.push((callee, vec![&callee.body]));
                        }
                        arguments
                    }
                    _ => &[],
                };
                for &pointer in pointers {
                    if let Some(Root::Global(global)) = root(function, pointer) {
                        self.stores[global] = Stores::Many;
                    }
                }
            }
        }
        for argument in &frame.arguments {
            if let Symbolic::Pointer(pointer) = argument
                && let Target::Global(global) = pointer.root
            {
                self.stores[global] = Stores::Many;
            }
        }
    }

    /// Returns `loaded`, the unknown contents at `pointer`, with what the stores so far say of it.
    pub(super) fn with_known_stores(
        &mut self,
        global: usize,
        pointer: &Pointer,
        loaded: Symbolic<'a>,
    ) -> Symbolic<'a> {
        let variable = &self.ir.globals[global];
        let is_untouched =
            !variable.is_shared_and_mutable() || matches!(self.stores[global], Stores::None);
        if is_untouched && !self.required_words.is_empty() {
            return self.with_required_words(global, pointer, loaded);
        }
        if let Stores::One(store) = self.stores[global].clone()
            && variable.is_workgroup()
            && let Some((has_stored, value)) = self.forward(&store, &pointer.indices())
        {
            return self.select(has_stored, &value, &loaded);
        }
        loaded
    }

    /// Guesses which invocation has stored to `path`. Returns the condition that it has, and the
    /// value that it has stored.
    fn forward(&mut self, store: &Store<'a>, path: &[Term]) -> Option<(Cond, Symbolic<'a>)> {
        let mut preimage = Preimage::new(Deps::LANE, &|_, _| false);
        // A load of a whole composite may meet several stores.
        let beyond_store = path.get(store.path.len()..)?;
        for (&stored, &loaded) in store.path.iter().zip(path) {
            preimage.solve(self.terms, stored, loaded);
        }
        // Where the index leaves an id open, it is mostly the first or the last that stores.
        for is_last in [false, true] {
            let (exists, mut as_writer) = self.writer(&preimage, is_last);
            let runs_store = as_writer.cond(self.terms, store.path_condition);
            let stored_path = as_writer.terms(self.terms, &store.path);
            let is_here = self.terms.all_equal(&stored_path, path);
            let has_stored = self.terms.all(&[exists, runs_store, is_here]);
            if has_stored == Cond::FALSE {
                continue;
            }
            let mut value = store.value.substituted(self.terms, &mut as_writer);
            for &index in beyond_store {
                let Symbolic::List(parts) = &value else {
                    return None;
                };
                value = parts.get(self.terms.as_constant(index)? as usize)?.clone();
            }
            return Some((has_stored, value));
        }
        None
    }

    /// Returns the substitution that turns this invocation into the guessed one of its workgroup,
    /// and the condition that there is such an invocation.
    fn writer(&mut self, preimage: &Preimage, is_last: bool) -> (Cond, Subst) {
        let axes = self.trace.ids.axes;
        let mut exists = Vec::new();
        let mut pairs = Vec::new();
        for &id in self.trace.ids.local_axes().iter() {
            let last = self.terms.range(id).hi;
            let open = self.terms.constant(if is_last { last } else { 0 });
            let value = preimage.value_of(self.terms, id).unwrap_or(open);
            let count = self.terms.constant(last + 1);
            exists.push(self.terms.below(value, count));
            pairs.push((id, value));
        }
        // Nothing is known of its place in a subgroup, but that its other ids settle it.
        let mut other_ids = Vec::from_iter(pairs.iter().map(|&(_, value)| value));
        other_ids.extend((0..3).map(|axis| self.trace.ids.workgroup_id(axis)));
        for (axis, id) in axes.into_iter().enumerate().skip(other_ids.len()) {
            let func = self.scalar_function(
                Origin::SubgroupPlace(axis),
                self.terms.range(id),
                Deps::NONE,
            );
            pairs.push((id, self.terms.apply(func, &other_ids)));
        }
        (self.terms.all(&exists), Subst::new(self.terms, pairs))
    }
}
