//! Records an admitted launch on tensors.

use super::allocation::Allocation;
use super::layer::Memory;
use super::region::Region;
use super::storage::Storage;
use crate::Result;
use crate::launch::Admitted;
use crate::queue::{Command, Cost};
use smallvec::SmallVec;
use std::sync::Arc;
use wgsure_check::Report;
use wgsure_plan::GridPart;
use wgsure_plan::admission::Bound;

impl Memory {
    /// Records `launch`, and returns the checker's report on it. Each of its regions must be empty,
    /// or such that a binding can take it where it lies.
    pub fn dispatch(&self, launch: Admitted<'_, Region<'_>>) -> Result<Arc<Report>> {
        if !launch.has_workgroups() {
            return Ok(launch.into_report());
        }
        self.dispatch_part(&launch, launch.whole_grid(), None)?;
        Ok(launch.into_report())
    }

    /// Records `part` of `launch`. If there is a `gate`, its first three words are the counts, and must
    /// not exceed those of `part`.
    pub fn dispatch_part(
        &self,
        launch: &Admitted<'_, Region<'_>>,
        part: GridPart,
        gate: Option<Region<'_>>,
    ) -> Result<()> {
        let compiled = self.retrying_after_reclaim(|| launch.compile())?;
        let mut placeholders = Vec::new();
        for bytes in compiled.placeholder_sizes() {
            placeholders.push(Allocation::zeroed(self, bytes)?);
        }

        let mut storages = SmallVec::<[&Storage; 16]>::new();
        let mut external_buffers = Vec::new();
        for argument in launch.arguments() {
            if let Bound::Buffer(region) = argument
                && region.bytes() > 0
            {
                storages.push(region.storage);
                if let Some(buffer) = region.storage.external_buffer() {
                    external_buffers.push(buffer.clone());
                }
            }
        }
        storages.extend(gate.map(|gate| gate.storage));
        let gate = gate.map(|gate| &gate.storage.buffers[0]);
        let mut placeholder_regions = Vec::new();
        for placeholder in &placeholders {
            storages.push(&placeholder.storage);
            placeholder_regions.push(placeholder.region());
        }
        let cost = Cost {
            uniform_bytes: launch.uniform_bytes(),
            work: launch.work(part),
        };

        let mut batch = self.queue().batch();
        let list = self.list_for(&mut batch, &storages, cost)?;
        let dispatch = compiled.bind(part, gate, &placeholder_regions, list.uniforms())?;
        list.push(Command::Dispatch {
            dispatch,
            external_buffers,
        });
        Ok(())
    }
}
