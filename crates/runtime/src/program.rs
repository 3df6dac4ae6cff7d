//! An entry point and the verdicts on its launches. Nothing here needs a GPU.

use crate::cache::Cache;
use crate::matrices::matrices_in;
use crate::rewrite::{Dialect, rewritten};
use crate::switches::Switches;
use crate::unguarded::Unguarded;
use crate::{Error, Profile, Result};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use wgpu::naga::Scalar;
use wgsure_check::internal::{Binding, BindingSpace};
use wgsure_check::{Kind, Launch, Report, Verdict};

/// How far a program is trusted.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    /// Refuse what is undecided.
    pub is_strict: bool,
    /// Refuse a warning and an assumption too.
    pub is_built_in: bool,
    pub unguarded: Option<Unguarded>,
    /// Kept even where the proof makes them needless.
    pub kept_checks: Switches,
    /// Loops over constants of up to this many turns are unrolled after the proof.
    pub unrolled_turns: u32,
    pub allowances: Vec<(Kind, Option<String>)>,
}

/// All that a proof rests on, beside what its [`Program`] fixes. The checker's launch is built from
/// this alone, so a cached verdict cannot rest on anything that the key leaves out.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct LaunchKey {
    pub workgroups: [u32; 3],
    /// For each binding: the length of its runtime-sized array, or 0, and the first binding with
    /// the same buffer.
    pub buffers: Vec<(u32, u32)>,
    /// The integers that the runtime uploads.
    pub values: Vec<Value>,
}

/// A binding, one of its fields and that field's bits, in one word, since each call hashes them all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value(u64);

impl Value {
    pub fn new(binding: usize, field: usize, bits: u32) -> Self {
        Self(u64::from(binding as u16) << 48 | u64::from(field as u16) << 32 | u64::from(bits))
    }
}

pub struct Program {
    pub kernel: wgsure_check::Kernel,
    pub bindings: Vec<Binding>,
    pub policy: Policy,
    dialect: Dialect,
    /// What every launch has in common: the device.
    base: Launch,
    /// The iterations after which the driver silently ends an invocation's loops.
    loop_iterations: Option<u64>,
    verdicts: Cache<LaunchKey, Result<Arc<Report>>>,
}

impl Program {
    pub fn new(kernel: wgsure_check::Kernel, mut policy: Policy, profile: &Profile) -> Self {
        let mut limits = profile.limits;
        limits.loop_iterations = profile.max_loop_turns;
        let base = Launch::new()
            .limits(limits)
            .subgroup_sizes(profile.subgroup_sizes.clone());
        if !matrices_in(kernel.module()).is_empty() {
            policy.is_strict = true;
            policy.unguarded = Some(Unguarded::CooperativeMatrices);
        }
        Self {
            bindings: kernel.bindings(),
            kernel,
            policy,
            dialect: profile.dialect,
            base,
            loop_iterations: limits.loop_iterations,
            verdicts: Cache::new(512),
        }
    }

    /// Makes its verdicts hold at this size alone. It must have given none yet.
    pub fn fix_subgroup_size(&mut self, size: u32) {
        self.base = self.base.clone().subgroup_sizes(size..=size);
    }

    /// What the checker is told, before any allowance.
    pub fn launch(&self, key: &LaunchKey) -> Launch {
        let mut launch = self.base.clone().workgroups(key.workgroups);
        for (at, (binding, &(length, first))) in self.bindings.iter().zip(&key.buffers).enumerate()
        {
            if binding.stride.is_some() {
                launch = launch.len(&binding.name, length);
            }
            if first as usize != at {
                launch = launch.aliased(&self.bindings[first as usize].name, &binding.name);
            }
        }
        for &Value(value) in &key.values {
            let binding = &self.bindings[usize::from((value >> 48) as u16)];
            let field = &binding.fields[usize::from((value >> 32) as u16)];
            let number = if field.scalar == Scalar::I32 {
                f64::from(value as i32)
            } else {
                f64::from(value as u32)
            };
            launch = launch.set(&format!("{}{}", binding.name, field.path), number);
        }
        launch
    }

    /// The report on a launch that may run, or why it may not. `checks` counts cache misses.
    pub fn admit(&self, key: &LaunchKey, checks: &AtomicU64) -> Result<Arc<Report>> {
        self.verdicts.get_or_make(key, || {
            checks.fetch_add(1, Ordering::Relaxed);
            Ok::<_, Error>(self.judge(key))
        })?
    }

    fn judge(&self, key: &LaunchKey) -> Result<Arc<Report>> {
        let launch = self.launch(key);
        let mut lenient = launch.clone();
        for (kind, variable) in &self.policy.allowances {
            lenient = lenient.allow(*kind, variable.as_deref());
        }
        let mut report = self.kernel.check(&lenient)?;
        // No allowance can make the device take a launch that does not fit it.
        if report.verdict == Verdict::Fault || has(&report, Kind::Launch) {
            return Err(Error::Refused(report.into()));
        }
        // With no workgroup the checker states no facts, and none is needed.
        if key.workgroups.contains(&0) {
            return Ok(report.into());
        }
        if let Some(unguarded) = self.policy.unguarded {
            // Without the allowances, the report shows what they hid. It may even be a proof, since the
            // checker trusts nothing that is read from an allowed variable.
            if !unguarded.is_safe(&report) && !self.policy.allowances.is_empty() {
                report = self.kernel.check(&launch)?;
            }
            if report.verdict == Verdict::Proved {
                self.require_whole_loops(&launch, &report)?;
            }
            if !unguarded.is_safe(&report) {
                return Err(Error::Refused(
                    unguarded.refusal(&self.kernel, report).into(),
                ));
            }
        }
        if report.verdict == Verdict::Undecided && self.policy.is_strict {
            return Err(Error::Refused(report.into()));
        }
        self.require_whole_loops(&launch, &report)?;
        if self.policy.is_built_in && !(report.findings.is_empty() && report.assumptions.is_empty())
        {
            let message = "a built-in kernel must be proved with no warning and no assumption";
            return Err(Error::Refused(
                self.kernel
                    .refusal(report, message, "please report this launch")
                    .into(),
            ));
        }
        if !report.findings.is_empty() {
            log::warn!("{report}");
        }
        Ok(report.into())
    }

    /// Refuses loops that the driver is seen to cut short, and under a strict policy those that it may.
    fn require_whole_loops(&self, launch: &Launch, report: &Report) -> Result<()> {
        if let Some(limit) = self.loop_iterations
            && has(report, Kind::LongLoop)
            && (self.policy.is_strict || self.kernel.surely_exceeds_turns(launch, limit))
        {
            return Err(Error::TooLarge(format!(
                "this driver silently ends loops after {limit} turns in one invocation, and {} may take more; \
                 spread the work over more invocations or dispatches",
                report.file
            )));
        }
        Ok(())
    }

    /// What is compiled.
    pub fn module(&self) -> wgpu::naga::Module {
        rewritten(
            self.kernel.module(),
            self.policy.unrolled_turns,
            self.dialect,
        )
    }

    pub fn immediate_bytes(&self) -> u32 {
        self.bindings
            .iter()
            .find(|binding| binding.space == BindingSpace::Immediate)
            .map_or(0, |binding| binding.fixed_bytes.next_multiple_of(4))
    }
}

fn has(report: &Report, kind: Kind) -> bool {
    report.findings.iter().any(|finding| finding.kind == kind)
}
