//! Subgroup operations, among the active lanes that the device seats together.

use super::number::Concrete;
use super::statement::Frame;
use super::{Machine, RunResult, Stop, math};
use naga::{
    BinaryOperator, CollectiveOperation, CooperativeData, Expression, GatherMode, Handle,
    MathFunction, Statement, SubgroupOperation,
};

impl<'a> Machine<'a> {
    pub(super) fn subgroup_operation(
        &mut self,
        frame: &mut Frame<'a>,
        statement: &Statement,
        result: Handle<Expression>,
        active: &[usize],
    ) -> RunResult {
        self.interactions += 1;
        self.spend(active.len() as u64 * (8 + u64::from(self.setup.device.subgroup_size) / 16))?;
        let mut seated = active.to_vec();
        seated.sort_by_key(|&lane| self.seats[lane]);
        let subgroups: Vec<_> = seated
            .chunk_by(|&a, &b| self.seats[a].subgroup == self.seats[b].subgroup)
            .collect();
        for members in subgroups {
            let results = if self.is_partial() {
                Vec::new()
            } else {
                self.subgroup_results(frame, statement, result, members)?
            };
            for (at, &lane) in members.iter().enumerate() {
                frame.values[lane][result.index()] =
                    Some(results.get(at).cloned().unwrap_or_default());
            }
        }
        Ok(())
    }

    /// The elements that `lane` loads or stores of a cooperative matrix. The one with id 0 takes all.
    pub(super) fn share_of_matrix(
        &mut self,
        frame: &mut Frame<'a>,
        lane: usize,
        data: CooperativeData,
        matrix: Handle<Expression>,
    ) -> RunResult<Vec<Concrete<'a>>> {
        if self.seats[lane].id != 0 {
            return Ok(Vec::new());
        }
        let (start, stride) = (
            self.value(frame, lane, data.pointer)?,
            self.value(frame, lane, data.stride)?,
        );
        self.covered_by(
            &frame.body.types[matrix.index()],
            &start,
            stride.as_int().ok_or(Stop::UNKNOWN)? as i64,
        )
    }

    /// One result for each member, or none if they are unknown.
    fn subgroup_results(
        &mut self,
        frame: &mut Frame<'a>,
        statement: &Statement,
        result: Handle<Expression>,
        members: &[usize],
    ) -> RunResult<Vec<Concrete<'a>>> {
        let ids = Vec::from_iter(members.iter().map(|&lane| i128::from(self.seats[lane].id)));
        let zero = self.zero(&frame.body.types[result.index()])?;
        let mut of_members = |handle| {
            members
                .iter()
                .map(|&lane| self.value(frame, lane, handle))
                .collect::<RunResult<Vec<_>>>()
        };
        Ok(match *statement {
            Statement::SubgroupBallot { predicate, .. } => {
                let votes =
                    predicate.map_or(Ok(vec![Concrete::Bool(true); members.len()]), of_members)?;
                let bit = |(vote, id): (&Concrete, &i128)| {
                    if let &Concrete::Bool(vote) = vote {
                        Some(u128::from(vote) << id)
                    } else {
                        None
                    }
                };
                let ballot = votes.iter().zip(&ids).map(bit).sum::<Option<u128>>();
                let words = ballot.map(|ballot| {
                    Concrete::list(
                        (0..4)
                            .map(|word| Concrete::u32((ballot >> (32 * word)) as u32))
                            .collect(),
                    )
                });
                vec![words.unwrap_or_default(); members.len()]
            }
            Statement::SubgroupCollectiveOperation {
                op,
                collective_op,
                argument,
                ..
            } => {
                let mut running = of_members(argument)?;
                for at in 1..running.len() {
                    running[at] = combine(op, &running[at - 1], &running[at]);
                }
                match collective_op {
                    CollectiveOperation::InclusiveScan => running,
                    CollectiveOperation::Reduce => {
                        vec![running.pop().unwrap_or_default(); members.len()]
                    }
                    CollectiveOperation::ExclusiveScan => [
                        vec![if op == SubgroupOperation::Add {
                            zero
                        } else {
                            Concrete::Unknown
                        }],
                        running,
                    ]
                    .concat(),
                }
            }
            Statement::SubgroupGather { mode, argument, .. } => {
                let values = of_members(argument)?;
                let (operand, source): (_, fn(i128, i128) -> i128) = match mode {
                    GatherMode::BroadcastFirst => {
                        return Ok(vec![values[0].clone(); members.len()]);
                    }
                    GatherMode::Broadcast(id) | GatherMode::Shuffle(id) => (id, |_, id| id),
                    GatherMode::ShuffleDown(delta) => (delta, |own, delta| own + delta),
                    GatherMode::ShuffleUp(delta) => (delta, |own, delta| own - delta),
                    GatherMode::ShuffleXor(mask) => (mask, |own, mask| own ^ mask),
                    _ => return Ok(Vec::new()),
                };
                let fetch = |(operand, &id): (Concrete, &i128)| {
                    Some(values[ids.binary_search(&source(id, operand.as_int()?)).ok()?].clone())
                };
                of_members(operand)?
                    .into_iter()
                    .zip(&ids)
                    .map(|pair| fetch(pair).unwrap_or_default())
                    .collect()
            }
            _ => Vec::new(),
        })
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
