//! Turns unproved obligations into findings. The method is counterexample replay: the interpreter
//! runs each candidate, and only a failure that it shows becomes a fault.
//!
//! # Soundness
//!
//! A fault is real, because a concrete run showed a failure of that kind at that place, and needed
//! no value that the launch left open. A replay that shows nothing proves nothing, so the
//! obligation stays undecided. An obligation gets no finding in only two cases: it could be no more
//! than a warning, or another finding already stands for it.

use super::candidate::{Candidate, FIRST_WORKGROUP};
use super::prover::{Topic, UnprovedObligation};
use super::search::{self, Search};
use super::wording;
use crate::formula::Spread;
use crate::inputs::Inputs;
use crate::replay::{
    self, Device, Ending, Fill, Leftover, ObservedFault, Replay, ScheduledGroup, Setup, Unset,
};
use crate::{Finding, Kind, Severity};

/// The interpreter's steps for one replay.
const REPLAY_STEPS: u64 = 6_000_000;
/// The steps for a replay whose finding will be undecided whatever it shows.
const CONDITIONAL_REPLAY_STEPS: u64 = REPLAY_STEPS / 16;
/// The steps for a run that looks for data with which nothing fails.
const CLEAN_RUN_STEPS: u64 = REPLAY_STEPS / 64;
/// No invocation that writes an output takes fewer steps than this.
const LEAST_LANE_STEPS: u64 = 16;
/// The work of one step.
const STEP_WORK: u64 = 50;

/// Replays the unproved obligations of one search.
pub struct Confirmer<'a> {
    pub search: &'a Search<'a>,
}

impl<'a> Confirmer<'a> {
    pub fn findings(&self, unproved: &[UnprovedObligation]) -> Vec<Finding> {
        let mut findings: Vec<Finding> = Vec::new();
        for obligation in unproved {
            let stands_for_it = |found: &Finding| self.stands_for(found, &obligation.topic);
            if !findings.iter().any(stands_for_it) {
                // What the trace says of an output holds only if no other obligation fails first.
                let mut others = unproved.iter().map(|other| other.topic.kind);
                let is_trace_true = !others.any(|kind| {
                    matches!(
                        kind,
                        Kind::OutOfBounds | Kind::Race | Kind::DivergentBarrier
                    )
                });
                findings.extend(self.finding(obligation, is_trace_true));
            }
        }
        drop_lesser_findings(&mut findings);
        findings
    }

    /// Returns whether `found` makes a finding on `topic` needless. Every bad index is reported,
    /// but one race on a variable is enough. Races mean little once a barrier diverges, though a
    /// barrier that is allowed to diverge must not take them with it.
    fn stands_for(&self, found: &Finding, topic: &Topic) -> bool {
        if topic.kind == Kind::OutOfBounds || found.severity == Severity::Undecided {
            return false;
        }
        let is_alike =
            found.variable == topic.variable && found.kind == topic.kind && found.witness.is_some();
        let voids_all = found.kind == Kind::DivergentBarrier && !self.search.launch.excuses(found);
        is_alike || voids_all
    }

    /// Returns whether the failure would be undecided even if it were seen.
    fn is_conditional(&self, candidate: &Candidate) -> bool {
        let is_lint = self.search.inputs.workgroups.is_none();
        candidate.needs_parameters || (candidate.needs_data && is_lint)
    }

    /// Replays the candidates, those that need least first, and words what comes of it.
    fn finding(&self, obligation: &UnprovedObligation, is_trace_true: bool) -> Option<Finding> {
        let topic = &obligation.topic;
        let mut candidates: Vec<&Candidate> = obligation.candidates.iter().collect();
        candidates.sort_by_key(|candidate| (self.is_conditional(candidate), candidate.needs_data));
        if self.search.inputs.ranges().is_some() {
            let points = candidates.iter().map(|candidate| candidate.point.clone());
            self.search.suggestions.borrow_mut().extend(points);
            return self.unobserved_finding(topic, candidates[0]);
        }
        if topic.kind == Kind::UnwrittenOutput {
            return Some(self.unwritten_finding(topic, candidates[0], is_trace_true));
        }
        for &candidate in &candidates {
            for candidate in self.with_valid_contents(candidate) {
                if let Some(observed) = self.seek(topic, &candidate, Unset::Guessed) {
                    return Some(self.observed_finding(topic, candidate, observed));
                }
            }
        }
        self.unobserved_finding(topic, candidates[0])
    }

