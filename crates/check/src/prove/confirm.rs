//! Replays unproved obligations in the interpreter. Only what it shows becomes a fault.

use super::attempt::{Topic, UnprovedObligation};
use super::candidate::Candidate;
use super::search::{self, Search};
use super::wording;
use crate::replay::{
    self, Device, Ending, Fill, ObservedFault, Replay, ScheduledGroup, Setup, Unset,
};
use crate::{Finding, Kind, Severity};

/// Interpreter steps for one replay.
const REPLAY_STEPS: u64 = 6_000_000;
/// The work of one step.
const STEP_WORK: u64 = 50;

pub struct Confirmer<'a> {
    pub search: &'a Search<'a>,
}

impl<'a> Confirmer<'a> {
    pub fn findings(&self, unproved: &[UnprovedObligation]) -> Vec<Finding> {
        let mut findings: Vec<Finding> = Vec::new();
        for obligation in unproved {
            // One race on a variable is enough. Races mean little once a barrier diverges, but a barrier that is
            // allowed to must not take them with it.
            let is_said = |found: &Finding| {
                let same_variable = found.variable == obligation.topic.variable
                    && found.kind == obligation.topic.kind
                    && found.witness.is_some();
                let voids_all =
                    found.kind == Kind::DivergentBarrier && !self.search.launch.excuses(found);
                found.severity != Severity::Undecided && (same_variable || voids_all)
            };
            if obligation.topic.kind == Kind::OutOfBounds || !findings.iter().any(is_said) {
                findings.extend(self.finding(obligation));
            }
        }
        let faults: Vec<_> = findings
            .iter()
            .filter(|found| found.severity == Severity::Error)
            .map(|found| (found.kind, found.variable.clone()))
            .collect();
        findings.retain(|found| {
            let kind = if found.kind == Kind::SameValueRace {
                Kind::Race
            } else {
                found.kind
            };
            found.severity == Severity::Error
                || kind == Kind::OutOfBounds
                || !faults.contains(&(kind, found.variable.clone()))
        });
        findings
    }

    /// Whether the failure would be undecided even if it were seen.
    fn is_conditional(&self, candidate: &Candidate) -> bool {
        candidate.needs_parameters
            || candidate.needs_data && self.search.inputs.workgroups.is_none()
    }

    fn finding(&self, obligation: &UnprovedObligation) -> Option<Finding> {
        let kernel = self.search.kernel;
        let topic = &obligation.topic;
        let mut candidates: Vec<&Candidate> = obligation.candidates.iter().collect();
        candidates.sort_by_key(|candidate| (self.is_conditional(candidate), candidate.needs_data));
        let seen = candidates
            .iter()
            .find_map(|&candidate| Some((candidate, self.seek(topic, candidate, Unset::Guessed)?)));
        let is_warning = matches!(topic.kind, Kind::SameValueRace | Kind::UnorderedAtomic);
        let Some((candidate, mut observed)) = seen else {
            let is_likely =
                topic.kind != Kind::UnorderedAtomic && !candidates[0].invocations.is_empty();
            let severity = if is_warning {
                Severity::Warning
            } else {
                Severity::Undecided
            };
            return (!is_warning || is_likely)
                .then(|| wording::unproved(kernel, topic, candidates[0], severity));
        };

        let mut candidate = candidate.clone();
        let is_fault = |candidate: &Candidate| !is_warning && !self.is_conditional(candidate);
        if is_fault(&candidate) && candidate.may_hide_parameters && !observed.guesses.is_empty() {
            // The run was given values that the launch leaves open, and the failure may be due to those.
            match self.seek(topic, &candidate, Unset::Unknown) {
                Some(without_guesses) => observed = without_guesses,
                None => {
                    candidate.needs_parameters = true;
                    candidate.values = std::mem::take(&mut observed.guesses);
                }
            }
        }
        if is_fault(&candidate) && !candidate.needs_data {
            candidate.needs_data = self.some_data_avoids(&candidate);
        }
        let severity = match is_fault(&candidate) {
            _ if is_warning => Severity::Warning,
            true => Severity::Error,
            false => Severity::Undecided,
        };
        let shown_size =
            search::depends_on_subgroup_size(kernel).then_some(self.search.subgroup_size);
        Some(wording::seen(
            kernel, topic, &candidate, observed, severity, shown_size,
        ))
    }

