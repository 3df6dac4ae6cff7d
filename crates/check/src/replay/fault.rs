//! What a run records of a fault: the invocations, where they were, and their loop counters.
//!
//! Everything here is copied from the run at the moment of the fault. None of it comes from the
//! prover, so a diagnostic describes an execution that took place.

use super::pointer::BadIndex;
use super::value::Concrete;
use super::{Machine, RunResult, Stop};
use crate::Kind;
use crate::ir::Root;
use naga::Span;

/// The log keeps this many of the indices that were out of range.
const MAX_LOGGED_INDICES: usize = 256;

/// A fault that happened in a run.
pub struct ObservedFault {
    pub kind: Kind,
    /// The name of the variable. It is empty for a divergent barrier.
    pub variable: String,
    /// The invocation that was running comes first. A race or a barrier has a second.
    pub invocations: Vec<ObservedInvocation>,
    pub bad_index: Option<BadIndex>,
    /// The location of a race, such as `tile[3]`.
    pub element: Option<String>,
    /// The values that the launch leaves unset, and that the run had read by then.
    pub guesses: Vec<(String, i64)>,
    /// The serial number of the earlier access of a race.
    pub(super) earlier_access: Option<u64>,
}

/// An invocation's part in a fault.
pub struct ObservedInvocation {
    /// The `workgroup_id`.
    pub group: [u32; 3],
    /// The `local_invocation_index`.
    pub lane: u32,
    pub span: Span,
    /// What the invocation does at `span`, in the words of a diagnostic.
    pub action: &'static str,
    /// The name and the value of each loop counter, outermost first.
    pub counters: Vec<(String, i64)>,
}

impl ObservedFault {
    pub(super) fn new(kind: Kind, variable: &str, invocations: Vec<ObservedInvocation>) -> Self {
        Self {
            kind,
            variable: variable.into(),
            invocations,
            bad_index: None,
            element: None,
            guesses: Vec::new(),
            earlier_access: None,
        }
    }
}

impl Machine<'_> {
    /// Describes a lane of the workgroup that is running, without its loop counters.
    pub fn invocation(&self, lane: usize, span: Span, action: &'static str) -> ObservedInvocation {
        ObservedInvocation {
            group: self.workgroup_id(),
            lane: lane as u32,
            span,
            action,
            counters: Vec::new(),
        }
    }

    /// Returns, for each loop under way, the integer variables that its `continuing` block stores
    /// to. For a loop that has none, it returns the number of the iteration.
    pub fn counters(&self, lane: usize) -> Vec<(String, i64)> {
        let slots = &self.lanes[lane].slots;
        let mut counters = Vec::new();
        for active in &self.loops {
            let outer_count = counters.len();
            let stored = self.ir.stored_roots(active.function, &[active.continuing]);
            for (local, variable) in active.function.local_variables.iter() {
                let is_stored = stored.binary_search(&Root::Local(local.index())).is_ok();
                let slot = slots.get(active.first_slot + local.index());
                if is_stored
                    && let Some(name) = &variable.name
                    && let Some(&Concrete::Int(value, _)) = slot
                {
                    counters.push((name.clone(), value));
                }
            }
            if counters.len() == outer_count {
                counters.push(("turn".into(), active.iteration as i64));
            }
        }
        counters
    }

    /// Stops the run if this fault is the one that is sought, and otherwise logs it.
    pub fn observe(&mut self, mut fault: ObservedFault) -> RunResult {
        if !(self.wanted)(&fault) {
            return self.log_fault(fault);
        }
        let running = &mut fault.invocations[0];
        running.counters = self.counters(running.lane as usize);
        fault.guesses = self.named_guesses();
        self.found = Some(fault);
        Err(Stop::FAULT)
    }

    fn log_fault(&mut self, fault: ObservedFault) -> RunResult {
        if let Some(BadIndex { index, .. }) = fault.bad_index
            && self.log.stray_indices.len() < MAX_LOGGED_INDICES
        {
            self.log.stray_indices.push(index);
        }
        // The variable's name is copied and hashed, and it may be long.
        let steps = 16 + fault.variable.len() as u64 / 8;
        let entry = (fault.kind, fault.variable);
        if !self.logged_faults.contains(&entry) {
            self.log.faults.push(entry.clone());
            self.logged_faults.insert(entry);
        }
        self.spend(steps)
    }
}
