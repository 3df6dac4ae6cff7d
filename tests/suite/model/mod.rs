//! Random sequences of calls, against a plain model on the host.
//!
//! A read gives the model's value or an error. It must be the value unless the model knows a reason
//! for an error, so a runtime that only ever failed would not pass.

mod host;

use crate::frames::Application;
use host::{Cell, Formula, Host, LENGTH, Operation, Place, State};
use wgsure::elementwise::{affine, gather};
use wgsure::internal::starve_pipelines;
use wgsure::linalg::{Gemv, gemv_into};
use wgsure::{Error, Kernel, Result, Tensor, wgpu};

const SEEDS: u64 = 24;
const STEPS: usize = 500;
const MAX_TENSORS: usize = 10;
/// Where tensors start in a buffer: aligned and not, apart and overlapping.
const STARTS: [usize; 5] = [0, 2, 4, 64, 65];
const BUFFER_LENGTH: usize = 72;

const INCREMENT: &str = "
    @group(0) @binding(0) var<storage> source: array<f32>;
    @group(0) @binding(1) var<storage, read_write> result: array<f32>;
    @compute @workgroup_size(4) fn main(@builtin(local_invocation_index) i: u32) { result[i] = source[i] + 1.0; }";

/// A real tensor, and where it lies in the model.
struct Held {
    tensor: Tensor,
    place: Place,
}

struct Buffer {
    buffer: wgpu::Buffer,
    memory: usize,
    has_failed_a_read: bool,
}

struct Frame {
    encoder: wgpu::CommandEncoder,
    operations: Vec<Operation>,
}

#[derive(Debug, Default)]
struct Tally {
    values: usize,
    errors: usize,
    frames_run: usize,
    frames_lost: usize,
}

/// The runtime and its model, which get the same calls.
struct World<'a> {
    app: &'a Application,
    increment: Kernel,
    rng: fastrand::Rng,
    host: Host,
    tensors: Vec<Held>,
    buffers: Vec<Buffer>,
    frames: Vec<Frame>,
    tally: &'a mut Tally,
}

