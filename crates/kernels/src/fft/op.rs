//! A transform of a smooth length along one axis, as an operation.

use super::passes::{ADJACENT_LINES, MAX_STAGES, MAX_THREADS, Pass, Passes, slot_count};
use crate::{Result, Tensor, shaders};
use wgsure_plan::ElementType::F32;
use wgsure_plan::{Axis, Grid, Op, Operand, Plan, Profile, Scalars, Slot, Split, Step, TensorDesc};
use wgsure_runtime::internal::{View, execute, table};

const OUTER: Axis = Axis::parallel("outer");
const INNER: Axis = Axis::parallel("inner");
const RADIX_NAMES: [&str; MAX_STAGES] = ["RADIX_0", "RADIX_1", "RADIX_2", "RADIX_3", "RADIX_4"];
/// The threads of a workgroup are a multiple of this, so that they fill its subgroups.
const THREAD_UNIT: usize = 32;
/// With more workgroup memory than this, too few workgroups fit on a core to hide the latency of
/// their loads. On an H200, lines of 4,096 points take a quarter less time in half the memory.
const MOST_BYTES_OF_WHOLE_POINTS: usize = 20 << 10;

/// How a signal is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    /// Each point has two parts.
    Complex,
    /// Each point has one.
    Real,
    /// It is complex, and its second half is left out, being the conjugate of the first.
    Hermitian,
}

/// The tuning parameters of a transform.
#[derive(Clone, Copy, Debug, Default)]
pub struct FftParams {
    /// The most invocations of a workgroup, which is rounded up to a power of two.
    pub threads: Option<usize>,
}

/// Its inputs are the signal `[outer, points, inner, parts]`, the table of its passes, and then the
/// factors that it has. Its output has the same form of shape. Its scalars are the two `scale`s.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FftOp {
    passes: Passes,
    /// Whether the roots of unity go anticlockwise.
    pub is_inverse: bool,
    /// How the input is stored.
    pub input: Form,
    /// The points of the signal. Zeros follow them, and stand for any that the input lacks.
    pub signal_length: usize,
    /// How many of the results are stored.
    pub output_length: usize,
    /// Whether only their real parts are.
    pub has_real_output: bool,
    /// Whether each point is multiplied by a complex factor before the transform.
    pub has_input_factors: bool,
    /// Whether each result is.
    pub has_output_factors: bool,
}

impl FftOp {
    /// Returns the plain forward transform of `length` points that lie `inner` apart. The length
    /// must have no prime factor above 13.
    pub fn new(device: &Profile, length: usize, inner: usize) -> Self {
        Self {
            passes: Passes::new(device, length, inner),
            is_inverse: false,
            input: Form::Complex,
            signal_length: length,
            output_length: length,
            has_real_output: false,
            has_input_factors: false,
            has_output_factors: false,
        }
    }

    /// Returns the same transform with the passes that suit `device`.
    #[must_use]
    pub fn on(&self, device: &Profile, inner: usize) -> Self {
        Self {
            passes: Passes::new(device, self.length(), inner),
            ..self.clone()
        }
    }

    /// Returns the number of points of the transform.
    pub fn length(&self) -> usize {
        self.passes.length()
    }

    /// Returns the scalars with which each result is multiplied by `scale`.
    pub fn scalars(&self, scale: f32) -> Scalars {
        Scalars::new()
            .float("real_scale", scale)
            .float("imaginary_scale", self.sign() * scale)
    }

    fn sign(&self) -> f32 {
        if self.is_inverse { -1.0 } else { 1.0 }
    }

    /// Records it, with its table.
    pub fn run(&self, signal: &Tensor, factors: &[&Tensor], scale: f32) -> Result<Tensor> {
        let gpu = signal.gpu();
        let shape = [self.passes.table_length(), 2];
        let twiddles = table(gpu, "twiddles", &self.passes.table_key(), &shape, || {
            self.passes.table()
        })?;
        let inputs = [signal, &twiddles]
            .into_iter()
            .chain(factors.iter().copied());
        execute(gpu, self, inputs.map(View::from), &self.scalars(scale))
    }

    /// Gives the step of the first pass, or of a later one, what it needs to read its input.
    fn reading(&self, step: Step, is_first: bool, stored_length: usize) -> Step {
        let form = if is_first { self.input } else { Form::Complex };
        let input_length = if is_first {
            stored_length
        } else {
            self.length()
        };
        let needed = if form == Form::Hermitian {
            self.signal_length / 2 + 1
        } else {
            self.signal_length
        };
        let has_factors = is_first && self.has_input_factors;
        step.alias("Input", F32, if form == Form::Real { 1 } else { 2 })
            .flag("IS_REAL", form == Form::Real)
            .flag("MIRRORS", form == Form::Hermitian)
            .flag(
                "PADS",
                is_first && (self.signal_length < self.length() || input_length < needed),
            )
            .flag("IS_FIRST", is_first)
            .flag("HAS_INPUT_FACTORS", has_factors)
            .size("signal_length", self.signal_length)
            .size("input_length", input_length)
            .float("input_sign", self.sign())
            .bind(
                "input_factors",
                if has_factors {
                    Slot::Input(2)
                } else {
                    Slot::Unused
                },
            )
    }