    /// Returns the candidate with each way found of filling its buffers that meets the preconditions.
    fn with_valid_contents(&self, candidate: &Candidate) -> impl Iterator<Item = Candidate> {
        let given = self.search.inputs;
        let mut guesses = vec![(candidate.inputs.clone(), &Spread::ALL[..1])];
        if !given.required.is_empty() {
            // The witness's words may be what the kernel itself has stored, and break a precondition.
            let without_words = Inputs {
                words: given.words.clone(),
                ..candidate.inputs.clone()
            };
            guesses = vec![
                (candidate.inputs.clone(), &Spread::ALL),
                (without_words, &Spread::ALL[..1]),
            ];
        }
        guesses.into_iter().flat_map(move |(inputs, spreads)| {
            spreads.iter().filter_map(move |&spread| {
                let inputs = inputs.meeting_preconditions(spread, self.search.budget)?;
                Some(Candidate {
                    inputs,
                    ..candidate.clone()
                })
            })
        })
    }

    /// Returns the finding on an output. An element that no store can reach needs no replay. Any
    /// other gap shows only in a run of the whole launch.
    fn unwritten_finding(
        &self,
        topic: &Topic,
        candidate: &Candidate,
        is_trace_true: bool,
    ) -> Finding {
        let kernel = self.search.kernel;
        let plain = Candidate {
            inputs: self.search.inputs.clone(),
            ..candidate.clone()
        };
        let mut valid = self.with_valid_contents(&plain).peekable();
        if let Some(element) = candidate
            .never_written
            .clone()
            .filter(|_| is_trace_true && valid.peek().is_some())
        {
            return wording::unwritten(kernel, topic, element, false);
        }
        let runs = valid
            .flat_map(|valid| Fill::ALL.map(|fill| self.run_whole_launch(topic, &valid, fill)));
        let leftovers = Vec::from_iter(runs.flatten());
        match leftovers
            .iter()
            .find_map(|leftover| leftover.element.clone())
        {
            Some(element) => {
                let needs_data = leftovers.iter().any(|leftover| leftover.element.is_none());
                wording::unwritten(kernel, topic, element, needs_data)
            }
            None => wording::unobserved(kernel, topic, candidate, Severity::Undecided),
        }
    }

    /// Returns what a run leaves of the output, unless it cannot be run to its end.
    fn run_whole_launch(
        &self,
        topic: &Topic,
        candidate: &'a Candidate,
        fill: Fill,
    ) -> Option<Leftover> {
        let Search { kernel, budget, .. } = self.search;
        let counts = self.search.inputs.workgroups?;
        let groups = counts
            .iter()
            .try_fold(1, |groups, &count| u64::checked_mul(groups, count.into()))?;
        let steps = REPLAY_STEPS.min(budget.left() / STEP_WORK / 4);
        if groups.saturating_mul(kernel.ir.lanes() * LEAST_LANE_STEPS) > steps {
            return None;
        }
        let schedule = (0..groups).map(|number| ScheduledGroup::numbered(number, counts));
        let setup = Setup {
            unset: Unset::Unknown,
            ..self.setup(candidate, schedule.collect(), fill, steps)
        };
        let global = kernel.find_global(topic.variable.as_deref()?).ok()??;
        let leftover = replay::look_for_unwritten(&kernel.ir, &setup, global);
        budget.charge(STEP_WORK * leftover.steps);
        leftover.is_finished.then_some(leftover)
    }

