//! Views, chains, reductions, scans, sorts and transforms against ndarray and rustfft, on seeded
//! random shapes and views. Every other seed runs with bindings so small that the work is cut into
//! pieces.
//!
//! `WGSURE_ARRAY_SEEDS=N` gives a longer run.

mod chains;
mod errors;
mod fft;
mod lines;
mod operands;
mod scratch;
mod views;

use crate::gpu;
use fastrand::Rng;
use ndarray::{ArrayD, Axis, IxDyn};
use std::fmt::Debug;
use wgsure::internal::{Instruments, with_instruments};
use wgsure::{Element, Gpu, Result, Slice, Tensor};

const SMALL_BINDING_BYTES: u64 = 2_048;

/// Returns a device on which an element that nothing wrote is a NaN, with bindings of at most
/// `bytes`.
fn poisoning(gpu: &Gpu, bytes: u64) -> Gpu {
    let instruments = Instruments {
        poisons_outputs: true,
        dispatch_log: None,
    };
    with_instruments(gpu, instruments, |device| {
        device.max_binding_bytes = device.max_binding_bytes.min(bytes)
    })
    .unwrap()
}

/// One run of a property.
struct Trial {
    gpu: Gpu,
    rng: Rng,
}

/// Returns how many seeds to run, where a quick run has `count`.
fn seed_count(count: u64) -> u64 {
    std::env::var("WGSURE_ARRAY_SEEDS").map_or(count, |text| text.parse().unwrap())
}

fn for_seeds(count: u64, property: impl Fn(&mut Trial) -> Result<()>) {
    for_seeds_with_bindings(count, SMALL_BINDING_BYTES, property);
}

fn for_seeds_with_bindings(
    count: u64,
    small_bytes: u64,
    property: impl Fn(&mut Trial) -> Result<()>,
) {
    let gpu = gpu();
    let gpus = [poisoning(&gpu, u64::MAX), poisoning(&gpu, small_bytes)];
    for seed in 0..seed_count(count) {
        println!("seed {seed}");
        let mut trial = Trial {
            gpu: gpus[seed as usize % 2].clone(),
            rng: Rng::with_seed(seed),
        };
        property(&mut trial).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
    }
}

/// The same array on the device and on the host.
struct Both<T = f32> {
    tensor: Tensor<T>,
    array: ArrayD<T>,
}

impl Trial {
    /// Draws one to four sizes, with about `most` elements at most.
    fn shape(&mut self, most: usize) -> Vec<usize> {
        let mut room = most as f64;
        let mut shape = Vec::new();
        for _ in 0..self.rng.usize(1..=4) {
            let size = room.powf(self.rng.f64().sqrt()) as usize;
            shape.push(if size > 3 && self.rng.bool() {
                size.next_multiple_of(4)
            } else {
                size.max(1)
            });
            room /= size.max(1) as f64;
        }
        self.rng.shuffle(&mut shape);
        shape
    }

    /// Draws a view of `shape` that may be permuted, sliced with steps, and reversed.
    fn view_of<T: Element>(
        &mut self,
        shape: &[usize],
        mut value: impl FnMut(&mut Rng) -> T,
    ) -> Result<Both<T>> {
        let rng = &mut self.rng;
        let mut order = Vec::from_iter(0..shape.len());
        if rng.bool() {
            rng.shuffle(&mut order);
        }
        let mut stored_shape = vec![0; shape.len()];
        let mut cuts = Vec::new();
        for (&size, &stored_axis) in shape.iter().zip(&order) {
            let step: isize = [1, 1, 1, 1, 2, -1, -2][rng.usize(..7)];
            let start = [0, 0, 1, 4][rng.usize(..4)].min(size);
            let end = start + size * step.unsigned_abs();
            stored_shape[stored_axis] = end;
            cuts.push((start..end, step));
        }
        let stored = ArrayD::from_shape_simple_fn(IxDyn(&stored_shape), || value(rng));
        let mut tensor = self.gpu.tensor_from_array(&stored)?.permute(&order)?;
        let mut array = stored.permuted_axes(order);
        for (axis, (range, step)) in cuts.into_iter().enumerate() {
            tensor = tensor.slice_axis(axis, Slice::from(range.clone()).step(step))?;
            array.slice_axis_inplace(Axis(axis), ndarray::Slice::from(range).step_by(step));
        }
        Ok(Both { tensor, array })
    }

    /// Draws a view of small whole numbers, whose sums are the same in any order.
    fn view(&mut self, shape: &[usize]) -> Result<Both> {
        self.view_of(shape, |rng| f32::from(rng.i8(-4..=4)))
    }

    /// Draws a view that broadcasts to `shape`.
    fn broadcast_view(&mut self, shape: &[usize]) -> Result<Both> {
        let first = if self.rng.bool() {
            0
        } else {
            self.rng.usize(..=shape.len())
        };
        let own = Vec::from_iter(
            shape[first..]
                .iter()
                .map(|&size| if self.rng.u8(..4) == 0 { 1 } else { size }),
        );
        self.view(&own)
    }
}

#[track_caller]
fn assert_same<T: Element + PartialEq + Debug>(actual: &Tensor<T>, expected: &ArrayD<T>) {
    assert_eq!(actual.to_array().unwrap(), expected);
}
