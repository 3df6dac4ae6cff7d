//! Turns a solution of the solver into inputs that the interpreter can try. The method is
//! counterexample extraction, with a dependence analysis of the failure.
//!
//! A failure can depend on two kinds of unknown. *Data* is what buffers hold. A *parameter* is a
//! uniform, a length or a workgroup count that the launch leaves open.
//!
//! # Soundness
//!
//! A candidate is only a guess, and no proof rests on it: a wrong one just fails to replay. But a
//! fault must hold whatever the parameters are. So a failure is said to need them unless the solver
//! proves that it does not, and where the trace may have lost track of one,
//! [`Candidate::may_hide_parameters`] has [`super::confirm`] replay the failure without them.

use super::prover::{Prover, SCAN_WORK};
use super::second_thread::workgroup_id;
use crate::domain::Size;
use crate::exec::{Access, Ids, Unknown};
use crate::formula::Point;
use crate::inputs::Inputs;
use crate::solve::{self, Answer};
use crate::term::{AtomKind, Cond, Deps, Model, Subst, Term};
use rustc_hash::FxHashSet;

/// The work of copying one value of the launch.
const INPUT_WORK: u64 = 50;
/// The work of testing whether one access spreads a parameter.
const SPREAD_TEST_WORK: u64 = 4 * SCAN_WORK;
/// The most values that a diagnostic shows.
pub const MAX_VALUES: usize = 6;
/// The id of the only workgroup that every launch has.
pub const FIRST_WORKGROUP: [u32; 3] = [0; 3];

/// An invocation that may take part in a failure.
#[derive(Clone, Copy)]
pub struct Suspect {
    /// The invocation's `workgroup_id`.
    pub group: [u32; 3],
    /// The invocation's `local_invocation_index`.
    pub lane: u32,
}

/// A guess at how an obligation fails.
#[derive(Clone)]
pub struct Candidate {
    /// The invocations of the solution. There are none if the solver gave up.
    pub invocations: Vec<Suspect>,
    /// The launch, with what it left open filled in.
    pub inputs: Inputs,
    /// The values that were filled in and that the failure depends on, by name.
    pub values: Vec<(String, i64)>,
    /// Whether it fails only for some data.
    pub needs_data: bool,
    /// Whether it fails only for some values of the parameters.
    pub needs_parameters: bool,
    /// Whether a parameter could lead to the failure in a way that the prover does not follow.
    pub may_hide_parameters: bool,
    /// Where sizes are ranges, the launch of the solution.
    pub point: Option<Point>,
    /// An element of an output that no invocation can write, whatever memory holds.
    pub never_written: Option<String>,
}

impl Candidate {
    /// Returns the same guess for a failure that may depend on all of `deps`, whatever its
    /// conditions say.
    pub fn needing(self, deps: Deps) -> Self {
        Self {
            needs_data: deps.meets(Deps::DATA),
            needs_parameters: self.needs_parameters || deps.meets(Deps::PARAM),
            ..self
        }
    }
}