    /// Returns the finding on a failure that no replay showed. A warning that was not seen is given
    /// only for a same-value race to which the solver had a solution.
    fn unobserved_finding(&self, topic: &Topic, candidate: &Candidate) -> Option<Finding> {
        let severity = match topic.kind {
            Kind::UnorderedAtomic => return None,
            Kind::SameValueRace if candidate.invocations.is_empty() => return None,
            Kind::SameValueRace => Severity::Warning,
            _ => Severity::Undecided,
        };
        let kernel = self.search.kernel;
        Some(wording::unobserved(kernel, topic, candidate, severity))
    }

    /// Returns the finding on a failure that a replay showed.
    fn observed_finding(
        &self,
        topic: &Topic,
        mut candidate: Candidate,
        mut observed: ObservedFault,
    ) -> Finding {
        let severity = if matches!(topic.kind, Kind::SameValueRace | Kind::UnorderedAtomic) {
            Severity::Warning
        } else {
            self.refine_needs(topic, &mut candidate, &mut observed);
            if self.is_conditional(&candidate) {
                Severity::Undecided
            } else {
                Severity::Error
            }
        };
        let kernel = self.search.kernel;
        let shown_subgroup_size =
            search::depends_on_subgroup_size(kernel).then_some(self.search.subgroup_size);
        wording::observed(
            kernel,
            topic,
            &candidate,
            observed,
            severity,
            shown_subgroup_size,
        )
    }

    /// Finds out by further replays whether a would-be fault needs parameters or data after all.
    fn refine_needs(&self, topic: &Topic, candidate: &mut Candidate, observed: &mut ObservedFault) {
        if self.is_conditional(candidate) {
            return;
        }
        if candidate.may_hide_parameters && !observed.guesses.is_empty() {
            // The run was given values that the launch leaves open, and may have failed for those.
            let Some(without_guesses) = self.seek(topic, candidate, Unset::Unknown) else {
                candidate.needs_parameters = true;
                candidate.values = std::mem::take(&mut observed.guesses);
                return;
            };
            *observed = without_guesses;
        }
        if !candidate.needs_data {
            candidate.needs_data = self.some_data_avoids(candidate);
        }
    }

    /// Returns whether, on some data, the candidate's workgroups run with no fault. A candidate
    /// stands for the earlier iterations of a loop by just one of them, and so may not show that
    /// data decides them.
    fn some_data_avoids(&self, candidate: &'a Candidate) -> bool {
        let is_fault = |observed: &ObservedFault| observed.kind != Kind::UnorderedAtomic;
        let schedule = self.whole_workgroups(candidate);
        Fill::ALL.into_iter().any(|fill| {
            let setup = Setup {
                // The witness's own values would override the fill.
                inputs: self.search.inputs,
                ..self.setup(candidate, schedule.clone(), fill, CLEAN_RUN_STEPS)
            };
            let replay = self.replay(setup, &is_fault);
            replay.observed.is_none() && replay.ending != Ending::OutOfSteps
        })
    }

    /// Looks for the failure of `topic`. It runs the candidate's own invocations, which is cheap,
    /// and then their whole workgroups on each way of filling the buffers.
    fn seek(&self, topic: &Topic, candidate: &'a Candidate, unset: Unset) -> Option<ObservedFault> {
        let mut fills = &Fill::ALL[..];
        let mut steps = REPLAY_STEPS;
        // A conditional failure stays undecided whatever the replay shows, so it gets less effort.
        if self.is_conditional(candidate) {
            fills = &fills[..1];
            steps = CONDITIONAL_REPLAY_STEPS;
        }
        let run = |schedule, fill| {
            let setup = Setup {
                unset,
                ..self.setup(candidate, schedule, fill, steps)
            };
            let is_wanted = |observed: &ObservedFault| shows(observed, topic);
            self.replay(setup, &is_wanted).observed
        };
        let workgroups = self.whole_workgroups(candidate);
        if let Some(observed) = run(suspects_only(candidate, &workgroups), fills[0]) {
            return Some(observed);
        }
        fills.iter().find_map(|&fill| run(workgroups.clone(), fill))
    }

