//! Replays doubts in the interpreter. Only what it shows becomes a fault.

use super::attempt::{Doubt, Topic};
use super::candidate::Candidate;
use super::wording;
use crate::inputs::Inputs;
use crate::replay::{self, Cast, Fill, Setup, Sighting};
use crate::{Finding, Kernel, Kind, Severity};

/// Interpreter steps for one replay, and for all the replays of one check.
const REPLAY_STEPS: u64 = 6_000_000;
const TOTAL_STEPS: u64 = 20_000_000;

pub struct Confirmer<'a> {
    kernel: &'a Kernel,
    inputs: &'a Inputs,
    steps_left: u64,
}

impl<'a> Confirmer<'a> {
    pub fn new(kernel: &'a Kernel, inputs: &'a Inputs) -> Self {
        Self { kernel, inputs, steps_left: TOTAL_STEPS }
    }

    pub fn findings(&mut self, doubts: &[Doubt], subgroup_size: u32, shown_size: Option<u32>) -> Vec<Finding> {
        let mut findings: Vec<Finding> = Vec::new();
        for doubt in doubts {
            // One race on a variable is enough, and races mean little once a barrier diverges.
            let is_said = |found: &Finding| {
                let same_variable =
                    found.variable == doubt.topic.variable && found.kind == doubt.topic.kind && found.witness.is_some();
                let is_settled = found.severity != Severity::Undecided;
                is_settled && (same_variable || found.kind == Kind::DivergentBarrier)
            };
            if doubt.topic.kind == Kind::OutOfBounds || !findings.iter().any(is_said) {
                findings.extend(self.finding(doubt, subgroup_size, shown_size));
            }
        }
        let faults: Vec<_> = findings
            .iter()
            .filter(|found| found.severity == Severity::Error)
            .map(|found| (found.kind, found.variable.clone()))
            .collect();
        findings.retain(|found| {
            let kind = if found.kind == Kind::SameValueRace { Kind::Race } else { found.kind };
            found.severity == Severity::Error
                || kind == Kind::OutOfBounds
                || !faults.contains(&(kind, found.variable.clone()))
        });
        findings
    }

    fn finding(&mut self, doubt: &Doubt, subgroup_size: u32, shown_size: Option<u32>) -> Option<Finding> {
        let is_lint = self.inputs.workgroups.is_none();
        let is_conditional = |candidate: &Candidate| candidate.needs_parameters || candidate.needs_data && is_lint;
        let mut candidates: Vec<&Candidate> = doubt.candidates.iter().collect();
        candidates.sort_by_key(|candidate| (is_conditional(candidate), candidate.needs_data));
        let seen = candidates.iter().find_map(|&candidate| {
            Some((candidate, self.replay(&doubt.topic, candidate, subgroup_size, is_conditional(candidate))?))
        });
        let is_warning = matches!(doubt.topic.kind, Kind::SameValueRace | Kind::UnorderedAtomic);
        let Some((candidate, sighting)) = seen else {
            let is_likely = doubt.topic.kind != Kind::UnorderedAtomic && !candidates[0].invocations.is_empty();
            let severity = if is_warning { Severity::Warning } else { Severity::Undecided };
            return (!is_warning || is_likely)
                .then(|| wording::unproved(self.kernel, &doubt.topic, candidates[0], severity));
        };
        let is_sure = !is_warning && !candidate.needs_data && !candidate.needs_parameters;
        let candidate = &Candidate {
            needs_data: candidate.needs_data || is_sure && self.some_data_avoids(candidate, subgroup_size),
            ..candidate.clone()
        };
        let severity = match is_conditional(candidate) {
            _ if is_warning => Severity::Warning,
            true => Severity::Undecided,
            false => Severity::Error,
        };
        Some(wording::seen(self.kernel, &doubt.topic, candidate, sighting, severity, shown_size))
    }

    fn workgroups_of(&self, candidate: &Candidate) -> Vec<[u32; 3]> {
        let mut groups: Vec<[u32; 3]> = candidate.invocations.iter().map(|&(group, _)| group).collect();
        if groups.is_empty() {
            groups = vec![[0; 3], self.inputs.workgroups.map_or([0; 3], |counts| counts.map(|count| count - 1))];
        }
        groups.dedup();
        groups
    }

    /// Whether the workgroups run to their end with no fault on some contents. A candidate stands for the
    /// earlier turns of a loop by just one of them, and so may not show that data decides them.
    fn some_data_avoids(&self, candidate: &Candidate, subgroup_size: u32) -> bool {
        let cast: Vec<Cast> =
            self.workgroups_of(candidate).into_iter().map(|group| Cast { group, lanes: None }).collect();
        for fill in Fill::ALL {
            let setup =
                Setup { inputs: &candidate.inputs, cast: cast.clone(), fill, subgroup_size, steps: REPLAY_STEPS / 64 };
            if let (None, used) =
                replay::look_for(&self.kernel.program, &setup, &|sighting| sighting.kind != Kind::UnorderedAtomic)
            {
                return used < setup.steps;
            }
        }
        false
    }

    /// Tries the candidate's own invocations, which is cheap, and then their whole workgroups.
    fn replay(
        &mut self,
        topic: &Topic,
        candidate: &Candidate,
        subgroup_size: u32,
        is_conditional: bool,
    ) -> Option<Sighting> {
        let groups = self.workgroups_of(candidate);
        let whole: Vec<Cast> = groups.iter().map(|&group| Cast { group, lanes: None }).collect();
        let alone = groups.iter().map(|&group| {
            let lanes =
                candidate.invocations.iter().filter(|invocation| invocation.0 == group).map(|invocation| invocation.1);
            Cast { group, lanes: Some(lanes.collect()) }
        });
        // A conditional failure stays undecided whatever the replay shows, so it gets less effort.
        let (fills, steps) =
            if is_conditional { (&Fill::ALL[..1], REPLAY_STEPS / 16) } else { (&Fill::ALL[..], REPLAY_STEPS) };
        let tries =
            std::iter::once((alone.collect(), Fill::ALL[0])).chain(fills.iter().map(|&fill| (whole.clone(), fill)));
        for (cast, fill) in tries {
            let setup =
                Setup { inputs: &candidate.inputs, cast, fill, subgroup_size, steps: steps.min(self.steps_left) };
            let (sighting, used) = replay::look_for(&self.kernel.program, &setup, &|sighting| shows(sighting, topic));
            self.steps_left = self.steps_left.saturating_sub(used);
            if sighting.is_some() {
                return sighting;
            }
        }
        None
    }
}

fn shows(sighting: &Sighting, topic: &Topic) -> bool {
    let [a, b] = [0, 1].map(|at| sighting.actors[at.min(sighting.actors.len() - 1)].span);
    let is_race = |kind| matches!(kind, Kind::Race | Kind::SameValueRace);
    // Whether two values are provably the same is the prover's to say.
    let same_kind = sighting.kind == topic.kind || is_race(sighting.kind) && is_race(topic.kind);
    same_kind && (topic.kind == Kind::DivergentBarrier || topic.spans == [a, b] || topic.spans == [b, a])
}
