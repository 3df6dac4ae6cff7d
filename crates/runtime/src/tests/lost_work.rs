//! Work that the system kills with no word to wgpu, as Metal's watchdog does, is an error and never
//! an old result.

use super::support::{Application, Doubler, assert_error, gpu};
use crate::gpu::{counters, time_each_dispatch};
use crate::queue::{Kill, PIECE_BYTES, Victim};
use crate::{Error, Gpu, Result, Tensor};
use std::sync::mpsc;

/// A word of the error for lost work.
const LOST: &str = "watchdog";

fn kill_work(gpu: &Gpu, kill: Kill) {
    gpu.memory().queue().kill_work(kill);
}

/// Returns the kill of the first command buffer of a kind, before any of its commands.
fn first(victim: Victim) -> Kill {
    Kill {
        victim,
        spared: 0,
        commands_run: 0,
    }
}

/// Returns the kill of the second command buffer of a kind, before any of its commands.
fn second(victim: Victim) -> Kill {
    Kill {
        spared: 1,
        ..first(victim)
    }
}

impl Kill {
    fn after_commands(self, commands_run: usize) -> Self {
        Self {
            commands_run,
            ..self
        }
    }
}

/// Returns a tensor of a single 1, which the kept staging buffer holds too.
fn one(gpu: &Gpu) -> Tensor {
    let tensor = gpu.tensor(&[1.0f32], [1]).unwrap();
    assert_eq!(tensor.to_vec().unwrap(), [1.0]);
    tensor
}

/// Multiplies `tensor` by 16, in two passes of two dispatches with a clear between them.
fn two_passes(doubler: &Doubler, tensor: &mut Tensor) -> Result<()> {
    doubler.double_repeatedly(tensor, 2)?;
    tensor.gpu().zeros::<f32>([1])?;
    doubler.double_repeatedly(tensor, 2)
}

#[test]
fn a_read_fails_if_any_command_buffer_of_its_submission_is_killed() {
    let kills = [
        first(Victim::Uploads),
        first(Victim::Uploads).after_commands(1),
        first(Victim::Pass),
        first(Victim::Pass).after_commands(1),
        second(Victim::Pass),
        second(Victim::Pass).after_commands(2),
        first(Victim::Copies),
        first(Victim::Copies).after_commands(1),
        // These two are the read's own copies.
        second(Victim::Copies),
        second(Victim::Copies).after_commands(1),
        first(Victim::Submission),
    ];
    for kill in kills {
        let gpu = gpu();
        let doubler = Doubler::new(&gpu);
        let mut tensor = one(&gpu);
        two_passes(&doubler, &mut tensor).unwrap();
        assert_eq!(tensor.to_vec().unwrap(), [16.0]);

        kill_work(&gpu, kill);
        tensor.write(&[3.0]).unwrap();
        two_passes(&doubler, &mut tensor).unwrap();
        println!("{kill:?}");
        assert_error!(tensor.to_vec(), Error::Device(_), LOST);
        assert_error!(tensor.to_vec(), Error::Device(_), LOST);
        assert_error!(doubler.double(&mut tensor), Error::Device(_), LOST);
    }
}

#[test]
fn a_long_transfer_fails_if_any_of_its_pieces_is_killed() {
    let values = vec![1.0f32; 2 * PIECE_BYTES / size_of::<f32>() + 1];
    for kill in [first(Victim::Uploads), second(Victim::Copies)] {
        let gpu = gpu();
        kill_work(&gpu, kill);
        let tensor = gpu.tensor(&values, [values.len()]).unwrap();
        assert_error!(tensor.to_vec(), Error::Device(_), LOST);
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
            let doubler = Doubler::new(&gpu);
            let mut tensor = one(&gpu);
            kill_work(&gpu, first(victim));
            tensor.write(&[3.0]).unwrap();
            if victim != Victim::Uploads {
                doubler.double(&mut tensor).unwrap();
            }
            gpu.flush().unwrap();
            let mut other = gpu.tensor(&[0.0f32], [1]).unwrap();
            let mut work_and_read = || {
                for _ in 0..later_submissions {
                    other.write(&[0.0])?;
                    gpu.flush()?;
                }
                tensor.to_vec()
            };
            assert_error!(work_and_read(), Error::Device(_), LOST);
        }
    }
}

