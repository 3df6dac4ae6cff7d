//! From a solution of the solver to inputs that the interpreter can try.

use super::attempt::Prover;
use super::races::SCAN_WORK;
use crate::exec::{Access, Ids, Unknown};
use crate::inputs::Inputs;
use crate::solve::{self, Answer};
use crate::term::{AtomKind, Cond, Deps, Model, Subst};
use rustc_hash::FxHashSet;

/// The work of copying one value of the launch.
const INPUT_WORK: u64 = 50;
/// No diagnostic shows more.
pub const MAX_VALUES: usize = 6;

/// A guess at how a property fails.
#[derive(Clone)]
pub struct Candidate {
    /// The workgroup and `local_invocation_index` of each invocation; none if the solver gave up.
    pub invocations: Vec<([u32; 3], u32)>,
    /// The launch, with what it left open filled in.
    pub inputs: Inputs,
    /// The values filled in, by name.
    pub values: Vec<(String, i64)>,
    pub needs_data: bool,
    /// Whether it fails only for some values of what the launch leaves open.
    pub needs_parameters: bool,
    /// Whether such a value could lead to the failure in a way that the prover does not follow.
    pub may_hide_parameters: bool,
}

impl Candidate {
    /// The same, for a failure that may depend on all of `deps`, whatever its conditions say.
    pub fn needing(self, deps: Deps) -> Self {
        Self {
            needs_data: deps.meets(Deps::DATA),
            needs_parameters: self.needs_parameters || deps.meets(Deps::PARAM),
            ..self
        }
    }
}

