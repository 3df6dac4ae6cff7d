//! The library works inside a wgpu application, on many threads, and in futures.

use crate::{application, assert_error, gpu};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use wgsure::elementwise::{affine, gather};
use wgsure::internal::counters;
use wgsure::linalg::{self, Gemv};
use wgsure::wgpu::{self, BufferUsages};
use wgsure::{Error, Gpu, GpuOptions, collatz, spectrum};

fn buffer(device: &wgpu::Device, size: u64, usage: BufferUsages) -> wgpu::Buffer {
    device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size,
        usage: usage | BufferUsages::COPY_DST,
        mapped_at_creation: false,
    })
}

const USAGE: BufferUsages = BufferUsages::STORAGE.union(BufferUsages::COPY_SRC);

#[test]
fn operations_take_the_callers_buffers_at_any_offset() {
    let (device, queue) = application();
    let gpu = Gpu::from_device(&device, &queue).unwrap();
    let arena = buffer(&device, 1_024, USAGE);
    let mut expected = Vec::from_iter((0..256).map(|index| index as f32));
    queue.write_buffer(&arena, 0, bytemuck::cast_slice(&expected));
    let at = |first: u64, shape: &[usize]| gpu.tensor_in::<f32>(&arena, 4 * first, shape).unwrap();
    // One output is aligned and one is not, and all tensors lie in one buffer.
    for y in [101, 128] {
        linalg::gemv_into(
            &at(64, &[2, 2]),
            &at(1, &[2]),
            &Gemv::new().beta(1.0),
            &mut at(y as u64, &[2]),
        )
        .unwrap();
        expected[y] += 64.0 + 2.0 * 65.0;
        expected[y + 1] += 66.0 + 2.0 * 67.0;
    }
    let double = "
        @group(0) @binding(0) var<storage> a: array<f32>;
        @group(0) @binding(1) var<storage, read_write> b: array<f32>;
        @compute @workgroup_size(2)
        fn main(@builtin(local_invocation_index) i: u32) { b[i] = 2.0 * a[i]; }";
    let kernel = gpu.kernel(double).unwrap();
    kernel
        .bind("a", &at(64, &[2]))
        .bind("b", &mut at(3, &[3]))
        .dispatch_workgroups([1, 1, 1])
        .unwrap();
    expected[3] = 128.0;
    expected[4] = 130.0;
    assert_eq!(at(0, &[256]).to_vec().unwrap(), expected);

    assert_error!(
        kernel
            .bind("a", &at(2, &[2]))
            .bind("b", &mut at(3, &[2]))
            .dispatch_workgroups([1, 1, 1]),
        Error::Refused(_),
        "share a buffer"
    );
    assert_error!(
        linalg::gemv_into(
            &at(64, &[2, 2]),
            &at(1, &[2]),
            &Gemv::new(),
            &mut at(67, &[2])
        ),
        Error::Argument(_),
        "a view of an input"
    );
    assert_error!(
        gpu.tensor_in::<f32>(&arena, 1_020, [2]),
        Error::Argument(_),
        "within a buffer of 1024"
    );
    assert_error!(
        gpu.tensor_in::<f32>(&arena, 2, [2]),
        Error::Argument(_),
        "whole words"
    );
    assert_error!(
        gpu.tensor_in::<f32>(&buffer(&device, 8, BufferUsages::STORAGE), 0, [2]),
        Error::Argument(_),
        "COPY_SRC"
    );
    let (other_device, _) = application();
    assert_error!(
        gpu.tensor_in::<f32>(&buffer(&other_device, 8, USAGE), 0, [2]),
        Error::Argument(_),
        "of another device"
    );
}

#[test]
fn work_goes_into_the_callers_encoder_in_order() {
    let (device, queue) = application();
    let gpu = Gpu::from_device(&device, &queue).unwrap();
    let source = buffer(&device, 16, USAGE);
    let target = buffer(&device, 16, USAGE);
    queue.write_buffer(&source, 0, bytemuck::cast_slice(&[1.0f32, 2.0, 3.0, 4.0]));
    let mut input = gpu.tensor_in::<f32>(&target, 0, [4]).unwrap();
    let mut encoder = device.create_command_encoder(&Default::default());
    encoder.copy_buffer_to_buffer(&source, 0, &target, 0, 16);
    assert_error!(
        gpu.record(&mut encoder, || affine(&input, [0.0; 3])),
        Error::Argument(_),
        "divisor"
    );
    assert_error!(
        gpu.record(&mut encoder, || affine(&input, [1.0; 3])?.to_vec()),
        Error::Argument(_),
        "submit that encoder first"
    );
    let result = gpu
        .record(&mut encoder, || {
            gather(
                &affine(&input, [0.0, -0.5, 0.0])?,
                &gpu.tensor(&[3, 0, 1, 2], [4])?,
            )
        })
        .unwrap();

    // What the recording dropped is not handed out again while the encoder may still use it.
    let bystanders = [9.0f32; 4].map(|value| gpu.tensor(&[value; 4], [4]).unwrap());
    assert_error!(
        result.to_vec(),
        Error::Argument(_),
        "submit that encoder first"
    );
    assert_error!(
        affine(&result, [1.0; 3]),
        Error::Argument(_),
        "submit that encoder first"
    );
    assert_error!(
        input.write(&[0.0; 4]),
        Error::Argument(_),
        "submit that encoder first"
    );
    queue.submit([encoder.finish()]);
    assert_eq!(
        affine(&result, [0.0, -1.0, 0.0]).unwrap().to_vec().unwrap(),
        [8.0, 2.0, 4.0, 6.0]
    );
    assert!(
        bystanders
            .iter()
            .all(|tensor| tensor.to_vec().unwrap() == [9.0; 4])
    );
}

