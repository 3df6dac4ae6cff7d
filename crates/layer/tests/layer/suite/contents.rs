//! What the layer knows of a uniform when a dispatch runs. A stale value would give the wrong verdict
//! in each of these.

use super::{App, FAULTY, Fill, SAFE, dispatch, texture_descriptor, wgpu};
use wgpu::BufferUsages;
use wgsure_layer::{OnFault, Options, Verdict};

/// It gives `n` this value, and then dispatches.
type Way = fn(&App, &Fill, u32);

fn after_encoding(app: &App, fill: &Fill, n: u32) {
    let commands = app.encode(|encoder| fill.dispatch(encoder));
    app.write(&fill.n, &[n]);
    app.queue.submit([commands]);
}

fn through_a_view(app: &App, fill: &Fill, n: u32) {
    let size = wgpu::BufferSize::new(4).unwrap();
    let mut view = app.queue.write_buffer_with(&fill.n, 0, size).unwrap();
    view.copy_from_slice(&n.to_le_bytes());
    drop(view);
    app.run(|encoder| fill.dispatch(encoder));
}

fn through_a_staging_belt(app: &App, fill: &Fill, n: u32) {
    let mut belt = wgpu::util::StagingBelt::new(app.device.clone(), 256);
    // The second round takes the same staging buffer, mapped anew.
    for (value, dispatches) in [(SAFE + FAULTY - n, false), (n, true)] {
        app.run(|encoder| {
            let size = wgpu::BufferSize::new(4).unwrap();
            belt.write_buffer(encoder, &fill.n, 0, size)
                .copy_from_slice(&value.to_le_bytes());
            belt.finish();
            if dispatches {
                fill.dispatch(encoder);
            }
        });
        belt.recall();
        app.device
            .poll(wgpu::PollType::wait_indefinitely())
            .unwrap();
    }
}

fn by_a_copy_that_is_encoded_later(app: &App, fill: &Fill, n: u32) {
    let second = app.encode(|encoder| fill.dispatch(encoder));
    let first =
        app.encode(|encoder| encoder.copy_buffer_to_buffer(&app.buffer(&[9, n]), 4, &fill.n, 0, 4));
    app.queue.submit([first, second]);
}

fn past_a_copy_that_is_dropped(app: &App, fill: &Fill, n: u32) {
    app.write(&fill.n, &[n]);
    let other = app.buffer(&[SAFE + FAULTY - n]);
    drop(app.encode(|encoder| encoder.copy_buffer_to_buffer(&other, 0, &fill.n, 0, 4)));
    app.run(|encoder| fill.dispatch(encoder));
}

fn past_a_write_that_is_rejected(app: &App, fill: &Fill, n: u32) {
    app.write(&fill.n, &[n]);
    let scope = app.device.push_error_scope(wgpu::ErrorFilter::Validation);
    app.write(&fill.n, &[SAFE + FAULTY - n; 2]);
    assert!(pollster::block_on(scope.pop()).is_some());
    app.run(|encoder| fill.dispatch(encoder));
}

#[test]
fn each_way_to_write_a_uniform_is_seen() {
    let ways: [Way; 6] = [
        after_encoding,
        through_a_view,
        through_a_staging_belt,
        by_a_copy_that_is_encoded_later,
        past_a_copy_that_is_dropped,
        past_a_write_that_is_rejected,
    ];
    for on_fault in [OnFault::Log, OnFault::Refuse] {
        let app = App::new(Options::new().on_fault(on_fault));
        for (number, way) in ways.into_iter().enumerate() {
            for (n, verdict) in [(SAFE, Verdict::Proved), (FAULTY, Verdict::Fault)] {
                let label = format!("way {number} to {n}");
                let fill = app.fill(&label, SAFE + FAULTY - n);
                way(&app, &fill, n);
                app.assert_verdict(&label, verdict);
                assert_eq!(app.read(&fill.n), [n]);
            }
        }
    }
}

#[test]
fn a_clear_counts_from_its_place_in_the_encoder() {
    let app = App::new(Options::new());
    let before = app.fill("before", FAULTY);
    let after = app.fill("after", FAULTY);
    app.run(|encoder| {
        before.dispatch(encoder);
        encoder.clear_buffer(&before.n, 0, None);
        encoder.clear_buffer(&after.n, 0, None);
        after.dispatch(encoder);
    });
    app.assert_verdict("before", Verdict::Fault);
    app.assert_verdict("after", Verdict::Proved);
}

/// It lets the GPU write `n`, or seems to.
type Spoiler = fn(&App, &wgpu::Buffer);

fn by_a_kernel(app: &App, n: &wgpu::Buffer) {
    let wgsl = "@group(0) @binding(0) var<storage, read_write> n: u32;
        @compute @workgroup_size(1) fn main() { n = 1u; }";
    let pipeline = app.pipeline("writer", wgsl);
    app.run(|encoder| dispatch(encoder, &pipeline, &app.group_of(&pipeline, &[n]), 1));
}

