//! Proves that a launch writes every element of an output.
//!
//! That asks for an invocation for each element, which the solver cannot search for. So there are
//! two methods. *Enumeration* marks what each invocation surely writes, and suits a small launch.
//! *Inversion* guesses the invocation as a function of the element, and has the solver show that the
//! guess exists, reaches the store and hits that element. Its cost does not grow with the launch.
//!
//! # Soundness
//!
//! A path condition is exact, so an invocation that meets it does make the store, if the kernel ends
//! at all. An iteration counts only in a loop whose trip count is exact. Ids within a subgroup are
//! never chosen, unless they follow from the lane. What memory holds stays free in the question, so
//! a store that depends on it counts only together with those of the other branches.

use super::candidate::Candidate;
use super::prover::{Prover, SCAN_WORK, Topic};
use crate::Kind;
use crate::domain::Size;
use crate::exec::{Access, Context};
use crate::solve::grid::{Grid, Truth};
use crate::solve::{self, Answer};
use crate::term::{AtomKind, Cond, Deps, Model, Preimage, Range, Subst, Term, Terms};
use crate::types::{Shape, Type};

/// A launch with up to this many points for each store is enumerated before anything is inverted.
const FEW_POINTS: usize = 1 << 15;
const MAX_POINTS: usize = 1 << 21;
/// The most kinds of scalar in one output, where all the elements of an array are of one kind.
const MAX_TARGETS: usize = 64;

/// Any scalar of one kind in an output, such as the `y` of any element, or any texel.
#[derive(Clone, Default)]
struct Target {
    /// A variable for each index of an array, and a constant for each member or component.
    path: Vec<Term>,
    /// The conditions that the variables are in range.
    exists: Vec<Cond>,
}

/// What is known of an output that is not proved to be wholly written.
enum Gap {
    /// No store is known to reach the scalar at this path.
    At(Vec<i128>, Option<Model>),
    Unknown,
}

impl<'a> Prover<'a> {
    pub(super) fn prove_outputs_written(&mut self) {
        if self.is_lint() {
            return;
        }
        for &global in &self.inputs.writes_all {
            let stores = self.trace.accesses.iter();
            let stores = Vec::from_iter(
                stores.filter(|store| store.global == global && store.kind.writes()),
            );
            if let Some(gap) = self.gap_in(global, &stores) {
                let variable = &self.ir.globals[global];
                let topic = Topic::at(
                    Kind::UnwrittenOutput,
                    Some(variable.name.clone()),
                    variable.span,
                );
                let candidate = self.candidate_for_gap(global, &stores, gap);
                self.leave_unproved(topic, candidate);
            }
        }
    }

    fn gap_in(&mut self, global: usize, stores: &[&Access]) -> Option<Gap> {
        let quick = self.enumerate_writes(global, stores, FEW_POINTS);
        if matches!(quick, Some(None)) {
            return None;
        }
        let gap = self.invert_writes(global, stores)?;
        match quick.or_else(|| self.enumerate_writes(global, stores, MAX_POINTS)) {
            Some(first_unwritten) => Some(Gap::At(first_unwritten?, None)),
            None => Some(gap),
        }
    }

    /// Returns a guess that says whether some scalar is never written, whatever memory holds.
    fn candidate_for_gap(&mut self, global: usize, stores: &[&Access], gap: Gap) -> Candidate {
        let Gap::At(path, model) = gap else {
            return self.candidate(Answer::Unknown, &[], &[]);
        };
        let answer = model.map_or(Answer::Unknown, Answer::Possible);
        let mut candidate = self.candidate(answer, &[], &[]);
        let indices = Vec::from_iter(path.iter().map(|&index| self.terms.constant(index)));
        let is_missed = |store: &&Access| {
            let is_there = self.terms.all_equal(&full_path(store), &indices);
            self.refutes(store.context, is_there)
        };
        if stores.iter().all(is_missed) && self.inputs.has_size_of(self.ir, global) {
            let path = Vec::from_iter(path.iter().map(|&index| index as u32));
            candidate.never_written = Some(self.ir.globals[global].element_name(&path));
        }
        candidate
    }

    /// Returns the variables that a store may choose, or `None` if its iterations are not exact.
    fn free_variables(&self, store: &Access) -> Option<Vec<Term>> {
        let ids = self.trace.ids;
        let mut variables = ids.local_axes().to_vec();
        variables.extend((0..3).map(|axis| ids.workgroup_id(axis)));
        for at in self.trace.loops_around(store.context.inside) {
            let summary = &self.trace.loops[at];
            summary.is_exact.then_some(())?;
            variables.push(summary.iteration);
        }
        variables.extend(store.matrix_place.iter().flatten());
        variables.retain(|&variable| self.terms.as_constant(variable).is_none());
        Some(variables)
    }