impl Prover<'_> {
    /// `cause` holds the conditions that make the failure; `who` the invocations that take part.
    pub(super) fn candidate(&mut self, answer: Answer, cause: &[Cond], who: &[Ids]) -> Candidate {
        let cause = self.terms.all(cause);
        let is_lint = self.inputs.workgroups.is_none();
        self.terms
            .budget
            .charge(INPUT_WORK * (self.inputs.words.len() + self.inputs.lengths.len()) as u64);
        let mut candidate = Candidate {
            invocations: Vec::new(),
            inputs: self.inputs.clone(),
            values: Vec::new(),
            needs_data: false,
            needs_parameters: false,
            may_hide_parameters: self.may_hide_parameters(cause),
        };
        let mut needs = self.terms.cond_deps(cause);
        if let Answer::Possible(mut model) = answer {
            for ids in who {
                let mut value = |term| model.term(&self.terms, term) as u32;
                candidate
                    .invocations
                    .push(([3, 4, 5].map(|axis| value(ids.axes[axis])), value(ids.lane)));
            }
            needs = self.needs(&mut model, cause);
            self.fill_in(&mut candidate, &mut model, cause);
        }
        // Only the first workgroup is sure to exist.
        let elsewhere = is_lint
            && candidate
                .invocations
                .iter()
                .any(|(group, _)| *group != [0; 3]);
        Candidate {
            needs_data: needs.meets(Deps::DATA),
            needs_parameters: needs.meets(Deps::PARAM) || elsewhere,
            ..candidate
        }
    }

    /// A value that was not given can come back out of shared memory or from another lane, as data. It can also
    /// decide the iterations of a loop before the one that `cause` speaks of, or decide whether a failure that
    /// `cause` only allows for is real.
    fn may_hide_parameters(&self, cause: Cond) -> bool {
        let has_parameters = self.terms.cond_deps(cause).meets(Deps::PARAM);
        let is_spread = self.spreads_parameters();
        let mut may_hide = false;
        self.terms.walk(&[], &[cause], |atom| {
            let deps = self.terms.atom_deps(atom);
            may_hide |= match self.terms.kind(atom) {
                AtomKind::Apply(func, _) => match self.trace.unknowns.get(func) {
                    Some(&Unknown::Word(global)) => {
                        is_spread && self.ir.globals[global].is_shared_and_mutable()
                    }
                    Some(_) => false,
                    None => has_parameters || is_spread && deps.meets(Deps::DATA),
                },
                AtomKind::Var(_) => has_parameters && deps.meets(Deps::ITERATIONS),
                _ => false,
            };
            !may_hide
        });
        may_hide
    }

    /// Whether a value that was not given may turn into data: it has a say in a write to memory that is read, or
    /// in an operation whose result the prover takes for arbitrary.
    fn spreads_parameters(&self) -> bool {
        let trace = self.trace;
        self.terms
            .budget
            .charge(4 * SCAN_WORK * trace.accesses.len() as u64);
        let read = FxHashSet::from_iter(
            trace
                .accesses
                .iter()
                .filter(|access| access.kind.reads())
                .map(|access| access.global),
        );
        let has_a_say = |write: &Access| {
            let loops = trace
                .loops_around(write.context.inside)
                .map(|at| trace.loops[at].reached);
            loops
                .chain([write.context.guard])
                .any(|cond| self.terms.cond_deps(cond).meets(Deps::PARAM))
                || write
                    .value
                    .iter()
                    .chain([&write.offset])
                    .any(|&term| self.terms.deps(term).meets(Deps::PARAM))
        };
        trace.forgets_operands
            || trace.accesses.iter().any(|access| {
                access.kind.writes() && read.contains(&access.global) && has_a_say(access)
            })
    }

    /// What `cause` still depends on, once the invocations and their iterations are those of `model`.
    fn needs(&mut self, model: &mut Model, cause: Cond) -> Deps {
        let for_these = self.fix(model, cause, |kind, _| matches!(kind, AtomKind::Var(_)));
        let needs = self.open_in(for_these);
        if !needs.meets(Deps::DATA) {
            return needs;
        }
        // The data goes first, since a load at a fixed address is a new atom, for which the model has no value.
        let with_data = self.fix(model, cause, |kind, deps| {
            matches!(kind, AtomKind::Apply(..))
                && deps.meets(Deps::DATA)
                && !deps.meets(Deps::PARAM)
        });
        let with_data = self.fix(model, with_data, |kind, _| matches!(kind, AtomKind::Var(_)));
        self.open_in(with_data) | Deps::DATA
    }

    fn open_in(&mut self, cond: Cond) -> Deps {
        let deps = self.terms.cond_deps(cond);
        if deps.meets(Deps::DATA | Deps::PARAM)
            && solve::never(&mut self.terms, &[!cond], Cond::TRUE)
        {
            Deps::NONE
        } else {
            deps
        }
    }

    fn fix(
        &mut self,
        model: &mut Model,
        cond: Cond,
        chosen: impl Fn(&AtomKind, Deps) -> bool,
    ) -> Cond {
        let mut atoms = Vec::new();
        self.terms.walk(&[], &[cond], |atom| {
            let is_chosen = chosen(self.terms.kind(atom), self.terms.atom_deps(atom));
            atoms.extend(is_chosen.then_some(atom));
            !is_chosen
        });
        let terms = &mut self.terms;
        let pairs: Vec<_> = atoms
            .into_iter()
            .map(|atom| (atom, terms.constant(model.atom(terms, atom))))
            .collect();
        Subst::of_atoms(terms, pairs).cond(terms, cond)
    }

    fn fill_in(&self, candidate: &mut Candidate, model: &mut Model, cause: Cond) {
        let (terms, globals) = (&self.terms, &self.ir.globals);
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
            let name = match unknown {
                Unknown::Word(global) => {
                    let Ok(offset) = u64::try_from(model.term(terms, args[0])) else {
                        continue;
                    };
                    if candidate.inputs.words.contains_key(&(global, offset)) {
                        continue;
                    }
                    candidate
                        .inputs
                        .words
                        .insert((global, offset), value as u32);
                    format!(
                        "{}{}",
                        globals[global].name,
                        globals[global].ty.path_to(offset, true).0
                    )
                }
                Unknown::Length(global) => {
                    candidate.inputs.lengths[global] = Some(value as u32);
                    format!("the length of {}", globals[global].name)
                }
                Unknown::Workgroups(axis) => {
                    candidate.inputs.workgroups.get_or_insert([1; 3])[axis] = value as u32;
                    format!("num_workgroups.{}", ["x", "y", "z"][axis])
                }
            };
            if in_cause.contains(&atom) && candidate.values.len() < MAX_VALUES {
                candidate.values.push((name, value as i64));
            }
        }
    }
}
