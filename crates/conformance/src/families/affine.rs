//! `p0 - y / p1 - p2` for each element.

use crate::bench::{Benchmark, Cost};
use crate::reference::{DIVISION, Expected, ROUNDOFF};
use crate::{Call, Case, Conformance, Draw, Family, Input, Operands};
use wgsure::Result;
use wgsure::elementwise::{AffineOp, affine};
use wgsure::internal::AnyTensor;

pub fn family() -> Family {
    Family::new("affine").op::<AffineOp>()
}

fn case(shape: &[usize]) -> Case {
    case_with(shape, [0.7, -0.3, 1.1])
}

fn case_with(shape: &[usize], [p0, p1, p2]: [f32; 3]) -> Case {
    Case::new(AffineOp, [Input::floats(shape)])
        .scalar("p0", p0)
        .scalar("p1", p1)
        .scalar("p2", p2)
        .giving(shape)
}

fn parameters(operands: &Operands) -> [f32; 3] {
    ["p0", "p1", "p2"].map(|name| operands.scalar(name))
}

impl Conformance for AffineOp {
    fn cases() -> Vec<Case> {
        const GIB_OF_FLOATS: usize = 1 << 28;
        let row = Benchmark::new("affine", "affine map, 1 GiB").cost(Cost::of_sums(
            GIB_OF_FLOATS,
            GIB_OF_FLOATS,
            1,
        ));
        let mut cases = vec![
            case(&[0]),
            case(&[1]),
            case(&[4_096]),
            // This needs more workgroups than one dispatch has.
            case(&[65_536 * 256 + 3]),
            case(&[5_001]).in_pieces_of(4_096),
            case_with(&[GIB_OF_FLOATS], [0.5, 3.0, 0.25]).benchmark(row),
        ];
        cases.extend(Case::at_scales(|scale| case(&[301 * scale])));
        cases.extend(Case::at_scales(|scale| case(&[2_048 * scale])));
        cases
    }

    fn random_case(draw: &mut Draw) -> Case {
        case(&draw.shape::<2>(draw.max_elements))
    }

    fn reference(&self, operands: &Operands, _: usize) -> impl Fn(usize) -> Expected {
        let y = operands.floats(0);
        let [p0, p1, p2] = parameters(operands).map(f64::from);
        move |index| {
            let quotient = f64::from(y[index]) / p1;
            let subtractions = 2.0 * ROUNDOFF * (p0.abs() + quotient.abs() + p2.abs());
            Expected::within(p0 - quotient - p2, DIVISION * quotient.abs() + subtractions)
        }
    }

    fn call(&self, call: &Call<'_>) -> Result<Vec<AnyTensor>> {
        let output = affine(&call.input(0)?, parameters(call.operands))?;
        Ok(vec![output.into()])
    }
}
