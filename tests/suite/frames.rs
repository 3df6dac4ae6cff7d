//! An application's encoders and buffers, when a frame does not go as planned.

use crate::{application, assert_error};
use wgsure::elementwise::{affine, gather};
use wgsure::internal::counters;
use wgsure::linalg::{Gemv, gemv_into};
use wgsure::wgpu::{self, BufferUsages};
use wgsure::{Error, Gpu, Result, Tensor};

/// A wgpu application that shares its device with a `Gpu`.
pub struct Application {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub gpu: Gpu,
}

impl Application {
    pub fn new() -> Self {
        let (device, queue) = application();
        Self {
            gpu: Gpu::from_device(&device, &queue).unwrap(),
            device,
            queue,
        }
    }

    pub fn encoder(&self) -> wgpu::CommandEncoder {
        self.device.create_command_encoder(&Default::default())
    }

    pub fn buffer(&self, values: &[f32]) -> wgpu::Buffer {
        let buffer = self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: size_of_val(values) as u64,
            usage: BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST,
            mapped_at_creation: false,
        });
        self.queue
            .write_buffer(&buffer, 0, bytemuck::cast_slice(values));
        buffer
    }

    /// Submits `encoder`, and returns whether wgpu took it.
    pub fn submit(&self, encoder: wgpu::CommandEncoder) -> bool {
        let scope = self.device.push_error_scope(wgpu::ErrorFilter::Validation);
        self.queue.submit([encoder.finish()]);
        pollster::block_on(scope.pop()).is_none()
    }

    /// Adds a command of the application's own, for which wgpu rejects the whole encoder.
    pub fn invalidate(&self, encoder: &mut wgpu::CommandEncoder) {
        encoder.clear_buffer(&self.buffer(&[0.0]), 1, None);
    }

    /// Reads a slice of any buffer with wgpu alone.
    pub fn words_of(&self, slice: wgpu::BufferSlice<'_>) -> Vec<u32> {
        let copy = self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: slice.size(),
            usage: BufferUsages::MAP_READ | BufferUsages::COPY_DST,
            mapped_at_creation: false,
        });
        let mut encoder = self.encoder();
        encoder.copy_buffer_to_buffer(slice.buffer(), slice.offset(), &copy, 0, slice.size());
        encoder.map_buffer_on_submit(&copy, wgpu::MapMode::Read, .., Result::unwrap);
        assert!(self.submit(encoder));
        self.device
            .poll(wgpu::PollType::wait_indefinitely())
            .unwrap();
        bytemuck::pod_collect_to_vec(&copy.get_mapped_range(..).unwrap())
    }

    fn pair(&self, values: [f32; 2]) -> Tensor {
        self.gpu.tensor(&values, [2]).unwrap()
    }

    fn pair_in(&self, buffer: &wgpu::Buffer, first: u64) -> Tensor {
        self.gpu.tensor_in(buffer, 4 * first, [2]).unwrap()
    }

    fn copy(&self, from: &Tensor, to: &mut Tensor) -> Result<()> {
        gemv_into(
            &self.gpu.tensor(&[1.0, 0.0, 0.0, 1.0], [2, 2])?,
            from,
            &Gemv::new(),
            to,
        )
    }

    /// Returns a pair that fails when it is read, since one index of its `gather` is out of range.
    fn spoiled(&self) -> Tensor {
        gather(
            &self.pair([1.0; 2]),
            &self.gpu.tensor(&[0, 2], [2]).unwrap(),
        )
        .unwrap()
    }
}

fn negated(tensor: &Tensor) -> Result<Tensor> {
    affine(tensor, [0.0, 1.0, 0.0])
}

const NEVER_RAN: &str = "recorded work that had not run";

