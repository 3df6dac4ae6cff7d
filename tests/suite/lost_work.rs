//! Work that the system kills with no word to wgpu, as Metal's watchdog does, is an error and never an old result.

use crate::frames::Application;
use crate::{assert_error, gpu};
use std::sync::mpsc;
use wgsure::internal::{Kill, Victim, counters, kill_work, time_each_dispatch};
use wgsure::{Error, Gpu, Kernel, Tensor};

const LOST: &str = "watchdog";

/// It has no uniform, so that it is safe to run when its uploads are lost.
pub fn doubler(gpu: &Gpu) -> Kernel {
    const TEXT: &str = "@group(0) @binding(0) var<storage, read_write> x: f32;
        @compute @workgroup_size(1) fn main() { x *= 2.0; }";
    gpu.kernel(TEXT).unwrap()
}

pub fn double(kernel: &Kernel, tensor: &mut Tensor) -> wgsure::Result<()> {
    kernel
        .bind("x", tensor)
        .dispatch_workgroups([1; 3])
        .map(drop)
}

fn first(victim: Victim) -> Kill {
    Kill {
        victim,
        spared: 0,
        commands_run: 0,
    }
}

/// A tensor of a single 1, which the kept staging buffer holds too.
fn one(gpu: &Gpu) -> Tensor {
    let tensor = gpu.tensor(&[1.0f32], [1]).unwrap();
    assert_eq!(tensor.to_vec().unwrap(), [1.0]);
    tensor
}

/// Two passes of two dispatches, with a clear between them. It multiplies `tensor` by 16.
fn two_passes(kernel: &Kernel, tensor: &mut Tensor) -> wgsure::Result<()> {
    double(kernel, tensor)?;
    double(kernel, tensor)?;
    tensor.gpu().zeros::<f32>([1])?;
    double(kernel, tensor)?;
    double(kernel, tensor)
}

#[test]
fn a_read_fails_if_any_command_buffer_of_its_submission_is_killed() {
    let kills = [
        first(Victim::Uploads),
        Kill {
            commands_run: 1,
            ..first(Victim::Uploads)
        },
        first(Victim::Pass),
        Kill {
            commands_run: 1,
            ..first(Victim::Pass)
        },
        Kill {
            spared: 1,
            ..first(Victim::Pass)
        },
        Kill {
            spared: 1,
            commands_run: 2,
            victim: Victim::Pass,
        },
        first(Victim::Copies),
        Kill {
            commands_run: 1,
            ..first(Victim::Copies)
        },
        // These two are the read's own copies.
        Kill {
            spared: 1,
            ..first(Victim::Copies)
        },
        Kill {
            spared: 1,
            commands_run: 1,
            victim: Victim::Copies,
        },
        first(Victim::Submission),
    ];
    for kill in kills {
        let gpu = gpu();
        let kernel = doubler(&gpu);
        let mut tensor = one(&gpu);
        two_passes(&kernel, &mut tensor).unwrap();
        assert_eq!(tensor.to_vec().unwrap(), [16.0]);

        kill_work(&gpu, kill);
        tensor.write(&[3.0]).unwrap();
        two_passes(&kernel, &mut tensor).unwrap();
        println!("{kill:?}");
        assert_error!(tensor.to_vec(), Error::Device(_), LOST);
        assert_error!(tensor.to_vec(), Error::Device(_), LOST);
        assert_error!(double(&kernel, &mut tensor), Error::Device(_), LOST);
    }
}

#[test]
fn a_read_with_no_work_before_it_does_not_return_the_last_read() {
    for victim in [Victim::Copies, Victim::Submission] {
        let gpu = gpu();
        let two = gpu.tensor(&[2.0f32], [1]).unwrap();
        one(&gpu);
        kill_work(&gpu, first(victim));
        assert_error!(two.to_vec(), Error::Device(_), LOST);
    }
}

#[test]
fn a_read_fails_for_a_submission_long_before_it() {
    // The larger number takes the ring of marks around more than once.
    for later_submissions in [3, 9_000] {
        for victim in [Victim::Uploads, Victim::Pass, Victim::Submission] {
            let gpu = gpu();
            let kernel = doubler(&gpu);
            let mut tensor = one(&gpu);
            kill_work(&gpu, first(victim));
            tensor.write(&[3.0]).unwrap();
            if victim != Victim::Uploads {
                double(&kernel, &mut tensor).unwrap();
            }
            gpu.flush().unwrap();
            let mut other = gpu.tensor(&[0.0f32], [1]).unwrap();
            let later = (0..later_submissions)
                .try_for_each(|_| other.write(&[0.0]).and_then(|()| gpu.flush()));
            assert_error!(later.and_then(|()| tensor.to_vec()), Error::Device(_), LOST);
        }
    }
}

