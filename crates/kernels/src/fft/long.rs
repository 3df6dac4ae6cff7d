//! Transforms whose lines are too long for one binding. They are put together from shorter
//! transforms and elementwise products, which can each be cut into pieces.

use super::bluestein::Chirp;
use super::passes::root_of_unity;
use super::{Form, Transform, along_axes, multiply};
use crate::array::{concat, pad};
use crate::{Result, Tensor, s};
use wgsure_runtime::internal::tensor_from_fn;

impl Transform {
    /// Does as [`run`](Self::run).
    pub(super) fn run_past_binding(&self, signal: &Tensor) -> Result<Tensor> {
        let lines = signal.swap_axes(self.axis, -2)?;
        let (batch, &[stored_length, parts]) = lines
            .shape()
            .split_last_chunk()
            .expect("a signal has points and parts");
        let rows =
            self.as_complex(&lines.reshape([batch.iter().product(), stored_length, parts])?)?;
        let results =
            match (2..=self.length.isqrt()).rfind(|&divisor| self.length.is_multiple_of(divisor)) {
                Some(divisor) => self.in_four_steps(&rows, divisor)?,
                None => self.by_convolution(&rows)?,
            };
        let wanted = match self.input {
            Form::Complex => results,
            Form::Real => results.slice(s![.., ..=self.length / 2])?,
            Form::Hermitian => results.slice(s![.., .., ..1])?,
        };
        wanted
            .reshape([batch, &wanted.shape()[1..]].concat())?
            .swap_axes(self.axis, -2)?
            .contiguous()
    }

    /// Returns `rows` with all the parts and points that their form leaves out.
    fn as_complex(&self, rows: &Tensor) -> Result<Tensor> {
        match self.input {
            Form::Complex => rows.contiguous(),
            Form::Real => pad(rows, &[[0, 0], [0, 0], [0, 1]], 0.0),
            Form::Hermitian => {
                let half = pad(
                    rows,
                    &[[0, 0], [0, self.length / 2 + 1 - rows.shape()[1]], [0, 0]],
                    0.0,
                )?;
                let signs = rows.gpu().tensor(&[1.0, -1.0], [2])?;
                let mirrored = half.slice(s![.., 1..self.length.div_ceil(2);-1])? * signs;
                concat(&[half, mirrored.eval()?], 1)
            }
        }
    }

    /// Takes each row as a matrix of `height` rows, and transforms its columns and then its rows,
    /// with the roots of unity in between. That is Bailey's four-step method.
    fn in_four_steps(&self, rows: &Tensor, height: usize) -> Result<Tensor> {
        let width = self.length / height;
        let sign = if self.is_inverse { -1.0 } else { 1.0 };
        let roots = tensor_from_fn(
            rows.gpu(),
            &[height, width, 2],
            |first, parts: &mut [f32]| {
                for (position, part) in (first..).zip(parts) {
                    let point = position / 2;
                    let [re, im] =
                        root_of_unity((point / width * (point % width)) as u64, self.length as u64);
                    *part = [re, sign * im][position % 2] as f32;
                }
            },
        )?;
        let mut matrices = along_axes(
            &rows.reshape([rows.shape()[0], height, width, 2])?,
            &[1],
            self.is_inverse,
        )?;
        matrices = multiply(&matrices, &roots)?.eval()?;
        matrices = along_axes(&matrices, &[2], self.is_inverse)?;
        matrices.swap_axes(1, 2)?.reshape(rows.shape())
    }

    /// Takes a prime length by Bluestein's method.
    fn by_convolution(&self, rows: &Tensor) -> Result<Tensor> {
        let method = Chirp {
            length: self.length,
            is_inverse: self.is_inverse,
        };
        let [chirp, filter] = method.tables(rows.gpu())?;
        let padded_length = method.padded_length();
        let mut signal = multiply(rows, &chirp)?.eval()?;
        signal = pad(
            &signal,
            &[[0, 0], [0, padded_length - self.length], [0, 0]],
            0.0,
        )?;
        signal = along_axes(&signal, &[1], false)?;
        // The filter is divided by the padded length already, and the inverse will do that again.
        signal = (multiply(&signal, &filter)? * padded_length as f32).eval()?;
        signal = along_axes(&signal, &[1], true)?;
        let scale = if self.is_inverse {
            (self.length as f32).recip()
        } else {
            1.0
        };
        (multiply(&signal.slice(s![.., ..self.length])?, &chirp)? * scale).eval()
    }
}