impl World<'_> {
    fn step(&mut self) {
        if self.tensors.len() < 2 {
            return self.upload();
        }
        if self.tensors.len() > MAX_TENSORS {
            return self.drop_tensor();
        }
        match self.rng.u32(..100) {
            0..8 => self.upload(),
            8..16 => self.wrap_buffer(),
            16..24 => self.write(),
            24..44 => self.operate_now(),
            44..54 => self.record(),
            54..68 => self.end_frame(),
            68..72 => self.drop_tensor(),
            72 => self.destroy_buffer(),
            73 => starve_pipelines(&self.app.gpu, self.rng.u64(1..=2)),
            74 => {
                self.app.gpu.flush().unwrap();
                self.host.note_submitted();
            }
            _ => {
                let index = self.any_tensor();
                self.read(index);
            }
        }
    }

    fn any_tensor(&mut self) -> usize {
        self.rng.usize(..self.tensors.len())
    }

    fn values(&mut self, count: usize) -> Vec<f32> {
        (0..count).map(|_| f32::from(self.rng.i8(1..))).collect()
    }

    fn allocate(&mut self, values: &[f32], bit: u64) -> Place {
        self.host.allocate(
            values.iter().map(|&value| Cell::holding(value)).collect(),
            bit,
        )
    }

    fn is_lent(&self, place: Place) -> bool {
        let mut operations = self.frames.iter().flat_map(|frame| &frame.operations);
        operations
            .any(|operation| operation.source.overlaps(place) || operation.target.overlaps(place))
    }

    fn upload(&mut self) {
        let gpu = &self.app.gpu;
        let mut values = vec![0.0; LENGTH];
        let tensor = if self.rng.bool() {
            gpu.zeros([LENGTH])
        } else {
            values = self.values(LENGTH);
            gpu.tensor(&values, [LENGTH])
        };
        let place = self.allocate(&values, 0);
        self.tensors.push(Held {
            tensor: tensor.unwrap(),
            place,
        });
    }

    fn wrap_buffer(&mut self) {
        if self.buffers.len() < 2 {
            let values = self.values(BUFFER_LENGTH);
            let memories = self.host.memories.iter();
            let earlier_buffers = memories.filter(|memory| memory.bit != 0).count();
            let bit = 1 << earlier_buffers;
            let memory = self.allocate(&values, bit).memory;
            self.buffers.push(Buffer {
                buffer: self.app.buffer(&values),
                memory,
                has_failed_a_read: false,
            });
        }
        let Buffer { buffer, memory, .. } = &self.buffers[self.rng.usize(..self.buffers.len())];
        let first = STARTS[self.rng.usize(..STARTS.len())];
        let tensor = self
            .app
            .gpu
            .tensor_in(buffer, 4 * first as u64, [LENGTH])
            .unwrap();
        self.tensors.push(Held {
            tensor,
            place: Place {
                memory: *memory,
                first,
            },
        });
    }

    fn write(&mut self) {
        let index = self.any_tensor();
        let values = self.values(LENGTH);
        let place = self.tensors[index].place;
        let outcome = self.tensors[index].tensor.write(&values);
        assert_eq!(
            outcome.is_err(),
            self.is_lent(place) || self.host.is_destroyed(place),
            "{outcome:?}"
        );
        if outcome.is_ok() {
            for (cell, value) in self.host.cells(place).iter_mut().zip(values) {
                *cell = Cell::holding(value);
            }
        }
    }

    /// Calls a random operation, and checks whether it is taken. The model is left for the caller
    /// to run.
    fn operate(&mut self, is_recording: bool) -> Result<Operation> {
        let formula = match self.rng.u32(..5) {
            0 => Formula::Negate,
            1 => {
                let end = LENGTH as u32 + u32::from(self.rng.bool());
                Formula::Gather(std::array::from_fn(|_| self.rng.u32(..end)))
            }
            2 => Formula::Increment,
            _ => Formula::Reverse {
                accumulates: self.rng.bool(),
            },
        };
        let from = self.any_tensor();
        let to = self.any_tensor();
        let source = self.tensors[from].place;
        let target = match formula {
            Formula::Negate | Formula::Gather(_) => {
                self.host.allocate(vec![Cell::spoiled(); LENGTH], 0)
            }
            _ => self.tensors[to].place,
        };
        let outcome = self.call(
            formula,
            &self.tensors[from].tensor,
            &self.tensors[to].tensor,
        );

        let must_fail = source.overlaps(target)
            || !is_recording && (self.is_lent(source) || self.is_lent(target));
        let may_fail = self.host.is_destroyed(source) || self.host.is_destroyed(target);
        match &outcome {
            Ok(_) => assert!(
                !must_fail,
                "{formula:?} from {source:?} to {target:?} was taken"
            ),
            Err(Error::OutOfMemory { .. }) => {}
            Err(error) => assert!(
                must_fail || may_fail,
                "{formula:?} from {source:?} to {target:?}: {error}"
            ),
        }
        if let Some(tensor) = outcome? {
            self.tensors.push(Held {
                tensor,
                place: target,
            });
        }
        Ok(Operation {
            formula,
            source,
            target,
        })
    }

    /// Returns the result, unless it goes into `target`.
    fn call(&self, formula: Formula, source: &Tensor, target: &Tensor) -> Result<Option<Tensor>> {
        let gpu = &self.app.gpu;
        let target = &mut target.reshape([LENGTH])?;
        match formula {
            Formula::Negate => return affine(source, [0.0, 1.0, 0.0]).map(Some),
            Formula::Gather(indices) => {
                return gather(source, &gpu.tensor(&indices, [LENGTH])?).map(Some);
            }
            Formula::Reverse { accumulates } => {
                let is_antidiagonal = |index: usize| index / LENGTH + index % LENGTH == LENGTH - 1;
                let matrix: Vec<_> = (0..LENGTH * LENGTH)
                    .map(|index| f32::from(is_antidiagonal(index)))
                    .collect();
                let options = Gemv::new().beta(f32::from(accumulates));
                gemv_into(&gpu.tensor(&matrix, [LENGTH; 2])?, source, &options, target)?;
            }
            Formula::Increment => {
                self.increment
                    .bind("source", source)
                    .bind("result", target)
                    .dispatch_workgroups([1; 3])?;
            }
        }
        Ok(None)
    }

    fn operate_now(&mut self) {
        if let Ok(operation) = self.operate(false) {
            self.host.run(operation);
        }
    }

    fn record(&mut self) {
        let app = self.app;
        let mut frame = Frame {
            encoder: app.encoder(),
            operations: Vec::new(),
        };
        let work = || {
            for _ in 0..self.rng.u32(1..4) {
                if self.rng.u32(..3) == 0 {
                    self.upload();
                }
                frame.operations.push(self.operate(true)?);
            }
            if self.rng.u32(..6) == 0 {
                Err(Error::Shape("the application gave up".into()))
            } else {
                Ok(())
            }
        };
        match app.gpu.record(&mut frame.encoder, work) {
            Ok(()) => self.frames.push(frame),
            Err(_) => assert!(app.submit(frame.encoder)),
        }
    }

    /// Submits or drops an encoder, which need not be the oldest.
    fn end_frame(&mut self) {
        if self.frames.is_empty() {
            return;
        }
        let mut frame = self.frames.remove(self.rng.usize(..self.frames.len()));
        let fate = self.rng.u32(..8);
        let is_invalid = fate == 0;
        let is_dropped = fate > 5;
        if is_invalid {
            self.app.invalidate(&mut frame.encoder);
        }
        if is_dropped || !self.app.submit(frame.encoder) {
            self.tally.frames_lost += 1;
            return;
        }
        self.tally.frames_run += 1;
        for operation in frame.operations {
            self.host.run(operation);
        }
    }

    fn drop_tensor(&mut self) {
        let index = self.any_tensor();
        let memory = self.tensors.swap_remove(index).place.memory;
        let is_vacant = self.tensors.iter().all(|held| held.place.memory != memory);
        if is_vacant
            && self
                .buffers
                .iter()
                .any(|buffer| buffer.memory == memory && buffer.has_failed_a_read)
        {
            for cell in &mut self.host.memories[memory].cells {
                if cell.state != State::Value {
                    cell.state = State::Anything;
                }
            }
        }
    }

    /// Destroys a buffer of the application's. Its tensors stay, and are used again.
    fn destroy_buffer(&mut self) {
        if let Some(Buffer { buffer, memory, .. }) = self.buffers.pop() {
            buffer.destroy();
            self.host.destroy(memory);
        }
    }

    fn read(&mut self, index: usize) {
        let place = self.tensors[index].place;
        let state = if self.is_lent(place) {
            State::Error
        } else {
            self.host.summary(place).state
        };
        let expected: Vec<_> = self
            .host
            .cells(place)
            .iter()
            .map(|cell| cell.value)
            .collect();
        match self.tensors[index].tensor.to_vec() {
            Ok(values) => {
                let is_right =
                    state == State::Anything || state != State::Error && values == expected;
                assert!(
                    is_right,
                    "{place:?} gave {values:?}, but the model has {state:?} {expected:?}"
                );
                self.host.note_submitted();
                self.tally.values += 1;
            }
            Err(error) => {
                let is_expected = state != State::Value && !matches!(error, Error::Device(_));
                assert!(
                    is_expected,
                    "{place:?} gave `{error}`, but the model has {state:?} {expected:?}"
                );
                let is_lent = self.is_lent(place);
                for buffer in &mut self.buffers {
                    buffer.has_failed_a_read |= buffer.memory == place.memory && !is_lent;
                }
                self.tally.errors += 1;
            }
        }
    }
}

/// `WGSURE_MODEL_SEEDS` asks for a longer run.
#[test]
fn every_read_gives_the_models_value_or_an_error() {
    let seeds = std::env::var("WGSURE_MODEL_SEEDS").map_or(SEEDS, |seeds| seeds.parse().unwrap());
    let app = Application::new();
    let mut tally = Tally::default();
    for seed in 0..seeds {
        println!("seed {seed}");
        let mut world = World {
            app: &app,
            // A new kernel has its pipeline still to build, which may run out of memory.
            increment: app.gpu.kernel(INCREMENT).unwrap(),
            rng: fastrand::Rng::with_seed(seed),
            host: Host::default(),
            tensors: Vec::new(),
            buffers: Vec::new(),
            frames: Vec::new(),
            tally: &mut tally,
        };
        for _ in 0..STEPS {
            world.step();
        }
        world.frames.clear();
        for index in 0..world.tensors.len() {
            world.read(index);
        }
    }
    println!("{tally:?}");
    assert!(tally.values > 1_000);
    assert!(tally.errors > 300);
    assert!(tally.frames_run > 100);
    assert!(tally.frames_lost > 100);
}
