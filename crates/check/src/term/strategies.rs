//! How the property tests draw domains and formulas. Most numbers are small, so that operands
//! interact, and the rest lie where a word wraps around.

use super::formula::{Boolean, Domain, Domains, Integer, VARIABLE_COUNT};
use super::{BitOp, Range};
use proptest::prelude::*;
use proptest::sample::select;

pub const OPERATIONS: &[BitOp] = &[
    BitOp::Mul,
    BitOp::Div,
    BitOp::Rem,
    BitOp::And,
    BitOp::Or,
    BitOp::Xor,
    BitOp::Shl,
    BitOp::Shr,
    BitOp::ReverseBits,
    BitOp::CountOnes,
    BitOp::LeadingZeros,
    BitOp::TrailingZeros,
];

/// Draws a number near an end of `i32` or of `u32`.
fn near_wrap_around() -> impl Strategy<Value = i128> {
    const ENDS: &[i128] = &[-(1 << 31), 1 << 31, 1 << 32];
    (select(ENDS), -4..=2_i128).prop_map(|(end, offset)| end + offset)
}

fn constant() -> impl Strategy<Value = i128> {
    const MASKS: &[i128] = &[15, 16, 31, 32, 0xf0, 0x5555, 1 << 30, 0x9e37_79b9];
    prop_oneof![6 => -4..=9_i128, 1 => select(MASKS), 1 => near_wrap_around()]
}

fn divisor() -> impl Strategy<Value = i128> {
    const LARGE: &[i128] = &[16, 64, 1 << 31, 1 << 32];
    prop_oneof![5 => 1..=8_i128, 1 => select(LARGE)]
}

/// Draws two to six values. One variable in four is declared wider, as an unknown word is.
fn domain() -> impl Strategy<Value = Domain> {
    let start = prop_oneof![3 => Just(0), 3 => -5..=30_i128, 1 => near_wrap_around()];
    (start, 1..=5_i128, prop::bool::weighted(0.25)).prop_map(|(start, width, is_wide)| {
        let values = Range::new(start, start + width);
        let declared = if is_wide {
            values.hull(Range::of_word(start < 0))
        } else {
            values
        };
        Domain { values, declared }
    })
}

pub fn domains() -> impl Strategy<Value = Domains> {
    prop::array::uniform(domain())
}

/// Draws an integer formula that nests up to `depth` deep.
pub fn integer(depth: u32) -> BoxedStrategy<Integer> {
    let leaf = prop_oneof![
        8 => (0..VARIABLE_COUNT).prop_map(Integer::Variable),
        3 => constant().prop_map(Integer::Constant),
        1 => (0..VARIABLE_COUNT, 0..=1_i128)
            .prop_map(|(variable, offset)| Integer::Call { variable, offset }),
    ];
    if depth == 0 {
        return leaf.boxed();
    }
    let inner = integer(depth - 1);
    let operand = || inner.clone().prop_map(Box::new);
    let condition = comparison(inner.clone()).prop_map(Box::new);
    prop_oneof![
        3 => leaf,
        6 => (operand(), operand(), -4..=8_i128)
            .prop_map(|(a, b, factor)| Integer::AddScaled(a, b, factor)),
        2 => (operand(), divisor()).prop_map(|(a, divisor)| Integer::FloorDiv(a, divisor)),
        2 => (operand(), divisor()).prop_map(|(a, divisor)| Integer::Modulo(a, divisor)),
        1 => (operand(), operand()).prop_map(|(a, b)| Integer::Min(a, b)),
        1 => (operand(), operand()).prop_map(|(a, b)| Integer::Max(a, b)),
        2 => (operand(), any::<bool>())
            .prop_map(|(operand, signed)| Integer::Wrap { operand, signed }),
        1 => operand().prop_map(Integer::Reduce),
        6 => (select(OPERATIONS), operand(), operand())
            .prop_map(|(op, a, b)| Integer::Operation(op, a, b)),
        2 => (condition, operand(), operand())
            .prop_map(|(condition, a, b)| Integer::Select(condition, a, b)),
    ]
    .boxed()
}

fn comparison(operand: BoxedStrategy<Integer>) -> impl Strategy<Value = Boolean> {
    (0..4, operand.clone(), operand).prop_map(|(choice, a, b)| match choice {
        0 => Boolean::AtMost(a, b),
        1 => Boolean::Less(a, b),
        2 => Boolean::Equal(a, b),
        _ => Boolean::InBounds {
            index: a,
            length: b,
        },
    })
}

/// Draws a Boolean formula whose connectives nest up to `depth` deep.
pub fn boolean(depth: u32) -> BoxedStrategy<Boolean> {
    // Shallow comparisons recur within one formula, which is what the connectives simplify.
    let leaf = prop_oneof![comparison(integer(0)), comparison(integer(2))];
    if depth == 0 {
        return leaf.boxed();
    }
    let inner = boolean(depth - 1);
    let operand = || inner.clone().prop_map(Box::new);
    prop_oneof![
        2 => leaf,
        2 => operand().prop_map(Boolean::Not),
        2 => (operand(), operand()).prop_map(|(a, b)| Boolean::And(a, b)),
        2 => (operand(), operand()).prop_map(|(a, b)| Boolean::Or(a, b)),
        1 => (operand(), operand(), operand())
            .prop_map(|(condition, a, b)| Boolean::Select(condition, a, b)),
        1 => (operand(), operand(), operand())
            .prop_map(|(shared, a, b)| Boolean::Factored { shared, a, b }),
    ]
    .boxed()
}
