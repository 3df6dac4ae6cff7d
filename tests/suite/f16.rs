//! Tensors of f16 where words matter: odd lengths, views, an application's buffers and pieces. The
//! conformance crate holds the operations to their bounds.

use crate::{application, assert_error, gpu, whole};
use wgsure::conv::{Conv2d, conv2d, conv2d_f16, conv2d_f16_into};
use wgsure::elementwise::{take, to_f16, to_f32};
use wgsure::internal::with_profile;
use wgsure::linalg::{self, Gemv, Matmul, gemv_f16_into, matmul, matmul_f16, matmul_f16_into};
use wgsure::pool::{Pool2d, max_pool2d, max_pool2d_f16};
use wgsure::wgpu::{self, BufferUsages};
use wgsure::{Error, Gpu, Result, Tensor, f16};

fn halves(values: impl IntoIterator<Item = u16>) -> Vec<f16> {
    let half = |value| f16::from_f32(f32::from(value));
    values.into_iter().map(half).collect()
}

fn whole_f16(gpu: &Gpu, shape: &[usize]) -> Tensor<f16> {
    to_f16(&whole(gpu, shape)).unwrap()
}

/// Its bindings hold 1,024 floats.
fn cramped_gpu() -> Gpu {
    with_profile(&gpu(), |profile| profile.max_binding_bytes = 4_096).unwrap()
}

#[test]
fn any_length_is_stored_written_and_read() -> Result<()> {
    let gpu = cramped_gpu();
    for count in [0, 1, 2, 3, 127, 129, 2_047, 2_049, 6_001] {
        let values = halves(0..count);
        let mut tensor = gpu.tensor(&values, [values.len()])?;
        assert_eq!(tensor.reshape([1, values.len()])?.to_vec()?, values);
        let reversed = halves((0..count).rev());
        tensor.write(&reversed)?;
        assert_eq!(to_f16(&to_f32(&tensor)?)?.to_vec()?, reversed);
        let zeros = gpu.zeros::<f16>([values.len()])?;
        assert_eq!(zeros.to_vec()?, vec![f16::ZERO; values.len()]);
    }
    let array = ndarray::Array::from_shape_vec([3, 5], halves(0..15)).unwrap();
    let tensor = gpu.tensor_from_array(&array.t())?;
    assert_eq!(format!("{tensor:?}"), "Tensor<f16>[5, 3]");
    assert_eq!(tensor.to_array()?, array.t().into_dyn());
    Ok(())
}

#[test]
fn a_view_that_ends_within_a_word_leaves_its_neighbour() -> Result<()> {
    let gpu = gpu();
    let all = to_f16(&gpu.tensor(&[1.0, 2.0, 3.0, 4.0], [4])?)?;
    let mut view = all.first_rows(3)?;
    view.write(&halves([7, 8, 9]))?;
    assert_eq!(all.to_vec()?, halves([7, 8, 9, 4]));

    let column = gpu.tensor(&halves([1, 2, 3]), [3, 1])?;
    let ten = gpu.tensor(&halves([10]), [1])?;
    gemv_f16_into(&column, &ten, &Gemv::new().beta(1.0), &mut view)?;
    assert_eq!(all.to_vec()?, halves([17, 28, 39, 4]));
    assert_eq!(to_f32(&view)?.to_vec()?, [17.0, 28.0, 39.0]);
    Ok(())
}

