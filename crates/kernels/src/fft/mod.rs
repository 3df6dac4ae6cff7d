//! Discrete Fourier transforms of any length, along any axes.
//!
//! A complex tensor is one of `f32` whose last axis holds the real and the imaginary part, as a
//! slice of `num_complex::Complex32` lies in memory. That axis does not count among the axes of a
//! transform, so `-1` is the one before it. Other axes are a batch. As in NumPy, an inverse divides
//! by the number of points.

mod bluestein;
mod long;
mod op;
mod passes;

#[doc(hidden)]
pub use op::{FftOp, FftParams, Form};
pub(crate) use passes::is_smooth;

use crate::lines::around;
use crate::{Axes, Error, Expr, Result, Tensor};
use bluestein::Chirp;
use wgsure_plan::axes_of;
use wgsure_runtime::internal::{profile, table};

const MAX_LENGTH: usize = 1 << 28;

/// Returns the transform of a complex `signal` along `axes`: one axis for NumPy's `fft`, and
/// several for its `fft2` and `fftn`.
///
/// ```
/// use wgsure::fft::{fft, ifft};
///
/// let gpu = wgsure::Gpu::new()?;
/// let signal = gpu.tensor(&[0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 0.0], [4, 2])?;
/// let spectrum = fft(&signal, -1)?;
/// assert_eq!(spectrum.to_vec()?, [1.0, 0.0, 0.0, -1.0, -1.0, 0.0, 0.0, 1.0]);
/// assert_eq!(ifft(&spectrum, -1)?.to_vec()?, signal.to_vec()?);
/// # Ok::<(), wgsure::Error>(())
/// ```
pub fn fft(signal: &Tensor, axes: impl Axes) -> Result<Tensor> {
    along_axes(
        signal,
        &transformed_axes(complex_shape(signal)?, &axes)?,
        false,
    )
}

/// Undoes [`fft`].
pub fn ifft(spectrum: &Tensor, axes: impl Axes) -> Result<Tensor> {
    along_axes(
        spectrum,
        &transformed_axes(complex_shape(spectrum)?, &axes)?,
        true,
    )
}

/// Returns the complex transform of a real `signal` along `axes`. Along the last of those, `n`
/// points give only the first `n / 2 + 1`, since the others are their conjugates.
///
/// ```
/// use wgsure::fft::{irfft, rfft};
///
/// let gpu = wgsure::Gpu::new()?;
/// let signal = gpu.tensor(&[1.0, 2.0, 3.0, 4.0], [4])?;
/// let spectrum = rfft(&signal, 0)?;
/// assert_eq!(spectrum.to_vec()?, [10.0, 0.0, -2.0, 2.0, -2.0, 0.0]);
/// assert_eq!(irfft(&spectrum, 0, 4)?.to_vec()?, [1.0, 2.0, 3.0, 4.0]);
/// # Ok::<(), wgsure::Error>(())
/// ```
pub fn rfft(signal: &Tensor, axes: impl Axes) -> Result<Tensor> {
    let mut axes = transformed_axes(signal.shape(), &axes)?;
    let axis = axes.remove(axes.len() - 1);
    let line = Transform {
        axis,
        length: signal.shape()[axis],
        is_inverse: false,
        input: Form::Real,
    };
    along_axes(&line.run(&signal.unsqueeze(-1)?)?, &axes, false)
}

/// Undoes [`rfft`]. The result has `length` points along the last of `axes`, which the spectrum
/// alone does not tell. As in NumPy, the spectrum is cut or filled with zeros to fit.
pub fn irfft(spectrum: &Tensor, axes: impl Axes, length: usize) -> Result<Tensor> {
    let mut axes = transformed_axes(complex_shape(spectrum)?, &axes)?;
    let axis = axes.remove(axes.len() - 1);
    if length == 0 {
        return Err(Error::Argument(
            "a transform needs a length of at least 1".into(),
        ));
    }
    let line = Transform {
        axis,
        length,
        is_inverse: true,
        input: Form::Hermitian,
    };
    let needed = spectrum.slice_axis(axis, ..spectrum.shape()[axis].min(length / 2 + 1))?;
    line.run(&along_axes(&needed, &axes, true)?)?.squeeze(-1)
}

