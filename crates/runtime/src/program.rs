//! An entry point and the verdicts on its launches. Nothing here needs a GPU.

use crate::cache::Cache;
use crate::cooperative::matrices_in;
use crate::gpu::count;
use crate::pipeline::Switches;
use crate::{Error, Profile, Result};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use wgpu::naga::Scalar;
use wgsure_check::internal::{Binding, BindingSpace};
use wgsure_check::{Kind, Launch, Report, Verdict};

/// How far a program is trusted.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    /// Refuse what is undecided.
    pub is_strict: bool,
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
    /// What every launch has in common: the device and the allowances.
    base: Launch,
    max_loop_turns: Option<u64>,
    verdicts: Cache<LaunchKey, Result<Arc<Report>>>,
}

impl Program {
    pub fn new(kernel: wgsure_check::Kernel, policy: Policy, profile: &Profile) -> Self {
        let device = Launch::new().limits(profile.limits).subgroup_sizes(profile.subgroup_sizes.clone());
        let base =
            policy.allowances.iter().fold(device, |launch, (kind, variable)| launch.allow(*kind, variable.as_deref()));
        let policy = Policy { is_strict: policy.is_strict || matrices_in(kernel.module()).count() > 0, ..policy };
        Self {
            bindings: kernel.bindings(),
            kernel,
            policy,
            base,
            max_loop_turns: profile.max_loop_turns,
            verdicts: Cache::new(512),
        }
    }

    pub fn launch(&self, key: &LaunchKey) -> Launch {
        let mut launch = self.base.clone().workgroups(key.workgroups);
        for (at, (binding, &(length, first))) in self.bindings.iter().zip(&key.buffers).enumerate() {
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
            let number = if field.scalar == Scalar::I32 { f64::from(value as i32) } else { f64::from(value as u32) };
            launch = launch.set(&format!("{}{}", binding.name, field.path), number);
        }
        launch
    }

    /// The report on a launch that may run, or why it may not. `checks` counts cache misses.
    pub fn admit(&self, key: &LaunchKey, checks: &AtomicU64) -> Result<Arc<Report>> {
        self.verdicts.get_or_make(key, || {
            count(checks);
            Ok::<_, Error>(self.judge(&self.launch(key)))
        })?
    }

    fn judge(&self, launch: &Launch) -> Result<Arc<Report>> {
        let report = Arc::new(self.kernel.check(launch)?);
        // No allowance can make the device take a launch that does not fit it.
        let misfits = report.findings.iter().any(|finding| finding.kind == Kind::Launch);
        if report.verdict == Verdict::Fault || misfits || report.verdict == Verdict::Undecided && self.policy.is_strict
        {
            return Err(Error::Refused(report));
        }
        if !report.findings.is_empty() {
            log::warn!("{report}");
        }
        let bound = report.facts.max_loop_turns;
        if let Some(limit) = self.max_loop_turns.filter(|&limit| bound.is_none_or(|turns| turns > limit)) {
            let problem = format!(
                "this driver silently ends loops after {limit} turns in one invocation, and {} may take more",
                report.file
            );
            if self.policy.is_strict || self.kernel.surely_exceeds_turns(launch, limit) {
                return Err(Error::TooLarge(format!("{problem}; spread the work over more invocations or dispatches")));
            }
            log::warn!("{problem}");
        }
        Ok(report)
    }

    /// What is compiled.
    pub fn module(&self) -> wgpu::naga::Module {
        crate::unroll::unrolled(self.kernel.module(), self.policy.unrolled_turns)
    }

    pub fn immediate_bytes(&self) -> u32 {
        self.bindings
            .iter()
            .find(|binding| binding.space == BindingSpace::Immediate)
            .map_or(0, |binding| binding.fixed_bytes.next_multiple_of(4))
    }
}
