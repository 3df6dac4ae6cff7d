//! Lists the operands of naga's expressions and statements. The matches are exhaustive, so that a
//! new kind cannot hide a use.

use naga::{
    AtomicFunction, Expression, GatherMode, Handle, ImageQuery, RayQueryFunction, SampleLevel,
    Statement,
};
use smallvec::{SmallVec, smallvec};

pub type Operands = SmallVec<[Handle<Expression>; 4]>;

fn present<const COUNT: usize>(operands: [Option<Handle<Expression>>; COUNT]) -> Operands {
    operands.into_iter().flatten().collect()
}

pub fn of_expression(expression: &Expression) -> Operands {
    use Expression::*;
    match *expression {
        Literal(_)
        | Constant(_)
        | Override(_)
        | ZeroValue(_)
        | FunctionArgument(_)
        | GlobalVariable(_)
        | LocalVariable(_)
        | CallResult(_)
        | AtomicResult { .. }
        | WorkGroupUniformLoadResult { .. }
        | RayQueryProceedResult
        | SubgroupBallotResult
        | SubgroupOperationResult { .. } => Operands::new(),
        AccessIndex { base: only, .. }
        | Splat { value: only, .. }
        | Swizzle { vector: only, .. }
        | Load { pointer: only }
        | Unary { expr: only, .. }
        | Derivative { expr: only, .. }
        | Relational { argument: only, .. }
        | As { expr: only, .. }
        | Bitcast { expr: only, .. }
        | ArrayLength(only)
        | RayQueryVertexPositions { query: only, .. }
        | RayQueryGetIntersection { query: only, .. }
        | HitObjectQuery {
            hit_object: only, ..
        } => smallvec![only],
        Compose { ref components, .. } => components[..].into(),
        Access { base, index } => smallvec![base, index],
        Binary { left, right, .. } => smallvec![left, right],
        Select {
            condition,
            accept,
            reject,
        } => smallvec![condition, accept, reject],
        Math {
            arg,
            arg1,
            arg2,
            arg3,
            ..
        } => present([Some(arg), arg1, arg2, arg3]),
        ImageSample {
            image,
            sampler,
            coordinate,
            array_index,
            offset,
            level,
            depth_ref,
            ..
        } => {
            let mut operands = present([array_index, offset, depth_ref]);
            operands.extend([image, sampler, coordinate]);
            match level {
                SampleLevel::Auto | SampleLevel::Zero => {}
                SampleLevel::Exact(level) | SampleLevel::Bias(level) => operands.push(level),
                SampleLevel::Gradient { x, y } => operands.extend([x, y]),
            }
            operands
        }
        ImageLoad {
            image,
            coordinate,
            array_index,
            sample,
            level,
        } => present([Some(image), Some(coordinate), array_index, sample, level]),
        Expression::ImageQuery { image, query } => match query {
            self::ImageQuery::Size { level } => present([Some(image), level]),
            _ => smallvec![image],
        },
        CooperativeLoad { data, .. } => smallvec![data.pointer, data.stride],
        CooperativeMultiplyAdd { a, b, c } => smallvec![a, b, c],
    }
}

/// Returns the operands of the statement itself, and not those in its blocks. Returns `None` for
/// the statements of ray tracing pipelines, which no compute shader has.
pub fn of_statement(statement: &Statement) -> Option<Operands> {
    use Statement::*;
    Some(match *statement {
        Emit(_) | Block(_) | Break | Continue | Kill | ControlBarrier(_) | MemoryBarrier(_) => {
            Operands::new()
        }
        If {
            condition: only, ..
        }
        | Switch { selector: only, .. }
        | WorkGroupUniformLoad { pointer: only, .. }
        | SubgroupCollectiveOperation { argument: only, .. }
        | SubgroupBallotFindBit { argument: only, .. } => smallvec![only],
        Loop { break_if: only, .. }
        | Return { value: only }
        | SubgroupBallot {
            predicate: only, ..
        } => present([only]),
        Store { pointer, value } => smallvec![pointer, value],
        ImageStore {
            image,
            coordinate,
            array_index,
            value,
        }
        | ImageAtomic {
            image,
            coordinate,
            array_index,
            value,
            ..
        } => present([Some(image), Some(coordinate), array_index, Some(value)]),
        Atomic {
            pointer,
            fun,
            value,
            ..
        } => match fun {
            AtomicFunction::Exchange { compare } => present([Some(pointer), Some(value), compare]),
            _ => smallvec![pointer, value],
        },
        Call { ref arguments, .. } | DebugPrintf { ref arguments, .. } => arguments[..].into(),
        SubgroupGather { mode, argument, .. } => match mode {
            GatherMode::BroadcastFirst | GatherMode::QuadSwap(_) => smallvec![argument],
            GatherMode::Broadcast(lane)
            | GatherMode::Shuffle(lane)
            | GatherMode::ShuffleDown(lane)
            | GatherMode::ShuffleUp(lane)
            | GatherMode::ShuffleXor(lane)
            | GatherMode::QuadBroadcast(lane) => smallvec![argument, lane],
        },
        CooperativeStore { target, data } => smallvec![target, data.pointer, data.stride],
        RayQuery { query, ref fun } => match *fun {
            RayQueryFunction::Initialize {
                acceleration_structure,
                descriptor,
            } => smallvec![query, acceleration_structure, descriptor],
            RayQueryFunction::GenerateIntersection { hit_t } => smallvec![query, hit_t],
            _ => smallvec![query],
        },
        RayPipelineFunction(_) | HitObject { .. } => return None,
    })
}
