//! What happens to a sum before it is stored, and the last step of a sum that was split.

use super::ColumnSums;
use crate::shaders;
use wgsure_plan::{ElementType, Plan, Scalars, Slot, Step, Trial, TrialData};

/// The form of `output = clip(alpha * sum + beta * output + bias + residual)`. The values of
/// `alpha`, `beta`, `low` and `high` are scalars of the call. The default stores the sum as it is.
#[derive(Clone, Copy, Debug, Default)]
pub struct Epilogue {
    /// Whether the call gives `alpha`. It is 1 otherwise.
    pub has_alpha: bool,
    pub old_output: OldOutput,
    pub bias: Option<Bias>,
    pub residual: Option<Slot>,
    pub clip: Clip,
}

/// What becomes of the values that the output held before.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum OldOutput {
    /// They are not read.
    #[default]
    Ignored,
    /// They are scaled by the scalar `beta`, and added.
    Scaled,
    /// They are the result for the earlier terms of the same sum, bias included, and are added as
    /// they are.
    PartialSum,
}

impl OldOutput {
    /// Follows BLAS, where a `beta` of 0 means that the output is not read.
    pub fn for_beta(beta: f32) -> Self {
        if beta == 0.0 {
            Self::Ignored
        } else {
            Self::Scaled
        }
    }
}

/// The bounds that limit the result. They are the scalars `low` and `high`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Clip {
    /// Whether there is a lower bound.
    pub has_low: bool,
    /// Whether there is an upper bound.
    pub has_high: bool,
}

/// Values of which output `i` gets the one at `i / run % count`.
#[derive(Clone, Copy, Debug)]
pub struct Bias {
    pub slot: Slot,
    pub run: usize,
    pub count: usize,
}

impl Epilogue {
    pub fn reads_output(&self) -> bool {
        self.old_output != OldOutput::Ignored
    }

    /// Tells whether it takes more than a few instructions for a vector of `width`.
    pub fn is_long(&self, width: usize) -> bool {
        let clips = self.clip.has_low || self.clip.has_high;
        let has_bias_for_each_float = self.bias.is_some() && width == 1;
        self.reads_output() || self.residual.is_some() || clips || has_bias_for_each_float
    }

    /// Gives `step` the constant `ADDS_OUTPUT` and the fields `alpha` and `beta`.
    pub fn attach_factors(&self, step: Step) -> Step {
        let step = step.flag("ADDS_OUTPUT", self.reads_output());
        let step = scalar_or(step, "alpha", self.has_alpha, 1.0);
        scalar_or(step, "beta", self.old_output == OldOutput::Scaled, 1.0)
    }

    /// Gives `step` all that `reduce/epilogue.wgsl` needs to store vectors of `width` in `output`.
    pub fn attach(&self, step: Step, width: usize, output: Slot) -> Step {
        let step = self.attach_factors(step);
        let step = scalar_or(step, "low", self.clip.has_low, f32::NEG_INFINITY);
        let step = scalar_or(step, "high", self.clip.has_high, f32::INFINITY);
        step.choose(shaders::vector_file(width))
            .flag("HAS_BIAS", self.bias.is_some())
            .flag(
                "BIAS_BY_COLUMN",
                self.bias.is_some_and(|bias| bias.run == 1),
            )
            .flag("HAS_RESIDUAL", self.residual.is_some())
            .flag("CLIPS_LOW", self.clip.has_low)
            .flag("CLIPS_HIGH", self.clip.has_high)
            .word("shifted_infinity", f32::INFINITY.to_bits() << 1)
            .bind("bias", self.bias.map_or(Slot::Unused, |bias| bias.slot))
            .bind("residual", self.residual.unwrap_or(Slot::Unused))
            .bind("output", output)
    }

    /// Plans a `step` that emits `splits` sets of `length` partial sums, one after another.
    pub fn plan(&self, step: Step, width: usize, splits: usize, length: usize) -> Plan {
        self.plan_with(splits, length, |epilogue, output| {
            epilogue.attach(step, width, output)
        })
    }

    /// Does the same for a kernel that applies an epilogue itself. `step` gets the one to apply,
    /// and the buffer to store into.
    pub fn plan_with(
        &self,
        splits: usize,
        length: usize,
        step: impl FnOnce(&Self, Slot) -> Step,
    ) -> Plan {
        if splits == 0 {
            return self.plan_no_terms(length);
        }
        let mut plan = Plan::new();
        plan.reads_outputs = self.reads_output();
        if splits == 1 {
            plan.steps.push(step(self, Slot::Output(0)));
        } else {
            let partial_sums = plan.scratch(ElementType::F32, splits * length);
            plan.steps.push(step(&Self::default(), partial_sums));
            plan.steps.push(self.total(partial_sums, splits, length));
        }
        plan
    }

    /// Plans `length` sums that are all 0.
    pub fn plan_no_terms(&self, length: usize) -> Plan {
        let mut plan = Plan::from(self.total(Slot::Unused, 0, length));
        plan.reads_outputs = self.reads_output();
        plan
    }

    /// Adds the partial sums in a fixed order, so that every run gives the same bits.
    fn total(&self, partial_sums: Slot, splits: usize, length: usize) -> Step {
        let step = ColumnSums::of_partial_sums(partial_sums, splits, length).step(self.bias);
        self.attach(step, 1, Slot::Output(0))
    }

    /// Returns the autotuner's trial for sums of up to `terms` products, of which `sum` gives the
    /// one for an output. Its scalars leave the epilogue nothing to do but add.
    pub fn trial(
        self,
        terms: usize,
        sum: impl Fn(usize, &TrialData<'_>) -> f64 + 'static,
    ) -> Option<Trial> {
        if terms > TrialData::MAX_TERMS {
            return None;
        }
        let scalars = Scalars::new()
            .float("alpha", 1.0)
            .float("beta", 1.0)
            .float("low", f32::MIN)
            .float("high", f32::MAX);
        let formula = move |index: usize, data: &TrialData<'_>| {
            let mut value = sum(index, data);
            if self.reads_output() {
                value += f64::from(data.old_output);
            }
            if let Some(bias) = self.bias {
                value += data.input(index / bias.run % bias.count);
            }
            if self.residual.is_some() {
                value += data.input(index);
            }
            value
        };
        let formula = Box::new(formula);
        Some(Trial { scalars, formula })
    }
}

/// Fills the field `name` from the call's scalars if the call has it, and else with `fixed`.
fn scalar_or(step: Step, name: &'static str, is_scalar: bool, fixed: f32) -> Step {
    if is_scalar {
        step.scalar(name)
    } else {
        step.float(name, fixed)
    }
}
