//! The calls of the library's products, convolutions and other layers.

use super::Run;
use crate::Result;
use crate::data::{DeviceTensor, Shape, map_storage};
use crate::ir::{Conv, Instruction, Op};
use wgsure::attention::{Attention, attention};
use wgsure::conv::{self, Conv2d, ConvTranspose};
use wgsure::linalg::{self, Matmul};
use wgsure::norm::{Norm, layer_norm, rms_norm};
use wgsure::{Expr, Tensor, pool, resize, softmax};

/// Returns the shape of a signal as that of an image with one row.
fn as_image(sizes: &[usize]) -> Shape {
    match *sizes {
        [images, channels, length] => Shape::from_slice(&[images, channels, 1, length]),
        _ => sizes.into(),
    }
}

impl Run<'_> {
    /// Returns the shape in which the kernel of a product or a convolution gives its result. The
    /// rows of a whole batch that one matrix multiplies are one matrix, which fills the tiles better.
    fn kernel_shape(&self, kernel: &Instruction) -> Shape {
        match (&kernel.op, &self.instruction(kernel.operands[1]).shape[..]) {
            (Op::Matmul, &[_, columns]) => Shape::from_slice(&[kernel.len() / columns, columns]),
            (Op::Matmul, _) => kernel.shape.clone(),
            _ => as_image(&kernel.shape),
        }
    }

    /// Returns a tensor that broadcasts to the result of `kernel` as one that broadcasts to its
    /// [`kernel_shape`](Self::kernel_shape).
    pub(super) fn as_kernel_sees(
        &self,
        tensor: &DeviceTensor,
        kernel: &Instruction,
    ) -> Result<DeviceTensor> {
        let shape = self.kernel_shape(kernel);
        if shape == kernel.shape {
            return Ok(tensor.clone());
        }
        Ok(map_storage!(tensor, |tensor| tensor
            .broadcast_to(&kernel.shape)?
            .reshape(&shape)?))
    }

    /// Runs a matrix product or a convolution, into `slot` if there is one.
    pub(super) fn product(
        &self,
        kernel: &Instruction,
        epilogue: Option<Expr>,
        slot: Option<DeviceTensor>,
    ) -> Result<DeviceTensor> {
        let shape = self.kernel_shape(kernel);
        let target = slot.map(|slot| slot.reshape(&shape)).transpose()?;
        let result = match &kernel.op {
            Op::Conv(conv) => self.convolve(kernel, conv, epilogue.as_ref(), target)?,
            _ => self.multiply(kernel, epilogue.as_ref(), target)?,
        };
        result.reshape(&kernel.shape)
    }

    /// Returns an operand as a row.
    fn row(&self, kernel: &Instruction, number: usize) -> Result<DeviceTensor> {
        let len = self.instruction(kernel.operands[number]).len();
        self.operand(kernel, number)?.reshape(&[len])
    }

    fn multiply(
        &self,
        kernel: &Instruction,
        epilogue: Option<&Expr>,
        target: Option<DeviceTensor>,
    ) -> Result<DeviceTensor> {
        let right = self.operand(kernel, 1)?;
        let mut left = self.operand(kernel, 0)?.clone();
        if let &[k, columns] = right.shape() {
            left = left.reshape(&[kernel.len() / columns, k])?;
        }
        let bias = (kernel.operands.len() > 2)
            .then(|| self.row(kernel, 2))
            .transpose()?;
        let mut options = Matmul::new().precision(self.context.precision);
        options = match &bias {
            Some(DeviceTensor::F16(bias)) => options.bias_f16(bias),
            Some(bias) => options.bias(bias.typed()?),
            None => options,
        };
        if let Some(epilogue) = epilogue {
            options = options.epilogue(epilogue);
        }
        match (&left, target) {
            (DeviceTensor::F16(left), None) => {
                Ok(linalg::matmul_f16(left, right.typed()?, &options)?.into())
            }
            (_, None) => Ok(linalg::matmul(left.typed()?, right.typed()?, &options)?.into()),
            (DeviceTensor::F16(left), Some(target)) => {
                linalg::matmul_f16_into(
                    left,
                    right.typed()?,
                    &options,
                    &mut target.typed()?.view(),
                )?;
                Ok(target)
            }
            (_, Some(target)) => {
                linalg::matmul_into(
                    left.typed()?,
                    right.typed()?,
                    &options,
                    &mut target.typed()?.view(),
                )?;
                Ok(target)
            }
        }
    }

    fn convolve(
        &self,
        kernel: &Instruction,
        conv: &Conv,
        epilogue: Option<&Expr>,
        target: Option<DeviceTensor>,
    ) -> Result<DeviceTensor> {
        let images = |number: usize| {
            let tensor = self.operand(kernel, number)?;
            tensor.reshape(&as_image(tensor.shape()))
        };
        let input = images(0)?;
        let weights = images(1)?;
        let bias = conv.has_bias.then(|| self.row(kernel, 2)).transpose()?;
        let residual = conv
            .has_residual
            .then(|| images(kernel.operands.len() - 1))
            .transpose()?;
        let mut options = Conv2d::new()
            .stride(conv.stride)
            .dilation(conv.dilation)
            .uneven_padding(conv.padding[0], conv.padding[1])
            .groups(conv.groups)
            .clip(conv.low, conv.high)
            .precision(self.context.precision);
        options = match &bias {
            Some(DeviceTensor::F16(bias)) => options.bias_f16(bias),
            Some(bias) => options.bias(bias.typed()?),
            None => options,
        };
        options = match &residual {
            Some(DeviceTensor::F16(residual)) => options.residual_f16(residual),
            Some(residual) => options.residual(residual.typed()?),
            None => options,
        };
        if let Some(epilogue) = epilogue {
            options = options.epilogue(epilogue);
        }
        match (&input, target) {
            (DeviceTensor::F16(input), None) => {
                Ok(conv::conv2d_f16(input, weights.typed()?, &options)?.into())
            }
            (_, None) => Ok(conv::conv2d(input.typed()?, weights.typed()?, &options)?.into()),
            (DeviceTensor::F16(input), Some(target)) => {
                conv::conv2d_f16_into(
                    input,
                    weights.typed()?,
                    &options,
                    &mut target.typed()?.view(),
                )?;
                Ok(target)
            }
            (_, Some(target)) => {
                conv::conv2d_into(
                    input.typed()?,
                    weights.typed()?,
                    &options,
                    &mut target.typed()?.view(),
                )?;
                Ok(target)
            }
        }
    }

    /// Runs one of the layers that take no chain and no slot.
    pub(super) fn layer(&self, instruction: &Instruction) -> Result<DeviceTensor> {
        if let (Op::Pool { windows, is_max }, DeviceTensor::F16(input)) =
            (&instruction.op, self.operand(instruction, 0)?)
        {
            let pooled = if *is_max {
                pool::max_pool2d_f16(input, windows)
            } else {
                pool::average_pool2d_f16(input, windows)
            };
            return Ok(pooled?.into());
        }
        let mut operands = smallvec::SmallVec::<[&Tensor; 4]>::new();
        for &operand in &instruction.operands {
            operands.push(self.tensor(operand)?.typed()?);
        }
        let input = operands[0];
        let result = match instruction.op {
            Op::Softmax {
                axis,
                is_logarithm: false,
            } => softmax::softmax(input, axis),
            Op::Softmax {
                axis,
                is_logarithm: true,
            } => softmax::log_softmax(input, axis),
            Op::Pool {
                ref windows,
                is_max: true,
            } => pool::max_pool2d(input, windows),
            Op::Pool {
                ref windows,
                is_max: false,
            } => pool::average_pool2d(input, windows),
            Op::Resize {
                interpolation,
                axis_count,
            } => resize::resize(
                input,
                &instruction.shape[instruction.shape.len() - axis_count..],
                interpolation,
            ),
            Op::Norm(norm) => {
                let mut options = Norm::new().epsilon(norm.epsilon);
                if norm.has_weight {
                    options = options.weight(operands[1]);
                }
                if norm.has_bias {
                    options = options.bias(operands[operands.len() - 1]);
                }
                if norm.is_centred {
                    layer_norm(input, &options)
                } else {
                    rms_norm(input, &options)
                }
            }
            Op::Attention { scale } => {
                let mut options = Attention::new().scale(scale);
                if let Some(mask) = operands.get(3) {
                    options = options.mask(mask);
                }
                attention(input, operands[1], operands[2], &options)
            }
            Op::ConvTranspose(ref conv) => {
                let mut options = ConvTranspose::new()
                    .stride(conv.stride)
                    .dilation(conv.dilation)
                    .padding(conv.padding)
                    .output_padding(conv.output_padding)
                    .groups(conv.groups);
                if let Some(bias) = operands.get(2) {
                    options = options.bias(bias);
                }
                conv::conv_transpose(input, operands[1], &options)
            }
            ref op => unreachable!("{op:?} is no layer"),
        };
        Ok(result?.into())
    }
}
