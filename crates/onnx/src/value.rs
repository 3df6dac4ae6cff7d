//! The inputs and outputs of a model.

use crate::data::{
    Constant, DataType, DeviceTensor, Element, Elements, MAX_HOST_ELEMENTS, Stored, shape,
};
use crate::error::{ensure, error};
use crate::execute::Checks;
use crate::{Error, Result};
use std::fmt;
use std::sync::Arc;
use wgsure::{Gpu, Tensor};

/// An input or an output of a model. An output stays on the GPU until you read it, and can be the
/// input of another run as it is. A clone shares the elements.
///
/// ```
/// use wgsure_onnx::{DataType, Value};
///
/// let gpu = wgsure::Gpu::new()?;
/// let tokens = Value::new(&gpu, &[101i64, 7592, 102], [1, 3])?;
/// assert_eq!(tokens.data_type(), DataType::I64);
/// let image = Value::from(gpu.full(0.5f32, [1, 3, 8, 8])?);
/// assert_eq!(image.to_vec::<f32>()?[0], 0.5);
/// # Ok::<(), wgsure_onnx::Error>(())
/// ```
#[derive(Clone)]
pub struct Value {
    pub(crate) data_type: DataType,
    pub(crate) place: Place,
}

#[derive(Clone)]
pub(crate) enum Place {
    /// A small value waits on the host, since it may be a shape that no kernel reads.
    Host { constant: Arc<Constant>, gpu: Gpu },
    Device {
        tensor: DeviceTensor,
        /// They explain an error that a read of it may give.
        checks: Checks,
    },
}

impl Value {
    /// Takes `elements` in row-major order. They are uploaded now, unless they are few.
    pub fn new<T: Element>(gpu: &Gpu, elements: &[T], shape: impl AsRef<[usize]>) -> Result<Self> {
        Self::of_elements(gpu, &T::wrap(elements), shape.as_ref())
    }

    /// Returns the booleans that are true where `mask` is not 0.
    pub fn from_mask(mask: &Tensor<u32>) -> Result<Self> {
        let tensor = mask.ne(0).cast::<i32>().eval()?;
        Ok(Self::on_device(
            DataType::Bool,
            tensor.into(),
            Checks::default(),
        ))
    }

    pub(crate) fn of_elements(gpu: &Gpu, elements: &Elements<'_>, shape: &[usize]) -> Result<Self> {
        let len = shape::checked_len(shape)?;
        ensure!(
            elements.len() == len,
            Input,
            "the shape {shape:?} needs {len} elements, not {}",
            elements.len()
        );
        if len <= MAX_HOST_ELEMENTS {
            return Ok(Self::on_host(
                gpu,
                Constant::of_elements(elements, shape).into(),
            ));
        }
        let tensor = elements.upload(gpu, shape)?;
        Ok(Self::on_device(
            elements.data_type(),
            tensor,
            Checks::default(),
        ))
    }

    pub(crate) fn on_host(gpu: &Gpu, constant: Arc<Constant>) -> Self {
        let gpu = gpu.clone();
        Self {
            data_type: constant.data_type,
            place: Place::Host { constant, gpu },
        }
    }

    pub(crate) fn on_device(data_type: DataType, tensor: DeviceTensor, checks: Checks) -> Self {
        let place = Place::Device { tensor, checks };
        Self { data_type, place }
    }

    /// Returns these integers of `int32` as `int64`.
    pub(crate) fn as_int64(&self) -> Self {
        match &self.place {
            Place::Host { constant, gpu } => Self::on_host(
                gpu,
                Constant::new(DataType::I64, &constant.shape, constant.numbers.clone()).into(),
            ),
            Place::Device { .. } => Self {
                data_type: DataType::I64,
                ..self.clone()
            },
        }
    }

    /// Returns the type of its elements.
    pub fn data_type(&self) -> DataType {
        self.data_type
    }

    /// Returns the size along each axis.
    pub fn shape(&self) -> &[usize] {
        match &self.place {
            Place::Host { constant, .. } => &constant.shape,
            Place::Device { tensor, .. } => tensor.shape(),
        }
    }

    /// Waits for it, and returns its elements in row-major order. `T` must be their type.
    ///
    /// What only the data can show is reported here: an index out of range, or an `i64` that
    /// outgrew the device's 32 bits.
    pub fn to_vec<T: Element>(&self) -> Result<Vec<T>> {
        T::unwrap(self.elements()?).ok_or_else(|| {
            error!(
                Input,
                "a value of {} cannot be read as {}",
                self.data_type,
                T::DATA_TYPE
            )
        })
    }

    /// Returns it as a tensor, without waiting. Integers of both sizes and booleans are a
    /// `Tensor<i32>`. The tensor may share its memory with this value.
    ///
    /// An error that [`to_vec`](Self::to_vec) would give stays with the tensor, and with all that
    /// is computed from it, as a [`wgsure::Error::Element`].
    pub fn to_tensor<T: Stored>(&self) -> Result<Tensor<T>> {
        let tensor = match &self.place {
            Place::Host { constant, gpu } => &constant.elements().upload(gpu, &constant.shape)?,
            Place::Device { tensor, .. } => tensor,
        };
        Ok(tensor.typed()?.view())
    }

    /// Returns it on the device, where it must not be written.
    pub(crate) fn tensor(&self) -> Result<&DeviceTensor> {
        match &self.place {
            Place::Host { constant, gpu } => constant.on_device(gpu),
            Place::Device { tensor, .. } => Ok(tensor),
        }
    }

    /// Returns it on the host, and waits for it if it is not there.
    pub(crate) fn constant(&self) -> Result<Arc<Constant>> {
        match &self.place {
            Place::Host { constant, .. } => Ok(constant.clone()),
            Place::Device { .. } => {
                Ok(Constant::of_elements(&self.elements()?, self.shape()).into())
            }
        }
    }

    fn elements(&self) -> Result<Elements<'_>> {
        match &self.place {
            Place::Host { constant, .. } => Ok(constant.elements()),
            Place::Device { tensor, checks } => {
                let explain = |cause| checks.explain(Error::from(cause));
                tensor.download(self.data_type).map_err(explain)
            }
        }
    }
}

/// Nothing is copied. A `Tensor<i32>` also serves an input of `int64`.
impl<T: Stored> From<Tensor<T>> for Value {
    fn from(tensor: Tensor<T>) -> Self {
        let tensor = DeviceTensor::from(tensor);
        Self::on_device(tensor.storage(), tensor, Checks::default())
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Value<{}>{:?}", self.data_type, self.shape())
    }
}
