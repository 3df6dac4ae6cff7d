//! A user's kernels on an application's textures.

use crate::assert_error;
use crate::frames::Application;
use wgsure::check::Verdict;
use wgsure::wgpu::{self, TextureFormat, TextureUsages};
use wgsure::{Error, Texture};

const HALVE: &str = "
    @group(0) @binding(0) var fine: texture_2d<f32>;
    @group(0) @binding(1) var coarse: texture_storage_2d<r32float, write>;
    @compute @workgroup_size(2) fn main(@builtin(global_invocation_id) id: vec3u) {
        let sum = textureLoad(fine, vec2(2u * id.x, 0u), 0) + textureLoad(fine, vec2(2u * id.x + 1u, 0u), 0);
        textureStore(coarse, id.xy, sum);
    }";

/// Creates a texture of one row whose first level holds `bytes`.
fn row(app: &Application, format: TextureFormat, bytes: &[u8], levels: u32) -> wgpu::Texture {
    let size = wgpu::Extent3d {
        width: bytes.len() as u32 / 4,
        height: 1,
        depth_or_array_layers: 1,
    };
    let texture = app.device.create_texture(&wgpu::TextureDescriptor {
        label: None,
        size,
        mip_level_count: levels,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage: TextureUsages::TEXTURE_BINDING
            | TextureUsages::STORAGE_BINDING
            | TextureUsages::COPY_DST,
        view_formats: &[],
        texture_binding_view_dimension: None,
    });
    app.queue
        .write_texture(texture.as_image_copy(), bytes, Default::default(), size);
    texture
}

fn pyramid(app: &Application) -> wgpu::Texture {
    let texels = [1f32, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0];
    row(
        app,
        TextureFormat::R32Float,
        bytemuck::cast_slice(&texels),
        3,
    )
}

fn texels(app: &Application, texture: &Texture, count: usize) -> Vec<f32> {
    let wgsl = "@group(0) @binding(0) var image: texture_2d<f32>;
        @group(0) @binding(1) var<storage, read_write> dst: array<f32>;
        @compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) {
            dst[id.x] = textureLoad(image, id.xy, 0).x;
        }";
    let mut dst = app.gpu.zeros([count]).unwrap();
    let kernel = app.gpu.kernel(wgsl).unwrap();
    kernel
        .bind("image", texture)
        .bind("dst", &mut dst)
        .dispatch_elements([count, 1, 1])
        .unwrap();
    dst.to_vec().unwrap()
}

#[test]
fn each_mip_level_is_checked_at_its_own_size() {
    let app = Application::new();
    let image = app.gpu.texture_in(&pyramid(&app));
    let kernel = app.gpu.kernel(HALVE).unwrap();
    let halve = |level: u32, count| {
        let fine = image.level(level)?;
        kernel
            .bind("fine", &fine)
            .bind("coarse", &mut image.level(level + 1)?)
            .dispatch_elements([count, 1, 1])
    };
    let mut encoder = app.encoder();
    let report = app
        .gpu
        .record(&mut encoder, || halve(0, 4).and(halve(1, 2)))
        .unwrap();
    assert!(app.submit(encoder));
    assert_eq!(report.verdict, Verdict::Proved);
    assert_eq!(texels(&app, &image.level(2).unwrap(), 2), [10.0, 26.0]);
    assert_error!(halve(1, 4), Error::Refused(_), "out of range");
    assert_error!(halve(2, 1), Error::Argument(_), "no level 3");
}

#[test]
fn a_sampler_filters() {
    let app = Application::new();
    let wgsl = "@group(0) @binding(0) var image: texture_2d<f32>;
        @group(0) @binding(1) var linear: sampler;
        @group(0) @binding(2) var<storage, read_write> middle: f32;
        @compute @workgroup_size(1) fn main() { middle = textureSampleLevel(image, linear, vec2(0.5), 0.0).x; }";
    let kernel = app.gpu.kernel(wgsl).unwrap();
    let image = app.gpu.texture_in(&row(
        &app,
        TextureFormat::Rgba8Unorm,
        &[0, 0, 0, 0, 204, 0, 0, 0],
        1,
    ));
    let sampler = app.device.create_sampler(&wgpu::SamplerDescriptor {
        mag_filter: wgpu::FilterMode::Linear,
        ..Default::default()
    });
    let mut middle = app.gpu.zeros::<f32>([1]).unwrap();
    let mut sample = |image: &Texture| {
        kernel
            .bind("image", image)
            .bind("linear", &sampler)
            .bind("middle", &mut middle)
            .dispatch_workgroups([1; 3])
    };
    sample(&image).unwrap();
    assert_error!(
        sample(&app.gpu.texture_in(&pyramid(&app))),
        Error::Binding(_),
        "filterable"
    );
    assert!((middle.to_scalar().unwrap() - 0.4).abs() < 0.01);
}

#[test]
fn a_texture_that_does_not_fit_is_an_error_and_the_device_goes_on() {
    let app = Application::new();
    let kernel = app.gpu.kernel(HALVE).unwrap();
    let doomed = pyramid(&app);
    let mut image = app.gpu.texture_in(&pyramid(&app));
    let mut other = app.gpu.texture_in(&doomed);
    let mut bytes = app
        .gpu
        .texture_in(&row(&app, TextureFormat::Rgba8Unorm, &[0; 8], 1));
    let fine = image.clone();
    let call = || kernel.bind("fine", &fine);
    let one = [1; 3];
    assert_error!(
        call().dispatch_workgroups(one),
        Error::Binding(_),
        "`coarse` is not bound"
    );
    assert_error!(
        call().bind("coarse", &other).dispatch_workgroups(one),
        Error::Binding(_),
        "`&mut`"
    );
    assert_error!(
        call().bind("coarse", &mut bytes).dispatch_workgroups(one),
        Error::Binding(_),
        "holds R32Float, but its texture holds Rgba8Unorm"
    );
    assert_error!(
        call().bind("coarse", &mut image).dispatch_workgroups(one),
        Error::Binding(_),
        "share a part of a texture"
    );
    let tensor = app.gpu.zeros::<f32>([2]).unwrap();
    assert_error!(
        call().bind("coarse", &tensor).dispatch_workgroups(one),
        Error::Binding(_),
        "is a texture"
    );

    call()
        .bind("coarse", &mut other)
        .dispatch_workgroups(one)
        .unwrap();
    assert_eq!(texels(&app, &other, 2), [3.0, 7.0]);
    doomed.destroy();
    assert_error!(
        call().bind("coarse", &mut other).dispatch_workgroups(one),
        Error::Binding(_),
        "destroyed"
    );
    assert_eq!(texels(&app, &image, 2), [1.0, 2.0]);
}
