//! The key under which a schedule is cached: an operation of any type, and its inputs.

use super::view::View;
use rustc_hash::FxHasher;
use std::any::{Any, TypeId};
use std::hash::{Hash, Hasher};
use wgsure_plan::{Equivalent, Op, TensorDesc};

/// An operation whose type is known only at run time.
trait AnyOp: Any + Send + Sync {
    fn equals(&self, other: &dyn Any) -> bool;
}

impl<O: Op> AnyOp for O {
    fn equals(&self, other: &dyn Any) -> bool {
        other.downcast_ref() == Some(self)
    }
}

/// The key as the cache keeps it.
pub struct CallKey {
    hash: u64,
    op: Box<dyn AnyOp>,
    inputs: Vec<TensorDesc>,
}

/// The key as a call looks it up, which allocates nothing.
pub struct BorrowedKey<'a, O> {
    hash: u64,
    op: &'a O,
    inputs: &'a [View<'a>],
}

impl<'a, O: Op> BorrowedKey<'a, O> {
    pub fn new(op: &'a O, inputs: &'a [View<'a>]) -> Self {
        let mut hasher = FxHasher::default();
        TypeId::of::<O>().hash(&mut hasher);
        op.hash(&mut hasher);
        for input in inputs {
            input.desc().hash(&mut hasher);
        }
        let hash = hasher.finish();
        Self { hash, op, inputs }
    }

    pub fn to_owned(&self) -> CallKey {
        CallKey {
            hash: self.hash,
            op: Box::new(self.op.clone()),
            inputs: self
                .inputs
                .iter()
                .map(|input| input.desc().clone())
                .collect(),
        }
    }
}

impl CallKey {
    pub fn inputs(&self) -> &[TensorDesc] {
        &self.inputs
    }
}

impl Hash for CallKey {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.hash);
    }
}

impl<O> Hash for BorrowedKey<'_, O> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.hash);
    }
}

impl PartialEq for CallKey {
    fn eq(&self, other: &Self) -> bool {
        self.op.equals(&*other.op) && self.inputs == other.inputs
    }
}

impl Eq for CallKey {}

impl<O: Op> Equivalent<CallKey> for BorrowedKey<'_, O> {
    fn equivalent(&self, key: &CallKey) -> bool {
        key.op.equals(self.op) && self.inputs.iter().map(View::desc).eq(&key.inputs)
    }
}
