//! One call of an operation, as data.

use crate::bench::Benchmark;
use crate::definition::AnyOp;
use crate::reference::Expected;
use crate::{Array, Call, Conformance, Input, Numbers, Operands, Values};
use std::any::Any;
use std::fmt;
use std::rc::Rc;
use wgsure::internal::{AnyTensor, OnF16};
use wgsure::{Gpu, Result};
use wgsure_plan::{ElementType, Profile, Scalars, Schedule, TensorDesc};

/// How large a case is, and so what is done with it. Every case is proved on every class of device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    /// It is small enough to interpret. The tests mutate its shaders and translate it for every
    /// class of device, and do all that they do with a `Small` one.
    Tiny,
    /// The tests compare it with the reference: as it is, in pieces, and with NaNs in its inputs.
    Small,
    /// `wgsure verify` compares it with the reference.
    Verified,
    /// It is a `Tiny` case at a size that fills a GPU. It is translated for every class, and never
    /// run.
    Large,
    /// Each of the autotuner's candidates for it is proved, unrolled and translated. It is never
    /// run.
    Tuned,
    /// It is a `Tuned` case at a size that fills a GPU. Each candidate is proved, and none is run.
    TunedBatch,
    /// It is not run, unless it is a benchmark row.
    PlanOnly,
}

/// An operation with its inputs and scalars.
#[derive(Clone)]
pub struct Case {
    op: Rc<dyn AnyOp>,
    /// The inputs, in the operation's order.
    pub inputs: Vec<Input>,
    /// The scalars of the call.
    pub scalars: Scalars,
    /// What is done with it.
    pub size: Size,
    /// A limit on bindings that forces it into pieces on any device.
    pub max_binding_bytes: Option<u64>,
    output_shapes: Vec<Vec<usize>>,
    old_output: Option<Values>,
    pub(crate) bad_position: Option<usize>,
    pub(crate) benchmark: Option<Benchmark>,
}

impl Case {
    /// Starts a [`Size::Verified`] case.
    pub fn new(op: impl Conformance, inputs: impl Into<Vec<Input>>) -> Self {
        Self {
            op: Rc::new(op),
            inputs: inputs.into(),
            scalars: Scalars::new(),
            size: Size::Verified,
            max_binding_bytes: None,
            output_shapes: Vec::new(),
            old_output: None,
            bad_position: None,
            benchmark: None,
        }
    }

    /// Makes one case at three scales. `case` multiplies one of its sizes by the scale, and must be
    /// small enough to interpret at a scale of 1.
    pub fn at_scales(case: impl Fn(usize) -> Self) -> [Self; 3] {
        [
            case(1).sized(Size::Tiny),
            case(7).sized(Size::PlanOnly),
            case(1_000).sized(Size::Large),
        ]
    }

    /// Makes one case at two scales, for an operation that the autotuner tunes. Every candidate for
    /// each is proved.
    pub fn tuned(case: impl Fn(usize) -> Self) -> [Self; 2] {
        [case(1).sized(Size::Tuned), case(64).sized(Size::TunedBatch)]
    }

    /// Sets the size class.
    #[must_use]
    pub fn sized(self, size: Size) -> Self {
        Self { size, ..self }
    }

    /// Adds an `f32` scalar.
    #[must_use]
    pub fn scalar(self, name: &'static str, value: f32) -> Self {
        self.word(name, value.to_bits())
    }

    /// Adds a `u32` scalar.
    #[must_use]
    pub fn word(mut self, name: &'static str, value: u32) -> Self {
        self.scalars = self.scalars.word(name, value);
        self
    }

    /// Says what shape the next output must have. The operation's own word is taken otherwise.
    #[must_use]
    pub fn giving(mut self, shape: &[usize]) -> Self {
        self.output_shapes.push(shape.into());
        self
    }

    /// Fills the first output before the call, for an operation that reads it.
    #[must_use]
    pub fn old_output(mut self, values: Values) -> Self {
        self.old_output = Some(values);
        self
    }

    /// Expects an error about the element at `position`, in place of a result.
    #[must_use]
    pub fn failing_at(mut self, position: usize) -> Self {
        self.bad_position = Some(position);
        self
    }

    /// Makes it a [`Size::Small`] case that must go in pieces of at most `bytes`, and give the very
    /// result that it gives at once.
    #[must_use]
    pub fn in_pieces_of(mut self, bytes: u64) -> Self {
        self.max_binding_bytes = Some(bytes);
        self.sized(Size::Small)
    }