impl Prover<'_> {
    /// Returns the guess that `answer` gives. `cause` holds the conditions that make the failure,
    /// and `threads` the invocations that take part in it.
    pub(super) fn candidate(
        &mut self,
        answer: Answer,
        cause: &[Cond],
        threads: &[Ids],
    ) -> Candidate {
        let cause = self.terms.all(cause);
        let input_count = self.inputs.words.len() + self.inputs.lengths.len();
        self.terms.budget.charge(INPUT_WORK * input_count as u64);
        let mut candidate = Candidate {
            invocations: Vec::new(),
            inputs: self.inputs.clone(),
            values: Vec::new(),
            needs_data: false,
            needs_parameters: false,
            may_hide_parameters: self.may_hide_parameters(cause),
            point: None,
            never_written: None,
        };
        let mut needs = self.terms.cond_deps(cause);
        if let Answer::Possible(mut model) = answer {
            for ids in threads {
                let mut value_of = |term| model.term(&self.terms, term) as u32;
                candidate.invocations.push(Suspect {
                    group: workgroup_id(ids).map(&mut value_of),
                    lane: value_of(ids.lane),
                });
            }
            needs = self.needs(&mut model, cause);
            self.fill_in(&mut candidate, &mut model, cause);
            candidate.point = self.point_of(&mut model);
        }
        // In a lint, only the first workgroup is sure to exist.
        let mut suspects = candidate.invocations.iter();
        let needs_more_workgroups =
            self.is_lint() && suspects.any(|suspect| suspect.group != FIRST_WORKGROUP);
        candidate.needs_data = needs.meets(Deps::DATA);
        candidate.needs_parameters = needs.meets(Deps::PARAM) || needs_more_workgroups;
        candidate
    }

    /// Returns the launch that `model` picks from the ranges, if there are any.
    pub(super) fn point_of(&self, model: &mut Model) -> Option<Point> {
        let value_of = |at: usize, _| model.term(&self.terms, self.trace.variables[at]);
        self.inputs.ranges()?.point(value_of)
    }

    /// Returns whether a parameter may have a say in the failure that `cause` does not show.
    ///
    /// A parameter can come back out of shared memory, or from another lane, as data. It can also
    /// decide the iterations of a loop before the one that `cause` speaks of, or decide whether a
    /// failure that `cause` only allows for is real.
    fn may_hide_parameters(&self, cause: Cond) -> bool {
        let has_parameters = self.terms.cond_deps(cause).meets(Deps::PARAM);
        let parameters_spread = self.spreads_parameters();
        let mut may_hide = false;
        self.terms.walk(&[], &[cause], |atom| {
            let deps = self.terms.atom_deps(atom);
            may_hide |= match self.terms.kind(atom) {
                AtomKind::Apply(func, _) => match self.trace.unknowns.get(func) {
                    Some(&Unknown::Word(global)) => {
                        parameters_spread && self.ir.globals[global].is_shared_and_mutable()
                    }
                    Some(_) => false,
                    None => has_parameters || (parameters_spread && deps.meets(Deps::DATA)),
                },
                AtomKind::Var(_) => has_parameters && deps.meets(Deps::ITERATIONS),
                _ => false,
            };
            !may_hide
        });
        may_hide
    }

    /// Returns whether a parameter may turn into data. It does if it has a say in a write to memory
    /// that is read, or in an operation whose result the prover takes for arbitrary.
    fn spreads_parameters(&self) -> bool {
        let accesses = &self.trace.accesses;
        let work = SPREAD_TEST_WORK * accesses.len() as u64;
        self.terms.budget.charge(work);
        if self.trace.forgets_operands {
            return true;
        }
        let reads = accesses.iter().filter(|access| access.kind.reads());
        let read_globals: FxHashSet<usize> = reads.map(|read| read.global).collect();
        accesses.iter().any(|access| {
            access.kind.writes()
                && read_globals.contains(&access.global)
                && self.depends_on_parameters(access)
        })
    }

    /// Returns whether a parameter has a say in whether `write` runs, where it writes, or what.
    fn depends_on_parameters(&self, write: &Access) -> bool {
        let mut deps =
            self.terms.cond_deps(write.context.path_condition) | self.terms.deps(write.offset);
        for at in self.trace.loops_around(write.context.inside) {
            deps |= self.terms.cond_deps(self.trace.loops[at].reached);
        }
        for &term in &write.value {
            deps |= self.terms.deps(term);
        }
        deps.meets(Deps::PARAM)
    }

    /// Returns what `cause` still depends on, once the invocations and their iterations are those
    /// of `model`.
    fn needs(&mut self, model: &mut Model, cause: Cond) -> Deps {
        let for_these_threads = self.fix_atoms(model, cause, is_variable);
        let needs = self.real_deps(for_these_threads);
        if !needs.meets(Deps::DATA) {
            return needs;
        }
        // The data is fixed first, since a load at a fixed address is a new atom, for which the
        // model has no value.
        let with_this_data = self.fix_atoms(model, cause, is_pure_data);
        let with_both = self.fix_atoms(model, with_this_data, is_variable);
        self.real_deps(with_both) | Deps::DATA
    }

    /// Returns what `cond` depends on, which is nothing if it holds for all data and parameters.
    fn real_deps(&mut self, cond: Cond) -> Deps {
        let deps = self.terms.cond_deps(cond);
        let has_unknowns = deps.meets(Deps::DATA | Deps::PARAM);
        if has_unknowns && solve::never(&mut self.terms, &[!cond], self.trace.given) {
            Deps::NONE
        } else {
            deps
        }
    }

    /// Returns `cond` with each chosen atom replaced by its value in `model`.
    fn fix_atoms(
        &mut self,
        model: &mut Model,
        cond: Cond,
        chooses: fn(&AtomKind, Deps) -> bool,
    ) -> Cond {
        let mut chosen = Vec::new();
        self.terms.walk(&[], &[cond], |atom| {
            let is_chosen = chooses(self.terms.kind(atom), self.terms.atom_deps(atom));
            if is_chosen {
                chosen.push(atom);
            }
            !is_chosen
        });
        let terms = &mut self.terms;
        let mut replacements = Vec::new();
        for atom in chosen {
            let value = model.atom(terms, atom);
            replacements.push((atom, terms.constant(value)));
        }
        Subst::of_atoms(terms, replacements).cond(terms, cond)
    }

    /// Copies the data and the parameters of `model` into the candidate's inputs, and names those
    /// that occur in `cause`.
    fn fill_in(&self, candidate: &mut Candidate, model: &mut Model, cause: Cond) {
        let terms = &self.terms;
        let mut in_cause = FxHashSet::default();
        terms.walk(&[], &[cause], |atom| in_cause.insert(atom));
        for atom in model.atoms() {
            let AtomKind::Apply(func, args) = terms.kind(atom) else {
                continue;
            };
            let Some(&unknown) = self.trace.unknowns.get(func) else {
                continue;
            };
            let value = model.atom(terms, atom);
            let inputs = &mut candidate.inputs;
            let Some(name) = self.set_unknown(inputs, model, unknown, args, value as u32) else {
                continue;
            };
            if in_cause.contains(&atom) && candidate.values.len() < MAX_VALUES {
                candidate.values.push((name, value as i64));
            }
        }
    }

    /// Gives `unknown`, applied to `args`, a value in `inputs`, and returns its name. Returns
    /// `None` for a word that has a negative offset or a value already.
    fn set_unknown(
        &self,
        inputs: &mut Inputs,
        model: &mut Model,
        unknown: Unknown,
        args: &[Term],
        value: u32,
    ) -> Option<String> {
        let mut first_argument = || model.term(&self.terms, args[0]);
        let size = match unknown {
            Unknown::Word(global) => Size::Word(global, first_argument().try_into().ok()?),
            Unknown::RequiredWord(array) => {
                let array = &inputs.formulas.as_ref()?.arrays[array];
                let index = first_argument().try_into().ok()?;
                array
                    .count
                    .is_none_or(|count| index < count)
                    .then_some(())?;
                Size::Word(array.global, array.offset_of(index))
            }
            Unknown::Size(size) => size,
        };
        if matches!(size, Size::Word(..)) && inputs.size(size).is_some() {
            return None;
        }
        inputs.give(size, value);
        Some(self.ir.name_of(size))
    }
}

/// Returns whether an atom is an id or an iteration number.
fn is_variable(kind: &AtomKind, _: Deps) -> bool {
    matches!(kind, AtomKind::Var(_))
}

/// Returns whether an atom is an unknown that depends on data, and on no parameter.
fn is_pure_data(kind: &AtomKind, deps: Deps) -> bool {
    matches!(kind, AtomKind::Apply(..)) && deps.meets(Deps::DATA) && !deps.meets(Deps::PARAM)
}