    fn whole_workgroups(&self, candidate: &Candidate) -> Vec<ScheduledGroup> {
        let mut groups: Vec<[u32; 3]> = candidate
            .invocations
            .iter()
            .map(|&(group, _)| group)
            .collect();
        if groups.is_empty() {
            let last = self
                .search
                .inputs
                .workgroups
                .map_or([0; 3], |counts| counts.map(|count| count - 1));
            groups = vec![[0; 3], last];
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

    fn replay(&self, mut setup: Setup, wanted: &dyn Fn(&ObservedFault) -> bool) -> Replay {
        // A race is run twice, and half of the budget stays for what comes after.
        setup.steps = setup.steps.min(self.search.budget.left() / STEP_WORK / 4);
        let replay = replay::look_for(&self.search.kernel.ir, &setup, wanted);
        self.search.budget.charge(STEP_WORK * replay.steps);
        replay
    }

    /// Whether the workgroups run to their end with no fault on some contents. A candidate stands for the
    /// earlier iterations of a loop by just one of them, and so may not show that data decides them.
    fn some_data_avoids(&self, candidate: &'a Candidate) -> bool {
        let is_fault = |observed: &ObservedFault| observed.kind != Kind::UnorderedAtomic;
        Fill::ALL.into_iter().any(|fill| {
            let setup = self.setup(
                candidate,
                self.whole_workgroups(candidate),
                fill,
                REPLAY_STEPS / 64,
            );
            // The witness's own values would override the fill.
            let replay = self.replay(
                Setup {
                    inputs: self.search.inputs,
                    ..setup
                },
                &is_fault,
            );
            replay.observed.is_none() && replay.ending != Ending::OutOfSteps
        })
    }

    /// Tries the candidate's own invocations, which is cheap, and then their whole workgroups.
    fn seek(&self, topic: &Topic, candidate: &'a Candidate, unset: Unset) -> Option<ObservedFault> {
        let whole = self.whole_workgroups(candidate);
        let alone = whole.iter().map(|&ScheduledGroup { group, .. }| {
            let members = candidate
                .invocations
                .iter()
                .filter(|invocation| invocation.0 == group);
            ScheduledGroup {
                group,
                lanes: Some(members.map(|invocation| invocation.1).collect()),
            }
        });
        // A conditional failure stays undecided whatever the replay shows, so it gets less effort.
        let is_conditional = self.is_conditional(candidate);
        let fills = if is_conditional {
            &Fill::ALL[..1]
        } else {
            &Fill::ALL[..]
        };
        let steps = if is_conditional {
            REPLAY_STEPS / 16
        } else {
            REPLAY_STEPS
        };
        let mut tries = std::iter::once((alone.collect(), Fill::ALL[0]))
            .chain(fills.iter().map(|&fill| (whole.clone(), fill)));
        tries.find_map(|(schedule, fill)| {
            let setup = Setup {
                unset,
                ..self.setup(candidate, schedule, fill, steps)
            };
            self.replay(setup, &|observed| shows(observed, topic))
                .observed
        })
    }
}

fn shows(observed: &ObservedFault, topic: &Topic) -> bool {
    let [a, b] = [0, 1].map(|at| observed.invocations[at.min(observed.invocations.len() - 1)].span);
    let is_race = |kind| matches!(kind, Kind::Race | Kind::SameValueRace);
    // Whether two values are provably the same is the prover's to say.
    let same_kind = observed.kind == topic.kind || is_race(observed.kind) && is_race(topic.kind);
    let same_place = match topic.kind {
        // A lane that left a loop early is missed at whichever barrier comes next. That holds of one that never
        // leaves too, but then the observed fault must be of that loop.
        Kind::DivergentBarrier => topic.spans[0] == topic.spans[1] && a == b || topic.spans[1] == b,
        _ => topic.spans == [a, b] || topic.spans == [b, a],
    };
    same_kind && same_place
}
