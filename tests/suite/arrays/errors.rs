//! Bad calls get typed errors that name the cause.

use crate::{assert_error, gpu};
use wgsure::Error::{Argument, Element, MixedDevices, Shape, TooLarge};
use wgsure::array::{concat, extract, histogram, pad, scatter, stack, take, take_along_axis};
use wgsure::attention::{Attention, attention};
use wgsure::conv::{Conv1d, ConvTranspose, conv_transpose, conv1d};
use wgsure::fft::{fft, irfft, rfft};
use wgsure::linalg::{Matmul, matmul, matmul_into};
use wgsure::norm::{Norm, group_norm, layer_norm};
use wgsure::reduction::{argmin, dot, max, mean, norm, sum, var};
use wgsure::resize::{Interpolation, resize};
use wgsure::scan::cumsum;
use wgsure::sort::{Order, sort_pairs, top_k};
use wgsure::{Expr, Result, Tensor, s};

#[test]
fn bad_views_and_shapes_are_refused() -> Result<()> {
    let gpu = gpu();
    let x = gpu.zeros::<f32>([2, 3])?;
    let pair = gpu.zeros::<f32>([2])?;
    assert_error!(
        x.slice(s![.., 1..4]),
        Shape(_),
        "1..4 is out of range for axis 1"
    );
    assert_error!(x.slice(s![-3]), Shape(_), "-3 is out of range for axis 0");
    assert_error!(x.slice(s![usize::MAX]), Shape(_), "out of range");
    assert_error!(x.slice(s![.., .., ..]), Shape(_), "along 3 axes");
    assert_error!(x.slice(s![..;0]), Argument(_), "must not be 0");
    assert_eq!(x.slice(s![..;usize::MAX, ..;isize::MIN])?.to_vec()?, [0.0]);
    assert_error!(x.permute([0, 0]), Shape(_), "given twice");
    assert_error!(x.permute([1]), Shape(_), "name each of them once");
    assert_error!(pair.t(), Shape(_), "no axis -2");
    assert_error!(x.squeeze(0), Shape(_), "its size is not 1");
    assert_error!(x.broadcast_to([3, 3]), Shape(_), "does not broadcast");
    assert_error!(
        x.broadcast_to([usize::MAX, 2, 3]),
        TooLarge(_),
        "past the limit"
    );
    assert_error!(gpu.zeros::<f32>([1; 40])?.flip(39), TooLarge(_), "40 axes");
    assert_error!(
        ((&x + &pair).exp() * 2.0).eval(),
        Shape(_),
        "[2, 3] and [2] do not broadcast"
    );
    assert_error!(
        (&x + crate::gpu().zeros([3])?).eval(),
        MixedDevices,
        "different devices"
    );
    assert_error!(
        concat(&[&x, &x.t()?], 0),
        Shape(_),
        "tensor 1 has the shape [3, 2]"
    );
    assert_error!(stack(&[] as &[Tensor], 0), Argument(_), "no tensors");
    assert_error!(pad(&x, &[[1, 1]], 0.0), Shape(_), "one pair of widths");
    assert_error!(
        pad(&pair, &[[usize::MAX; 2]], 0.0),
        TooLarge(_),
        "past the limit"
    );
    assert_error!(gpu.arange(0, 5, 0), Argument(_), "other than 0");
    assert_error!(gpu.arange(0.0f32, 1e30, 1.0), TooLarge(_), "past the limit");
    Ok(())
}

#[test]
fn bad_operands_are_refused() -> Result<()> {
    let gpu = gpu();
    let x = gpu.zeros::<f32>([2, 3])?;
    let pair = gpu.zeros::<f32>([2])?;
    let empty = gpu.zeros::<f32>([2, 0])?;
    assert_error!(sum(&x, 2), Shape(_), "no axis 2");
    assert_error!(sum(&x, [1, -1]), Shape(_), "given twice");
    assert_error!(sum::<f32>(1.0, ..), Argument(_), "has no device");
    assert_error!(cumsum(&x, -3), Shape(_), "no axis -3");
    assert_error!(max(&empty, 1), Shape(_), "too few");
    assert_error!(argmin(&empty, ..), Shape(_), "too few");
    assert_error!(mean(&empty, 1), Shape(_), "a mean");
    assert_error!(var(&x, 0, 2), Shape(_), "a ddof of 2");
    assert_error!(norm(&x, .., f32::NAN), Argument(_), "above 0");
    assert_error!(dot(&x, gpu.zeros([1])?), Shape(_), "last axes of one size");
    assert_error!(top_k(&x, 4, 1, Order::Descending), Shape(_), "no top 4");
    assert_error!(
        sort_pairs(&x, &pair, 0, Order::Ascending),
        Shape(_),
        "the values"
    );
    assert_error!(histogram(&x, 0, 0.0..=1.0), Argument(_), "bins");
    assert_error!(
        histogram(&x, 4, 0.0..=f32::NAN),
        Argument(_),
        "rising range"
    );
    assert_error!(
        layer_norm(&x, &Norm::new().weight(&pair)),
        Shape(_),
        "the weight"
    );
    assert_error!(group_norm(&x, 2, &Norm::new()), Shape(_), "2 equal groups");
    assert_error!(
        attention(&x, &x.t()?, &x, &Attention::new()),
        Shape(_),
        "do not fit"
    );
    assert_error!(
        attention(&x, &x, &x, &Attention::new().mask(&x)),
        Shape(_),
        "does not broadcast"
    );
    assert_error!(fft(&x, 0), Shape(_), "last axis of 2");
    assert_error!(rfft(&empty, 1), Shape(_), "points along each");
    assert_error!(irfft(&x.t()?, 0, usize::MAX), TooLarge(_), "past the limit");
    assert_error!(
        resize(&empty, [4], Interpolation::Linear),
        Shape(_),
        "none of them empty"
    );
    let signal = gpu.zeros([1, 1, 2])?;
    assert_error!(
        conv_transpose(&signal, &signal, &ConvTranspose::new().padding([2])),
        Shape(_),
        "no output"
    );
    assert_error!(
        Expr::output().relu().eval(),
        Argument(_),
        "only in the epilogue"
    );
    let epilogue = Expr::output() + &x;
    assert_error!(
        matmul(&x, &x.t()?, &Matmul::new().epilogue(&epilogue)),
        Shape(_),
        "does not broadcast"
    );
    Ok(())
}

