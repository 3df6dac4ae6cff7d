//! The operands of one run of a case, on the host and on a device.

use crate::Array;
use wgsure::internal::{AnyTensor, View, execute_all, execute_all_into};
use wgsure::{Element, Gpu, Result, Tensor};
use wgsure_plan::{Op, Scalars, TensorDesc};

/// All that a reference may read.
#[derive(Clone)]
pub struct Operands {
    /// The tensors that hold the inputs.
    pub inputs: Vec<Array>,
    /// The inputs as the operation sees them.
    pub descs: Vec<TensorDesc>,
    /// What the first output holds before the call, if the operation reads that.
    pub old_output: Option<Array>,
    /// The scalars of the call.
    pub scalars: Scalars,
}

impl Operands {
    /// Returns the elements of an input of `f32`.
    pub fn floats(&self, input: usize) -> &[f32] {
        self.inputs[input].values()
    }

    /// Returns where the element of an input with this row-major index lies in the tensor that
    /// holds it.
    pub fn place(&self, input: usize, mut index: usize) -> usize {
        let view = &self.descs[input];
        let mut place = view.offset();
        for (dimension, &size) in view.shape().iter().enumerate().rev() {
            let along = index % size;
            index /= size;
            place += view.strides()[dimension]
                * if view.is_reversed(dimension) {
                    size - 1 - along
                } else {
                    along
                };
        }
        place
    }

    /// Returns the element of an input with this row-major index, through its view.
    pub fn number(&self, input: usize, index: usize) -> f64 {
        self.inputs[input].number(self.place(input, index))
    }

    /// Returns the shape of an input that has `N` dimensions.
    pub fn shape<const N: usize>(&self, input: usize) -> [usize; N] {
        let shape = self.descs[input].shape();
        shape
            .try_into()
            .expect("the case gives the input this many dimensions")
    }

    /// Returns the `u32` scalar of this name.
    pub fn word(&self, name: &str) -> u32 {
        match self.scalars.bits(name) {
            Some(bits) => bits,
            None => panic!("the case gives no scalar `{name}`"),
        }
    }

    /// Returns the `f32` scalar of this name.
    pub fn scalar(&self, name: &str) -> f32 {
        f32::from_bits(self.word(name))
    }
}

/// The operands of a case, on a device.
pub struct Call<'a> {
    /// The device.
    pub gpu: Gpu,
    /// The same operands on the host.
    pub operands: &'a Operands,
    inputs: Vec<AnyTensor>,
    old_output: Option<AnyTensor>,
}

impl<'a> Call<'a> {
    /// Copies `operands` to `gpu`.
    pub fn upload(gpu: &Gpu, operands: &'a Operands) -> Result<Self> {
        let mut inputs = Vec::new();
        for input in &operands.inputs {
            inputs.push(input.upload(gpu)?);
        }
        let old_output = match &operands.old_output {
            Some(array) => Some(array.upload(gpu)?),
            None => None,
        };
        Ok(Self {
            gpu: gpu.clone(),
            operands,
            inputs,
            old_output,
        })
    }

    /// Returns the input of this number.
    pub fn input<T: Element>(&self, number: usize) -> Result<Tensor<T>> {
        self.inputs[number].typed()
    }

    /// Returns the input of this number, as the view that the case describes.
    pub fn view<T: Element>(&self, number: usize) -> Result<Tensor<T>> {
        self.inputs[number]
            .viewed(self.operands.descs[number].clone())
            .typed()
    }

    /// Returns the input of this number, if the case has that many.
    pub fn optional_input<T: Element>(&self, number: usize) -> Result<Option<Tensor<T>>> {
        self.inputs.get(number).map(AnyTensor::typed).transpose()
    }

    /// Returns the tensor to compute into, if the case fills the output beforehand.
    pub fn old_output<T: Element>(&self) -> Result<Option<Tensor<T>>> {
        self.old_output.as_ref().map(AnyTensor::typed).transpose()
    }

    /// Hands `op` straight to the executor.
    pub fn execute(&self, op: &impl Op) -> Result<Vec<AnyTensor>> {
        let pairs = self.inputs.iter().zip(&self.operands.descs);
        let views = Vec::from_iter(pairs.map(|(tensor, desc)| tensor.viewed(desc.clone())));
        let inputs = views.iter().map(View::in_place);
        let scalars = &self.operands.scalars;
        let Some(output) = self.old_output.clone() else {
            return execute_all(&self.gpu, op, inputs, scalars);
        };
        let outputs = vec![output];
        execute_all_into(&self.gpu, op, inputs, scalars, &outputs)?;
        Ok(outputs)
    }
}