#[test]
fn a_frame_that_never_runs_changes_nothing() {
    let app = Application::new();
    let skips: [fn(&Application, wgpu::CommandEncoder); 3] = [
        |_, encoder| drop(encoder),
        |_, encoder| drop(encoder.finish()),
        |app, mut encoder| {
            app.invalidate(&mut encoder);
            assert!(!app.submit(encoder));
        },
    ];
    for skip in skips {
        let mut input = app.pair([1.0, 2.0]);
        let mut kept = app.pair([3.0, 4.0]);
        let mut spoiled = app.spoiled();
        let mut encoder = app.encoder();
        let frame = || {
            app.copy(&app.spoiled(), &mut kept)?;
            app.copy(&input, &mut spoiled)?;
            negated(&input)
        };
        let mut result = app.gpu.record(&mut encoder, frame).unwrap();
        skip(&app, encoder);
        assert_eq!(negated(&input).unwrap().to_vec().unwrap(), [-1.0, -2.0]);
        assert_eq!(kept.to_vec().unwrap(), [3.0, 4.0]);
        assert_error!(spoiled.to_vec(), Error::Element { .. }, "gather");
        assert_error!(result.to_vec(), Error::Argument(_), NEVER_RAN);
        assert_error!(
            negated(&result).unwrap().to_vec(),
            Error::Argument(_),
            NEVER_RAN
        );
        input.write(&[5.0, 6.0]).unwrap();
        app.copy(&input, &mut result).unwrap();
        assert_eq!(result.to_vec().unwrap(), [5.0, 6.0]);
    }
}

#[test]
fn what_leaves_a_failed_recording_shows_no_other_tensors_data() {
    let app = Application::new();
    let input = app.pair([1.0, 2.0]);
    drop([7.0; 4].map(|value| app.pair([value; 2])));
    let mut made = Vec::new();
    let failing = || {
        made.extend([
            app.gpu.zeros([2])?,
            app.gpu.tensor(&[3.0, 4.0], [2])?,
            negated(&input)?,
        ]);
        affine(&input, [0.0; 3])
    };
    assert_error!(
        app.gpu.record(&mut app.encoder(), failing),
        Error::Argument(_),
        "divisor"
    );
    assert_eq!(made[0].to_vec().unwrap(), [0.0; 2]);
    assert_eq!(made[1].to_vec().unwrap(), [3.0, 4.0]);
    assert_error!(made[2].to_vec(), Error::Argument(_), NEVER_RAN);
}

#[test]
fn a_frame_needs_the_frames_before_it() {
    let app = Application::new();
    let input = app.pair([1.0, 2.0]);
    for order in [&[0, 1][..], &[1, 0], &[1]] {
        let mut encoders = [app.encoder(), app.encoder()];
        let first = app
            .gpu
            .record(&mut encoders[0], || negated(&input))
            .unwrap();
        let second = app
            .gpu
            .record(&mut encoders[1], || negated(&first))
            .unwrap();
        let mut encoders = encoders.map(Some);
        for &index in order {
            assert!(app.submit(encoders[index].take().unwrap()));
        }
        drop(encoders);
        if order == [0, 1] {
            assert_eq!(second.to_vec().unwrap(), [1.0, 2.0]);
        } else {
            assert_error!(second.to_vec(), Error::Argument(_), NEVER_RAN);
        }
    }
}

#[test]
fn frames_that_are_never_read_stay_in_flat_memory() {
    let app = Application::new();
    let swap = app.gpu.tensor(&[1, 0], [2]).unwrap();
    let mut state = app.pair([1.0, 2.0]);
    for frame in 0..1_201 {
        let mut encoder = app.encoder();
        state = app
            .gpu
            .record(&mut encoder, || gather(&state, &swap))
            .unwrap();
        if frame % 16 == 0 {
            app.gpu.finish().unwrap();
        }
        assert!(app.submit(encoder));
        let mut skipped = app.encoder();
        app.gpu
            .record(&mut skipped, || gather(&state, &swap))
            .unwrap();
    }
    assert_eq!(state.to_vec().unwrap(), [2.0, 1.0]);
    assert!(
        counters(&app.gpu).most_buffers < 400,
        "{:?}",
        counters(&app.gpu)
    );
}

