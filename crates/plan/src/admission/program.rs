//! An entry point, and the verdicts on its launches.

use super::reuse::{CheckCounts, Checked, Request, Reuse};
use super::{Guards, LaunchKey, Unguarded, matrices_in};
use crate::rewrite::{Dialect, grid_binding, offset_by_uniform, rewritten};
use crate::{Cache, Error, Profile, Result};
use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use wgsure_check::internal::{Binding, BindingSpace, GeneralProofs};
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
    /// What the caller says of the values and the buffers of every launch.
    pub preconditions: Vec<String>,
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
    pub kernel: Arc<wgsure_check::Kernel>,
    /// The resources that it uses, as naga found them.
    pub bindings: Vec<Binding>,
    /// How far it is trusted.
    pub policy: Policy,
    dialect: Dialect,
    /// What every launch has in common, which is the device.
    base: Launch,
    /// The iterations after which the driver silently ends an invocation's loops.
    max_loop_iterations: Option<u64>,
    /// The most work of one dispatch, past which the runtime cuts it.
    max_work: u64,
    /// Whether its last binding is the uniform that places each dispatch in a larger grid.
    is_cut: bool,
    reuse: Reuse,
    verdicts: Cache<LaunchKey, Result<Arc<Report>>>,
}

impl Program {
    /// Prepares `kernel` for launches on `device`.
    pub fn new(
        kernel: impl Into<Arc<wgsure_check::Kernel>>,
        mut policy: Policy,
        device: &Profile,
    ) -> Self {
        let kernel = kernel.into();
        let mut base = Launch::new()
            .limits(device.launch_limits())
            .subgroup_sizes(device.subgroup_sizes.clone());
        for precondition in &policy.preconditions {
            base = base.require(precondition);
        }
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
            max_work: device.max_work,
            is_cut: false,
            reuse: Reuse::Never,
            verdicts: Cache::new(MAX_CACHED_VERDICTS),
        }
    }

    /// Has it look for proofs that cover other sizes too, which makes a first check slower and
    /// later ones far faster. It is for built-in kernels.
    #[must_use]
    pub fn generalising(mut self) -> Self {
        self.reuse = Reuse::AtOnce(GeneralProofs::default());
        self
    }

    /// Makes it a user's kernel, whose launches may change with every frame. The checker is not told
    /// the integers that no verdict depends on, and looks for wider proofs once others change.
    #[must_use]
    pub fn for_changing_launches(mut self) -> Self {
        for (binding, deciding) in self
            .bindings
            .iter_mut()
            .zip(self.kernel.deciding_bindings())
        {
            let mut claims = self.policy.preconditions.iter();
            // A precondition may speak of an integer that the shader never reads.
            if !claims.any(|claim| claim.contains(&binding.name)) {
                *binding = deciding;
            }
        }
        self.reuse = Reuse::on_change();
        self
    }

    /// Makes it a kernel of a program that is only watched. See [`Launch::observed`].
    #[must_use]
    pub fn observed(mut self) -> Self {
        self.base = self.base.observed();
        self
    }

    /// Makes it a kernel whose launches are checked whole, and may then be cut into dispatches. It
    /// gains a last binding for [`offset_by_uniform`], which takes no argument.
    #[must_use]
    pub fn cut_into_dispatches(mut self, device: &Profile) -> Self {
        let mut limits = device.launch_limits();
        limits.workgroups = u32::MAX;
        self.base = self.base.limits(limits);
        self.bindings.push(grid_binding(&self.bindings));
        self.is_cut = true;
        self
    }

    /// Tells whether it was made by [`cut_into_dispatches`](Self::cut_into_dispatches).
    pub fn is_cut(&self) -> bool {
        self.is_cut
    }

    /// Makes its verdicts hold at this size alone. It must have given none yet.
    pub fn fix_subgroup_size(&mut self, size: u32) {
        self.base = self.base.clone().subgroup_sizes(size..=size);
    }

    /// Returns what the checker is told, before any allowance.
    pub fn launch(&self, key: &LaunchKey) -> Launch {
        key.described(&self.bindings).tell(self.base.clone())
    }

    /// Returns the report on a launch that may run, or why it may not. `checks` counts cache
    /// misses.
    pub fn admit(&self, key: &LaunchKey, checks: &CheckCounts) -> Result<Arc<Report>> {
        if let Some(verdict) = self.verdicts.get(key) {
            return verdict;
        }
        checks.all.fetch_add(1, Ordering::Relaxed);
        let verdict = self.judge(key, checks).map(Arc::new);
        self.verdicts.insert(key.clone(), verdict.clone());
        verdict
    }

    /// Returns the guards that a launch with this report must keep.
    pub fn guards(&self, report: &Report) -> Guards {
        self.policy.kept_guards | Guards::needed_by(report)
    }

    /// Returns what the checker says of a launch, under the allowances. It refuses nothing, and the
    /// caller must cache the result.
    pub fn check(&self, key: &LaunchKey, checks: &CheckCounts) -> Result<Checked> {
        let launch_of = |key: &LaunchKey| {
            let mut launch = self.launch(key);
            for allowance in &self.policy.allowances {
                launch = launch.allow(allowance.kind, allowance.variable.as_deref());
            }
            launch
        };
        let request = Request {
            kernel: &self.kernel,
            key,
            launch_of: &launch_of,
            // A dispatch should not be cut for a loose bound on its iterations.
            is_tight: &|report| {
                !self.policy.is_built_in || self.work(key.counts().most(), report) <= self.max_work
            },
        };
        self.reuse
            .check(&request, checks)
            .map_err(|error| match error {
                wgsure_check::Error::Argument(problem) if !self.policy.preconditions.is_empty() => {
                    Error::Argument(problem)
                }
                other => other.into(),
            })
    }

    /// Returns a bound on the loop iterations of all the invocations of a launch with this report,
    /// or a guess where the loops may not end.
    #[inline]
    pub fn work(&self, workgroups: [u32; 3], report: &Report) -> u64 {
        const COST_OUTSIDE_LOOPS: u64 = 16;
        const GUESSED_ITERATIONS: u64 = 1 << 16;
        let iterations = report.facts.max_loop_turns.unwrap_or(GUESSED_ITERATIONS);
        let mut work = iterations.saturating_add(COST_OUTSIDE_LOOPS);
        for (count, size) in workgroups.into_iter().zip(self.kernel.workgroup_size()) {
            work = work.saturating_mul(u64::from(count) * u64::from(size));
        }
        work
    }

    fn judge(&self, key: &LaunchKey, checks: &CheckCounts) -> Result<Report> {
        let Checked {
            mut report,
            is_fresh,
        } = self.check(key, checks)?;
        // No allowance can make the device take a launch that does not fit it.
        if report.verdict == Verdict::Fault || has_finding(&report, Kind::Launch) {
            return Err(Error::Refused(report.into()));
        }
        // With no workgroup the checker states no facts, and none is needed.
        if key.counts().most().contains(&0) {
            return Ok(report);
        }
        if let Some(unguarded) = self.policy.unguarded {
            report = self.require_safe_without_guards(unguarded, key, report)?;
        }
        if report.verdict == Verdict::Undecided && self.policy.is_strict {
            return Err(Error::Refused(report.into()));
        }
        self.require_whole_loops(key, &report)?;
        let is_clean = report.findings.is_empty() && report.assumptions.is_empty();
        if self.policy.is_built_in && !is_clean {
            let message = "a built-in kernel must be proved with no warning and no assumption";
            let refusal = self
                .kernel
                .refusal(report, message, "please report this launch");
            return Err(Error::Refused(refusal.into()));
        }
        if is_fresh && !report.findings.is_empty() {
            log::warn!("{report}");
        }
        Ok(report)
    }

    /// Returns a report by which `launch` is safe although wgpu guards nothing, or refuses it.
    fn require_safe_without_guards(
        &self,
        unguarded: Unguarded,
        key: &LaunchKey,
        mut report: Report,
    ) -> Result<Report> {
        // Without the allowances, the report shows what they hid. It may even be a proof, since the
        // checker trusts nothing that is read from an allowed variable.
        if !unguarded.is_safe(&report) && !self.policy.allowances.is_empty() {
            report = self.kernel.check(&self.launch(key))?;
        }
        if report.verdict == Verdict::Proved {
            self.require_whole_loops(key, &report)?;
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
    fn require_whole_loops(&self, key: &LaunchKey, report: &Report) -> Result<()> {
        if let Some(limit) = self.max_loop_iterations
            && has_finding(report, Kind::LongLoop)
            && (self.policy.is_strict || self.kernel.surely_exceeds_turns(&self.launch(key), limit))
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
        let mut module = Cow::Borrowed(self.kernel.module());
        if let Some(grid) = self.bindings.last().filter(|_| self.is_cut) {
            offset_by_uniform(module.to_mut(), grid);
        }
        rewritten(&module, self.policy.unrolled_trips, self.dialect)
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
