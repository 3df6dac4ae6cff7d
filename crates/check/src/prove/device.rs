//! Whether a launch fits the device.

use crate::{Finding, Kernel, Kind, Launch, Severity};
use naga::{AddressSpace, StorageAccess};

pub fn misfits(kernel: &Kernel, launch: &Launch) -> Vec<Finding> {
    let (program, limits) = (&kernel.program, launch.limits.unwrap_or_default());
    let mut findings = Vec::new();
    let mut refuse = |message: String, help: &str| {
        findings.push(
            Finding::new(&kernel.source, Kind::Launch, Severity::Error, kernel.entry_span(), message).with_help(help),
        );
    };

    let size = kernel.workgroup_size();
    if program.lanes() > limits.workgroup_invocations.into()
        || (0..3).any(|axis| size[axis] > limits.workgroup_size[axis])
    {
        let (most, each) = (limits.workgroup_invocations, limits.workgroup_size);
        refuse(
            format!("the workgroup size {size:?} is past the limits of {most} invocations and {each:?} along the axes"),
            "use a smaller @workgroup_size",
        );
    }
    if let Some(counts) = launch.workgroups.filter(|counts| counts.iter().any(|&count| count > limits.workgroups)) {
        let message = format!("{counts:?} workgroups are past the limit of {} along one axis", limits.workgroups);
        refuse(message, "spread them over a second axis, or let each invocation loop over several elements");
    }
    // WebGPU counts each variable up to a multiple of 16 bytes.
    let in_workgroup = program.globals.iter().filter(|global| global.is_used && global.is_workgroup());
    let bytes: u64 = in_workgroup.map(|global| global.ty.bytes().next_multiple_of(16)).sum();
    if bytes > limits.workgroup_bytes.into() {
        refuse(
            format!("{bytes} bytes of workgroup memory are past the limit of {}", limits.workgroup_bytes),
            "use smaller tiles",
        );
    }
    let space = |name: &String| {
        program.globals.iter().find(|global| global.is_used && global.name == *name).map(|global| global.space)
    };
    let is_writable =
        |space| matches!(space, AddressSpace::Storage { access } if access.contains(StorageAccess::STORE));
    for (first, second) in &launch.aliases {
        if space(first).zip(space(second)).is_some_and(|(a, b)| is_writable(a) || is_writable(b)) {
            refuse(
                format!("`{first}` and `{second}` share a buffer, and one of them is read_write"),
                "give the output a buffer of its own",
            );
        }
    }
    findings
}
