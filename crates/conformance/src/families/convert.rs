//! Conversions between f32 and f16, which must give the bits that the `half` crate gives.

use crate::reference::{Expected, SPECIAL_VALUES};
use crate::{Call, Case, Conformance, Draw, Family, Input, Operands};
use wgsure::elementwise::{to_f16, to_f32};
use wgsure::internal::{AnyTensor, ConvertOp};
use wgsure::{Result, f16};
use wgsure_plan::ElementType;

const ALL_F16: usize = 1 << 16;

pub fn family() -> Family {
    Family::new("convert").op::<ConvertOp>()
}

fn case(op: ConvertOp, shape: &[usize]) -> Case {
    let mut values = Input::floats(shape);
    if op == ConvertOp::ToF32 {
        values.desc = values.desc.with_element(ElementType::F16);
    }
    Case::new(op, [values]).giving(shape)
}

/// Returns the midpoint above each f16 in size, and the f32 on either side of it. That includes the
/// edges of underflow and overflow.
fn around_every_tie() -> Input {
    Input::made(&[ALL_F16, 3], |index, _| {
        let value = f16::from_bits((index / 3) as u16).to_f32();
        let exponent = value.abs().max(f16::MIN_POSITIVE.into()).to_bits() & 0x7f80_0000;
        let half_spacing = f32::from_bits(exponent) * f16::EPSILON.to_f32() / 2.0;
        let tie = value + half_spacing.copysign(value);
        [tie.next_down(), tie, tie.next_up()][index % 3]
    })
}

impl Conformance for ConvertOp {
    fn cases() -> Vec<Case> {
        let every_f16 = Input::made(&[ALL_F16], |index, _| f16::from_bits(index as u16));
        let any_f32 = Input::made(&[100_001], |_, rng| f32::from_bits(rng.u32(..)));
        // The payload of the last lies in bits that an f16 lacks.
        let rare = [0.0, -0.0, f32::MAX, -1e-45, f32::from_bits(0x7f80_0001)];
        let mut cases = vec![Case::new(Self::ToF32, [every_f16])];
        for values in [
            around_every_tie(),
            any_f32,
            Input::exactly(&[SPECIAL_VALUES.len()], &SPECIAL_VALUES),
            Input::exactly(&[rare.len()], &rare),
        ] {
            cases.push(Case::new(Self::ToF16, [values]));
        }
        for op in [Self::ToF16, Self::ToF32] {
            cases.extend([[1, 1], [3, 2], [7, 1_001], [0, 3]].map(|shape| case(op, &shape)));
            cases.push(case(op, &[5_001]).in_pieces_of(4_096));
            cases.extend(Case::at_scales(|scale| case(op, &[301 * scale])));
        }
        cases
    }

    fn random_case(draw: &mut Draw) -> Case {
        let op = draw.one_of(&[Self::ToF16, Self::ToF32]);
        case(op, &draw.shape::<2>(draw.max_elements))
    }

    fn reference(&self, operands: &Operands, _: usize) -> impl Fn(usize) -> Expected {
        move |index| {
            let value = operands.inputs[0].number(index) as f32;
            match self {
                Self::ToF16 => Expected::identical_to(f16::from_f32(value)),
                Self::ToF32 => Expected::identical_to(value),
            }
        }
    }

    fn call(&self, call: &Call<'_>) -> Result<Vec<AnyTensor>> {
        Ok(vec![match self {
            Self::ToF16 => to_f16(&call.input(0)?)?.into(),
            Self::ToF32 => to_f32(&call.input(0)?)?.into(),
        }])
    }
}
