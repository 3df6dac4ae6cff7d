//! Finds the loads whose values go nowhere but into the arms of a `select`.
//!
//! `select(0.0, x[i], i < n)` evaluates `x[i]` whatever `i` is, so the index may be out of range.
//! But if the arm is never chosen then, the stray value has no effect. This module follows the uses
//! of each value within its function; the prover then asks whether an arm can be chosen.

use crate::ir::statements;
use crate::operands;
use naga::{Expression, Function, Handle};
use rustc_hash::FxHashMap;

/// A value that reaches more arms than this, or lies deeper in them, counts as used.
const MAX_ROUTES: usize = 8;
const MAX_NESTING: usize = 8;

/// An arm of a `select`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Arm {
    select: Handle<Expression>,
    pub condition: Handle<Expression>,
    /// The value of the condition for which this arm is chosen.
    pub is_accept: bool,
}

/// The arms that a value passes through, outermost first. It has an effect only if all are chosen.
pub type Route = Vec<Arm>;

/// What becomes of a value.
#[derive(Clone)]
enum Fate {
    /// It may have an effect whatever any `select` chooses.
    Used,
    /// It has an effect only along one of these routes.
    Selected(Vec<Route>),
}

/// The loads of one function that only `select`s use.
#[derive(Debug, Default)]
pub struct Discards {
    /// Whether each expression is such a load. It is empty if none is.
    is_selected: Vec<bool>,
    /// For each outermost `select`, the loads in its arms, each with its route.
    loads: FxHashMap<Handle<Expression>, Vec<(Handle<Expression>, Route)>>,
}

impl Fate {
    fn include(&mut self, other: &Self) {
        let (Self::Selected(routes), Self::Selected(more)) = (&mut *self, other) else {
            *self = Self::Used;
            return;
        };
        for route in more {
            if !routes.contains(route) {
                routes.push(route.clone());
            }
        }
        if routes.len() > MAX_ROUTES {
            *self = Self::Used;
        }
    }

    /// Returns the fate of what is in `arm`, given that this is the fate of its `select`.
    fn through(&self, arm: Arm) -> Self {
        let mut routes = match self {
            Self::Used => vec![Route::new()],
            Self::Selected(routes) => routes.clone(),
        };
        // A route that leaves an arm out only says less.
        for route in routes.iter_mut().filter(|route| route.len() < MAX_NESTING) {
            route.push(arm);
        }
        Self::Selected(routes)
    }
}

impl Discards {
    pub fn of(function: &Function) -> Self {
        let mut discards = Self::default();
        let mut expressions = function.expressions.iter();
        if !expressions.any(|(_, expression)| matches!(expression, Expression::Select { .. })) {
            return discards;
        }
        let Some(fates) = fates(function) else {
            return discards;
        };
        for ((handle, expression), fate) in function.expressions.iter().zip(fates) {
            let can_stray = matches!(
                expression,
                Expression::Load { .. } | Expression::Access { .. } | Expression::ImageLoad { .. }
            );
            if can_stray && let Fate::Selected(routes) = fate {
                for route in routes {
                    discards
                        .is_selected
                        .resize(function.expressions.len(), false);
                    discards.is_selected[handle.index()] = true;
                    let loads = discards.loads.entry(route[0].select).or_default();
                    loads.push((handle, route));
                }
            }
        }
        discards
    }

    /// Returns whether this is a load that only `select`s use.
    pub fn is_selected(&self, expression: Handle<Expression>) -> bool {
        self.is_selected.get(expression.index()) == Some(&true)
    }

    /// Returns the loads for which `select` is the outermost on a route, each with that route.
    pub fn loads_in(&self, select: Handle<Expression>) -> &[(Handle<Expression>, Route)] {
        self.loads.get(&select).map_or(&[], Vec::as_slice)
    }
}

/// Returns the fate of each expression, or `None` if some statement's operands are not known.
fn fates(function: &Function) -> Option<Vec<Fate>> {
    let mut fates = vec![Fate::Selected(Vec::new()); function.expressions.len()];
    for statement in statements(vec![&function.body]) {
        for operand in operands::of_statement(statement)? {
            fates[operand.index()] = Fate::Used;
        }
    }
    // An expression comes after its operands, so its fate is settled before theirs.
    for (handle, expression) in function.expressions.iter().rev() {
        let (earlier, own) = fates.split_at_mut(handle.index());
        let mut fate = &own[0];
        match *expression {
            Expression::Select {
                condition,
                accept,
                reject,
            } => {
                let arm = |is_accept| Arm {
                    select: handle,
                    condition,
                    is_accept,
                };
                earlier[condition.index()].include(fate);
                earlier[accept.index()].include(&fate.through(arm(true)));
                earlier[reject.index()].include(&fate.through(arm(false)));
                continue;
            }
            // A whole subgroup takes part in these, so their operands matter in any case.
            Expression::CooperativeLoad { .. } | Expression::CooperativeMultiplyAdd { .. } => {
                fate = &Fate::Used;
            }
            _ => {}
        }
        for operand in operands::of_expression(expression) {
            earlier[operand.index()].include(fate);
        }
    }
    Some(fates)
}
