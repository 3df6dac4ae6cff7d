//! The terms are exact: each is compared with plain evaluation at every point of a small domain.

use super::formula::{Builder, Domain, Integer, VARIABLE_COUNT, check_property, points};
use super::strategies::{OPERATIONS, boolean, domains, integer};
use super::{Deps, Range, Subst};
use proptest::prelude::*;
use std::cell::Cell;
use std::collections::HashMap;

const CASES: u32 = 4_000;

/// This is how a model interprets a function that it has no values for.
fn zero(_: i128) -> i128 {
    0
}

#[test]
fn a_term_has_the_value_of_its_formula() {
    check_property(CASES, (domains(), integer(4)), |(domains, formula)| {
        let mut builder = Builder::new(&domains);
        let term = formula.build(&mut builder);
        for point in points(&domains) {
            let value = builder.model_at(point).term(&builder.terms, term);
            prop_assert_eq!(value, formula.evaluate(point, &zero), "at {:?}", point);
        }
        Ok(())
    });
}

#[test]
fn a_condition_holds_where_its_formula_does() {
    check_property(CASES, (domains(), boolean(3)), |(domains, formula)| {
        let mut builder = Builder::new(&domains);
        let condition = formula.build(&mut builder);
        for point in points(&domains) {
            let holds = builder.model_at(point).holds(&builder.terms, condition);
            prop_assert_eq!(holds, formula.evaluate(point, &zero), "at {:?}", point);
        }
        Ok(())
    });
}

/// The formulas are shallow, since each further operation may hide a range that is off by one.
#[test]
fn a_range_contains_every_value() {
    check_property(4 * CASES, (domains(), integer(2)), |(domains, formula)| {
        let mut builder = Builder::new(&domains);
        let term = formula.build(&mut builder);
        let range = builder.terms.range(term);
        for point in points(&domains) {
            let value = formula.evaluate(point, &|argument| argument.rem_euclid(4));
            let is_within = range.lo <= value && value <= range.hi;
            prop_assert!(is_within, "{value} at {point:?} is outside {range:?}");
        }
        Ok(())
    });
}

/// This test is exhaustive, so that it reaches both ends of each range whatever the seed draws.
#[test]
fn the_range_of_each_operation_contains_every_value() {
    let mut intervals = Vec::new();
    for lo in -2..=8 {
        for hi in lo..=8 {
            let values = Range::new(lo, hi);
            intervals.push(Domain {
                values,
                declared: values,
            });
        }
    }
    let unused = intervals[0];
    for &op in OPERATIONS {
        let formula =
            Integer::Operation(op, Integer::Variable(0).into(), Integer::Variable(1).into());
        for &left in &intervals {
            for &right in &intervals {
                let domains = [left, right, unused];
                let mut builder = Builder::new(&domains);
                let term = formula.build(&mut builder);
                let range = builder.terms.range(term);
                for point in points(&domains) {
                    let value = formula.evaluate(point, &zero);
                    let is_within = range.lo <= value && value <= range.hi;
                    assert!(is_within, "{op:?} at {point:?} is outside {range:?}");
                }
            }
        }
    }
}

#[test]
fn a_term_varies_only_with_its_dependencies() {
    check_property(CASES, (domains(), integer(3)), |(domains, formula)| {
        let mut builder = Builder::new(&domains);
        let term = formula.build(&mut builder);
        let dependencies = builder.terms.deps(term);
        let mut values = HashMap::new();
        for point in points(&domains) {
            let relevant: Vec<i128> = (0..VARIABLE_COUNT)
                .filter(|&variable| dependencies.meets(Deps::id(variable)))
                .map(|variable| point[variable])
                .collect();
            let value = formula.evaluate(point, &|argument| argument.rem_euclid(4));
            let first = *values.entry(relevant).or_insert(value);
            prop_assert_eq!(value, first, "at {:?}", point);
        }
        Ok(())
    });
}

/// A term was simplified for the declared range of the variable, so a substitution is exact at
/// the points where the replacement lies in that range.
#[test]
fn substitution_commutes_with_evaluation() {
    let compared_cases = Cell::new(0);
    let inputs = (domains(), integer(3), boolean(1), integer(2));
    check_property(CASES, inputs, |(domains, number, truth, replacement)| {
        // The offset puts small replacements in the variable's domain.
        let start = Integer::Constant(domains[0].values.lo);
        let small = Integer::Wrap {
            operand: replacement.into(),
            signed: true,
        };
        let replacement = Integer::AddScaled(start.into(), small.into(), 1);

        let mut builder = Builder::new(&domains);
        let term = number.build(&mut builder);
        let condition = truth.build(&mut builder);
        let new = replacement.build(&mut builder);
        let mut substitution = Subst::new(&builder.terms, [(builder.variables[0], new)]);
        let term = substitution.term(&mut builder.terms, term);
        let condition = substitution.cond(&mut builder.terms, condition);

        let mut is_compared = false;
        for point in points(&domains) {
            let mut moved = point;
            moved[0] = replacement.evaluate(point, &zero);
            if !(domains[0].declared.lo..=domains[0].declared.hi).contains(&moved[0]) {
                continue;
            }
            is_compared = true;
            let mut model = builder.model_at(point);
            let value = model.term(&builder.terms, term);
            prop_assert_eq!(value, number.evaluate(moved, &zero), "at {:?}", point);
            let holds = model.holds(&builder.terms, condition);
            prop_assert_eq!(holds, truth.evaluate(moved, &zero), "at {:?}", point);
        }
        compared_cases.update(|count| count + u32::from(is_compared));
        Ok(())
    });
    assert!(compared_cases.get() > CASES / 2, "{compared_cases:?}");
}
