//! What an operation must define in order to be tested.

use crate::reference::Expected;
use crate::{Call, Case, Draw, Operands};
use std::any::Any;
use std::fmt::Debug;
use std::rc::Rc;
use wgsure::Result;
use wgsure::internal::AnyTensor;
use wgsure_plan::{Op, Profile, Schedule, TensorDesc};

/// The reference and the cases of an operation.
pub trait Conformance: Op {
    /// Whether its results on small whole numbers are exact. `wgsure verify` then runs each case on
    /// those as well as on fractions.
    const SUMS_EXACTLY: bool = false;

    /// Its scratch memory is at most this many times the size of its inputs and outputs.
    const SCRATCH_FACTOR: u64 = 1;

    /// Lists the cases. It needs one that is [`Verified`](crate::Size::Verified), and
    /// [`Tiny`](crate::Size::Tiny) ones that reach each of its shader files.
    fn cases() -> Vec<Case>;

    /// Draws a valid call, from all that docs/kernels.md allows. It is proved and never run.
    fn random_case(draw: &mut Draw) -> Case;

    /// Returns the formula for each element of the output of this number, by its row-major index.
    /// It shares no code with the kernels, and gives NaN wherever a NaN in an input reaches.
    fn reference(&self, operands: &Operands, output: usize) -> impl Fn(usize) -> Expected;

    /// Runs the operation. One that has a public function calls that, so that the function is
    /// tested too.
    fn call(&self, call: &Call<'_>) -> Result<Vec<AnyTensor>> {
        call.execute(self)
    }

    /// Returns the attributes that the library would choose on `device`, where they depend on it.
    #[must_use]
    fn for_device(&self, _inputs: &[TensorDesc], _device: &Profile) -> Self {
        self.clone()
    }
}

pub(crate) type Formula<'a> = Box<dyn Fn(usize) -> Expected + 'a>;

/// [`Conformance`] with its types erased, so that the cases of all operations fit in one list.
pub(crate) trait AnyOp: Any + Debug {
    fn type_name(&self) -> &'static str;
    fn sums_exactly(&self) -> bool;
    fn scratch_factor(&self) -> u64;
    fn outputs(&self, inputs: &[TensorDesc]) -> Result<Vec<TensorDesc>>;
    fn on_device(&self, inputs: &[TensorDesc], device: &Profile) -> Rc<dyn AnyOp>;
    fn schedule(&self, inputs: &[TensorDesc], device: &Profile) -> Result<Schedule>;
    fn tuned_schedules(&self, inputs: &[TensorDesc], device: &Profile) -> Result<Vec<Schedule>>;
    fn formula<'a>(&'a self, operands: &'a Operands, output: usize) -> Formula<'a>;
    fn run(&self, call: &Call<'_>) -> Result<Vec<AnyTensor>>;
}

impl<O: Conformance> AnyOp for O {
    fn type_name(&self) -> &'static str {
        let path = std::any::type_name::<O>();
        let path = path.split_once('<').map_or(path, |(path, _arguments)| path);
        path.rsplit("::").next().unwrap_or(path)
    }

    fn sums_exactly(&self) -> bool {
        O::SUMS_EXACTLY
    }

    fn scratch_factor(&self) -> u64 {
        O::SCRATCH_FACTOR
    }

    fn outputs(&self, inputs: &[TensorDesc]) -> Result<Vec<TensorDesc>> {
        self.infer(inputs)
    }

    fn on_device(&self, inputs: &[TensorDesc], device: &Profile) -> Rc<dyn AnyOp> {
        Rc::new(self.for_device(inputs, device))
    }

    fn schedule(&self, inputs: &[TensorDesc], device: &Profile) -> Result<Schedule> {
        Schedule::new(self, inputs, device)
    }

    fn tuned_schedules(&self, inputs: &[TensorDesc], device: &Profile) -> Result<Vec<Schedule>> {
        let mut schedules = Vec::new();
        let mut most_tunings = 1;
        while schedules.len() < most_tunings {
            let number = schedules.len();
            let schedule = Schedule::tuned(self, inputs, device, |task| {
                let mut tunings = task.tunings(device);
                most_tunings = most_tunings.max(tunings.len());
                Ok(tunings.swap_remove(number % tunings.len()))
            })?;
            schedules.push(schedule);
        }
        Ok(schedules)
    }

    fn formula<'a>(&'a self, operands: &'a Operands, output: usize) -> Formula<'a> {
        Box::new(self.reference(operands, output))
    }

    fn run(&self, call: &Call<'_>) -> Result<Vec<AnyTensor>> {
        self.call(call)
    }
}