#[test]
fn a_bad_index_is_named_by_its_position_in_any_piece() -> Result<()> {
    let gpu = super::poisoning(&gpu(), super::SMALL_BINDING_BYTES);
    let values = gpu.zeros::<f32>([2, 5])?;
    let mut indices = vec![-5; 3_000];
    indices[2_345] = -6;
    let indices = gpu.tensor(&indices, [2, 1_500])?;
    let one = gpu.full(1.0, [])?;
    for result in [
        take(&values, &indices, 1)?,
        take_along_axis(&values, &indices, 1)?,
        scatter(&values, &indices, &one, 1)?,
    ] {
        assert_error!(
            sum(result + 1.0, ..)?.to_vec(),
            Element {
                position: 2_345,
                ..
            },
            "out of range"
        );
    }
    assert_error!(
        take(&gpu.zeros::<f32>([0])?, &indices, 0),
        Element { position: 0, .. },
        "out of range"
    );
    Ok(())
}

#[test]
fn a_write_through_a_broadcast_is_refused() -> Result<()> {
    let gpu = gpu();
    let square = gpu.zeros::<f32>([2, 2])?;
    let mut stretched = gpu.zeros::<f32>([2])?.broadcast_to([2, 2])?;
    assert_error!(stretched.assign(1.0), Argument(_), "is a broadcast");
    assert_error!(stretched.write(&[1.0; 4]), Argument(_), "is a broadcast");
    assert_error!(
        matmul_into(&square, &square, &Matmul::new(), &mut stretched),
        Argument(_),
        "is a broadcast"
    );
    Ok(())
}

#[test]
fn an_expression_never_reads_a_later_write() -> Result<()> {
    let gpu = gpu();
    let square = gpu.zeros::<f32>([2, 2])?;
    type Write<'a> = &'a dyn Fn(&mut Tensor) -> Result<()>;
    let writes: [Write<'_>; 3] = [
        &|alias| alias.write(&[1.0; 4]),
        &|alias| alias.slice(s![1])?.assign(1.0),
        &|alias| matmul_into(&square, &square, &Matmul::new(), alias),
    ];
    let mut prepared = gpu.zeros::<f32>([2, 2])?;
    writes[2](&mut prepared)?;
    let pending = &prepared + 1.0;
    gpu.prepare(|| writes[2](&mut prepared))?;
    assert_eq!(pending.to_vec()?, [1.0; 4]);
    for write in writes {
        let x = gpu.zeros::<f32>([4])?;
        let pending = &x + 1.0;
        write(&mut x.reshape([2, 2])?)?;
        assert_error!(
            pending.eval(),
            Argument(_),
            "written after an expression took it"
        );
        assert_error!(
            sum(pending + &x, ..),
            Argument(_),
            "written after an expression took it"
        );
    }
    Ok(())
}

#[test]
fn errors_speak_of_the_call_that_was_made() -> Result<()> {
    let gpu = gpu();
    let signal = gpu.zeros::<f32>([1, 2, 4])?;
    let options = Conv1d::new().dilation(3).uneven_padding(2, 0);
    assert_error!(
        conv1d(&signal, &gpu.zeros([1, 2, 3])?, &options),
        Shape(_),
        "3 taps with dilation 3 does not fit a signal of 4"
    );
    assert_eq!(
        conv1d(
            &signal,
            &gpu.zeros([1, 2, 3])?,
            &options.uneven_padding(2, 1)
        )?
        .shape(),
        [1, 1, 1]
    );
    assert_error!(
        conv1d(&signal, &gpu.zeros([1, 3, 2])?, &options),
        Shape(_),
        "shape [1, 3, 2] do not fit 2 input channels"
    );
    assert_error!(
        gpu.prepare(|| extract(&signal, signal.gt(0.0))),
        Argument(_),
        "`prepare`"
    );
    Ok(())
}
