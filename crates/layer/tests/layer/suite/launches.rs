//! Each part of a launch reaches the checker.

use super::{App, FAULTY, FILL, LENGTH, SAFE, dispatch, texture_descriptor, wgpu};
use wgsure_layer::{Options, Verdict};

const CASES: [(u32, Verdict); 2] = [(SAFE, Verdict::Proved), (FAULTY, Verdict::Fault)];
const UNIFORM_N: &str = "@group(0) @binding(0) var<uniform> n: u32;";

/// Returns [`FILL`] with another source of `n`, and `dst` as its only binding.
pub fn fill_with(declaration: &str) -> String {
    FILL.replace(UNIFORM_N, declaration)
        .replace("@binding(1)", "@binding(0)")
}

#[test]
fn overrides_and_immediates() {
    let app = App::new(Options::new());
    let dst = app.buffer(&[0; LENGTH]);
    for (n, verdict) in CASES {
        let label = format!("override {n}");
        let module = app.module(&fill_with("override n = 4u;"));
        let pipeline = app.pipeline_with(&label, &module, None, &[("n", n.into())]);
        app.run(|encoder| dispatch(encoder, &pipeline, &app.group_of(&pipeline, &[&dst]), 1));
        app.assert_verdict(&label, verdict);

        let label = format!("immediate {n}");
        let wgsl = fill_with("var<immediate> pair: vec2u;").replace("< n", "< pair.y");
        let pipeline = app.pipeline(&label, &wgsl);
        app.run(|encoder| {
            let mut pass = encoder.begin_compute_pass(&Default::default());
            pass.set_pipeline(&pipeline);
            pass.set_bind_group(0, &app.group_of(&pipeline, &[&dst]), &[]);
            pass.set_immediates(0, bytemuck::cast_slice(&[9u32, 9]));
            pass.set_immediates(4, &n.to_le_bytes());
            pass.dispatch_workgroups(1, 1, 1);
        });
        app.assert_verdict(&label, verdict);
    }
}

#[test]
fn offsets_and_sizes_of_bindings() {
    let app = App::new(Options::new());
    let entry = |binding, ty| wgpu::BindGroupLayoutEntry {
        binding,
        visibility: wgpu::ShaderStages::COMPUTE,
        ty: wgpu::BindingType::Buffer {
            ty,
            has_dynamic_offset: true,
            min_binding_size: None,
        },
        count: None,
    };
    // Dynamic offsets go by binding number, and not by the order of these.
    let entries = &[
        entry(1, wgpu::BufferBindingType::Storage { read_only: false }),
        entry(0, wgpu::BufferBindingType::Uniform),
    ];
    let group_layout = app
        .device
        .create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
            label: None,
            entries,
        });
    let layout = app
        .device
        .create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            bind_group_layouts: &[Some(&group_layout)],
            ..Default::default()
        });
    let dst = app.buffer(&[0; 256]);
    for (n, verdict) in CASES {
        let mut words = [SAFE + FAULTY - n; 256];
        words[128] = n;
        let uniforms = app.buffer(&words);
        let part = |buffer, size| {
            wgpu::BindingResource::Buffer(wgpu::BufferBinding {
                buffer,
                offset: 256,
                size: wgpu::BufferSize::new(size),
            })
        };
        let label = format!("offsets {n}");
        let pipeline = app.pipeline_with(&label, &app.module(FILL), Some(&layout), &[]);
        let group = app.group(
            &pipeline.get_bind_group_layout(0),
            &[part(&uniforms, 4), part(&dst, 4 * LENGTH as u64)],
        );
        app.run(|encoder| {
            let mut pass = encoder.begin_compute_pass(&Default::default());
            pass.set_bind_group(0, &group, &[256, 512]);
            pass.set_pipeline(&pipeline);
            pass.dispatch_workgroups(1, 1, 1);
        });
        app.assert_verdict(&label, verdict);
    }
}

#[test]
fn the_size_of_a_mip_level() {
    let app = App::new(Options::new());
    let wgsl = "@group(0) @binding(0) var image: texture_storage_2d<r32uint, write>;
        @compute @workgroup_size(8, 4) fn main(@builtin(global_invocation_id) id: vec3u) {
            textureStore(image, id.xy, vec4(1u));
        }";
    let texture = app.device.create_texture(&wgpu::TextureDescriptor {
        size: wgpu::Extent3d {
            width: 17,
            height: 8,
            depth_or_array_layers: 1,
        },
        mip_level_count: 3,
        usage: wgpu::TextureUsages::STORAGE_BINDING,
        ..texture_descriptor()
    });
    for (level, verdict) in [(1, Verdict::Proved), (2, Verdict::Fault)] {
        let view = texture.create_view(&wgpu::TextureViewDescriptor {
            base_mip_level: level,
            mip_level_count: Some(1),
            ..Default::default()
        });
        let label = format!("level {level}");
        let pipeline = app.pipeline(&label, wgsl);
        let group = app.group(
            &pipeline.get_bind_group_layout(0),
            &[wgpu::BindingResource::TextureView(&view)],
        );
        app.run(|encoder| dispatch(encoder, &pipeline, &group, 1));
        app.assert_verdict(&label, verdict);
    }
}

