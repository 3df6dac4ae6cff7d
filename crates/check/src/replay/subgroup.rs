//! Subgroup operations, among the active lanes of each subgroup.
//!
//! Lockstep reconverges lanes as early as it can, and the results are those of a device that does
//! the same. A result is unknown where WGSL leaves it open, as for a read from an inactive lane,
//! and wherever the schedule leaves out lanes that might have taken part.

use super::statement::Frame;
use super::value::Concrete;
use super::{Machine, RunResult, math};
use naga::{
    BinaryOperator, CollectiveOperation, Expression, GatherMode, Handle, MathFunction, Statement,
    SubgroupOperation,
};

impl<'a> Machine<'a> {
    /// Runs a subgroup statement, and sets `result` in each active lane.
    pub fn subgroup_operation(
        &mut self,
        frame: &mut Frame<'a>,
        statement: &Statement,
        result: Handle<Expression>,
        active: &[usize],
    ) -> RunResult {
        self.interactions += 1;
        let steps_in_a_lane = 8 + u64::from(self.setup.device.subgroup_size) / 16;
        self.spend(active.len() as u64 * steps_in_a_lane)?;

        let mut lanes = active.to_vec();
        lanes.sort_by_key(|&lane| self.positions[lane]);
        let subgroup_of = |lane: usize| self.positions[lane].subgroup;
        let subgroups = Vec::from_iter(lanes.chunk_by(|&a, &b| subgroup_of(a) == subgroup_of(b)));
        for members in subgroups {
            let results = if self.is_partial() {
                Vec::new()
            } else {
                self.subgroup_results(frame, statement, result, members)?
            };
            for (index, &lane) in members.iter().enumerate() {
                let value = results.get(index).unwrap_or(&Concrete::Unknown);
                frame.set(lane, result, value.clone());
            }
        }
        Ok(())
    }

    /// Returns a result for each member, or none if they are unknown. The members are in order of
    /// their ids.
    fn subgroup_results(
        &mut self,
        frame: &mut Frame<'a>,
        statement: &Statement,
        result: Handle<Expression>,
        members: &[usize],
    ) -> RunResult<Vec<Concrete<'a>>> {
        let ids = Vec::from_iter(members.iter().map(|&lane| self.positions[lane].id));
        let zero = self.zero(&frame.body.types[result.index()])?;
        let mut in_members = |expression| -> RunResult<Vec<Concrete<'a>>> {
            let value_in = |&lane: &usize| self.value(frame, lane, expression);
            members.iter().map(value_in).collect()
        };
        Ok(match *statement {
            Statement::SubgroupBallot { predicate, .. } => {
                let votes = match predicate {
                    Some(predicate) => in_members(predicate)?,
                    None => vec![Concrete::Bool(true); members.len()],
                };
                vec![ballot(&votes, &ids); members.len()]
            }
            Statement::SubgroupCollectiveOperation {
                op,
                collective_op,
                argument,
                ..
            } => collective(collective_op, op, in_members(argument)?, zero),
            Statement::SubgroupGather { mode, argument, .. } => {
                let values = in_members(argument)?;
                match mode {
                    GatherMode::BroadcastFirst => vec![values[0].clone(); members.len()],
                    GatherMode::Broadcast(id) | GatherMode::Shuffle(id) => {
                        gather(&values, &ids, &in_members(id)?, |_, id| id)
                    }
                    GatherMode::ShuffleDown(delta) => {
                        gather(&values, &ids, &in_members(delta)?, |own, delta| own + delta)
                    }
                    GatherMode::ShuffleUp(delta) => {
                        gather(&values, &ids, &in_members(delta)?, |own, delta| own - delta)
                    }
                    GatherMode::ShuffleXor(mask) => {
                        gather(&values, &ids, &in_members(mask)?, |own, mask| own ^ mask)
                    }
                    _ => Vec::new(),
                }
            }
            _ => Vec::new(),
        })
    }
}

/// Returns the `vec4<u32>` that has a bit for each id whose vote is true.
fn ballot<'a>(votes: &[Concrete], ids: &[u32]) -> Concrete<'a> {
    let mut bits = 0u128;
    for (vote, id) in votes.iter().zip(ids) {
        let &Concrete::Bool(vote) = vote else {
            return Concrete::Unknown;
        };
        bits |= u128::from(vote) << id;
    }
    let words = (0..4).map(|word| Concrete::u32((bits >> (32 * word)) as u32));
    Concrete::list(words.collect())
}

/// Returns each member's result of a reduction or a scan. `zero` is the zero of the values' type.
fn collective<'a>(
    collective: CollectiveOperation,
    op: SubgroupOperation,
    values: Vec<Concrete<'a>>,
    zero: Concrete<'a>,
) -> Vec<Concrete<'a>> {
    let count = values.len();
    let mut prefixes = values;
    for i in 1..count {
        prefixes[i] = combine(op, &prefixes[i - 1], &prefixes[i]);
    }
    match collective {
        CollectiveOperation::InclusiveScan => prefixes,
        CollectiveOperation::Reduce => vec![prefixes.pop().unwrap_or_default(); count],
        CollectiveOperation::ExclusiveScan => {
            let identity = match op {
                SubgroupOperation::Add => zero,
                _ => Concrete::Unknown,
            };
            prefixes.pop();
            prefixes.insert(0, identity);
            prefixes
        }
    }
}

fn combine<'a>(op: SubgroupOperation, a: &Concrete<'a>, b: &Concrete<'a>) -> Concrete<'a> {
    let op = match op {
        SubgroupOperation::Min => return math::call(MathFunction::Min, &[a, b]),
        SubgroupOperation::Max => return math::call(MathFunction::Max, &[a, b]),
        SubgroupOperation::Add => BinaryOperator::Add,
        SubgroupOperation::Mul => BinaryOperator::Multiply,
        SubgroupOperation::All | SubgroupOperation::And => BinaryOperator::And,
        SubgroupOperation::Any | SubgroupOperation::Or => BinaryOperator::InclusiveOr,
        SubgroupOperation::Xor => BinaryOperator::ExclusiveOr,
    };
    a.binary(op, b)
}

/// Returns, for each member, the value of the member whose id `source_id` computes from the
/// member's own id and operand.
fn gather<'a>(
    values: &[Concrete<'a>],
    ids: &[u32],
    operands: &[Concrete],
    source_id: fn(i128, i128) -> i128,
) -> Vec<Concrete<'a>> {
    let mut results = vec![Concrete::Unknown; ids.len()];
    for (member, operand) in operands.iter().enumerate() {
        if let Some(operand) = operand.as_int()
            && let Ok(wanted) = u32::try_from(source_id(ids[member].into(), operand))
            && let Ok(source) = ids.binary_search(&wanted)
        {
            results[member] = values[source].clone();
        }
    }
    results
}
