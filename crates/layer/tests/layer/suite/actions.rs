//! What the layer does with its verdicts, and what it leaves as wgpu has it.

use super::launches::fill_with;
use super::{App, FAULTY, LENGTH, SAFE, dispatch, wgpu};
use crate::logged;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};
use wgsure_layer::{OnFault, Options, Verdict};

#[test]
fn a_fault_is_logged_once_and_runs() {
    let app = App::new(Options::new());
    let label = format!("once in {}", module_path!());
    for n in FAULTY..FAULTY + 3 {
        let fill = app.fill(&label, n);
        app.run(|encoder| fill.dispatch(encoder));
        assert_eq!(app.read(&fill.dst), [7; LENGTH]);
    }
    let [message] = &logged::errors_with(&label)[..] else {
        panic!("{:?}", logged::errors_with(&label));
    };
    for words in [
        "index 4 is out of range for `dst`",
        "shaders/test.wgsl:5:",
        "invocation (4,0,0)",
    ] {
        assert!(message.contains(words), "{message}");
    }
    let summary = app.layer.summary().to_string();
    assert!(
        summary.contains("0 proved, 0 undecided, 1 with a fault")
            && summary.contains("dispatches 3"),
        "{summary}"
    );
}

#[test]
fn a_refused_dispatch_alone_is_left_out() {
    let app = App::new(Options::new().on_fault(OnFault::Refuse));
    let faulty = app.fill("faulty", FAULTY);
    let safe = app.fill("safe", SAFE);
    let copy = app.buffer(&[0; LENGTH]);
    app.run(|encoder| {
        encoder.push_debug_group("frame");
        let mut pass = encoder.begin_compute_pass(&Default::default());
        for fill in [&faulty, &safe] {
            pass.push_debug_group("fill");
            pass.set_pipeline(&fill.pipeline);
            pass.set_bind_group(0, &fill.group, &[]);
            pass.dispatch_workgroups(1, 1, 1);
            pass.pop_debug_group();
        }
        drop(pass);
        encoder.copy_buffer_to_buffer(&safe.dst, 0, &copy, 0, None);
        encoder.pop_debug_group();
    });
    assert_eq!(app.read(&faulty.dst), [0; LENGTH]);
    assert_eq!(app.read(&copy), [7, 7, 7, 0]);
    assert_eq!(
        [app.summary("faulty").refused, app.summary("safe").refused],
        [1, 0]
    );
}

#[test]
fn a_panic_has_the_diagnostic_and_leaves_the_queue_usable() {
    let app = App::new(Options::new().on_fault(OnFault::Panic));
    let fill = app.fill("panics", FAULTY);
    let panic = catch_unwind(AssertUnwindSafe(|| {
        app.run(|encoder| fill.dispatch(encoder))
    }))
    .unwrap_err();
    let message = panic.downcast_ref::<String>().unwrap();
    assert!(
        message.contains("\"panics\"") && message.contains("out of range"),
        "{message}"
    );
    assert_eq!(app.read(&fill.dst), [0; LENGTH]);
    app.write(&fill.n, &[SAFE]);
    app.run(|encoder| fill.dispatch(encoder));
    assert_eq!(app.read(&fill.dst), [7, 7, 7, 0]);
}

#[test]
fn only_a_launch_whose_loops_end_is_sped_up() {
    let app = App::new(Options::new().speed_up(true));
    let looped = fill_with("var<immediate> n: u32;").replace(
        "dst[id.x] = 7u;",
        "for (var i = 0u; i < n; i++) { dst[id.x] += 2u; }",
    );
    let storage = wgpu::BindGroupLayoutEntry {
        binding: 0,
        visibility: wgpu::ShaderStages::COMPUTE,
        ty: wgpu::BindingType::Buffer {
            ty: wgpu::BufferBindingType::Storage { read_only: false },
            has_dynamic_offset: false,
            min_binding_size: None,
        },
        count: None,
    };
    let group_layout = app
        .device
        .create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
            label: None,
            entries: &[storage],
        });
    let stated = app
        .device
        .create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label: None,
            bind_group_layouts: &[Some(&group_layout)],
            immediate_size: 4,
        });
    for (label, layout) in [("derived", None), ("stated", Some(&stated))] {
        let pipeline = app.pipeline_with(label, &app.module(&looped), layout, &[]);
        let dst = app.buffer(&[0; LENGTH]);
        app.run(|encoder| {
            let mut pass = encoder.begin_compute_pass(&Default::default());
            pass.set_pipeline(&pipeline);
            pass.set_bind_group(0, &app.group_of(&pipeline, &[&dst]), &[]);
            pass.set_immediates(0, &SAFE.to_le_bytes());
            pass.dispatch_workgroups(1, 1, 1);
            // Nothing is proved of no workgroups, so this needs the application's own pipeline again.
            pass.dispatch_workgroups(0, 2, 1);
            pass.dispatch_workgroups(1, 1, 1);
        });
        assert_eq!(app.read(&dst), [12, 12, 12, 0]);
        assert_eq!(app.summary(label).sped_up, 2);
    }
    let unbounded = fill_with("const n = 4u;").replace(
        "dst[id.x] = 7u;",
        "while dst[id.x] != 1u { dst[id.x] = dst[id.x] * 5u + 1u; }",
    );
    let pipeline = app.pipeline("unbounded", &unbounded);
    let dst = app.buffer(&[0; LENGTH]);
    app.run(|encoder| dispatch(encoder, &pipeline, &app.group_of(&pipeline, &[&dst]), 1));
    assert_eq!(app.read(&dst), [1; LENGTH]);
    assert_eq!(app.summary("unbounded").sped_up, 0);
}