#[test]
fn indirect_counts_are_known_only_from_the_host() {
    let app = App::new(Options::new());
    let dst = app.buffer(&[0; 16]);
    let from_the_gpu = app.buffer(&[1; 3]);
    let writer = app.pipeline("writer", &fill_with("const n = 1u;").replace("7u", "1u"));
    app.run(|encoder| {
        dispatch(
            encoder,
            &writer,
            &app.group_of(&writer, &[&from_the_gpu]),
            1,
        )
    });
    let unguarded = fill_with("const n = 0xffffffffu;");
    let always_faulty = unguarded.replace("dst[id.x]", "dst[id.x + 9u]");
    let guarded = fill_with("const n = 16u;").replace("if id.x", "if id.y + id.z == 0u && id.x");
    let cases = [
        (&unguarded, app.buffer(&[2, 1, 1]), Verdict::Proved),
        (&unguarded, app.buffer(&[3, 1, 1]), Verdict::Fault),
        (&unguarded, from_the_gpu.clone(), Verdict::Undecided),
        (&always_faulty, from_the_gpu.clone(), Verdict::Fault),
        (&guarded, from_the_gpu, Verdict::Proved),
    ];
    for (number, (wgsl, counts, verdict)) in cases.into_iter().enumerate() {
        let label = format!("indirect {number}");
        let pipeline = app.pipeline(&label, wgsl);
        app.run(|encoder| {
            let mut pass = encoder.begin_compute_pass(&Default::default());
            pass.set_pipeline(&pipeline);
            pass.set_bind_group(0, &app.group_of(&pipeline, &[&dst]), &[]);
            pass.dispatch_workgroups_indirect(&counts, 0);
        });
        app.assert_verdict(&label, verdict);
    }
}

#[test]
fn an_index_in_storage_is_a_fault_only_if_it_was_seen() {
    let app = App::new(Options::new());
    let wgsl = "@group(0) @binding(0) var<storage> places: array<u32>;
        @group(0) @binding(1) var<storage, read_write> dst: array<u32>;
        @compute @workgroup_size(1) fn main() { dst[places[1]] = 7u; }";
    let unseen = app.fill("writer", 2);
    app.run(|encoder| unseen.dispatch(encoder));
    let cases = [
        (app.buffer(&[9, SAFE]), Verdict::Proved),
        (app.buffer(&[0, FAULTY]), Verdict::Fault),
        (unseen.dst, Verdict::Undecided),
    ];
    for (places, verdict) in cases {
        let label = format!("places {verdict}");
        let pipeline = app.pipeline(&label, wgsl);
        let group = app.group_of(&pipeline, &[&places, &app.buffer(&[0; LENGTH])]);
        app.run(|encoder| dispatch(encoder, &pipeline, &group, 1));
        app.assert_verdict(&label, verdict);
    }
}

#[test]
fn overlapping_bindings_are_a_fault_only_if_one_is_written() {
    let app = App::new(Options::new());
    let pipeline = |label| {
        app.pipeline(
            label,
            "
        @group(0) @binding(0) var<storage, read_write> a: array<u32>;
        @group(0) @binding(1) var<storage, read_write> b: array<u32>;
        @group(0) @binding(2) var<storage, read_write> sum: array<u32>;
        @compute @workgroup_size(1) fn main() { sum[0] = a[0] + b[0]; }",
        )
    };
    let [x, y] = [1, 2].map(|word| app.buffer(&[word]));
    for (label, buffers, verdict) in [
        ("read twice", [&x, &x, &y], Verdict::Proved),
        ("written", [&x, &y, &y], Verdict::Fault),
    ] {
        let pipeline = pipeline(label);
        app.run(|encoder| dispatch(encoder, &pipeline, &app.group_of(&pipeline, &buffers), 1));
        app.assert_verdict(label, verdict);
    }
}

#[test]
fn a_shader_in_nagas_ir_is_checked_with_its_overrides() {
    let app = App::new(Options::new());
    // naga renames what ends in a digit when it writes WGSL.
    let wgsl = fill_with("override n2 = 4u;")
        .replace("< n", "< n2")
        .replace("fn main", "fn fill1");
    let module = app
        .device
        .create_shader_module(wgpu::ShaderModuleDescriptor {
            label: None,
            source: wgpu::ShaderSource::Naga(std::borrow::Cow::Owned(
                wgpu::naga::front::wgsl::parse_str(&wgsl).unwrap(),
            )),
        });
    for (n, verdict) in CASES {
        let label = format!("naga {n}");
        let pipeline = app.pipeline_with(&label, &module, None, &[("n2", n.into())]);
        app.run(|encoder| {
            dispatch(
                encoder,
                &pipeline,
                &app.group_of(&pipeline, &[&app.buffer(&[0; LENGTH])]),
                1,
            )
        });
        app.assert_verdict(&label, verdict);
    }
}

#[test]
fn a_changing_count_takes_few_checks_and_hides_no_fault() {
    let app = App::new(Options::new());
    let pipeline = app.pipeline("count", FILL);
    let n = app.buffer(&[0]);
    let group = app.group_of(&pipeline, &[&n, &app.buffer(&[0; 500])]);
    let frame = |count: u32| {
        app.write(&n, &[count]);
        app.run(|encoder| dispatch(encoder, &pipeline, &group, count.div_ceil(8)));
    };
    (20..=500).for_each(frame);
    app.assert_verdict("count", Verdict::Proved);
    assert_eq!(app.summary("count").checks, 2);
    frame(501);
    app.assert_verdict("count", Verdict::Fault);
}
