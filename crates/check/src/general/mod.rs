//! General proofs: one proof of a kernel that covers many launches.
//!
//! Most of a check does not depend on the sizes: following the kernel, and all that concerns
//! workgroup memory and barriers. So the kernel is followed once, with a variable for each size of
//! the launch, over a [`Domain`]. What the solver proves of that trace holds for the whole domain.
//!
//! The rest depends on how the sizes relate, as an index into a matrix does on its length being
//! rows times columns. It becomes the *conditions* of the proof: interval arithmetic on the sizes,
//! which takes microseconds for each launch.
//!
//! | Module | Job |
//! |---|---|
//! | [`tape`], [`interval`] | The conditions, as a straight-line program over intervals |
//! | [`bounds`], [`guards`] | Write the program that bounds a term under a path condition |
//! | [`identities`], [`unwrapping`] | Rewrite sums, so that those bounds are tight |
//! | [`digits`] | Reduces "two invocations have one index" to linear equations, on a condition |
//! | [`prove::general`](crate::prove) | Settles each obligation by the solver or by a condition |
//!
//! # Soundness
//!
//! A variable for a size is one more unknown that all invocations share, so the trace allows every
//! run of every launch in the domain. A launch is covered only if it lies in the domain and meets
//! every condition, and then each obligation of that trace is proved for it. A general proof has no
//! assumption, allowance or warning.
//!
//! It can only ever say "proved". A launch that it does not cover is checked by itself, so the
//! choice of domains, and of what to try, affects speed alone.

pub mod bounds;
mod digits;
mod guards;
mod identities;
pub mod interval;
pub mod tape;
mod unwrapping;

use crate::budget::Budget;
use crate::containment::Container;
use crate::domain::Domain;
use crate::inputs::Inputs;
use crate::texture::Extent;
use crate::{Error, Facts, Kernel, Launch, Report, Verdict, prove};
use rustc_hash::FxHashMap;
use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use tape::Conditions;

/// The most domains over which one kernel is tried.
const MAX_ATTEMPTS: usize = 32;
/// The same for a user's kernel, whose attempts may each take as long as a whole check.
const MAX_USERS_ATTEMPTS: usize = 9;
/// An attempt may take this many times the work of the check of one launch, and a little more.
const WORK_FACTOR: u64 = 12;
const LEAST_WORK: u64 = 4_000_000;
/// A proof is of no use if its bound on iterations is this many times the launch's own.
const MAX_LOOSENESS: u64 = 4;

/// A proof for the launches in a domain that meet some conditions.
pub struct GeneralProof {
    pub domain: Domain,
    /// The sizes of textures, which do not vary.
    pub extents: FxHashMap<(usize, Extent), u32>,
    pub subgroup_sizes: RangeInclusive<u32>,
    pub conditions: Conditions,
    /// The facts, but for the bound on iterations, which the conditions give.
    pub facts: Facts,
}

impl GeneralProof {
    /// Returns the facts of a launch with these `sizes`, if it is covered.
    fn facts_of(&self, launch: &Launch, inputs: &Inputs, sizes: &Domain) -> Option<Facts> {
        if launch.subgroup_sizes != self.subgroup_sizes
            || inputs.extents != self.extents
            || !self.domain.contains(sizes)
        {
            return None;
        }
        Some(Facts {
            max_loop_turns: Some(self.conditions.iterations_if_met(sizes)?),
            ..self.facts
        })
    }
}

/// The general proofs of one kernel, which it gains from the launches that it is asked about.
///
/// The default is for kernels of a known, modest size, since they are checked on the caller's stack.
#[derive(Default)]
pub struct GeneralProofs {
    state: Mutex<State>,
    is_for_any_shader: bool,
}

#[derive(Default)]
struct State {
    proofs: Vec<Arc<GeneralProof>>,
    /// The values that each size has had, in the launches that no proof covered.
    seen: Option<Domain>,
    attempts: Vec<(Opening, Domain)>,
}

/// Which sizes a domain leaves open. A 0 or a 1 that has never varied stays so in all, since it
/// mostly turns something off, such as an axis that the kernel ignores.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Opening {
    Every,
    /// A small power of two stays. It may be a count of lanes, which shapes the kernel's barriers.
    NoPowersOfTwo,
    /// So does every size that has never varied.
    Varied,
}

