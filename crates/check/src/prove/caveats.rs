//! Lists what a verdict assumes and what it leaves unchecked.
//!
//! This module proves nothing. A verdict is sound only together with these lists, so each takes
//! the union over all subgroup sizes: what any one proof needs is reported.

use super::search::Outcome;
use crate::exec::Subgroups;
use crate::inputs::Inputs;
use crate::ir::Global;
use crate::types::Shape;
use crate::{Finding, Kernel, Kind};

const FULL_SUBGROUPS: &str =
    "subgroups are full: there are no more of them than the workgroup needs";
const SUBGROUPS_IN_ORDER: &str =
    "subgroups take invocations in the order of local_invocation_index";
const WGSL_ARITHMETIC: &str = "a division by zero, a `clamp` with low > high and a signed `dot` \
    that overflows give what WGSL says, which not every back end does";
const NO_COUNTER_OVERFLOW: &str =
    "the counters of the loops before a barrier stay below 2^30, so that none overflows";
const ATOMIC_PROGRESS: &str = "in a loop before a barrier, a compare-exchange succeeds in the \
    end, and an atomic counter keeps rising";
const FULL_MIP_CHAINS: &str =
    "a texture whose number of levels is not given has all that its size allows";
const SUBGROUP_BARRIERS: &str = "subgroupBarrier() orders workgroup memory within a subgroup, which \
    wgpu's back ends do not all ask of the device";

/// Returns each assumption that the proof at some subgroup size needs.
pub fn assumptions(kernel: &Kernel, outcomes: &[Outcome]) -> Vec<String> {
    let mut assumptions = Vec::new();
    let mut list_if = |text: &str, is_needed: fn(&Outcome) -> bool| {
        if outcomes.iter().any(is_needed) {
            assumptions.push(text.to_string());
        }
    };
    list_if(FULL_SUBGROUPS, |outcome| {
        outcome.subgroups != Subgroups::Unrelated
    });
    list_if(SUBGROUPS_IN_ORDER, |outcome| {
        outcome.subgroups == Subgroups::InOrder
    });
    list_if(WGSL_ARITHMETIC, |outcome| outcome.needs_wgsl_arithmetic);
    list_if(NO_COUNTER_OVERFLOW, |outcome| {
        outcome.loops.assumes_no_overflow
    });
    list_if(ATOMIC_PROGRESS, |outcome| {
        outcome.loops.assumes_atomic_progress
    });
    list_if(FULL_MIP_CHAINS, |outcome| outcome.needs_full_mip_chains);
    if relies_on_subgroup_barriers(kernel) {
        assumptions.push(SUBGROUP_BARRIERS.into());
    }
    assumptions
}

pub fn relies_on_subgroup_barriers(kernel: &Kernel) -> bool {
    kernel.ir.has_subgroup_barriers && kernel.has_workgroup_memory()
}

/// Returns the properties that the verdict says nothing about.
pub fn not_checked(
    kernel: &Kernel,
    inputs: &Inputs,
    outcomes: &[Outcome],
    findings: &[Finding],
) -> Vec<String> {
    let mut items = Vec::new();
    if inputs.workgroups.is_none() {
        for item in left_out_of_a_lint(kernel, inputs, outcomes) {
            items.push(format!("{item}, which need a launch (--workgroups)"));
        }
    }

    if findings.iter().any(|finding| finding.kind == Kind::Limit) {
        items.push("whatever was left when the limit was reached".into());
    }
    items
}

/// Returns the properties that cannot be judged without the workgroup counts.
fn left_out_of_a_lint(kernel: &Kernel, inputs: &Inputs, outcomes: &[Outcome]) -> Vec<String> {
    let mut items = Vec::new();
    let has_open_length = |global: &Global| {
        global.ty.runtime_array().is_some()
            || matches!(global.ty.shape, Shape::Bindings { length: None, .. })
    };
    if let Some(names) = used_names(kernel, has_open_length) {
        items.push(format!("indices into the runtime-sized arrays of {names}"));
    }
    if let Some(names) = used_names(kernel, |global| global.texture().is_some()) {
        items.push(format!("coordinates in {names}"));
    }
    if let Some(names) = used_names(kernel, |global| global.is_bound() && global.is_written) {
        items.push(format!(
            "races on {names} between workgroups, or at places that values decide"
        ));
    }
    if !inputs.writes_all.is_empty() {
        items.push("the elements that are written".into());
    }
    if outcomes.iter().any(|outcome| outcome.loops.needs_launch) {
        items.push("the ends of the loops before a barrier".into());
    }
    items.push("the workgroup counts".into());
    items
}

/// Lists the wanted globals that the entry point uses, or returns `None` if there are none.
fn used_names(kernel: &Kernel, is_wanted: fn(&Global) -> bool) -> Option<String> {
    let mut names = Vec::new();
    for global in &kernel.ir.globals {
        if global.is_used && is_wanted(global) {
            names.push(format!("`{}`", global.name));
        }
    }
    (!names.is_empty()).then(|| names.join(", "))
}