#[test]
fn marks_outlast_their_ring_with_no_read() {
    let app = Application::new();
    let kernel = doubler(&app.gpu);
    let mut tensor = one(&app.gpu);
    let mut other = one(&app.gpu);
    for round in 1..=3u8 {
        // On a queue that is shared, each upload takes a mark.
        for _ in 0..3_000 {
            other.write(&[0.0]).unwrap();
        }
        double(&kernel, &mut tensor).unwrap();
        if round > 1 {
            assert_eq!(tensor.to_vec().unwrap(), [f32::from(1u8 << round)]);
        }
    }
}

#[test]
fn finish_and_time_fail_on_a_device_that_runs_nothing() {
    let gpu = gpu();
    gpu.finish().unwrap();
    kill_work(&gpu, first(Victim::Submission));
    assert_error!(gpu.finish(), Error::Device(_), LOST);

    // The copies that are killed here are those that save the timestamps.
    for victim in [Victim::Pass, Victim::Copies] {
        let gpu = crate::gpu();
        if gpu.info().features.contains(&"timestamps") {
            let kernel = doubler(&gpu);
            let mut tensor = one(&gpu);
            kill_work(&gpu, first(victim));
            assert_error!(
                gpu.time(|| double(&kernel, &mut tensor)),
                Error::Device(_),
                LOST
            );
        }
    }
}

#[test]
fn an_upload_that_is_lost_with_the_applications_submission_fails_the_read() {
    let app = Application::new();
    let mut tensor = one(&app.gpu);
    kill_work(&app.gpu, first(Victim::Uploads));
    tensor.write(&[3.0]).unwrap();
    assert!(app.submit(app.encoder()));
    // The uploads that follow go into a new command buffer, which runs.
    kill_work(
        &app.gpu,
        Kill {
            commands_run: usize::MAX,
            ..first(Victim::Uploads)
        },
    );
    assert_error!(tensor.to_vec(), Error::Device(_), LOST);
}

#[test]
fn a_recording_that_is_killed_fails_the_read() {
    let kills = [
        first(Victim::Uploads),
        first(Victim::Pass),
        Kill {
            commands_run: 1,
            ..first(Victim::Pass)
        },
        first(Victim::Copies),
        // These two are the copies that fill the receipt.
        Kill {
            spared: 1,
            ..first(Victim::Copies)
        },
        Kill {
            spared: 1,
            commands_run: 2,
            victim: Victim::Copies,
        },
    ];
    for kill in kills {
        let app = Application::new();
        let kernel = doubler(&app.gpu);
        let mut tensor = one(&app.gpu);
        kill_work(&app.gpu, kill);
        let mut encoder = app.encoder();
        let frame = || double(&kernel, &mut tensor).and_then(|()| double(&kernel, &mut tensor));
        app.gpu.record(&mut encoder, frame).unwrap();
        assert!(app.submit(encoder));
        println!("{kill:?}");
        assert_error!(tensor.to_vec(), Error::Device(_), LOST);
    }
}

#[test]
fn finish_fails_for_a_killed_recording_whose_callback_is_held_up() {
    let app = Application::new();
    let kernel = doubler(&app.gpu);
    let mut tensor = one(&app.gpu);
    let (entered, has_entered) = mpsc::channel();
    let (release, released) = mpsc::channel::<()>();
    let mut encoder = app.encoder();
    encoder.on_submitted_work_done(move || {
        entered.send(()).unwrap();
        _ = released.recv();
    });
    kill_work(&app.gpu, first(Victim::Pass));
    app.gpu
        .record(&mut encoder, || double(&kernel, &mut tensor))
        .unwrap();
    let outcome = std::thread::scope(|scope| {
        scope.spawn(|| {
            assert!(app.submit(encoder));
            app.device
                .poll(wgsure::wgpu::PollType::wait_indefinitely())
                .unwrap();
        });
        has_entered.recv().unwrap();
        let outcome = app.gpu.finish();
        drop(release);
        outcome
    });
    assert_error!(outcome, Error::Device(_), LOST);
}

#[test]
fn the_witness_is_not_counted_or_timed_as_the_callers_work() {
    let gpu = gpu();
    let kernel = doubler(&gpu);
    let mut tensor = gpu.tensor(&[1.0f32], [1]).unwrap();
    two_passes(&kernel, &mut tensor).unwrap();
    assert_eq!(tensor.to_vec().unwrap(), [16.0]);
    let counted = counters(&gpu);
    assert_eq!(
        [counted.checks, counted.pipelines, counted.submissions],
        [1, 1, 1]
    );
    if gpu.info().features.contains(&"timestamps") {
        assert_eq!(
            time_each_dispatch(&gpu, || two_passes(&kernel, &mut tensor))
                .unwrap()
                .len(),
            4
        );
    }
}
