//! An entry point, and the verdicts on its launches.

use super::{Guards, LaunchKey, Unguarded, matrices_in};
use crate::rewrite::{Dialect, rewritten};
use crate::{Cache, Error, Profile, Result};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use wgsure_check::internal::{Binding, BindingSpace};
use wgsure_check::{Kind, Launch, Report, Verdict};

const MAX_CACHED_VERDICTS: usize = 1_024;

/// How far a program is trusted.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    /// Whether what is undecided is refused.
    pub is_strict: bool,
    /// Whether a warning and an assumption are refused too.
    pub is_built_in: bool,
    /// Why wgpu guards none of its accesses, if that is so.
    pub unguarded: Option<Unguarded>,
    /// The guards that stay even where the proof makes them needless.
    pub kept_guards: Guards,
    /// Loops over constants of up to this many iterations are unrolled after the proof.
    pub unrolled_trips: u32,
    /// The findings that the caller accepts.
    pub allowances: Vec<Allowance>,
}

/// A kind of finding that does not refuse a launch.
#[derive(Clone, Debug)]
pub struct Allowance {
    /// The kind.
    pub kind: Kind,
    /// The one variable that it holds for, or `None` for all.
    pub variable: Option<String>,
}

/// An entry point on one device, under one policy.
pub struct Program {
    /// The entry point, as the checker holds it.
    pub kernel: wgsure_check::Kernel,
    /// The resources that it uses, as naga found them.
    pub bindings: Vec<Binding>,
    /// How far it is trusted.
    pub policy: Policy,
    dialect: Dialect,
    /// What every launch has in common, which is the device.
    base: Launch,
    /// The iterations after which the driver silently ends an invocation's loops.
    max_loop_iterations: Option<u64>,
    verdicts: Cache<LaunchKey, Result<Arc<Report>>>,
}

impl Program {
    /// Prepares `kernel` for launches on `device`.
    pub fn new(kernel: wgsure_check::Kernel, mut policy: Policy, device: &Profile) -> Self {
        let mut limits = device.limits;
        limits.loop_iterations = device.max_loop_iterations;
        let base = Launch::new()
            .limits(limits)
            .subgroup_sizes(device.subgroup_sizes.clone());
        if !matrices_in(kernel.module()).is_empty() {
            policy.is_strict = true;
            policy.unguarded = Some(Unguarded::CooperativeMatrices);
        }
        Self {
            bindings: kernel.bindings(),
            kernel,
            policy,
            dialect: device.dialect,
            base,
            max_loop_iterations: device.max_loop_iterations,
            verdicts: Cache::new(MAX_CACHED_VERDICTS),
        }
    }

    /// Makes its verdicts hold at this size alone. It must have given none yet.
    pub fn fix_subgroup_size(&mut self, size: u32) {
        self.base = self.base.clone().subgroup_sizes(size..=size);
    }

    /// Returns what the checker is told, before any allowance.
    pub fn launch(&self, key: &LaunchKey) -> Launch {
        key.describe(&self.bindings, self.base.clone())
    }

    /// Returns the report on a launch that may run, or why it may not. `checks` counts cache
    /// misses.
    pub fn admit(&self, key: &LaunchKey, checks: &AtomicU64) -> Result<Arc<Report>> {
        if let Some(verdict) = self.verdicts.get(key) {
            return verdict;
        }
        checks.fetch_add(1, Ordering::Relaxed);
        let verdict = self.judge(key).map(Arc::new);
        self.verdicts.insert(key.clone(), verdict.clone());
        verdict
    }

    /// Returns the guards that a launch with this report must keep.
    pub fn guards(&self, report: &Report) -> Guards {
        self.policy.kept_guards | Guards::needed_by(report)
    }

    fn judge(&self, key: &LaunchKey) -> Result<Report> {
        let launch = self.launch(key);
        let mut lenient = launch.clone();
        for allowance in &self.policy.allowances {
            lenient = lenient.allow(allowance.kind, allowance.variable.as_deref());
        }
        let mut report = self.kernel.check(&lenient)?;
        // No allowance can make the device take a launch that does not fit it.
        if report.verdict == Verdict::Fault || has_finding(&report, Kind::Launch) {
            return Err(Error::Refused(report.into()));
        }
        // With no workgroup the checker states no facts, and none is needed.
        if key.workgroups.contains(&0) {
            return Ok(report);
        }
        if let Some(unguarded) = self.policy.unguarded {
            report = self.require_safe_without_guards(unguarded, &launch, report)?;
        }
        if report.verdict == Verdict::Undecided && self.policy.is_strict {
            return Err(Error::Refused(report.into()));
        }
        self.require_whole_loops(&launch, &report)?;
        let is_clean = report.findings.is_empty() && report.assumptions.is_empty();
        if self.policy.is_built_in && !is_clean {
            let message = "a built-in kernel must be proved with no warning and no assumption";
            let refusal = self
                .kernel
                .refusal(report, message, "please report this launch");
            return Err(Error::Refused(refusal.into()));
        }
        if !report.findings.is_empty() {
            log::warn!("{report}");
        }
        Ok(report)
    }

    /// Returns a report by which `launch` is safe although wgpu guards nothing, or refuses it.
    fn require_safe_without_guards(
        &self,
        unguarded: Unguarded,
        launch: &Launch,
        mut report: Report,
    ) -> Result<Report> {
        // Without the allowances, the report shows what they hid. It may even be a proof, since the
        // checker trusts nothing that is read from an allowed variable.
        if !unguarded.is_safe(&report) && !self.policy.allowances.is_empty() {
            report = self.kernel.check(launch)?;
        }
        if report.verdict == Verdict::Proved {
            self.require_whole_loops(launch, &report)?;
        }
        if !unguarded.is_safe(&report) {
            return Err(Error::Refused(
                unguarded.refusal(&self.kernel, report).into(),
            ));
        }
        Ok(report)
    }

    /// Refuses loops that the driver is seen to cut short, and under a strict policy those that it
    /// may.
    fn require_whole_loops(&self, launch: &Launch, report: &Report) -> Result<()> {
        if let Some(limit) = self.max_loop_iterations
            && has_finding(report, Kind::LongLoop)
            && (self.policy.is_strict || self.kernel.surely_exceeds_turns(launch, limit))
        {
            return Err(Error::TooLarge(format!(
                "this driver silently ends loops after {limit} turns in one invocation, and {} may \
                 take more; spread the work over more invocations or dispatches",
                report.file
            )));
        }
        Ok(())
    }

    /// Returns the module that is compiled.
    pub fn module(&self) -> naga::Module {
        rewritten(
            self.kernel.module(),
            self.policy.unrolled_trips,
            self.dialect,
        )
    }

    /// Returns the size of its immediates, in whole words.
    pub fn immediate_bytes(&self) -> u32 {
        let is_immediate = |binding: &&Binding| binding.space == BindingSpace::Immediate;
        match self.bindings.iter().find(is_immediate) {
            Some(binding) => binding.fixed_bytes.next_multiple_of(4),
            None => 0,
        }
    }
}

fn has_finding(report: &Report, kind: Kind) -> bool {
    report.findings.iter().any(|finding| finding.kind == kind)
}