#[test]
fn tensors_in_the_same_bytes_wait_for_the_same_encoder() {
    let app = Application::new();
    let buffer = app.buffer(&[0.0; 4]);
    let mut encoder = app.encoder();
    app.gpu
        .record(&mut encoder, || {
            app.copy(&app.pair([1.0, 2.0]), &mut app.pair_in(&buffer, 0))
        })
        .unwrap();
    for first in [0, 1] {
        let mut second = app.pair_in(&buffer.clone(), first);
        assert_error!(
            second.to_vec(),
            Error::Argument(_),
            "submit that encoder first"
        );
        assert_error!(
            second.write(&[0.0; 2]),
            Error::Argument(_),
            "submit that encoder first"
        );
        assert_error!(
            negated(&second),
            Error::Argument(_),
            "submit that encoder first"
        );
    }
    app.pair_in(&buffer, 2).write(&[3.0, 4.0]).unwrap();
    assert!(app.submit(encoder));
    assert_eq!(app.pair_in(&buffer, 1).to_vec().unwrap(), [2.0, 3.0]);
}

#[test]
fn tensors_in_the_same_bytes_share_their_bad_elements() {
    let app = Application::new();
    let buffer = app.buffer(&[5.0; 4]);
    app.copy(&app.spoiled(), &mut app.pair_in(&buffer, 0))
        .unwrap();
    assert_eq!(app.pair_in(&buffer, 2).to_vec().unwrap(), [5.0; 2]);
    let mut overlapping = app.pair_in(&buffer, 1);
    assert_error!(
        negated(&overlapping).unwrap().to_vec(),
        Error::Element { .. },
        "gather"
    );
    assert_error!(overlapping.to_vec(), Error::Element { .. }, "gather");
    overlapping.write(&[6.0, 7.0]).unwrap();
    assert_eq!(overlapping.to_vec().unwrap(), [6.0, 7.0]);
    assert_error!(
        app.pair_in(&buffer, 0).to_vec(),
        Error::Element { .. },
        "gather"
    );
    // The application has been told, and starts afresh.
    drop(overlapping);
    app.queue
        .write_buffer(&buffer, 0, bytemuck::bytes_of(&8.0f32));
    assert_eq!(app.pair_in(&buffer, 0).to_vec().unwrap(), [8.0, 6.0]);
}

#[test]
fn buffers_that_the_application_dropped_are_let_go() {
    let app = Application::new();
    let swap = app.gpu.tensor(&[1, 0], [2]).unwrap();
    for _ in 0..200 {
        let buffer = app.buffer(&[0.0; 2]);
        app.copy(
            &gather(&app.pair([1.0; 2]), &swap).unwrap(),
            &mut app.pair_in(&buffer, 0),
        )
        .unwrap();
    }
    // Each buffer that is kept holds the status of its `gather`.
    assert!(
        counters(&app.gpu).most_buffers < 40,
        "{:?}",
        counters(&app.gpu)
    );
}

