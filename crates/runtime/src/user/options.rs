//! The options of a kernel of the caller's.

use wgsure_check::Kind;
use wgsure_plan::admission::{Allowance, Guards, Policy};

/// Which of wgpu's run-time checks a kernel keeps. Each one goes only at a launch that is proved
/// not to need it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum RunTimeChecks {
    /// Every check stays, whatever is proved. Use this for shaders that are not trusted.
    All,
    /// Every check stays but the counter in every loop, which is the costly one.
    #[default]
    AllButLoopCounter,
    /// A check stays only if the proof does not make it needless.
    Unproved,
}

/// How [`Gpu::kernel_with`](crate::Gpu::kernel_with) reads a shader and treats its verdicts.
#[derive(Clone, Debug, Default)]
pub struct KernelOptions {
    pub(super) name: Option<String>,
    pub(super) entry: Option<String>,
    pub(super) overrides: Vec<(String, f64)>,
    pub(super) policy: Policy,
    /// Those of the policy's preconditions that are verified on the GPU.
    pub(super) verified: Vec<String>,
}

impl KernelOptions {
    /// Chooses the only compute entry point, with its overrides at their defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the file name that diagnostics show.
    #[must_use]
    pub fn name(mut self, name: &str) -> Self {
        self.name = Some(name.into());
        self
    }

    /// Chooses the entry point, where the shader has several.
    #[must_use]
    pub fn entry(mut self, entry: &str) -> Self {
        self.entry = Some(entry.into());
        self
    }

    /// Sets the value of an `override`.
    #[must_use]
    pub fn set_override(mut self, name: &str, value: impl Into<f64>) -> Self {
        self.overrides.push((name.into(), value.into()));
        self
    }

    /// Refuses an undecided launch. By default it runs with all run-time checks and a logged
    /// warning. OpenGL has no such checks, so there an undecided index is always refused.
    #[must_use]
    pub fn strict(mut self, strict: bool) -> Self {
        self.policy.is_strict = strict;
        self
    }

    /// Turns findings of this kind into warnings, on one variable or on all.
    ///
    /// It never admits an access that wgpu does not guard: any index on OpenGL, or in a kernel with
    /// cooperative matrices.
    #[must_use]
    pub fn allow(mut self, kind: Kind, variable: Option<&str>) -> Self {
        let variable = variable.map(String::from);
        self.policy.allowances.push(Allowance { kind, variable });
        self
    }

    /// Promises something of every launch, such as `columns[] < arrayLength(&x)`, `sorted(rows)` or
    /// `distinct(places)`. A proof may rest on it, and nothing tests what the tensors hold. wgpu's
    /// index checks then stay.
    #[must_use]
    pub fn trust(mut self, precondition: &str) -> Self {
        self.policy.preconditions.push(precondition.into());
        self
    }

    /// Does what [`trust`](Self::trust) does, and tests the tensors on the GPU before each dispatch.
    /// If the test fails, the kernel does not run, and reading its outputs gives an
    /// [`Error::Element`](crate::Error::Element) with the first position that breaks it.
    #[must_use]
    pub fn verify(mut self, precondition: &str) -> Self {
        self.verified.push(precondition.into());
        self.trust(precondition)
    }

    /// Chooses which of wgpu's run-time checks stay on.
    #[must_use]
    pub fn run_time_checks(mut self, checks: RunTimeChecks) -> Self {
        self.policy.kept_guards = match checks {
            RunTimeChecks::All => Guards::all(),
            RunTimeChecks::AllButLoopCounter => Guards::all() - Guards::LOOPS,
            RunTimeChecks::Unproved => Guards::empty(),
        };
        self
    }
}