impl GeneralProofs {
    /// Returns no proofs yet, of a kernel that may be huge or hostile.
    pub fn for_any_shader() -> Self {
        Self {
            is_for_any_shader: true,
            ..Self::default()
        }
    }

    fn container(&self) -> Container {
        if self.is_for_any_shader {
            Container::Isolated
        } else {
            Container::ThisStack
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns the report on `launch`, if a proof covers it. Every call must give the same kernel.
    pub fn report(&self, kernel: &Kernel, launch: &Launch) -> Option<Report> {
        let proofs = self.state().proofs.clone();
        if proofs.is_empty() {
            return None;
        }
        let inputs = Inputs::resolve(kernel, launch).ok()?;
        if !inputs.suits_a_general_proof() {
            return None;
        }
        let sizes = Domain::of(&inputs);
        let mut newest_first = proofs.iter().rev();
        let facts = newest_first.find_map(|proof| proof.facts_of(launch, &inputs, &sizes))?;
        prove::report_with_facts(kernel, launch, &inputs, facts)
    }

    /// Checks `launch` by itself. If it is proved, this looks for a proof of others like it.
    pub fn check_and_learn(&self, kernel: &Kernel, launch: &Launch) -> Result<Report, Error> {
        let budget = Budget::new(kernel.work);
        let report = kernel.check_on(self.container(), launch, &budget)?;
        let is_clean = report.verdict == Verdict::Proved
            && report.findings.is_empty()
            && report.assumptions.is_empty();
        if is_clean && report.facts.indices_in_range {
            let work = LEAST_WORK + WORK_FACTOR * (kernel.work - budget.left());
            self.learn(kernel, launch, report.facts, work.min(kernel.work));
        }
        Ok(report)
    }

    fn learn(&self, kernel: &Kernel, launch: &Launch, facts: Facts, work: u64) -> Option<()> {
        let inputs = Inputs::resolve(kernel, launch).ok()?;
        if !inputs.suits_a_general_proof() {
            return None;
        }
        let sizes = Domain::of(&inputs);
        let most_iterations = facts.max_loop_turns?.saturating_mul(MAX_LOOSENESS);
        let max_attempts = if self.is_for_any_shader {
            MAX_USERS_ATTEMPTS
        } else {
            MAX_ATTEMPTS
        };
        loop {
            let domain = self.state().next_domain(&sizes, max_attempts)?;
            let attempt = || prove::general(kernel, launch, &inputs, &domain, facts, work);
            if let Some(proof) = self.container().run(&attempt).flatten()
                && let Some(general) = proof.facts_of(launch, &inputs, &sizes)
                && general.max_loop_turns <= Some(most_iterations)
            {
                self.state().proofs.push(Arc::new(proof));
                return Some(());
            }
        }
    }
}

impl State {
    /// Returns the widest domain around `sizes` that is worth trying, and notes that it is tried.
    fn next_domain(&mut self, sizes: &Domain, max_attempts: usize) -> Option<Domain> {
        const MAX_LANES: i128 = 256;
        let seen = self.seen.get_or_insert_with(|| sizes.clone());
        seen.include(sizes);
        for opening in [Opening::Every, Opening::NoPowersOfTwo, Opening::Varied] {
            let domain = sizes.widened(seen, |value, values| {
                let is_lane_count = value <= MAX_LANES && value.count_ones() == 1;
                let has_varied = values.width() > 0;
                match opening {
                    Opening::Every => has_varied || value > 1,
                    Opening::NoPowersOfTwo => (has_varied || value > 1) && !is_lane_count,
                    Opening::Varied => has_varied && !is_lane_count,
                }
            });
            let is_tried = |(kind, tried): &(Opening, Domain)| {
                *tried == domain || *kind == opening && tried.contains(sizes)
            };
            if self.attempts.len() < max_attempts
                && domain != *sizes
                && !self.attempts.iter().any(is_tried)
            {
                self.attempts.push((opening, domain.clone()));
                return Some(domain);
            }
        }
        None
    }
}
