//! Metal's limits, imitated on whichever device is here. The quotas are the process's, so each has one test.

use crate::frames::Application;
use crate::lost_work::{double, doubler};
use crate::{assert_error, gpu};
use std::time::Duration;
use wgsure::internal::{as_if_on_metal, time_each_dispatch};
use wgsure::wgpu::CommandEncoder;
use wgsure::{Error, Gpu, Result};

/// Times `depth` devices, each within the timing of the one before.
fn time_nested(gpu: &Gpu, depth: usize) -> Result<()> {
    if depth == 0 {
        Ok(())
    } else {
        as_if_on_metal(gpu)?
            .time(|| time_nested(gpu, depth - 1))
            .map(drop)
    }
}

#[test]
fn timing_stays_within_32_query_sets() {
    let gpu = gpu();
    if !gpu.info().features.contains(&"timestamps") {
        return eprintln!("skipped: this device has no timestamps");
    }
    assert_error!(time_nested(&gpu, 33), Error::TooLarge(_), "query sets");
    time_nested(&gpu, 16).unwrap();

    // So many passes fill the one set twice over.
    let metal = as_if_on_metal(&gpu).unwrap();
    let kernel = doubler(&metal);
    let mut tensor = metal.zeros([1]).unwrap();
    let passes = time_each_dispatch(&metal, || {
        (0..2_500).try_for_each(|_| double(&kernel, &mut tensor))
    })
    .unwrap();
    assert_eq!(passes.len(), 2_500);
    for part in passes.chunks(250) {
        assert!(part.iter().map(|(_, time)| time).sum::<Duration>() > Duration::ZERO);
    }
}

#[test]
fn recordings_stay_within_4096_command_buffers() {
    let app = Application::new();
    let metal = as_if_on_metal(&app.gpu).unwrap();
    let buffer = app.buffer(&[0.0; 2]);
    // At this offset a tensor is copied out before each dispatch, and back after it. So each is a pass of its own.
    let record = |gpu: &Gpu, encoder: &mut CommandEncoder, passes: usize| {
        let kernel = doubler(gpu);
        let mut tensor = gpu.tensor_in(&buffer, 4, [1])?;
        gpu.record(encoder, || {
            (0..passes).try_for_each(|_| double(&kernel, &mut tensor))
        })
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