#[test]
fn saved_launches_replay_with_the_same_verdicts() {
    let folder = tempfile::tempdir().unwrap();
    let kept = folder.path().join("kept.json");
    let app = App::new(Options::new().save_to(&kept));
    let verdicts = |path| {
        Vec::from_iter(
            wgsure_lint::check(path)
                .unwrap()
                .iter()
                .map(|report| report.verdict),
        )
    };
    let fill = app.fill("fill", SAFE);
    for n in [SAFE, SAFE, FAULTY] {
        app.write(&fill.n, &[n]);
        app.run(|encoder| fill.dispatch(encoder));
    }
    assert_eq!(verdicts(&kept), [Verdict::Proved, Verdict::Fault]);

    let unseen = app.group_of(&fill.pipeline, &[&fill.dst, &app.buffer(&[0; LENGTH])]);
    app.run(|encoder| dispatch(encoder, &fill.pipeline, &unseen, 1));
    let asked = folder.path().join("asked.json");
    app.layer.save(&asked).unwrap();
    assert_eq!(
        verdicts(&asked),
        [Verdict::Proved, Verdict::Fault, Verdict::Undecided]
    );

    let error = app
        .layer
        .save(folder.path().join("absent/launches.json"))
        .unwrap_err();
    assert!(
        error.to_string().contains("cannot save the launches to"),
        "{error}"
    );
    assert_eq!(folder.path().read_dir().unwrap().count(), 2);
}

#[test]
fn wgpus_errors_reach_the_innermost_scope_or_the_handler() {
    let app = App::new(Options::new());
    let buffer = app.buffer(&[0]);
    let overrun = || app.write(&buffer, &[0; 2]);
    assert!(catch_unwind(AssertUnwindSafe(overrun)).is_err());

    let handled = Arc::new(Mutex::new(0));
    let count = handled.clone();
    app.device
        .on_uncaptured_error(Arc::new(move |_| *count.lock().unwrap() += 1));
    let outer = app.device.push_error_scope(wgpu::ErrorFilter::Validation);
    let inner = app.device.push_error_scope(wgpu::ErrorFilter::Validation);
    let other_kind = app.device.push_error_scope(wgpu::ErrorFilter::OutOfMemory);
    overrun();
    let caught = [other_kind, inner, outer].map(|scope| pollster::block_on(scope.pop()).is_some());
    assert_eq!(caught, [false, true, false]);
    assert_eq!(*handled.lock().unwrap(), 0);
    overrun();
    assert!(
        app.queue
            .write_buffer_with(&buffer, 0, wgpu::BufferSize::new(8).unwrap())
            .is_none()
    );
    assert_eq!(*handled.lock().unwrap(), 2);
}

#[test]
fn a_callback_may_use_the_queue_while_threads_submit() {
    let app = App::new(Options::new().on_fault(OnFault::Panic));
    let spare = app.buffer(&[0]);
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| {
                let fill = app.fill("threads", SAFE);
                for _ in 0..100 {
                    let queue = app.queue.clone();
                    let spare = spare.clone();
                    app.queue.on_submitted_work_done(move || {
                        queue.write_buffer(&spare, 0, &[1, 0, 0, 0])
                    });
                    app.run(|encoder| fill.dispatch(encoder));
                }
            });
        }
    });
    app.device
        .poll(wgpu::PollType::wait_indefinitely())
        .unwrap();
    assert_eq!(app.read(&spare), [1]);
    assert_eq!(app.summary("threads").dispatches, 300);
}
