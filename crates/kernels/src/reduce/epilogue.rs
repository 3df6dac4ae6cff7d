//! What happens to a sum before it is stored, and the last step of a sum that was split.

use super::ColumnSums;
use crate::shaders;
use wgsure_plan::ElementType::{F16, F32};
use wgsure_plan::{ElementType, Plan, Profile, Scalars, Slot, Step, TensorDesc, Trial, TrialData};

/// The file that a [`Fused`](crate::fused::Fused) operation replaces.
pub const NO_CHAIN: &str = "reduce/no_chain.wgsl";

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
    pub elements: Elements,
}

/// The types that an epilogue reads and writes.
#[derive(Clone, Copy, Debug)]
pub struct Elements {
    output: ElementType,
    bias: ElementType,
    residual: ElementType,
}

impl Default for Elements {
    fn default() -> Self {
        Self {
            output: F32,
            bias: F32,
            residual: F32,
        }
    }
}

/// Returns the type in which a kernel on `device` sees `operand`. Where the device lacks f16, that
/// is a copy in f32.
pub fn element_on(device: &Profile, operand: &TensorDesc) -> ElementType {
    if device.has_f16 {
        operand.element()
    } else {
        F32
    }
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
    /// Returns the epilogue that takes those of the operands which hold f16 as they are, if
    /// `device` can.
    pub fn on(mut self, device: &Profile, inputs: &[TensorDesc], output: &TensorDesc) -> Self {
        let element_of = |slot| match slot {
            Some(Slot::Input(number)) => element_on(device, &inputs[number]),
            _ => F32,
        };
        self.elements = Elements {
            output: element_on(device, output),
            bias: element_of(self.bias.map(|bias| bias.slot)),
            residual: element_of(self.residual),
        };
        self
    }

    /// Starts a plan that ends in this epilogue.
    pub fn new_plan(&self) -> Plan {
        let mut plan = Plan::new();
        plan.reads_outputs = self.reads_output();
        for (slot, element) in [
            (Some(Slot::Output(0)), self.elements.output),
            (self.bias.map(|bias| bias.slot), self.elements.bias),
            (self.residual, self.elements.residual),
        ] {
            if element == F16 {
                plan = plan.taking_f16(slot.as_slice());
            }
        }
        plan
    }

    pub fn reads_output(&self) -> bool {
        self.old_output != OldOutput::Ignored
    }

    /// Tells whether it takes more than a few instructions for a vector of `width`.
    pub fn is_long(&self, width: usize) -> bool {
        let clips = self.clip.has_low || self.clip.has_high;
        let has_bias_for_each_float = self.bias.is_some() && width == 1;
        self.reads_output() || self.residual.is_some() || clips || has_bias_for_each_float
    }

    /// Gives `step` all that `reduce/epilogue.wgsl` needs to store vectors of `width` in `output`.
    pub fn attach(&self, step: Step, width: usize, output: Slot) -> Step {
        let step = scalar_or(step, "alpha", self.has_alpha, 1.0);
        let step = scalar_or(step, "beta", self.old_output == OldOutput::Scaled, 1.0);
        let step = scalar_or(step, "low", self.clip.has_low, f32::NEG_INFINITY);
        let step = scalar_or(step, "high", self.clip.has_high, f32::INFINITY);
        step.choose(shaders::vector_file(width))
            .choose(NO_CHAIN)
            .alias("Output", self.elements.output, width)
            .alias("Residual", self.elements.residual, width)
            .alias("Bias", self.elements.bias, 1)
            .flag("ADDS_OUTPUT", self.reads_output())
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
        if splits == 0 {
            return self.plan_no_terms(length);
        }
        let mut plan = self.new_plan();
        self.append(&mut plan, [step], width, splits, length);
        plan
    }

    /// Does as [`plan`](Self::plan) at the end of a [`new_plan`](Self::new_plan), for `steps` that
    /// emit the sums between them.
    pub fn append(
        &self,
        plan: &mut Plan,
        steps: impl IntoIterator<Item = Step>,
        width: usize,
        splits: usize,
        length: usize,
    ) {
        if splits == 1 {
            for step in steps {
                plan.steps.push(self.attach(step, width, Slot::Output(0)));
            }
            return;
        }
        let partial_sums = plan.scratch(F32, splits * length);
        for step in steps {
            let step = Self::default().attach(step, width, partial_sums);
            plan.steps.push(step);
        }
        plan.steps
            .push(self.total(partial_sums, width, splits, length));
    }

    /// Plans `length` sums that are all 0.
    pub fn plan_no_terms(&self, length: usize) -> Plan {
        let mut plan = self.new_plan();
        plan.steps.push(self.total(Slot::Unused, 1, 0, length));
        plan
    }

    /// Adds the partial sums in a fixed order, so that every run gives the same bits.
    fn total(&self, partial_sums: Slot, width: usize, splits: usize, length: usize) -> Step {
        let sums = ColumnSums::of_partial_sums(partial_sums, splits, length, width);
        self.attach(sums.step(self.bias), width, Slot::Output(0))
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
