//! Views as the operands of products, convolutions and the caller's own kernels.

use super::{Trial, assert_same, for_seeds};
use crate::gpu;
use ndarray::{ArrayD, Dimension, IxDyn};
use wgsure::attention::{Attention, attention};
use wgsure::conv::{Conv2d, conv2d, conv2d_f16, conv2d_into};
use wgsure::linalg::{Gemv, Matmul, dense, gemv, matmul, matmul_f16, matmul_into, solve};
use wgsure::softmax::softmax;
use wgsure::{Expr, Result, Tensor, f16, s};

fn random_product(trial: &mut Trial) -> Result<()> {
    let batch = Vec::from_iter((0..trial.rng.usize(..3)).map(|_| trial.rng.usize(1..4)));
    let [rows, k, columns] = [(); 3].map(|()| trial.rng.usize(1..14));
    let mut own_shape = |matrix: [usize; 2]| {
        let sizes = batch
            .iter()
            .map(|&size| if trial.rng.u8(..3) == 0 { 1 } else { size });
        Vec::from_iter(sizes.chain(matrix))
    };
    let right_shape = own_shape([k, columns]);
    let a = trial.view(&[&batch[..], &[rows, k]].concat())?;
    let b = trial.view(&right_shape)?;
    let right = b
        .array
        .broadcast([&batch[..], &[k, columns]].concat())
        .unwrap();
    let shape = [&batch[..], &[rows, columns]].concat();
    let expected = ArrayD::from_shape_fn(IxDyn(&shape), |place| {
        let (matrix, &[row, column]) = place.slice().split_last_chunk().unwrap();
        let term = |at| {
            a.array[&[matrix, &[row, at]].concat()[..]]
                * right[&[matrix, &[at, column]].concat()[..]]
        };
        (0..k).map(term).sum::<f32>()
    });
    assert_same(&matmul(&a.tensor, &b.tensor, &Matmul::new())?, &expected);

    let addend = trial.broadcast_view(&shape)?;
    let epilogue = Expr::output().relu() + &addend.tensor;
    let options = Matmul::new().epilogue(&epilogue);
    let halves = matmul_f16(&a.tensor.cast().eval()?, &b.tensor.cast().eval()?, &options)?;
    let finished = |sums: ArrayD<f32>| sums.mapv(|sum| sum.max(0.0)) + &addend.array;
    assert_same(&halves, &finished(expected.clone()).mapv(f16::from_f32));
    let mut c = trial.view(&shape)?;
    matmul_into(&a.tensor, &b.tensor, &options.beta(2.0), &mut c.tensor)?;
    assert_same(&c.tensor, &finished(expected + 2.0 * c.array));
    Ok(())
}

#[test]
fn products_of_views_broadcast_and_take_epilogues() {
    for_seeds(8, random_product);
}

#[test]
fn a_vector_is_a_row_on_the_left_and_a_column_on_the_right() -> Result<()> {
    let gpu = gpu();
    let matrix = gpu.tensor(&[1.0, 2.0, 3.0, 4.0], [2, 2])?;
    let vector = gpu.tensor(&[1.0, 10.0], [2])?;
    let product = |a, b| matmul(a, b, &Matmul::new());
    assert_eq!(
        product(&vector, &matrix)?.to_array()?,
        ndarray::array![31.0, 42.0].into_dyn()
    );
    assert_eq!(
        product(&matrix, &vector)?.to_array()?,
        ndarray::array![21.0, 43.0].into_dyn()
    );
    assert_eq!(
        product(&vector, &vector)?.to_array()?,
        ndarray::arr0(101.0).into_dyn()
    );
    Ok(())
}