    /// Returns the condition that an invocation makes `store`.
    fn is_made(&mut self, store: &Access) -> Cond {
        let reached = self.trace.reached(&mut self.terms, store.context);
        self.terms.and(store.context.path_condition, reached)
    }

    /// Returns the path of the first scalar that is not surely written, if there is one. The outer
    /// `None` says that the launch or the output is too large.
    fn enumerate_writes(
        &mut self,
        global: usize,
        stores: &[&Access],
        max_points: usize,
    ) -> Option<Option<Vec<i128>>> {
        let mut cells = self
            .inputs
            .cells_of(self.ir, global)
            .filter(|_| self.inputs.ranges().is_none())?;
        self.terms.budget.hold(cells.count()).then_some(())?;
        // Stores to one place in the branches of an `if` count together.
        let mut groups: Vec<(&Access, Cond)> = Vec::new();
        for &store in stores {
            self.terms
                .budget
                .spend(SCAN_WORK * groups.len() as u64)
                .then_some(())?;
            let is_made = self.is_made(store);
            let is_alike = |other: &Access| {
                full_path(other) == full_path(store) && other.context.inside == store.context.inside
            };
            match groups.iter_mut().find(|(other, _)| is_alike(other)) {
                Some((_, any_is_made)) => *any_is_made = self.terms.or(*any_is_made, is_made),
                None => groups.push((store, is_made)),
            }
        }
        for (store, is_made) in groups {
            let place = if self.ir.globals[global].texture().is_some() {
                store.path.clone()
            } else {
                vec![store.offset]
            };
            let is_made = self.terms.and(is_made, store.in_range);
            let Some(axes) = self.axes_of(store, &place, is_made) else {
                continue;
            };
            let mut grid = Grid::spanning(&self.terms, &axes, max_points)?;
            let Some(values) = place
                .iter()
                .map(|&term| grid.term(term))
                .collect::<Option<Vec<_>>>()
            else {
                continue;
            };
            let truths = grid.cond(is_made)?;
            self.terms
                .budget
                .spend(truths.len() as u64 * (SCAN_WORK + store.bytes))
                .then_some(())?;
            for point in (0..truths.len()).filter(|&point| truths[point] == Truth::Yes) {
                cells.mark(
                    values.iter().map(|values| values[point] as u64),
                    store.bytes,
                );
            }
        }
        let first = cells.first_unmarked();
        Some(first.map(|path| path.into_iter().map(i128::from).collect()))
    }

    /// Returns the free variables on which `place` and `is_made` depend. Any other variable is no
    /// axis of the grid, so what depends on it is not settled.
    fn axes_of(&self, store: &Access, place: &[Term], is_made: Cond) -> Option<Vec<Term>> {
        let free = self.free_variables(store)?;
        let mut axes = Vec::new();
        self.terms.walk(place, &[is_made], |atom| {
            axes.extend(free.iter().filter(|&&variable| self.terms.as_atom(variable) == Some(atom)));
            !matches!(*self.terms.kind(atom), AtomKind::Apply(func, _) if self.terms.table_of(func).is_none())
        });
        Some(axes)
    }

    /// Returns what is left, unless the solver shows that every scalar has its store.
    fn invert_writes(&mut self, global: usize, stores: &[&Access]) -> Option<Gap> {
        let mut targets = Vec::new();
        let ty = &self.ir.globals[global].ty;
        if self
            .collect_targets(global, ty, Target::default(), &mut targets)
            .is_none()
        {
            return Some(Gap::Unknown);
        }
        for mut target in targets {
            for store in stores {
                let is_hit = self.is_hit_by(store, &target.path);
                target.exists.push(!is_hit);
            }
            match solve::ask(&mut self.terms, &target.exists, self.trace.given) {
                Answer::Never => {}
                Answer::Unknown => return Some(Gap::Unknown),
                Answer::Possible(mut model) => {
                    let path = target
                        .path
                        .iter()
                        .map(|&index| model.term(&self.terms, index));
                    return Some(Gap::At(path.collect(), Some(model)));
                }
            }
        }
        None
    }

