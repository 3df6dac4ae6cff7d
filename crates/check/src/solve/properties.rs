//! The solver is compared with enumeration of a small domain. It must never call a satisfiable
//! query unsatisfiable, each model must satisfy the query, and it must decide most queries.

use super::{Answer, ask};
use crate::term::formula::{Boolean, Builder, Domain, Domains, Integer, check_property, points};
use crate::term::strategies::{boolean, domains, integer};
use crate::term::{AtomKind, Cond, Model, Range};
use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};

const CASES: u32 = 3_000;

/// The enumeration tries this interpretation of the uninterpreted function.
fn sample_function(argument: i128) -> i128 {
    argument.rem_euclid(4)
}

/// Runs a test on the stack that a check has. The solver's case splits may recurse deeper than a
/// test's own stack allows.
fn on_large_stack(test: impl Fn() + Sync) {
    crate::containment::isolated(test).expect("the property should hold");
}

/// The number of queries that got each answer.
#[derive(Debug, Default)]
struct Tally {
    /// These are not counted below, since the terms refuted them before the solver ran.
    trivial: u32,
    unsatisfiable: u32,
    satisfiable: u32,
    unknown: u32,
}

impl Tally {
    /// A solver that always gave up would pass every other assertion.
    fn assert_mostly_decided(&self) {
        println!("{self:?}");
        let total = self.unsatisfiable + self.satisfiable + self.unknown;
        assert!(self.unknown * 20 < total, "{self:?}");
        assert!(self.unsatisfiable * 10 > total, "{self:?}");
        assert!(self.satisfiable * 10 > total, "{self:?}");
    }
}

/// Returns conditions that keep each variable in its domain, whatever range it was declared with.
fn bounds(domains: &Domains) -> Vec<Boolean> {
    let mut bounds = Vec::new();
    for (i, domain) in domains.iter().enumerate() {
        let lo = Integer::Constant(domain.values.lo);
        let hi = Integer::Constant(domain.values.hi);
        bounds.push(Boolean::AtMost(lo, Integer::Variable(i)));
        bounds.push(Boolean::AtMost(Integer::Variable(i), hi));
    }
    bounds
}

/// Asks whether `goal` and `facts` can all hold in the domain, and judges the answer.
fn check_query(
    domains: &Domains,
    goal: &[Boolean],
    facts: &[Boolean],
    tally: &mut Tally,
) -> TestCaseResult {
    let goal = [goal, &bounds(domains)].concat();
    let mut builder = Builder::new(domains);
    let goal_conditions = Vec::from_iter(goal.iter().map(|part| part.build(&mut builder)));
    let fact_conditions = Vec::from_iter(facts.iter().map(|part| part.build(&mut builder)));
    let all_facts = builder.terms.all(&fact_conditions);
    let query = [&goal, facts].concat();

    match ask(&mut builder.terms, &goal_conditions, all_facts) {
        Answer::Never => {
            for point in points(domains) {
                let is_solution = query
                    .iter()
                    .all(|part| part.evaluate(point, &sample_function));
                prop_assert!(!is_solution, "{point:?} satisfies {query:?}");
            }
            if goal_conditions.contains(&Cond::FALSE) || all_facts == Cond::FALSE {
                tally.trivial += 1;
            } else {
                tally.unsatisfiable += 1;
            }
        }
        Answer::Possible(model) => {
            check_model(&builder, model, &query)?;
            tally.satisfiable += 1;
        }
        Answer::Unknown => tally.unknown += 1,
    }
    Ok(())
}

/// Takes only the variables and the function from a model, and evaluates the query with those.
fn check_model(builder: &Builder, mut model: Model, query: &[Boolean]) -> TestCaseResult {
    let terms = &builder.terms;
    let point = builder
        .variables
        .map(|variable| model.term(terms, variable));
    let mut results = HashMap::new();
    for atom in model.atoms() {
        if let AtomKind::Apply(_, arguments) = terms.kind(atom) {
            results.insert(model.term(terms, arguments[0]), model.atom(terms, atom));
        }
    }
    let function = |argument| results.get(&argument).copied().unwrap_or(0);
    for part in query {
        let holds = part.evaluate(point, &function);
        prop_assert!(holds, "{point:?} with {results:?} breaks {part:?}");
    }
    Ok(())
}

#[test]
fn random_queries_agree_with_enumeration() {
    on_large_stack(|| {
        let tally = RefCell::new(Tally::default());
        let goal = prop::collection::vec(boolean(1), 1..=3);
        let facts = prop::collection::vec(boolean(1), 0..=1);
        check_property(CASES, (domains(), goal, facts), |(domains, goal, facts)| {
            check_query(&domains, &goal, &facts, &mut tally.borrow_mut())
        });
        tally.borrow().assert_mostly_decided();
    });
}

/// A query about a formula's least or greatest value has few solutions or none, as that about an
/// index has. A bound that is off by one changes its answer.
#[test]
fn queries_about_extreme_values_agree_with_enumeration() {
    on_large_stack(|| {
        let tally = RefCell::new(Tally::default());
        check_property(CASES, (domains(), integer(3)), |(domains, formula)| {
            let values: BTreeSet<i128> = points(&domains)
                .into_iter()
                .map(|point| formula.evaluate(point, &sample_function))
                .collect();
            let least = Integer::Constant(*values.first().unwrap());
            let greatest = Integer::Constant(*values.last().unwrap());
            let queries = [
                Boolean::AtMost(formula.clone(), least.clone()),
                Boolean::Less(formula.clone(), least),
                Boolean::Equal(formula.clone(), greatest.clone()),
                Boolean::Less(greatest, formula),
            ];
            for query in queries {
                check_query(&domains, &[query], &[], &mut tally.borrow_mut())?;
            }
            Ok(())
        });
        tally.borrow().assert_mostly_decided();
    });
}

/// Draws a linear equation or inequality in every variable, with coefficients that are seldom one.
fn linear_constraint() -> impl Strategy<Value = Boolean> {
    let coefficients = prop::array::uniform3(-7..=7_i128);
    (coefficients, -12..=12_i128, prop::bool::weighted(0.3)).prop_map(
        |(coefficients, constant, is_equation)| {
            let mut sum = Integer::Constant(constant);
            for (i, coefficient) in coefficients.into_iter().enumerate() {
                sum = Integer::AddScaled(sum.into(), Integer::Variable(i).into(), coefficient);
            }
            if is_equation {
                Boolean::Equal(sum, Integer::Constant(0))
            } else {
                Boolean::AtMost(sum, Integer::Constant(0))
            }
        },
    )
}

/// Bound propagation settles most other queries. These need elimination, and its rounding.
#[test]
fn linear_systems_agree_with_enumeration() {
    on_large_stack(|| {
        let tally = RefCell::new(Tally::default());
        let values = Range::new(-5, 5);
        let domains = [Domain {
            values,
            declared: values,
        }; 3];
        let systems = prop::collection::vec(linear_constraint(), 2..=6);
        check_property(CASES, systems, |system| {
            check_query(&domains, &system, &[], &mut tally.borrow_mut())
        });
        tally.borrow().assert_mostly_decided();
    });
}
