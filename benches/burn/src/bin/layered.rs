//! Runs Burn on its WGSL path under wgsure's layer, and prints each pipeline's verdict. It compares
//! every result with that of an unwrapped device.
//!
//! ```sh
//! cargo run --release --manifest-path benches/burn/Cargo.toml --bin layered
//! ```

use burn::tensor::activation::{gelu, softmax};
use burn::tensor::module::{avg_pool2d, conv2d, max_pool2d};
use burn::tensor::ops::{AvgPoolOptions, ConvOptions, MaxPoolOptions};
use burn::tensor::wgpu::{WgpuSetup, wgpu};
use burn::tensor::{Device, Tensor, TensorData};
use std::error::Error;
use wgsure_layer::{Layer, Options};

/// Burn's autotuner may choose other kernels on the two devices, and some round to f16.
const MAX_DIFFERENCE: f32 = 1e-2;

fn open(instance: wgpu::Instance) -> Result<Device, Box<dyn Error>> {
    let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;
    let native_only =
        wgpu::Features::MAPPABLE_PRIMARY_BUFFERS | wgpu::Features::all_experimental_mask();
    let descriptor = wgpu::DeviceDescriptor {
        required_features: adapter.features() - native_only,
        required_limits: adapter.limits(),
        ..Default::default()
    };
    let (device, queue) = pollster::block_on(adapter.request_device(&descriptor))?;
    let backend = adapter.get_info().backend;
    let setup = WgpuSetup {
        instance,
        adapter,
        device,
        queue,
        backend,
    };
    Ok(Device::wgpu_options().setup(setup).init()?)
}

/// Returns the results of some common operations, on sizes that are no multiples of a tile.
fn results(device: &Device) -> Vec<Vec<f32>> {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut random = |count: usize| {
        let values = Vec::from_iter((0..count).map(|_| 2.0 * rng.f32() - 1.0));
        Tensor::<1>::from_data(TensorData::new(values, [count]), device)
    };
    let a = random(67 * 45).reshape([67, 45]);
    let b = random(45 * 83).reshape([45, 83]);
    let images = random(2 * 6 * 19 * 23).reshape([2, 6, 19, 23]);
    let weights = random(10 * 6 * 3 * 3).reshape([10, 6, 3, 3]);
    let options = ConvOptions::new([1, 1], [1, 1], [1, 1], 1);
    let features = conv2d(images, weights, Some(random(10)), options).clamp(0.0, 6.0);
    let product = a.clone().matmul(b);
    let outputs: [Tensor<1>; 9] = [
        (gelu(a.clone()) * 2.0 + a.clone().exp()).reshape([-1]),
        softmax(product.clone(), 1).reshape([-1]),
        product.clone().sum_dim(0).reshape([-1]),
        product.clone().cumsum(1).reshape([-1]),
        product.clone().gather(1, product.argmax(1)).reshape([-1]),
        Tensor::cat(vec![a.clone(), a.clone().flip([1])], 0)
            .transpose()
            .reshape([-1]),
        a.slice([3..50, 7..40]).mean(),
        max_pool2d(features.clone(), MaxPoolOptions::new([3, 3])).reshape([-1]),
        avg_pool2d(features, AvgPoolOptions::new([2, 2])).reshape([-1]),
    ];
    let read = |output: Tensor<1>| output.into_data().iter().collect();
    outputs.into_iter().map(read).collect()
}

fn main() -> Result<(), Box<dyn Error>> {
    let layer = Layer::new(Options::from_env());
    let checked = results(&open(layer.wrap(wgpu::Instance::default()))?);
    let plain = results(&open(wgpu::Instance::default())?);
    for (number, (checked, plain)) in checked.iter().zip(&plain).enumerate() {
        let is_close = |(ours, theirs): (&f32, &f32)| {
            (ours - theirs).abs() <= MAX_DIFFERENCE * theirs.abs().max(1.0)
        };
        assert!(
            checked.iter().zip(plain).all(is_close),
            "result {number} differs"
        );
    }
    println!("{}", layer.summary());
    if let Some(file) = std::env::args_os().nth(1) {
        layer.save(file)?;
    }
    Ok(())
}