#[test]
fn the_applications_error_handler_stays_its_own() {
    let (device, queue) = application();
    let errors = Arc::<AtomicUsize>::default();
    let counted = errors.clone();
    device.on_uncaptured_error(Arc::new(move |_| {
        _ = counted.fetch_add(1, Ordering::SeqCst)
    }));
    let gpu = Gpu::from_device(&device, &queue).unwrap();
    // This device was opened without f64.
    let text = "
        enable wgpu_f64;
        @group(0) @binding(0) var<storage, read_write> x: f64;
        @compute @workgroup_size(1) fn main() { x += 1.0; }";
    let wide = gpu.kernel(text).unwrap();
    assert_error!(
        wide.bind("x", &mut gpu.zeros::<f64>([1]).unwrap())
            .dispatch_workgroups([1, 1, 1]),
        Error::Unsupported(_),
        "cannot build kernel.wgsl"
    );
    assert_eq!(gpu.tensor(&[7], [1]).unwrap().to_vec().unwrap(), [7]);
    assert_eq!(errors.load(Ordering::SeqCst), 0);
    buffer(&device, u64::MAX - 3, USAGE);
    assert_eq!(errors.load(Ordering::SeqCst), 1);
}

#[test]
fn sixteen_threads_share_one_device_in_flat_memory() {
    const THREADS: usize = 16;
    const CALLS: usize = 100_000;
    const CALLS_PER_ROUND: usize = 5;
    let gpu = gpu();
    let work = |thread: usize| {
        let gpu = gpu.clone();
        let own = thread as f32;
        let swap = gpu.tensor(&[0.0, 1.0, 1.0, 0.0], [2, 2]).unwrap();
        let indices = gpu.tensor(&[1, 0], [2]).unwrap();
        let mut pair = gpu.tensor(&[own, -own], [2]).unwrap();
        for round in 1..=CALLS / THREADS / CALLS_PER_ROUND {
            pair = affine(&pair, [1.0, -1.0, 0.0]).unwrap();
            pair = linalg::gemv(&swap, &pair, &Gemv::new()).unwrap();
            pair = gather(&pair, &indices).unwrap();
            pair = gather(&pair, &indices).unwrap();
            pair = linalg::matmul_tn(&swap, &pair).unwrap();
            if round % 50 == 0 {
                let values = pair.to_vec().unwrap();
                assert_eq!(values, [own + round as f32, round as f32 - own]);
                pair.write(&values).unwrap();
            }
        }
    };
    std::thread::scope(|scope| {
        for thread in 0..THREADS {
            scope.spawn(move || work(thread));
        }
    });
    // Each thread holds up to 100 statuses of `gather` between reads.
    assert!(
        counters(&gpu).most_buffers < 16 * 110 + 256,
        "{:?}",
        counters(&gpu)
    );
}

#[test]
fn threads_list_open_and_drop_devices_while_others_compute() {
    let work = |own: f32| {
        for _ in 0..4 {
            assert!(!wgsure::devices().is_empty());
            let values = gpu().tensor(&[own], [1]).unwrap();
            assert_eq!(
                affine(&values, [0.0, -0.5, 0.0]).unwrap().to_vec().unwrap(),
                [2.0 * own]
            );
        }
    };
    std::thread::scope(|scope| {
        for own in [1.0, 2.0, 3.0, 4.0] {
            scope.spawn(move || work(own));
        }
    });
}

#[test]
fn futures_give_the_same_results_on_any_thread() {
    fn assert_shareable<T: Send + Sync + Clone>(_: &T) {}
    let work = async {
        let gpu = Gpu::with_options_async(&GpuOptions::new()).await?;
        assert_shareable(&gpu);
        let a = gpu.tensor(&[4.0], [1, 1])?;
        let b = gpu.tensor(&[2.0], [1])?;
        assert_eq!(
            linalg::solve_async(&a, &b).await?.to_vec_async().await?,
            [0.5]
        );
        assert_eq!(
            linalg::solve_positive_definite_async(&a, &b)
                .await?
                .to_vec_async()
                .await?,
            [0.5]
        );
        assert_eq!(
            linalg::lstsq_async(&gpu, &[2.0], [1, 1], &[6.0])
                .await?
                .coefficients,
            [3.0]
        );
        assert_eq!(
            collatz::survey_async(&gpu, 1..=30, |_| {})
                .await?
                .longest_start,
            27
        );
        let peak = spectrum::line_sum_async(
            &gpu,
            &[spectrum::Line::lorentz(0.0, 1.0, std::f64::consts::PI)],
            &[0.0],
        )
        .await?[0];
        approx::assert_relative_eq!(peak, 1.0, max_relative = 1e-5);
        gpu.finish_async().await
    };
    std::thread::spawn(|| pollster::block_on(work))
        .join()
        .unwrap()
        .unwrap();
}

#[test]
fn arrays_of_any_layout_come_back_the_same() {
    let gpu = gpu();
    let array = ndarray::array![[1, 2, 3], [4, 5, 6]];
    assert_eq!(
        gpu.tensor_from_array(&array).unwrap().to_array().unwrap(),
        array.clone().into_dyn()
    );
    assert_eq!(
        gpu.tensor_from_array(&array.t()).unwrap().to_vec().unwrap(),
        [1, 4, 2, 5, 3, 6]
    );
}