fn by_a_copy_of_what_a_kernel_wrote(app: &App, n: &wgpu::Buffer) {
    let source = app.buffer(&[SAFE]);
    by_a_kernel(app, &source);
    app.run(|encoder| encoder.copy_buffer_to_buffer(&source, 0, n, 0, 4));
}

fn one_texel(app: &App) -> wgpu::Texture {
    app.device.create_texture(&wgpu::TextureDescriptor {
        usage: wgpu::TextureUsages::COPY_SRC | wgpu::TextureUsages::RENDER_ATTACHMENT,
        ..texture_descriptor()
    })
}

fn from_a_texture(app: &App, buffer: &wgpu::Buffer) {
    let texture = one_texel(app);
    let target = wgpu::TexelCopyBufferInfo {
        buffer,
        layout: Default::default(),
    };
    app.run(|encoder| {
        encoder.copy_texture_to_buffer(texture.as_image_copy(), target, texture.size())
    });
}

fn by_a_draw(app: &App, n: &wgpu::Buffer, is_bundled: bool) {
    let module = &app.module(
        "@group(0) @binding(0) var<storage, read_write> n: u32;
        @vertex fn place(@location(0) x: f32) -> @builtin(position) vec4f { return vec4(x, 0, 0, 1); }
        @fragment fn shade() -> @location(0) u32 { n = 2u; return 1u; }",
    );
    let target = one_texel(app);
    let vertices = wgpu::VertexBufferLayout {
        array_stride: 4,
        step_mode: Default::default(),
        attributes: &wgpu::vertex_attr_array![0 => Float32],
    };
    let pipeline = app
        .device
        .create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: None,
            layout: None,
            vertex: wgpu::VertexState {
                module,
                entry_point: None,
                compilation_options: Default::default(),
                buffers: &[Some(vertices)],
            },
            fragment: Some(wgpu::FragmentState {
                module,
                entry_point: None,
                compilation_options: Default::default(),
                targets: &[Some(target.format().into())],
            }),
            primitive: wgpu::PrimitiveState {
                topology: wgpu::PrimitiveTopology::PointList,
                ..Default::default()
            },
            depth_stencil: None,
            multisample: Default::default(),
            multiview_mask: None,
            cache: None,
        });
    let zeros = app.device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size: 8,
        usage: BufferUsages::VERTEX | BufferUsages::INDEX,
        mapped_at_creation: false,
    });
    let group = app.group(&pipeline.get_bind_group_layout(0), &[n.as_entire_binding()]);
    let mut bundle =
        app.device
            .create_render_bundle_encoder(&wgpu::RenderBundleEncoderDescriptor {
                color_formats: &[Some(target.format())],
                sample_count: 1,
                ..Default::default()
            });
    bundle.set_pipeline(&pipeline);
    bundle.set_bind_group(0, &group, &[]);
    bundle.set_vertex_buffer(0, zeros.slice(4..));
    bundle.set_index_buffer(zeros.slice(..4), wgpu::IndexFormat::Uint32);
    bundle.draw_indexed(0..1, 0, 0..1);
    let bundle = bundle.finish(&Default::default());
    app.run(|encoder| {
        let view = &target.create_view(&Default::default());
        let attachment = wgpu::RenderPassColorAttachment {
            view,
            depth_slice: None,
            resolve_target: None,
            ops: Default::default(),
        };
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(attachment)],
            ..Default::default()
        });
        if is_bundled {
            return pass.execute_bundles([&bundle]);
        }
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.set_vertex_buffer(0, zeros.slice(..));
        pass.draw(0..1, 0..1);
    });
    assert_eq!(app.read(n), [2]);
}

fn by_a_submission_that_is_rejected(app: &App, n: &wgpu::Buffer) {
    let scope = app.device.push_error_scope(wgpu::ErrorFilter::Validation);
    app.run(|encoder| {
        encoder.clear_buffer(n, 0, None);
        encoder.clear_buffer(n, 1, None);
    });
    assert!(pollster::block_on(scope.pop()).is_some());
}

#[test]
fn what_the_layer_cannot_see_is_unknown_until_it_is_written_again() {
    let spoilers: [Spoiler; 6] = [
        by_a_kernel,
        by_a_copy_of_what_a_kernel_wrote,
        from_a_texture,
        |app, n| by_a_draw(app, n, false),
        |app, n| by_a_draw(app, n, true),
        by_a_submission_that_is_rejected,
    ];
    let app = App::new(Options::new());
    for (number, spoil) in spoilers.into_iter().enumerate() {
        for n in [SAFE, FAULTY] {
            let label = format!("spoiler {number} of {n}");
            let fill = app.fill(&label, n);
            spoil(&app, &fill.n);
            app.run(|encoder| fill.dispatch(encoder));
            app.assert_verdict(&label, Verdict::Undecided);
            after_encoding(&app, &fill, FAULTY);
            app.assert_verdict(&label, Verdict::Fault);
        }
    }
}
