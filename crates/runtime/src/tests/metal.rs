//! Metal's limits, imitated on whichever device is here. The quotas are the process's, so each has
//! one test.

use super::support::{Application, Doubler, as_if_on, assert_error, gpu};
use crate::gpu::time_each_dispatch;
use crate::{Backend, Error, Gpu, Result};
use std::time::Duration;
use wgpu::CommandEncoder;

/// Times `depth` devices, each within the timing of the one before.
fn time_nested(gpu: &Gpu, depth: usize) -> Result<()> {
    if depth > 0 {
        as_if_on(gpu, Backend::Metal).time(|| time_nested(gpu, depth - 1))?;
    }
    Ok(())
}

#[test]
fn timing_stays_within_32_query_sets() {
    let gpu = gpu();
    if !gpu.info().features.contains(&"timestamps") {
        eprintln!("skipped: this device has no timestamps");
        return;
    }
    assert_error!(time_nested(&gpu, 33), Error::TooLarge(_), "query sets");
    time_nested(&gpu, 16).unwrap();

    // So many passes fill the one set twice over.
    let metal = as_if_on(&gpu, Backend::Metal);
    let doubler = Doubler::new(&metal);
    let mut tensor = metal.zeros([1]).unwrap();
    let passes =
        time_each_dispatch(&metal, || doubler.double_repeatedly(&mut tensor, 2_500)).unwrap();
    assert_eq!(passes.len(), 2_500);
    for part in passes.chunks(250) {
        assert!(part.iter().map(|(_, time)| time).sum::<Duration>() > Duration::ZERO);
    }
}

#[test]
fn recordings_stay_within_4096_command_buffers() {
    let app = Application::new();
    let metal = as_if_on(&app.gpu, Backend::Metal);
    let buffer = app.buffer(8);
    // At this offset a tensor is copied out before each dispatch, and back after it. So each
    // dispatch is a pass of its own.
    let record = |gpu: &Gpu, encoder: &mut CommandEncoder, passes: usize| {
        let doubler = Doubler::new(gpu);
        let mut tensor = gpu.tensor_in(&buffer, 4, [1])?;
        gpu.record(encoder, || doubler.double_repeatedly(&mut tensor, passes))
    };
    const FULL: &str = "command buffers";
    assert_error!(
        record(&metal, &mut app.encoder(), 1_366),
        Error::TooLarge(_),
        FULL
    );
    record(&app.gpu, &mut app.encoder(), 1_366).unwrap();

    // Recordings add up until their encoder is dropped or submitted.
    let mut dropped = app.encoder();
    record(&metal, &mut dropped, 400).unwrap();
    assert_error!(record(&metal, &mut dropped, 400), Error::TooLarge(_), FULL);
    drop(dropped);
    for _ in 0..2 {
        let mut encoder = app.encoder();
        record(&metal, &mut encoder, 400).unwrap();
        assert!(app.submit(encoder));
    }
    metal.finish().unwrap();
}