#[test]
fn the_bytes_of_an_application_after_an_odd_tensor_are_kept() -> Result<()> {
    let (device, queue) = application();
    let gpu = Gpu::from_device(&device, &queue)?;
    let buffer = device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size: 18,
        usage: BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST,
        mapped_at_creation: false,
    });
    let column = gpu.tensor(&halves([1, 2, 3]), [3, 1])?;
    let ten = gpu.tensor(&halves([10]), [1])?;
    let mut all = gpu.tensor_in::<f16>(&buffer, 0, [8])?;
    // The first is bound where it lies, and the second passes through a copy.
    for first in [0, 4] {
        let mut expected = halves(100..108);
        all.write(&expected)?;
        let mut part = gpu.tensor_in::<f16>(&buffer, 2 * first as u64, [3])?;
        gemv_f16_into(&column, &ten, &Gemv::new(), &mut part)?;
        expected[first..first + 3].copy_from_slice(&halves([10, 20, 30]));
        assert_eq!(all.to_vec()?, expected);
        part.write(&halves([5, 6, 7]))?;
        expected[first..first + 3].copy_from_slice(&halves([5, 6, 7]));
        assert_eq!(all.to_vec()?, expected);
        assert_eq!(to_f32(&part)?.to_vec()?, [5.0, 6.0, 7.0]);
    }
    assert_error!(
        gpu.tensor_in::<f16>(&buffer, 2, [2]),
        Error::Argument(_),
        "whole words"
    );
    assert_error!(
        gpu.tensor_in::<f16>(&buffer, 0, [9]),
        Error::Argument(_),
        "whole words"
    );
    Ok(())
}

#[track_caller]
fn assert_rounds(actual: Tensor<f16>, exact: Tensor) {
    let rounded = exact.to_vec().unwrap().into_iter().map(f16::from_f32);
    assert_eq!(actual.shape(), exact.shape());
    assert_eq!(actual.to_vec().unwrap(), Vec::from_iter(rounded));
}

/// The factor takes the sums past 2,048, where each extra rounding would show.
#[test]
fn products_past_a_binding_are_rounded_once() -> Result<()> {
    let gpu = cramped_gpu();
    for [rows, k, columns] in [[3, 1_201, 3], [4, 1_200, 2], [35, 33, 37], [200, 8, 6]] {
        let shapes = [vec![rows, k], vec![k, columns], vec![rows, columns]];
        let [a, b, mut c] = shapes.each_ref().map(|shape| whole(&gpu, shape));
        let [a16, b16, mut c16] = shapes.each_ref().map(|shape| whole_f16(&gpu, shape));
        let bias = whole(&gpu, &[columns]);
        let options = Matmul::new().alpha(101.0).bias(&bias);
        assert_rounds(matmul_f16(&a16, &b16, &options)?, matmul(&a, &b, &options)?);
        linalg::matmul_into(&a, &b, &options.beta(7.0), &mut c)?;
        matmul_f16_into(&a16, &b16, &options.beta(7.0), &mut c16)?;
        assert_rounds(c16, c);
    }
    let options = Gemv::new()
        .strided([99, 31], 33)
        .transpose(true)
        .alpha(101.0);
    assert_rounds(
        linalg::gemv_f16(
            &whole_f16(&gpu, &[3_300]),
            &whole_f16(&gpu, &[99]),
            &options,
        )?,
        linalg::gemv(&whole(&gpu, &[3_300]), &whole(&gpu, &[99]), &options)?,
    );
    Ok(())
}

#[test]
fn images_of_odd_sizes_go_past_a_binding() -> Result<()> {
    let gpu = cramped_gpu();
    let images = whole(&gpu, &[3, 3, 41, 13]);
    let weights = whole(&gpu, &[5, 3, 3, 3]);
    let options = Conv2d::new().padding([1, 1]);
    let mut output = gpu.zeros([3, 5, 41, 13])?;
    conv2d_f16_into(&to_f16(&images)?, &to_f16(&weights)?, &options, &mut output)?;
    assert_rounds(output, conv2d(&images, &weights, &options)?);
    let windows = Pool2d::new([3, 3]);
    assert_rounds(
        max_pool2d_f16(&to_f16(&images)?, &windows)?,
        max_pool2d(&images, &windows)?,
    );
    Ok(())
}

