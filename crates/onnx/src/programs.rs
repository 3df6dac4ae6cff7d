//! The programs that a model has been compiled to.

use crate::Result;
use crate::compile::{Binding, Program};
use crate::data::Numbers;
use crate::execute::{Checks, Context};
use crate::graph::Graph;
use crate::ir::Instruction;
use crate::value::Place;
use quick_cache::Weighter;
use quick_cache::unsync::Cache;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

const MAX_PROGRAMS: usize = 256;
/// They are fewer if they would take more than about this many bytes, with their constants.
const MAX_BYTES: usize = 64 << 20;
/// Building the pipelines of fewer instructions gains too little from threads.
const MIN_REHEARSED_INSTRUCTIONS: usize = 16;

/// All that a program depends on, as a list of numbers.
type Key = Vec<u64>;

pub struct Programs {
    compiled: Mutex<Cache<Key, Arc<Program>, Bytes>>,
    /// The keys, with their sizes rounded, for which pipelines have been built.
    rehearsed: Mutex<Cache<Key, ()>>,
}

#[derive(Clone)]
struct Bytes;

impl Weighter<Key, Arc<Program>> for Bytes {
    fn weight(&self, _: &Key, program: &Arc<Program>) -> u64 {
        let constants = program
            .instructions
            .iter()
            .filter(|instruction| instruction.constant().is_some());
        let constants = constants.map(Instruction::len).sum::<usize>() * size_of::<f32>();
        // The cache would refuse a program that filled it alone.
        (constants + size_of_val(&program.instructions[..]))
            .clamp(MAX_BYTES / MAX_PROGRAMS, MAX_BYTES / 2) as u64
    }
}

impl Default for Programs {
    fn default() -> Self {
        Self {
            compiled: Cache::with_weighter(MAX_BYTES as u64, Bytes).into(),
            rehearsed: Cache::new(MAX_PROGRAMS).into(),
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Describes the values that a program starts from, with `describe_size` of each size.
fn shapes_key(position: usize, bindings: &[Binding], describe_size: fn(usize) -> u64) -> Key {
    let mut key = vec![position as u64, bindings.len() as u64];
    for Binding {
        id,
        value,
        is_known,
    } in bindings
    {
        key.extend([
            *id as u64,
            value.data_type as u64,
            u64::from(*is_known),
            value.shape().len() as u64,
        ]);
        key.extend(value.shape().iter().copied().map(describe_size));
    }
    key
}

fn exact_key(position: usize, bindings: &[Binding]) -> Key {
    let mut key = shapes_key(position, bindings, |size| size as u64);
    for binding in bindings.iter().filter(|binding| binding.is_known) {
        if let Place::Host { constant, .. } = &binding.value.place {
            match &constant.numbers {
                Numbers::Floats(values) => {
                    key.extend(values.iter().map(|value| u64::from(value.to_bits())))
                }
                Numbers::Integers(values) => key.extend(values.iter().map(|&value| value as u64)),
            }
        }
    }
    key
}

impl Programs {
    /// Returns the program that runs the nodes from `position` on, for `bindings`.
    pub fn get(
        &self,
        context: &Context,
        graph: &Graph,
        position: usize,
        bindings: &[Binding],
    ) -> Result<Arc<Program>> {
        let key = exact_key(position, bindings);
        if let Some(program) = lock(&self.compiled).get(&key) {
            return Ok(program.clone());
        }
        let program = Arc::new(Program::new(graph, position, bindings)?);
        // Pipelines are built far sooner all at once, but a rehearsal costs more than a run. Sizes
        // that differ by little, as those of a growing sequence do, mostly share their pipelines.
        let rough_key = shapes_key(position, bindings, |size| {
            (size + 1).ilog2().div_ceil(2).into()
        });
        if program.instructions.len() >= MIN_REHEARSED_INSTRUCTIONS
            && lock(&self.rehearsed).get(&rough_key).is_none()
        {
            // The run itself gives any error again, and names its node.
            _ = context
                .gpu
                .prepare(|| Ok(context.execute(graph, &program, bindings, &mut Checks::default())));
            lock(&self.rehearsed).insert(rough_key, ());
        }
        lock(&self.compiled).insert(key, program.clone());
        Ok(program)
    }
}
