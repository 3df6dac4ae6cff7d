//! One entry point, ready to be checked at any launch.

use crate::budget::Budget;
use crate::containment::{self, Container};
use crate::inputs::Inputs;
use crate::ir::KernelIr;
use crate::names::Names;
use crate::replay::{self, Device, Simulation};
use crate::source::Source;
use crate::types::MAX_TYPE_DEPTH;
use crate::{Error, Finding, Kind, Launch, Report, Severity, Verdict, prove};
use crate::{observed, rejection};
use naga::Span;
use std::sync::{Arc, OnceLock};

/// A compute entry point with its overrides set. Get one from
/// [`Shader::kernel`](crate::Shader::kernel).
#[derive(Debug)]
pub struct Kernel {
    pub(crate) source: Arc<Source>,
    pub(crate) ir: KernelIr,
    pub(crate) names: Arc<Names>,
    /// The place of the entry point's name in the source.
    pub(crate) entry_span: Span,
    /// The work that one check may take.
    pub(crate) work: u64,
    /// The bytes of workgroup memory that it uses, once a check has laid them out.
    pub(crate) workgroup_bytes: OnceLock<u64>,
}

impl Kernel {
    pub(crate) fn new(
        source: Arc<Source>,
        module: naga::Module,
        info: &naga::valid::ModuleInfo,
        names: Arc<Names>,
        work: u64,
    ) -> Result<Self, Error> {
        let entry = module.entry_points[0].name.clone();
        let entry_span = source.function_span(&entry);
        let Some(ir) = KernelIr::new(module, info) else {
            let message = format!("a type nests more than {MAX_TYPE_DEPTH} deep");
            return Err(rejection::past_limit(&source, &entry, entry_span, message));
        };
        Ok(Self {
            source,
            ir,
            names,
            entry_span,
            work,
            workgroup_bytes: OnceLock::new(),
        })
    }

    /// Returns the entry point's name.
    pub fn entry(&self) -> &str {
        &self.ir.entry().name
    }

    /// Returns the workgroup size, with overrides applied.
    pub fn workgroup_size(&self) -> [u32; 3] {
        self.ir.entry().workgroup_size
    }

    /// Judges the kernel at `launch`. A fault is a report, not an error; an error means that
    /// `launch` names something that the shader does not have.
    pub fn check(&self, launch: &Launch) -> Result<Report, Error> {
        self.check_within(launch, &Budget::new(self.work))
    }

    /// Judges the kernel at `launch`, with what is left of `budget`.
    pub(crate) fn check_within(&self, launch: &Launch, budget: &Budget) -> Result<Report, Error> {
        self.check_on(Container::Isolated, launch, budget)
    }

    pub(crate) fn check_on(
        &self,
        container: Container,
        launch: &Launch,
        budget: &Budget,
    ) -> Result<Report, Error> {
        let inputs = Inputs::resolve(self, launch)?;
        prove::ensure_preconditions_can_hold(self, &inputs)?;
        let mut report = self.check_inputs(container, launch, &inputs, budget);
        if !launch.is_observed {
            return Ok(report);
        }
        observed::doubt_contents(&mut report);
        if inputs.ranges().is_some() && report.verdict == Verdict::Fault {
            if observed::first_workgroup_is_alike(self) {
                let single =
                    self.check_on(container, &launch.clone().workgroups([1; 3]), budget)?;
                if single.verdict == Verdict::Fault {
                    return Ok(single);
                }
            }
            observed::doubt_counts(&mut report);
        }
        Ok(report)
    }

    fn check_inputs(
        &self,
        container: Container,
        launch: &Launch,
        inputs: &Inputs,
        budget: &Budget,
    ) -> Report {
        let work_left = budget.left();
        // The check may run on a thread of its own, with which a budget cannot be shared.
        let run = || {
            let own_budget = Budget::new(work_left);
            let report = prove::check(self, launch, inputs, &own_budget);
            (report, own_budget)
        };
        if let Some((report, own_budget)) = container.run(&run) {
            budget.settle(&own_budget);
            return report;
        }
        budget.charge(work_left);
        let message = "the checker panicked; please report this shader";
        let finding = self.finding(Kind::Limit, Severity::Undecided, message.into());
        Report::stopped(&self.source, self.entry(), finding)
    }

    /// Returns the number of a global, or `None` if only another entry point uses it.
    pub(crate) fn find_global(&self, name: &str) -> Result<Option<usize>, String> {
        let mut globals = self.ir.globals.iter();
        let position = globals.position(|global| global.name == name);
        if position.is_none() && !self.declares(name) {
            let file = self.source.name();
            let known = self.names.globals.join(", ");
            return Err(format!("{file} has no variable `{name}`; it has: {known}"));
        }
        Ok(position)
    }

    /// Returns a finding on the kernel as a whole, which points at the entry point's name.
    pub(crate) fn finding(&self, kind: Kind, severity: Severity, message: String) -> Finding {
        Finding::new(&self.source, kind, severity, self.entry_span, message)
    }

    /// Returns the module that was checked, which is the one to compile.
    #[doc(hidden)]
    pub fn module(&self) -> &naga::Module {
        &self.ir.module
    }

    /// Returns whether a verdict can differ from one subgroup size to another.
    #[doc(hidden)]
    pub fn depends_on_subgroup_size(&self) -> bool {
        prove::depends_on_subgroup_size(self)
    }

    /// Returns whether it uses any workgroup memory.
    #[doc(hidden)]
    pub fn has_workgroup_memory(&self) -> bool {
        self.ir
            .globals
            .iter()
            .any(|global| global.is_used && global.is_workgroup())
    }

    /// Returns whether the shader has a global of this name, even one that this kernel does not
    /// use.
    #[doc(hidden)]
    pub fn declares(&self, name: &str) -> bool {
        self.names.globals.iter().any(|declared| declared == name)
    }

    /// Runs `launch` in the concrete interpreter, on buffers filled from `seed`, for at most
    /// `steps` steps. The seed also picks a launch from any ranges.
    #[doc(hidden)]
    pub fn simulate(
        &self,
        launch: &Launch,
        device: Device,
        seed: u64,
        steps: u64,
    ) -> Result<Simulation, Error> {
        let Some(inputs) = replay::sample_launch(Inputs::resolve(self, launch)?, seed) else {
            let problem = "no launch was found that meets the preconditions";
            return Err(Error::Argument(problem.into()));
        };
        let run = || replay::simulate(&self.ir, launch, &inputs, device, seed, steps);
        containment::isolated(run).ok_or_else(|| Error::Invalid("the interpreter panicked".into()))
    }

    /// Returns whether the first invocation is seen to take more than `limit` loop iterations,
    /// whatever the buffers hold.
    #[doc(hidden)]
    pub fn surely_exceeds_turns(&self, launch: &Launch, limit: u64) -> bool {
        let Ok(inputs) = Inputs::resolve(self, launch) else {
            return false;
        };
        if inputs.formulas.is_some() {
            return false;
        }
        let subgroup_size = *launch.subgroup_sizes.start();
        let run = || replay::exceeds_iterations(&self.ir, &inputs, subgroup_size, limit);
        containment::isolated(run).unwrap_or(false)
    }
}