#[test]
fn a_kernel_of_the_callers_sees_the_true_length() -> Result<()> {
    const COUNTING: &str = "
        enable f16;
        @group(0) @binding(0) var<storage, read_write> values: array<f16>;
        @compute @workgroup_size(64) fn main(@builtin(local_invocation_index) index: u32) {
            if index < arrayLength(&values) {
                values[index] += f16(arrayLength(&values));
            }
        }";
    let gpu = gpu();
    if !gpu.info().features.contains(&"f16") {
        eprintln!("skipped: this device has no f16");
        return Ok(());
    }
    let kernel = gpu.kernel(COUNTING)?;
    let all = gpu.zeros::<f16>([4])?;
    for count in 0..=4 {
        let mut view = all.first_rows(count)?;
        kernel
            .bind("values", &mut view)
            .dispatch_workgroups([1, 1, 1])?;
    }
    assert_eq!(all.to_vec()?, halves([10, 9, 7, 4]));

    let unguarded = gpu.kernel(&COUNTING.replace("index < arrayLength(&values)", "index < 4u"))?;
    let mut odd = all.first_rows(3)?;
    let call = unguarded.bind("values", &mut odd);
    assert_error!(
        call.dispatch_workgroups([1, 1, 1]),
        Error::Refused(_),
        "values"
    );
    Ok(())
}

#[test]
fn a_kernel_on_core_wgsl_takes_pairs_as_words() -> Result<()> {
    let gpu = gpu();
    let kernel = gpu.kernel(
        "@group(0) @binding(0) var<storage, read_write> pairs: array<u32>;
         @compute @workgroup_size(1) fn main() {
             pairs[0] = pack2x16float(unpack2x16float(pairs[0]).yx);
         }",
    )?;
    let mut pair = gpu.tensor(&halves([1, 2]), [2])?;
    kernel
        .bind("pairs", &mut pair)
        .dispatch_workgroups([1, 1, 1])?;
    assert_eq!(pair.to_vec()?, halves([2, 1]));
    let mut odd = gpu.zeros::<f16>([3])?;
    let call = kernel.bind("pairs", &mut odd);
    assert_error!(
        call.dispatch_workgroups([1, 1, 1]),
        Error::Binding(_),
        "not a whole number"
    );
    Ok(())
}

#[test]
fn errors_name_their_cause_and_follow_the_data() -> Result<()> {
    let gpu = gpu();
    let square = whole_f16(&gpu, &[3, 3]);
    let bias = whole_f16(&gpu, &[3]);
    let with_beta = Matmul::new().beta(1.0);
    assert_error!(
        matmul_f16(&square, &square, &with_beta),
        Error::Argument(_),
        "`matmul_f16_into`"
    );
    assert_error!(
        matmul_f16(&square, &bias.first_rows(2)?, &Matmul::new()),
        Error::Shape(_),
        "the inner sizes must agree"
    );
    let wide = to_f32(&square)?;
    assert_error!(
        matmul(&wide, &wide, &Matmul::new().bias_f16(&bias)),
        Error::Argument(_),
        "f16[3]"
    );
    let image = square.reshape([1, 1, 3, 3])?;
    let padded = Conv2d::new().padding([1 << 20, 0]);
    assert_error!(
        conv2d_f16(&image, &image, &padded),
        Error::TooLarge(_),
        "padding"
    );

    let mut picked = take(&bias, &gpu.tensor(&[0, 1, 3], [3])?)?;
    let product = linalg::gemv_f16(&square, &picked, &Gemv::new())?;
    assert_error!(
        product.to_vec(),
        Error::Element { position: 2, .. },
        "out of range"
    );
    picked.write(&halves([1, 2, 3]))?;
    assert_eq!(picked.to_vec()?, halves([1, 2, 3]));
    Ok(())
}

/// Nothing here names an element type, so it would not compile if these functions were generic.
#[test]
fn calls_on_f32_still_infer_their_types() -> Result<()> {
    let gpu = gpu();
    let bias = gpu.tensor(&[0.5], [1])?;
    let product = matmul(
        &gpu.zeros([1, 4])?,
        &gpu.zeros([4, 1])?,
        &Matmul::default().bias(&bias),
    )?;
    assert_eq!(product.to_vec()?, [0.5]);
    let image = conv2d(&gpu.zeros([1; 4])?, &gpu.zeros([1; 4])?, &Conv2d::new())?;
    assert_eq!(image.to_vec()?, [0.0]);
    Ok(())
}
