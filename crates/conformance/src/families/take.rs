//! Elements picked by their indices, bit for bit.

use crate::bench::{Benchmark, Cost};
use crate::reference::Expected;
use crate::verify::{Runner, require_failure_at};
use crate::{Call, Case, Conformance, Draw, Family, Input, Operands};
use wgsure::elementwise::{TakeOp, affine, gather};
use wgsure::internal::AnyTensor;
use wgsure::{Result, f16};
use wgsure_plan::ElementType;

pub fn family() -> Family {
    Family::new("gather")
        .op::<TakeOp>()
        .end_to_end(errors_follow_the_data)
}

fn case(values: Input, count: usize) -> Case {
    let end = values.desc.len() as u32;
    let indices = Input::made(&[count], move |_, rng| rng.u32(..end));
    Case::new(TakeOp::default(), [values, indices]).giving(&[count])
}

/// Random bits include NaNs with payloads, and subnormal numbers.
fn any_f32(count: usize) -> Input {
    Input::made(&[count], |_, rng| f32::from_bits(rng.u32(..)))
}

fn any_f16(count: usize) -> Input {
    Input::made(&[count], |_, rng| f16::from_bits(rng.u16(..)))
}

fn any_f64(count: usize) -> Input {
    Input::made(&[count], |_, rng| f64::from_bits(rng.u64(..)))
}

impl Conformance for TakeOp {
    fn cases() -> Vec<Case> {
        const GIB_OF_FLOATS: usize = 1 << 28;
        let row = Benchmark::new("gather", "gather at random, 1 GiB").cost(Cost::of_sums(
            2 * GIB_OF_FLOATS,
            GIB_OF_FLOATS,
            0,
        ));
        let mut cases = vec![
            case(any_f64(2_000), 3_001).in_pieces_of(4_096),
            case(any_f16(2_001), 3_001).in_pieces_of(4_096),
            case(Input::floats(&[GIB_OF_FLOATS]), GIB_OF_FLOATS).benchmark(row),
        ];
        for values in [any_f64, any_f32, any_f16] {
            cases.extend([
                case(values(1), 1),
                case(values(0), 0),
                case(values(1_000), 300_007),
            ]);
        }
        cases.extend(Case::at_scales(|scale| {
            case(Input::floats(&[77]), 301 * scale)
        }));
        cases.extend(Case::at_scales(|scale| case(any_f64(77), 2_048 * scale)));
        cases.extend(Case::at_scales(|scale| case(any_f16(77), 301 * scale)));
        cases
    }

    fn random_case(draw: &mut Draw) -> Case {
        let [values] = draw.shape(draw.max_elements / 2);
        let [count] = draw.shape(draw.max_elements / 2);
        case(draw.one_of(&[any_f64, any_f32, any_f16])(values), count)
    }

    fn reference(&self, operands: &Operands, _: usize) -> impl Fn(usize) -> Expected {
        let values = &operands.inputs[0];
        let indices: &[u32] = operands.inputs[1].values();
        move |index| Expected::copy_of(values, indices[index] as usize)
    }

    fn call(&self, call: &Call<'_>) -> Result<Vec<AnyTensor>> {
        let indices = call.input(1)?;
        let output = match call.operands.inputs[0].element() {
            ElementType::F64 => gather::<f64>(&call.input(0)?, &indices)?.into(),
            ElementType::F16 => gather::<f16>(&call.input(0)?, &indices)?.into(),
            _ => gather::<f32>(&call.input(0)?, &indices)?.into(),
        };
        Ok(vec![output])
    }
}

fn errors_follow_the_data(runner: &mut Runner) {
    runner.case("an index out of range", |attempt| {
        let values = attempt.gpu.zeros::<f32>([3])?;
        let indices = attempt.gpu.tensor(&[2, 3, u32::MAX], [3])?;
        let gathered = gather(&values, &indices)?;
        require_failure_at(affine(&gathered, [1.0; 3])?.to_vec(), 1)
    });
}