#[test]
fn marks_outlast_their_ring_with_no_read() {
    let app = Application::new();
    let doubler = Doubler::new(&app.gpu);
    let mut tensor = one(&app.gpu);
    let mut other = one(&app.gpu);
    for round in 1..=3u8 {
        // On a queue that is shared, each upload takes a mark.
        for _ in 0..3_000 {
            other.write(&[0.0]).unwrap();
        }
        doubler.double(&mut tensor).unwrap();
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
        let gpu = self::gpu();
        if gpu.info().features.contains(&"timestamps") {
            let doubler = Doubler::new(&gpu);
            let mut tensor = one(&gpu);
            kill_work(&gpu, first(victim));
            assert_error!(
                gpu.time(|| doubler.double(&mut tensor)),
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
    kill_work(&app.gpu, first(Victim::Uploads).after_commands(usize::MAX));
    assert_error!(tensor.to_vec(), Error::Device(_), LOST);
}

#[test]
fn a_recording_that_is_killed_fails_the_read() {
    let kills = [
        first(Victim::Uploads),
        first(Victim::Pass),
        first(Victim::Pass).after_commands(1),
        first(Victim::Copies),
    ];
    for kill in kills {
        let app = Application::new();
        let doubler = Doubler::new(&app.gpu);
        let mut tensor = one(&app.gpu);
        kill_work(&app.gpu, kill);
        let mut encoder = app.encoder();
        let frame = || doubler.double_repeatedly(&mut tensor, 2);
        app.gpu.record(&mut encoder, frame).unwrap();
        assert!(app.submit(encoder));
        println!("{kill:?}");
        assert_error!(tensor.to_vec(), Error::Device(_), LOST);
    }
}

#[test]
fn a_frame_long_ago_fails_the_read_if_it_was_killed_or_ran_on_old_uniforms() {
    for victim in [Victim::Uploads, Victim::Pass, Victim::Copies] {
        let app = Application::new();
        let doubler = Doubler::new(&app.gpu);
        let mut tensor = one(&app.gpu);
        let mut frames = |count| {
            for _ in 0..count {
                let mut encoder = app.encoder();
                app.gpu
                    .record(&mut encoder, || doubler.double(&mut tensor))?;
                assert!(app.submit(encoder));
            }
            Ok::<_, Error>(())
        };
        frames(40).unwrap();
        kill_work(&app.gpu, first(victim));
        frames(1).unwrap();
        // All later work runs.
        kill_work(&app.gpu, first(Victim::Uploads).after_commands(usize::MAX));
        assert_error!(
            frames(40).and_then(|()| tensor.to_vec()),
            Error::Device(_),
            LOST
        );
    }
}

#[test]
fn finish_fails_for_a_killed_recording_whose_callback_is_held_up() {
    let app = Application::new();
    let doubler = Doubler::new(&app.gpu);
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
        .record(&mut encoder, || doubler.double(&mut tensor))
        .unwrap();
    let outcome = std::thread::scope(|scope| {
        scope.spawn(|| {
            assert!(app.submit(encoder));
            app.device
                .poll(wgpu::PollType::wait_indefinitely())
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
fn the_marker_is_not_counted_or_timed_as_the_callers_work() {
    let gpu = gpu();
    let doubler = Doubler::new(&gpu);
    let mut tensor = gpu.tensor(&[1.0f32], [1]).unwrap();
    two_passes(&doubler, &mut tensor).unwrap();
    assert_eq!(tensor.to_vec().unwrap(), [16.0]);
    let counted = counters(&gpu);
    assert_eq!(counted.checks, 1);
    assert_eq!(counted.pipelines, 1);
    assert_eq!(counted.submissions, 1);
    if gpu.info().features.contains(&"timestamps") {
        let passes = time_each_dispatch(&gpu, || two_passes(&doubler, &mut tensor)).unwrap();
        assert_eq!(passes.len(), 4);
    }
}