    /// Gives the step of the last pass, or of an earlier one, what it needs to write its output.
    fn writing(&self, step: Step, is_last: bool) -> Step {
        let has_factors = is_last && self.has_output_factors;
        let factors = Slot::Input(2 + usize::from(self.has_input_factors));
        let step = step
            .choose(if is_last && self.has_real_output {
                "fft/real_output.wgsl"
            } else {
                "fft/complex_output.wgsl"
            })
            .flag("HAS_OUTPUT_FACTORS", has_factors)
            .bind(
                "output_factors",
                if has_factors { factors } else { Slot::Unused },
            );
        if is_last {
            step.scalar("real_scale").scalar("imaginary_scale")
        } else {
            step.float("real_scale", 1.0).float("imaginary_scale", 1.0)
        }
    }
}

/// Starts the step of `pass` over `lines` lines, of which `columns` lie side by side in the input.
fn stages(device: &Profile, params: &FftParams, pass: &Pass, lines: usize, columns: usize) -> Step {
    let most_threads = params.threads.map_or(MAX_THREADS, |threads| {
        threads.next_power_of_two().max(THREAD_UNIT)
    });
    let max_radix = pass.radices[pass.radices.len() - 1];
    let line_threads = pass.length() / max_radix;
    let mut own_lines = (most_threads / line_threads).max(columns.min(ADJACENT_LINES));
    if pass.radices.len() > 1 {
        own_lines = own_lines.min(slot_count(device) / pass.line_slots()).max(1);
    }
    if columns > 1 {
        own_lines = 1 << own_lines.ilog2();
    }
    let threads = (own_lines * line_threads)
        .next_multiple_of(THREAD_UNIT)
        .min(most_threads);
    let whole_bytes = 8 * own_lines * pass.line_slots();
    let gains_by_parts = whole_bytes > MOST_BYTES_OF_WHOLE_POINTS
        && pass.can_go_by_parts(device, own_lines, threads);
    let needs_parts = whole_bytes > device.limits.workgroup_bytes as usize;
    let grid = Grid::Workgroups([lines.div_ceil(own_lines), 1, 1]);
    let step = if pass.radices.len() > 1 && (gains_by_parts || needs_parts) {
        shaders::step("fft/pass_by_parts.wgsl", grid)
            .constant("ROUNDS", pass.rounds(own_lines, threads))
    } else {
        shaders::step("fft/pass.wgsl", grid)
    };
    let mut step = step
        .unrolled(max_radix.max(4))
        .constant("THREADS", threads)
        .constant("LINES", own_lines)
        .constant("LENGTH", pass.length())
        .constant("STAGES", pass.radices.len())
        .constant("MAX_RADIX", max_radix)
        .flag("READS_ACROSS", columns > 1)
        .size("lines", lines)
        .size("columns", columns);
    for (stage, name) in RADIX_NAMES.into_iter().enumerate() {
        step = step.constant(name, pass.radices.get(stage).copied().unwrap_or(1));
    }
    step
}

impl Op for FftOp {
    type Params = FftParams;

    fn infer(&self, inputs: &[TensorDesc]) -> Result<Vec<TensorDesc>> {
        let [outer, _, inner, _] =
            inputs[0].sizes("the signal", ["outer", "points", "inner", "parts"])?;
        let parts = if self.has_real_output { 1 } else { 2 };
        Ok(vec![TensorDesc::dense(
            F32,
            &[outer, self.output_length, inner, parts],
        )?])
    }

    fn split(&self, inputs: &[TensorDesc], outputs: &[TensorDesc]) -> Result<Split> {
        let by_lines = |tensor: &TensorDesc| {
            Operand::packed(tensor.clone())
                .along(0, OUTER)
                .along(2, INNER)
        };
        let split = Split::new()
            .axis(OUTER, inputs[0].shape()[0])
            .axis(INNER, inputs[0].shape()[2])
            .input(by_lines(&inputs[0]));
        let tables = inputs[1..].iter().cloned().map(Operand::packed);
        Ok(tables
            .fold(split, Split::input)
            .output(by_lines(&outputs[0])))
    }

    fn plan(
        &self,
        inputs: &[TensorDesc],
        _: &[TensorDesc],
        device: &Profile,
        params: &FftParams,
    ) -> Result<Plan> {
        let [outer, stored_length, inner, _] =
            inputs[0].sizes("the signal", ["outer", "points", "inner", "parts"])?;
        let passes = &self.passes.0;
        let mut plan = Plan::new();
        // Passes take turns with two buffers.
        let floats = 2 * outer * self.length() * inner;
        let spares = Vec::from_iter((1..passes.len().min(3)).map(|_| plan.scratch(F32, floats)));
        let mut source = Slot::Input(0);
        let mut done = 1;
        for (number, pass) in passes.iter().enumerate() {
            let is_last = number + 1 == passes.len();
            let target = if is_last {
                Slot::Output(0)
            } else {
                spares[number % 2]
            };
            let point_step = self.length() / pass.length();
            let columns = point_step * inner;
            let step = stages(device, params, pass, outer * columns, columns)
                .flag("WRITES_ACROSS", done * inner > 1)
                .size("inner", inner)
                .size("done", done)
                .size(
                    "output_block",
                    inner
                        * if is_last {
                            self.output_length
                        } else {
                            done * pass.length()
                        },
                )
                .size("point_step", point_step)
                .size("root_step", point_step / done)
                .size("stage_table", self.passes.table_offset(number))
                .size("fine_table", self.passes.table_offset(passes.len()))
                .size("coarse_roots", self.passes.coarse_roots())
                .bind("input", source)
                .bind("twiddles", Slot::Input(1))
                .bind("output", target);
            plan.steps
                .push(self.writing(self.reading(step, number == 0, stored_length), is_last));
            source = target;
            done *= pass.length();
        }
        Ok(plan)
    }
}