#[test]
fn other_operations_give_on_a_view_what_they_give_on_its_copy() {
    for_seeds(4, |trial| {
        let images = trial.view(&[2, 3, 9, 8])?.tensor;
        let weights = trial.view(&[4, 3, 3, 3])?.tensor;
        let bias = trial.view(&[4])?.tensor;
        let epilogue = Expr::output().abs() * bias.reshape([4, 1, 1])?;
        let options = Conv2d::new().uneven_padding([0, 2], [1, 0]).bias(&bias);
        let padded = wgsure::array::pad(&images, &[[0, 0], [0, 0], [0, 2], [1, 0]], 0.0)?;
        let plain = conv2d(
            &padded,
            &weights.copy()?,
            &Conv2d::new().bias(&bias.copy()?),
        )?;
        let mut output = trial.view(plain.shape())?.tensor;
        conv2d_into(&images, &weights, &options, &mut output)?;
        assert_same(&output, &plain.to_array()?);
        let expected = (plain.abs() * bias.reshape([4, 1, 1])?).eval()?;
        assert_same(
            &conv2d(&images, &weights, &options.epilogue(&epilogue))?,
            &expected.to_array()?,
        );
        let halves = images.cast::<f16>().eval()?.flip(-1)?.copy()?.flip(-1)?;
        let on_f16 = conv2d_f16(
            &halves,
            &weights.cast().eval()?,
            &options.epilogue(&epilogue),
        )?;
        assert_same(&on_f16, &expected.cast().eval()?.to_array()?);

        let matrix = trial.view(&[7, 6])?.tensor;
        let calls: [fn(&Tensor) -> Result<Tensor>; 5] = [
            |x| softmax(x, 0),
            |x| dense(&x.slice(s![..2])?, x),
            |x| gemv(x, &x.slice(s![1])?, &Gemv::new()),
            |x| solve(&x.slice(s![2..4, 1..3])?, &x.slice(s![..2, 0])?).or_else(|_| x.copy()),
            |x| attention(x, x, x, &Attention::new().mask(&x.slice(s![..;-1, 0])?)),
        ];
        for call in calls {
            assert_same(&call(&matrix)?, &call(&matrix.copy()?)?.to_array()?);
        }
        Ok(())
    });
}

#[test]
fn attention_on_a_cache_is_its_three_steps() -> Result<()> {
    let gpu = gpu();
    let cache = wgsure::random::randn(&gpu, [2, 3, 2, 40, 6], 1)?;
    let keys = cache.slice(s![0, .., .., ..33])?;
    let values = cache.slice(s![1, .., .., ..33])?;
    let queries = wgsure::random::randn(&gpu, [3, 5, 4, 6], 2)?.swap_axes(1, 2)?;
    let fused = attention(&queries, &keys, &values, &Attention::new().causal(true))?;

    let scores = matmul(
        &queries.reshape([3, 2, 2, 5, 6])?,
        &keys.unsqueeze(2)?.t()?,
        &Matmul::new(),
    )?;
    let is_seen = gpu
        .arange(0, 33, 1)?
        .le(gpu.arange(28, 33, 1)?.unsqueeze(1)?);
    let masked = is_seen
        .where_cond(scores / 6f32.sqrt(), f32::NEG_INFINITY)
        .eval()?;
    let expected = matmul(&softmax(&masked, 4)?, &values.unsqueeze(2)?, &Matmul::new())?;
    let distance =
        wgsure::reduction::norm(&fused - expected.reshape(fused.shape())?, .., f32::INFINITY)?;
    assert!(distance.to_scalar()? < 1e-5);

    // The same mask may be given, with any of the axes that it does not need.
    let mask = is_seen.where_cond(0.0, f32::NEG_INFINITY).eval()?;
    for shape in [&[5, 33][..], &[4, 5, 33], &[3, 1, 5, 33]] {
        let given = mask.broadcast_to(shape)?;
        assert_same(
            &attention(&queries, &keys, &values, &Attention::new().mask(&given))?,
            &fused.to_array()?,
        );
    }
    Ok(())
}

#[test]
fn a_kernel_binds_contiguous_slices_of_one_tensor() -> Result<()> {
    let gpu = gpu();
    let kernel = gpu.kernel(
        "@group(0) @binding(0) var<storage> input: array<i32>;
         @group(0) @binding(1) var<storage, read_write> output: array<i32>;
         @compute @workgroup_size(2) fn main(@builtin(local_invocation_index) i: u32) {
             output[i] = 10 * input[i];
         }",
    )?;
    let rows = gpu.arange(1, 7, 1)?.reshape([3, 2])?;
    let run = |input: &Tensor<i32>| {
        let mut output = rows.slice(s![2])?;
        kernel
            .call()
            .bind("input", input)
            .bind("output", &mut output)
            .dispatch_workgroups([1; 3])
    };
    run(&rows.slice(s![1])?)?;
    assert_eq!(rows.to_vec()?, [1, 2, 3, 4, 30, 40]);
    crate::assert_error!(
        run(&rows.slice(s![..2, 0])?),
        wgsure::Error::Binding(_),
        "contiguous()"
    );
    Ok(())
}
