//! The tensors of a call: their copies where wgpu cannot bind them, and their deferred errors.

use crate::Result;
use crate::memory::{Memory, Region, Staged, Write};
use wgsure_check::internal::{Binding, BindingSpace};
use wgsure_plan::admission::Bound;

/// The tensors among the arguments of a call.
#[derive(Clone, Copy)]
pub struct BoundTensors<'a> {
    pub bindings: &'a [Binding],
    pub arguments: &'a [Bound<Region<'a>>],
}

#[derive(Clone, Copy)]
pub struct BoundTensor<'a> {
    binding: &'a Binding,
    pub region: Region<'a>,
}

impl<'a> BoundTensors<'a> {
    pub fn iter(self) -> impl Iterator<Item = BoundTensor<'a>> {
        let pairs = self.bindings.iter().zip(self.arguments);
        pairs.filter_map(|(binding, argument)| {
            let region = *argument.buffer()?;
            Some(BoundTensor { binding, region })
        })
    }

    pub fn outputs(self) -> impl Iterator<Item = Region<'a>> {
        self.iter()
            .filter(|tensor| tensor.binding.is_written)
            .map(|tensor| tensor.region)
    }

    pub fn has_only_empty_outputs(self) -> bool {
        self.outputs().map(|region| region.bytes()).max() == Some(0)
    }

    /// Returns each tensor as it is bound, or none if all can be bound where they lie.
    pub fn stage(self, memory: &'a Memory) -> Result<Vec<Staged<'a>>> {
        let mut staged = Vec::new();
        let is_plain = |tensor: BoundTensor<'a>| {
            Staged::is_bindable(memory, &tensor.region) && !self.needs_copy(tensor)
        };
        if self.iter().all(is_plain) {
            return Ok(staged);
        }
        for tensor in self.iter() {
            staged.push(if self.needs_copy(tensor) {
                Staged::copied(memory, tensor.region)?
            } else {
                Staged::for_reading(memory, tensor.region)?
            });
        }
        Ok(staged)
    }

    /// Returns whether wgpu would refuse `tensor` where it lies. An application's buffer may lack
    /// the usage of a uniform, and another binding may write other bytes of any buffer.
    fn needs_copy(self, tensor: BoundTensor<'a>) -> bool {
        let writes_beside_it = |other: BoundTensor<'a>| {
            other.binding.space == BindingSpace::ReadWrite
                && other.region.shares_buffer(&tensor.region)
                && other.region.bytes() > 0
                && !other.region.overlaps(&tensor.region)
        };
        let may_lack_usage =
            tensor.region.is_external() && tensor.binding.space == BindingSpace::Uniform;
        may_lack_usage || self.iter().any(writes_beside_it)
    }

    /// Lets each output inherit the deferred errors of every tensor, and those of the `gate` that
    /// let the kernel run.
    pub fn note_writes(self, memory: &Memory, gate: Option<Region<'a>>) {
        for target in self.outputs() {
            let write = Write {
                target,
                overwrites: false,
                raised: None,
            };
            // It keeps its own, since it is not overwritten.
            let regions = self.iter().map(|tensor| tensor.region);
            let others = regions.filter(|region| !region.overlaps(&target));
            memory.note_write(write, others.chain(gate));
        }
    }

    pub fn write_back(self, memory: &Memory, staged: &[Staged<'_>]) -> Result<()> {
        for (tensor, staged) in self.iter().zip(staged) {
            if tensor.binding.is_written
                && let Err(error) = staged.write_back()
            {
                for output in self.outputs() {
                    memory.note_half_written(output, &error);
                }
                return Err(error);
            }
        }
        Ok(())
    }
}