    /// Adds a target for each kind of scalar in the part of type `ty` that `prefix` leads to.
    fn collect_targets(
        &mut self,
        global: usize,
        ty: &Type,
        mut prefix: Target,
        targets: &mut Vec<Target>,
    ) -> Option<()> {
        let lengths = match ty.shape {
            Shape::Texture(texture) => {
                let lengths = texture
                    .bounds()
                    .map(|extent| self.size_term(Size::Extent(global, extent)));
                lengths.collect::<Option<_>>()?
            }
            Shape::Sequence { length: None, .. } => vec![self.size_term(Size::Length(global))?],
            Shape::Sequence {
                length: Some(length),
                is_vector: false,
                ..
            } => vec![self.terms.constant(length.into())],
            _ => Vec::new(),
        };
        for &length in &lengths {
            let last = (self.terms.range(length).hi - 1).max(0);
            let index = self.terms.var(Range::new(0, last), Deps::SIZE);
            prefix.exists.push(self.terms.lt(index, length));
            prefix.path.push(index);
        }
        if ty.scalar().is_some() || ty.texture().is_some() {
            targets.push(prefix);
            return (targets.len() <= MAX_TARGETS).then_some(());
        }
        if !lengths.is_empty() {
            return self.collect_targets(global, ty.child(0).ty, prefix, targets);
        }
        for (at, child) in ty.children().enumerate() {
            let mut longer = prefix.clone();
            longer.path.push(self.terms.constant(at as i128));
            self.collect_targets(global, child.ty, longer, targets)?;
        }
        Some(())
    }

    /// Returns the term for a size, unless it is open and the kernel never looks at it.
    fn size_term(&mut self, size: Size) -> Option<Term> {
        let known = self.trace.sizes.iter().chain(&self.trace.open_sizes);
        match (
            known.copied().find(|&(other, _)| other == size),
            self.inputs.size(size),
        ) {
            (Some((_, term)), _) => Some(term),
            (None, given) => Some(self.terms.constant(given?.into())),
        }
    }

    /// Returns a condition under which some invocation makes `store` at `path`.
    fn is_hit_by(&mut self, store: &Access, path: &[Term]) -> Cond {
        let store_path = full_path(store);
        let Some(variables) = self.free_variables(store) else {
            return Cond::FALSE;
        };
        if self.terms.all_equal(&store_path, path) == Cond::FALSE {
            return Cond::FALSE;
        }
        let mut is_made = self.is_made(store);
        for axis in 0..3 {
            let count = self.size_term(Size::Workgroups(axis)).unwrap_or(Term::ZERO);
            let exists = self.terms.lt(self.trace.ids.workgroup_id(axis), count);
            is_made = self.terms.and(is_made, exists);
        }
        let given = self.trace.given;
        let is_idle = |terms: &mut Terms, digit: Term| {
            let least = terms.constant(terms.range(digit).lo);
            let is_greater = terms.lt(least, digit);
            solve::never(terms, &[is_greater, is_made], given)
        };
        let mut preimage = Preimage::new(Deps::IDS | Deps::ITERATIONS, &is_idle);
        for (&index, &target) in store_path.iter().zip(path) {
            preimage.solve(&mut self.terms, index, target);
        }

        // A variable that the index leaves open is zero, or whatever lets the store be made.
        let anywhere = Context {
            path_condition: is_made,
            facts: given,
            inside: None,
        };
        let mut models = vec![Model::default()];
        if let Answer::Possible(model) = self.ask(anywhere, Cond::TRUE) {
            models.push(model);
        }
        let terms = &mut self.terms;
        let mut is_hit = Cond::FALSE;
        for mut model in models {
            let mut conditions = Vec::new();
            let mut pairs = Vec::new();
            for &variable in &variables {
                let fallback = model.term(terms, variable);
                let value = preimage
                    .value_of(terms, variable)
                    .unwrap_or_else(|| terms.constant(fallback));
                let count = terms.constant(terms.range(variable).hi + 1);
                conditions.push(terms.below(value, count));
                pairs.push((variable, value));
            }
            let mut as_guessed = Subst::new(terms, pairs);
            let guessed_path = as_guessed.terms(terms, &store_path);
            conditions.push(as_guessed.cond(terms, is_made));
            conditions.push(terms.all_equal(&guessed_path, path));
            let by_this_guess = terms.all(&conditions);
            is_hit = terms.or(is_hit, by_this_guess);
        }
        is_hit
    }
}

/// Returns the path of a store, with the vector component if it writes just one.
fn full_path(store: &Access) -> Vec<Term> {
    store.path.iter().copied().chain(store.component).collect()
}
