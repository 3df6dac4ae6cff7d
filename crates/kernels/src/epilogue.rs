//! What happens to a sum before it is stored, and the last step of a sum that was split.

use crate::shaders::{self, wgsl};
use std::hash::{Hash, Hasher};
use wgsure_runtime::plan::{File, Plan, Slot, Step};

/// `output = clip(alpha * sum + beta * output + bias + residual)`
#[derive(Clone, Copy, Debug)]
pub struct Epilogue {
    pub alpha: f32,
    /// The output is not read if this is 0.
    pub beta: f32,
    pub bias: Option<Bias>,
    pub residual: Option<Slot>,
    pub clip: Option<(f32, f32)>,
}

/// Output `i` gets element `i / run % count`.
#[derive(Clone, Copy, Debug, Hash)]
pub struct Bias {
    pub slot: Slot,
    pub run: usize,
    pub count: usize,
}

impl Hash for Epilogue {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let Self {
            alpha,
            beta,
            bias,
            residual,
            clip,
        } = *self;
        let clip = clip.map(|(low, high)| (low.to_bits(), high.to_bits()));
        (alpha.to_bits(), beta.to_bits(), bias, residual, clip).hash(state);
    }
}

impl Default for Epilogue {
    fn default() -> Self {
        Self {
            alpha: 1.0,
            beta: 0.0,
            bias: None,
            residual: None,
            clip: None,
        }
    }
}

impl Epilogue {
    /// For a piece of a sum that has no clip: all but the first add to what is there.
    pub fn for_terms_from(self, first_term: usize) -> Self {
        if first_term == 0 {
            self
        } else {
            Self {
                alpha: self.alpha,
                beta: 1.0,
                ..Self::default()
            }
        }
    }

    /// Whether it takes more than a few instructions for a chunk of `width`.
    pub fn is_long(&self, width: usize) -> bool {
        self.beta != 0.0
            || self.residual.is_some()
            || self.clip.is_some()
            || self.bias.is_some() && width == 1
    }

    /// One that takes the same kernel, and only adds.
    pub fn with_plain_values(&self) -> Self {
        let wide = |bound: f32, sign: f32| {
            if bound.is_finite() {
                sign * f32::MAX
            } else {
                sign * f32::INFINITY
            }
        };
        let clip = self
            .clip
            .map(|(low, high)| (wide(low, -1.0), wide(high, 1.0)));
        Self {
            alpha: 1.0,
            beta: f32::from(self.beta != 0.0),
            clip,
            ..*self
        }
    }

    /// Joins `shared/epilogue.wgsl` to `step`, storing into `output` in chunks of `width`.
    pub fn attach(&self, step: Step, width: usize, output: Slot) -> Step {
        let (low, high) = self.clip.unwrap_or((f32::NEG_INFINITY, f32::INFINITY));
        step.with(wgsl!("shared/epilogue.wgsl"))
            .with(shaders::chunks(width))
            .flag("ADDS_OUTPUT", self.beta != 0.0)
            .flag("HAS_BIAS", self.bias.is_some())
            .flag(
                "BIAS_BY_COLUMN",
                self.bias.is_some_and(|bias| bias.run == 1),
            )
            .flag("HAS_RESIDUAL", self.residual.is_some())
            .flag("CLIPS_LOW", low > f32::NEG_INFINITY)
            .flag("CLIPS_HIGH", high < f32::INFINITY)
            .float("alpha", self.alpha)
            .float("beta", self.beta)
            .float("low", low)
            .float("high", high)
            .word("shifted_infinity", f32::INFINITY.to_bits() << 1)
            .bind("bias", self.bias.map_or(Slot::Unused, |bias| bias.slot))
            .bind("residual", self.residual.unwrap_or(Slot::Unused))
            .bind("output", output)
    }

    /// The plan for a `step` that emits `splits` partial sums, one after another, of `length` outputs.
    pub fn plan(&self, step: Step, width: usize, splits: usize, length: usize) -> Plan {
        self.plan_with(splits, length, |epilogue, output| {
            epilogue.attach(step, width, output)
        })
    }

    /// The same for a kernel with an epilogue of its own. With no splits, every sum is 0.
    pub fn plan_with(
        &self,
        splits: usize,
        length: usize,
        step: impl FnOnce(&Self, Slot) -> Step,
    ) -> Plan {
        let mut plan = Plan::default();
        plan.reads_output = self.beta != 0.0;
        match splits {
            _ if length == 0 => {}
            0 => plan.steps.push(self.finish(Slot::Unused, 0, length)),
            1 => plan.steps.push(step(self, Slot::Output)),
            _ => {
                let partial_sums = plan.scratch(splits * length);
                plan.steps = vec![
                    step(&Self::default(), partial_sums),
                    self.finish(partial_sums, splits, length),
                ];
            }
        }
        plan
    }

    /// The plan for sums of no terms.
    pub fn plan_empty(&self, length: usize) -> Plan {
        self.plan_with(0, length, |_, _| unreachable!("no split, no step"))
    }

    /// Adds the splits in a fixed order, so that every run gives the same bits.
    fn finish(&self, partial_sums: Slot, splits: usize, length: usize) -> Step {
        self.attach(
            ColumnSums::of_splits(splits, length).step(partial_sums, None, self.bias),
            1,
            Slot::Output,
        )
    }
}

/// The uniform of `linalg/column_sums.wgsl`.
pub struct ColumnSums {
    pub rows: usize,
    pub columns: usize,
    pub stride: usize,
    pub splits: usize,
    pub threads: usize,
    pub lanes: usize,
    pub loads: usize,
}

impl ColumnSums {
    /// For the totals of `splits` partial sums, one after another, of `length` outputs.
    pub fn of_splits(splits: usize, length: usize) -> Self {
        let teams = (splits / 8).next_power_of_two().min(32);
        Self {
            rows: splits,
            columns: length,
            stride: length,
            splits: 1,
            threads: 256,
            lanes: 256 / teams,
            loads: if splits > 4 { 8 } else { 4 },
        }
    }

    pub fn step(&self, matrix: Slot, weights: Option<Slot>, bias: Option<Bias>) -> Step {
        self.step_with(wgsl!("linalg/columns_in_order.wgsl"), matrix, weights, bias)
    }

    /// `places` says where each sum goes.
    pub fn step_with(
        &self,
        places: File,
        matrix: Slot,
        weights: Option<Slot>,
        bias: Option<Bias>,
    ) -> Step {
        shaders::step(
            wgsl!("linalg/column_sums.wgsl"),
            [self.columns.div_ceil(self.lanes), self.splits, 1],
        )
        .with(places)
        .flag("IS_WEIGHTED", weights.is_some())
        .constant("THREADS", self.threads)
        .constant("LOADS", self.loads)
        .size("rows", self.rows)
        .size("columns", self.columns)
        .size("stride", self.stride)
        .size("splits", self.splits)
        .size("lanes", self.lanes)
        .size("bias_run", bias.map_or(1, |bias| bias.run))
        .size("biases", bias.map_or(1, |bias| bias.count))
        .bind("matrix", matrix)
        .bind("vector", weights.unwrap_or(Slot::Unused))
    }
}

/// The length of each part of a sum of `length` terms: `wanted` parts, but none shorter than
/// `least` or longer than `most`, and a multiple of `unit`.
pub fn split_length(length: usize, wanted: usize, unit: usize, least: usize, most: usize) -> usize {
    let part = length.div_ceil(wanted.max(1)).max(least).min(length).max(1);
    part.next_multiple_of(unit).min((most / unit).max(1) * unit)
}
