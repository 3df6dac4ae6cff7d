//! Random chains on views that broadcast.

use super::{Trial, assert_same, for_seeds};
use crate::gpu;
use ndarray::{ArrayD, Zip};
use wgsure::internal::{DispatchLog, Instruments, counters, with_instruments};
use wgsure::linalg::{Matmul, matmul};
use wgsure::{Expr, IntoExpr, Result, f16};

/// Returns a random expression of `steps` steps, and its values. They are whole numbers below 100
/// in size.
fn random_chain(trial: &mut Trial, shape: &[usize], steps: usize) -> Result<(Expr, ArrayD<f32>)> {
    let first = trial.view(shape)?;
    let mut expr = first.tensor.into_expr();
    let mut values = first.array;
    for _ in 0..steps {
        let other = trial.broadcast_view(shape)?;
        let scalar = f32::from(trial.rng.i8(-3..=3));
        let (next, step): (Expr, &dyn Fn(f32, f32) -> f32) = match trial.rng.u8(..6) {
            0 => (expr + &other.tensor, &|x, y| x + y),
            1 => (&other.tensor - expr * scalar, &|x, y| y - x * scalar),
            2 => (&expr * &other.tensor + &expr, &|x, y| x * y + x),
            3 => (
                expr.lt(&other.tensor).where_cond(scalar, expr.abs()),
                &|x, y| if x < y { scalar } else { x.abs() },
            ),
            4 => (
                (expr.cast::<i32>() / other.tensor.cast()).cast(),
                &|x, y| (x as i32).checked_div(y as i32).unwrap_or(0) as f32,
            ),
            _ => (
                other
                    .tensor
                    .cast::<f16>()
                    .eval()?
                    .cast()
                    .maximum(scalar - expr),
                &|x, y| y.max(scalar - x),
            ),
        };
        expr = next.clip(-99.0, 99.0);
        Zip::from(&mut values)
            .and_broadcast(&other.array)
            .for_each(|x, &y| *x = step(*x, y).clamp(-99.0, 99.0));
    }
    Ok((expr, values))
}

#[test]
fn chains_of_any_length_give_what_ndarray_gives() {
    for_seeds(16, |trial| {
        let shape = trial.shape(1_500);
        let steps = [1, 2, 3, 12][trial.rng.usize(..4)];
        let (expr, values) = random_chain(trial, &shape, steps)?;
        assert_same(&expr.eval()?, &values);
        assert_eq!(
            wgsure::reduction::sum(&expr, ..)?.to_scalar()?,
            values.sum()
        );
        let mut target = trial.view_of(&shape, |_| f16::ONE)?.tensor;
        target.assign(expr.cast())?;
        assert_same(&target, &values.mapv(f16::from_f32));
        Ok(())
    });
}

#[test]
fn a_chain_is_one_dispatch_and_a_view_is_none() -> Result<()> {
    let log = DispatchLog::default();
    let instruments = Instruments {
        poisons_outputs: false,
        dispatch_log: Some(log.clone()),
    };
    let gpu = with_instruments(&gpu(), instruments, |_| {})?;
    let dispatches = || std::mem::take(&mut *log.lock().unwrap()).len();
    let a = gpu.zeros::<f32>([8, 8])?;
    let b = a
        .t()?
        .slice(wgsure::s![..;-1, 3])?
        .unsqueeze(0)?
        .broadcast_to([8, 8])?;
    assert_eq!(dispatches(), 0);
    (&a * &b + 1.0).gelu().eval()?;
    assert_eq!(dispatches(), 1);
    let epilogue = (Expr::output() + &b).gelu();
    matmul(&a, &a.t()?, &Matmul::new().epilogue(&epilogue))?;
    assert_eq!(dispatches(), 1);

    let checks = counters(&gpu).checks;
    (&a * &b + 2.5).gelu().eval()?;
    assert_eq!(
        counters(&gpu).checks,
        checks,
        "a new scalar needs no new proof"
    );
    Ok(())
}

#[test]
fn no_operator_is_simplified_away() -> Result<()> {
    let a = gpu().tensor(&[f32::NAN, f32::INFINITY, 1e9], [3])?;
    assert_eq!((&a - &a).is_nan().to_vec()?, [1, 1, 0]);
    assert_eq!(
        format!("{:?}", (&a + 1.0 - &a).to_vec()?),
        "[NaN, NaN, 0.0]"
    );
    Ok(())
}

#[test]
fn comparisons_and_casts_see_the_f16_that_would_be_stored() -> Result<()> {
    let x = gpu().tensor(&[0.1, 60_000.0].map(f16::from_f32), [2])?;
    assert_eq!(x.eq(0.1).to_vec()?, [1, 0]);
    assert_eq!((&x * 2.0).is_finite().to_vec()?, [1, 0]);
    assert_eq!((&x * 2.0).cast::<f32>().to_vec()?[1], f32::INFINITY);
    Ok(())
}

#[test]
fn arithmetic_on_f16_is_rounded_once() -> Result<()> {
    let large = gpu().full(f16::from_f32(2_048.0), [3])?;
    assert_eq!((&large + 1.0 + 1.0).to_vec()?, [f16::from_f32(2_050.0); 3]);
    assert_eq!(
        (&large * &large / &large).to_vec()?,
        [f16::from_f32(2_048.0); 3]
    );
    Ok(())
}

#[test]
fn a_range_stops_before_its_end() -> Result<()> {
    let gpu = gpu();
    for (stop, step, count) in [
        (1.0f32, 0.1, 10),
        (0.3, 0.1, 3),
        (0.6, 0.2, 3),
        (0.7, 0.1, 7),
        (1.05, 0.1, 11),
        (-1.0, 1.0, 0),
    ] {
        assert_eq!(
            gpu.arange(0.0, stop, step)?.len(),
            count,
            "to {stop} by {step}"
        );
    }
    assert_eq!(gpu.arange(1.0f32, 1.1, 0.1)?.to_vec()?, [1.0]);
    assert_eq!(
        gpu.arange(i32::MIN, i32::MAX, i32::MAX)?.to_vec()?,
        [i32::MIN, -1, i32::MAX - 1]
    );
    Ok(())
}