    /// Makes a case of the operation `O` one on tensors of `f16`, with its values rounded.
    #[must_use]
    pub fn on_f16<O: Conformance>(mut self) -> Self
    where
        OnF16<O>: Conformance,
    {
        let op: &dyn Any = &*self.op;
        let op: &O = op.downcast_ref().expect("the case is one of `O`");
        self.op = Rc::new(OnF16::new(op.clone()));
        for input in &mut self.inputs {
            input.desc = input.desc.with_element(ElementType::F16);
        }
        self
    }

    /// Makes it a [`Size::PlanOnly`] case that `wgsure bench` times.
    #[must_use]
    pub fn benchmark(mut self, benchmark: Benchmark) -> Self {
        self.benchmark = Some(benchmark);
        self.sized(Size::PlanOnly)
    }
}

/// These methods are for the drivers.
impl Case {
    /// Returns the name of the operation's type.
    pub fn op_name(&self) -> &'static str {
        self.op.type_name()
    }

    /// Returns the [`SCRATCH_FACTOR`](Conformance::SCRATCH_FACTOR) of the operation.
    pub fn scratch_factor(&self) -> u64 {
        self.op.scratch_factor()
    }

    /// Lists the kinds of numbers that it is compared on.
    pub fn numbers(&self) -> &'static [Numbers] {
        let has_random_floats = self
            .inputs
            .iter()
            .any(|input| matches!(input.values, Values::Floats));
        if self.op.sums_exactly() && has_random_floats {
            &[Numbers::Whole, Numbers::Fractions]
        } else {
            &[Numbers::Fractions]
        }
    }

    fn descs(&self) -> Vec<TensorDesc> {
        self.inputs.iter().map(|input| input.desc.clone()).collect()
    }

    /// Returns the case with the attributes that the library would choose on `device`.
    #[must_use]
    pub fn on_device(&self, device: &Profile) -> Self {
        let op = self.op.on_device(&self.descs(), device);
        Self { op, ..self.clone() }
    }

    /// Describes the outputs.
    pub fn outputs(&self) -> Result<Vec<TensorDesc>> {
        self.op.outputs(&self.descs())
    }

    /// Returns the shape that the case demands of the output of this number, if it demands one.
    pub(crate) fn output_shape(&self, output: usize) -> Option<&[usize]> {
        self.output_shapes.get(output).map(Vec::as_slice)
    }

    /// Plans it for `device`, within the case's own limit on bindings.
    pub fn schedule(&self, device: &Profile) -> Result<Schedule> {
        let mut device = device.clone();
        if let Some(bytes) = self.max_binding_bytes {
            device.max_binding_bytes = bytes;
        }
        self.on_device(&device).op.schedule(&self.descs(), &device)
    }

    /// Returns each distinct schedule that the autotuner would try on `device`. The first is the
    /// default.
    pub fn tuned_schedules(&self, device: &Profile) -> Result<Vec<Schedule>> {
        let plans = |schedule: &Schedule| {
            Vec::from_iter(schedule.pieces.iter().map(|piece| piece.plan.clone()))
        };
        let mut distinct: Vec<Schedule> = Vec::new();
        for schedule in self
            .on_device(device)
            .op
            .tuned_schedules(&self.descs(), device)?
        {
            if distinct
                .iter()
                .all(|earlier| plans(earlier) != plans(&schedule))
            {
                distinct.push(schedule);
            }
        }
        Ok(distinct)
    }

    /// Makes the values of the operands.
    pub fn operands(&self, numbers: Numbers, rng: &mut fastrand::Rng) -> Result<Operands> {
        let mut inputs = Vec::new();
        for input in &self.inputs {
            let array = input
                .values
                .make(&input.stored_shape, &inputs, numbers, rng);
            inputs.push(array.converted(input.desc.element()));
        }
        let old_output = match &self.old_output {
            Some(values) => {
                let output = &self.outputs()?[0];
                let array = values.make(output.shape(), &inputs, numbers, rng);
                Some(array.converted(output.element()))
            }
            None => None,
        };
        Ok(Operands {
            inputs,
            descs: self.descs(),
            old_output,
            scalars: self.scalars.clone(),
        })
    }

    /// Calls the operation on operands that are on a device already.
    pub fn call(&self, call: &Call<'_>) -> Result<Vec<AnyTensor>> {
        self.op.run(call)
    }

    /// Runs the operation on `gpu`, and reads its outputs back.
    pub fn run(&self, gpu: &Gpu, operands: &Operands) -> Result<Vec<Array>> {
        let outputs = self.call(&Call::upload(gpu, operands)?)?;
        outputs.iter().map(Array::download).collect()
    }

    /// Returns what each element of the output of this number should be.
    pub fn reference<'a>(
        &'a self,
        operands: &'a Operands,
        output: usize,
    ) -> impl Fn(usize) -> Expected + 'a {
        self.op.formula(operands, output)
    }
}

impl fmt::Debug for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} on {:?}", self.op, self.descs())
    }
}