#[test]
fn a_destroyed_buffer_fails_only_the_work_on_it() {
    let app = Application::new();
    let bystander = app.pair([1.0, 2.0]);
    // At 0 a tensor is bound where it lies, and at 1 it is copied.
    for first in [0, 1] {
        let buffer = app.buffer(&[3.0; 4]);
        let mut doomed = app.pair_in(&buffer, first);
        let finished = negated(&doomed).unwrap();
        doomed.write(&[4.0; 2]).unwrap();
        let unsubmitted = negated(&negated(&doomed).unwrap()).unwrap();
        let beside = negated(&bystander).unwrap();
        buffer.destroy();
        assert_error!(unsubmitted.to_vec(), Error::Argument(_), "destroyed");
        assert_eq!(finished.to_vec().unwrap(), [-3.0; 2]);
        assert_eq!(beside.to_vec().unwrap(), [-1.0, -2.0]);

        assert_error!(negated(&doomed), Error::Argument(_), "destroyed");
        assert_error!(
            app.copy(&bystander, &mut doomed),
            Error::Argument(_),
            "destroyed"
        );
        assert_error!(doomed.write(&[0.0; 2]), Error::Argument(_), "destroyed");
        assert_error!(doomed.to_vec(), Error::Argument(_), "destroyed");
        assert_error!(
            app.gpu.tensor_in::<f32>(&buffer, 0, [2]),
            Error::Argument(_),
            "destroyed"
        );
    }
    let buffer = app.buffer(&[3.0; 2]);
    let mut encoder = app.encoder();
    let frame = || {
        let result = negated(&app.pair_in(&buffer, 0))?;
        buffer.destroy();
        Ok(result)
    };
    assert_error!(
        app.gpu.record(&mut encoder, frame),
        Error::Argument(_),
        "destroyed"
    );
    assert!(app.submit(encoder));
    assert_eq!(negated(&bystander).unwrap().to_vec().unwrap(), [-1.0, -2.0]);
}

#[test]
fn a_mapped_buffer_fails_only_the_work_on_it() {
    let app = Application::new();
    let usage = app.buffer(&[0.0]).usage();
    let buffer = app.device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size: 8,
        usage,
        mapped_at_creation: true,
    });
    let mut mapped = app.pair_in(&buffer, 0);
    assert_error!(mapped.to_vec(), Error::Argument(_), "unmap it first");
    assert_error!(
        mapped.write(&[1.0; 2]),
        Error::Argument(_),
        "unmap it first"
    );
    assert_error!(
        negated(&mapped).and_then(|result| result.to_vec()),
        Error::Argument(_),
        "unmap it first"
    );
    buffer.unmap();
    mapped.write(&[1.0; 2]).unwrap();
    assert_eq!(negated(&mapped).unwrap().to_vec().unwrap(), [-1.0; 2]);
}

#[test]
fn a_callback_that_comes_late_changes_no_result() {
    let app = Application::new();
    let input = app.pair([1.0, 2.0]);
    let mut encoders = [app.encoder(), app.encoder()];
    // The application's own callback holds up the thread that is to run the first frame's.
    let (is_held_up, held_up) = std::sync::mpsc::channel();
    encoders[0].on_submitted_work_done(move || {
        is_held_up.send(()).unwrap();
        std::thread::sleep(std::time::Duration::from_millis(300));
    });
    let first = app
        .gpu
        .record(&mut encoders[0], || negated(&input))
        .unwrap();
    let second = app
        .gpu
        .record(&mut encoders[1], || negated(&first))
        .unwrap();
    let [earlier, later] = encoders;
    std::thread::scope(|scope| {
        scope.spawn(|| {
            assert!(app.submit(earlier));
            app.device
                .poll(wgpu::PollType::wait_indefinitely())
                .unwrap();
        });
        held_up.recv().unwrap();
        assert!(app.submit(later));
        assert_eq!(second.to_vec().unwrap(), [1.0, 2.0]);
    });
}

#[test]
fn threads_record_chained_frames_at_once() {
    let app = Application::new();
    let work = |own: f32| {
        let input = app.pair([own; 2]);
        for _ in 0..200 {
            let mut encoder = app.encoder();
            let first = app.gpu.record(&mut encoder, || negated(&input)).unwrap();
            assert!(app.submit(encoder));
            let mut encoder = app.encoder();
            let second = app.gpu.record(&mut encoder, || negated(&first)).unwrap();
            assert!(app.submit(encoder));
            assert_eq!(second.to_vec().unwrap(), [own; 2]);
        }
    };
    // Any of these threads may be the one on which wgpu calls back for another's encoder.
    std::thread::scope(|scope| {
        for own in 1..=8u8 {
            scope.spawn(move || work(own.into()));
        }
    });
}