    /// Returns the schedule that runs the candidate's workgroups in full. For a candidate with no
    /// invocations, it runs the first and the last workgroup of the launch.
    fn whole_workgroups(&self, candidate: &Candidate) -> Vec<ScheduledGroup> {
        let suspects = candidate.invocations.iter();
        let mut groups: Vec<[u32; 3]> = suspects.map(|suspect| suspect.group).collect();
        if groups.is_empty() {
            groups.push(FIRST_WORKGROUP);
            if let Some(counts) = self.search.inputs.workgroups {
                groups.push(counts.map(|count| count - 1));
            }
        }
        groups.dedup();
        groups
            .into_iter()
            .map(|group| ScheduledGroup { group, lanes: None })
            .collect()
    }

    fn setup(
        &self,
        candidate: &'a Candidate,
        schedule: Vec<ScheduledGroup>,
        fill: Fill,
        steps: u64,
    ) -> Setup<'a> {
        Setup {
            given: self.search.inputs,
            inputs: &candidate.inputs,
            unset: Unset::Guessed,
            schedule,
            fill,
            device: Device::plain(self.search.subgroup_size),
            passes_divergent_barriers: self.search.launch.allows(Kind::DivergentBarrier, None),
            steps,
        }
    }

    /// Runs the interpreter until the first failure that is wanted, and charges the budget for it.
    fn replay(&self, mut setup: Setup, is_wanted: &dyn Fn(&ObservedFault) -> bool) -> Replay {
        let budget = self.search.budget;
        // A race is run twice, and half of the budget stays for what comes after.
        let affordable_steps = budget.left() / STEP_WORK / 4;
        setup.steps = setup.steps.min(affordable_steps);
        let replay = replay::look_for(&self.search.kernel.ir, &setup, is_wanted);
        budget.charge(STEP_WORK * replay.steps);
        replay
    }
}

/// Returns the schedule that runs only the candidate's own invocations of `workgroups`.
fn suspects_only(candidate: &Candidate, workgroups: &[ScheduledGroup]) -> Vec<ScheduledGroup> {
    let mut schedule = Vec::new();
    for &ScheduledGroup { group, .. } in workgroups {
        let suspects = candidate.invocations.iter();
        let members = suspects.filter(|suspect| suspect.group == group);
        let lanes = Some(members.map(|suspect| suspect.lane).collect());
        schedule.push(ScheduledGroup { group, lanes });
    }
    schedule
}

/// Drops each warning or undecided finding that has the kind and the variable of a fault, unless it
/// is about an index. A same-value race counts as a race.
fn drop_lesser_findings(findings: &mut Vec<Finding>) {
    let mut faults = Vec::new();
    for finding in findings.iter() {
        if finding.severity == Severity::Error {
            faults.push((finding.kind, finding.variable.clone()));
        }
    }
    findings.retain(|finding| {
        let kind = as_plain_race(finding.kind);
        finding.severity == Severity::Error
            || kind == Kind::OutOfBounds
            || !faults.contains(&(kind, finding.variable.clone()))
    });
}

/// Returns `kind`, with a same-value race taken for a race.
fn as_plain_race(kind: Kind) -> Kind {
    match kind {
        Kind::SameValueRace => Kind::Race,
        other => other,
    }
}

/// Returns whether `observed` is the failure that `topic` is about.
fn shows(observed: &ObservedFault, topic: &Topic) -> bool {
    // Whether two values are provably the same is the prover's to say.
    if as_plain_race(observed.kind) != as_plain_race(topic.kind) {
        return false;
    }
    let first_span = observed.invocations[0].span;
    let second_span = match observed.invocations.get(1) {
        Some(second) => second.span,
        None => first_span,
    };
    if topic.kind == Kind::DivergentBarrier {
        // A lane that left a loop early is missed at whichever barrier comes next. That holds of
        // one that never leaves too, but then the observed fault must be of that loop.
        let both_are_plain_divergence = !topic.has_two_places() && first_span == second_span;
        return both_are_plain_divergence || topic.span == second_span;
    }
    (topic.related_span == first_span && topic.span == second_span)
        || (topic.related_span == second_span && topic.span == first_span)
}