/// Returns the elementwise product of two complex tensors, whose shapes broadcast.
///
/// ```
/// let gpu = wgsure::Gpu::new()?;
/// let i = gpu.tensor(&[0.0, 1.0], [2])?;
/// assert_eq!(wgsure::fft::multiply(&i, &i)?.to_vec()?, [-1.0, 0.0]);
/// # Ok::<(), wgsure::Error>(())
/// ```
pub fn multiply(a: &Tensor, b: &Tensor) -> Result<Expr> {
    complex_shape(a)?;
    complex_shape(b)?;
    let signs = table(a.gpu(), "signs", &[], &[2], || vec![-1.0, 1.0])?;
    Ok(a * b.slice_axis(-1, ..1)? + a.flip(-1)? * b.slice_axis(-1, 1..)? * signs)
}

/// Returns the shape of a complex tensor, without the axis of its parts.
fn complex_shape(tensor: &Tensor) -> Result<&[usize]> {
    match tensor.shape() {
        [shape @ .., 2] => Ok(shape),
        shape => Err(Error::Shape(format!(
            "a complex tensor has a last axis of 2, for its parts, and not the shape {shape:?}; `rfft` takes a real one"
        ))),
    }
}

fn transformed_axes(shape: &[usize], axes: &impl Axes) -> Result<Vec<usize>> {
    let axes = axes_of(shape, axes).map_err(|error| {
        Error::Shape(format!(
            "{error}; the last axis of a complex tensor does not count"
        ))
    })?;
    if axes.is_empty() || axes.iter().any(|&axis| shape[axis] == 0) {
        return Err(Error::Shape(format!(
            "a transform needs at least one axis, and points along each, not the axes {axes:?} of {shape:?}"
        )));
    }
    Ok(axes)
}

fn along_axes(signal: &Tensor, axes: &[usize], is_inverse: bool) -> Result<Tensor> {
    let mut result = signal.view();
    for &axis in axes {
        let line = Transform {
            axis,
            length: signal.shape()[axis],
            is_inverse,
            input: Form::Complex,
        };
        result = line.run(&result)?;
    }
    Ok(result)
}

/// A transform along one axis.
struct Transform {
    axis: usize,
    length: usize,
    is_inverse: bool,
    input: Form,
}

impl Transform {
    /// The last axis of `signal` and of the result holds the one or two parts of a point.
    fn run(&self, signal: &Tensor) -> Result<Tensor> {
        /// Lines that lie side by side are cut apart by one copy command for each point. Past this
        /// many, it is far quicker to transpose them.
        const MOST_POINTS_TO_CUT: usize = 1 << 12;
        let device = profile(signal.gpu());
        let most_points = device.max_binding_bytes as usize / 8;
        let fits = |length: usize| length <= most_points;
        if self.length > MAX_LENGTH {
            return Err(Error::TooLarge(format!(
                "a transform of {} points is past the limit of {MAX_LENGTH}",
                self.length
            )));
        }
        let chirp = Chirp {
            length: self.length,
            is_inverse: self.is_inverse,
        };
        let is_direct = is_smooth(self.length);
        let length = if is_direct {
            self.length
        } else {
            chirp.padded_length()
        };
        if !fits(length) {
            return self.run_past_binding(signal);
        }

        let last = signal.shape().len() - 1;
        let [outer, stored_length, inner] = around(&signal.shape()[..last], self.axis);
        if inner > 1 && length > MOST_POINTS_TO_CUT && !fits(length * inner) {
            let along_rows = Self {
                axis: last - 1,
                ..*self
            };
            return along_rows
                .run(&signal.swap_axes(self.axis, -2)?)?
                .swap_axes(self.axis, -2)?
                .contiguous();
        }
        let mut op = FftOp::new(device, length, inner);
        op.is_inverse = self.is_inverse;
        op.input = self.input;
        op.signal_length = self.length;
        op.output_length = if self.input == Form::Real {
            self.length / 2 + 1
        } else {
            self.length
        };
        op.has_real_output = self.input == Form::Hermitian;

        let lines = signal.reshape([outer, stored_length, inner, signal.shape()[last]])?;
        let scale = if self.is_inverse {
            (self.length as f64).recip() as f32
        } else {
            1.0
        };
        let result = if is_direct {
            op.run(&lines, &[], scale)?
        } else {
            chirp.run(&op, &lines, scale)?
        };
        let mut shape = signal.shape().to_vec();
        shape[self.axis] = op.output_length;
        shape[last] = result.shape()[3];
        result.reshape(shape)
    }
}
