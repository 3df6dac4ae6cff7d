//! Subgroup operations, on full subgroups that take lanes in order.

use super::number::Val;
use super::statement::Frame;
use super::{Machine, Step, Stop, math};
use naga::{
    BinaryOperator, CollectiveOperation, CooperativeData, Expression, GatherMode, Handle, MathFunction, Statement,
    SubgroupOperation,
};

impl<'a> Machine<'a> {
    pub(super) fn subgroup_operation(
        &mut self,
        frame: &mut Frame<'a>,
        statement: &Statement,
        result: Handle<Expression>,
        active: &[usize],
    ) -> Step {
        let size = self.setup.subgroup_size as usize;
        for members in active.chunk_by(|a, b| a / size == b / size) {
            let results =
                if self.is_partial() { Vec::new() } else { self.subgroup_results(frame, statement, result, members)? };
            for (at, &lane) in members.iter().enumerate() {
                frame.values[lane][result.index()] = Some(results.get(at).cloned().unwrap_or_default());
            }
        }
        Ok(())
    }

    /// The elements that `lane` loads or stores of a cooperative matrix. The first of a subgroup takes all.
    pub(super) fn share_of_matrix(
        &mut self,
        frame: &mut Frame<'a>,
        lane: usize,
        data: CooperativeData,
        matrix: Handle<Expression>,
    ) -> Step<Vec<Val<'a>>> {
        if !lane.is_multiple_of(self.setup.subgroup_size as usize) {
            return Ok(Vec::new());
        }
        let (start, stride) = (self.value(frame, lane, data.pointer)?, self.value(frame, lane, data.stride)?);
        self.covered_by(&frame.body.types[matrix.index()], &start, stride.as_int().ok_or(Stop)? as i64)
    }

    /// One result for each member, or none if they are unknown.
    fn subgroup_results(
        &mut self,
        frame: &mut Frame<'a>,
        statement: &Statement,
        result: Handle<Expression>,
        members: &[usize],
    ) -> Step<Vec<Val<'a>>> {
        let size = self.setup.subgroup_size as usize;
        let zero = self.zero(&frame.body.types[result.index()])?;
        let mut of_members =
            |handle| members.iter().map(|&lane| self.value(frame, lane, handle)).collect::<Step<Vec<_>>>();
        Ok(match *statement {
            Statement::SubgroupBallot { predicate, .. } => {
                let votes = predicate.map_or(Ok(vec![Val::Bool(true); members.len()]), of_members)?;
                let bit = |(vote, lane): (&Val, &usize)| {
                    if let &Val::Bool(vote) = vote { Some(u128::from(vote) << (lane % size)) } else { None }
                };
                let ballot = votes.iter().zip(members).map(bit).sum::<Option<u128>>();
                let words = ballot
                    .map(|ballot| Val::list((0..4).map(|word| Val::u32((ballot >> (32 * word)) as u32)).collect()));
                vec![words.unwrap_or_default(); members.len()]
            }
            Statement::SubgroupCollectiveOperation { op, collective_op, argument, .. } => {
                let mut running = of_members(argument)?;
                for at in 1..running.len() {
                    running[at] = combine(op, &running[at - 1], &running[at]);
                }
                match collective_op {
                    CollectiveOperation::InclusiveScan => running,
                    CollectiveOperation::Reduce => vec![running.pop().unwrap_or_default(); members.len()],
                    CollectiveOperation::ExclusiveScan => {
                        [vec![if op == SubgroupOperation::Add { zero } else { Val::Unknown }], running].concat()
                    }
                }
            }
            Statement::SubgroupGather { mode, argument, .. } => {
                let values = of_members(argument)?;
                let (operand, source): (_, fn(i128, i128) -> i128) = match mode {
                    GatherMode::BroadcastFirst => return Ok(vec![values[0].clone(); members.len()]),
                    GatherMode::Broadcast(id) | GatherMode::Shuffle(id) => (id, |_, id| id),
                    GatherMode::ShuffleDown(delta) => (delta, |own, delta| own + delta),
                    GatherMode::ShuffleUp(delta) => (delta, |own, delta| own - delta),
                    GatherMode::ShuffleXor(mask) => (mask, |own, mask| own ^ mask),
                    _ => return Ok(Vec::new()),
                };
                let fetch = |(operand, lane): (Val, &usize)| {
                    let source = source((lane % size) as i128, operand.as_int()?);
                    Some(values[members.iter().position(|member| (member % size) as i128 == source)?].clone())
                };
                of_members(operand)?.into_iter().zip(members).map(|pair| fetch(pair).unwrap_or_default()).collect()
            }
            _ => Vec::new(),
        })
    }
}

fn combine<'a>(op: SubgroupOperation, a: &Val<'a>, b: &Val<'a>) -> Val<'a> {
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
