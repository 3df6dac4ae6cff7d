//! The layer under applications in plain wgpu. The tests in `suite` run on each version of wgpu.

#[path = "../../examples/particles/fountain.rs"]
mod fountain;
mod logged;
mod wgpu_30;
mod wgpu_31;

use wgpu31 as wgpu;
use wgsure_layer::{Layer, OnFault, Options, Verdict};

#[test]
fn a_frame_has_the_same_pixels_and_one_check() {
    let draw = |instance: &wgpu::Instance| {
        let fountain =
            wgsure::internal::one_at_a_time(|| fountain::Fountain::new(instance).unwrap());
        (0..100).for_each(|number| fountain.frame(number, 2, false));
        let pixels = fountain.pixels().unwrap();
        std::mem::forget(fountain.device.clone());
        pixels
    };
    let plain = draw(&wgpu_31::instance());
    assert!(plain.iter().filter(|&&pixel| pixel > 0).count() > 100);
    for options in [Options::new(), Options::new().on_fault(OnFault::Refuse)] {
        let layer = Layer::new(options);
        assert!(draw(&layer.wrap(wgpu_31::instance())) == plain);
        let [pipeline] = &layer.summary().pipelines[..] else {
            panic!("{}", layer.summary());
        };
        assert_eq!(
            (pipeline.verdict, pipeline.dispatches, pipeline.checks),
            (Verdict::Proved, 200, 1)
        );
    }
}

#[test]
fn wgsure_itself_runs_under_it_with_no_fault() {
    let layer = Layer::new(Options::new().on_fault(OnFault::Panic));
    let (device, queue) = wgsure::internal::one_at_a_time(|| {
        let adapter =
            pollster::block_on(wgpu_31::instance().request_adapter(&Default::default())).unwrap();
        layer.wrap(pollster::block_on(adapter.request_device(&Default::default())).unwrap())
    });
    let gpu = wgsure::Gpu::from_device(&device, &queue).unwrap();
    let x = gpu.tensor(&[1.0, 0.0, 1.0, 1.0, 1.0, 2.0], [3, 2]).unwrap();
    let mut encoder = device.create_command_encoder(&Default::default());
    let gram = gpu
        .record(&mut encoder, || wgsure::linalg::matmul_tn(&x, &x))
        .unwrap();
    queue.submit([encoder.finish()]);
    assert_eq!(gram.to_vec().unwrap(), [3.0, 3.0, 3.0, 5.0]);
    assert_eq!(
        layer.summary().verdict(),
        Some(Verdict::Proved),
        "{}",
        layer.summary()
    );
    std::mem::forget(device);
}
