//! Whether a launch fits the device.

use crate::inputs::Inputs;
use crate::layout::workgroup_bytes;
use crate::{Facts, Finding, Kernel, Kind, Launch, Limits, Report, Severity};
use naga::{AddressSpace, StorageAccess};

/// What does not fit, and a likely fix.
struct Misfit {
    message: String,
    help: &'static str,
}

pub fn misfits(kernel: &Kernel, launch: &Launch, inputs: &Inputs) -> Vec<Finding> {
    let limits = launch.limits.unwrap_or_default();
    let mut misfits = of_workgroups(kernel, launch, &limits);
    misfits.extend(of_bindings(kernel, inputs, &limits));
    misfits.extend(of_aliases(kernel, launch));
    let finding = |Misfit { message, help }| {
        Finding::new(
            &kernel.source,
            Kind::Launch,
            Severity::Error,
            kernel.entry_span,
            message,
        )
        .with_help(help)
    };
    misfits.into_iter().map(finding).collect()
}

fn of_workgroups(kernel: &Kernel, launch: &Launch, limits: &Limits) -> Vec<Misfit> {
    let mut misfits = Vec::new();
    let size = kernel.workgroup_size();
    if kernel.ir.lanes() > limits.workgroup_invocations.into()
        || (0..3).any(|axis| size[axis] > limits.workgroup_size[axis])
    {
        let message = format!(
            "the workgroup size {size:?} is past the limits of {} invocations and {:?} along the axes",
            limits.workgroup_invocations, limits.workgroup_size
        );
        misfits.push(Misfit {
            message,
            help: "use a smaller @workgroup_size",
        });
    }
    if let Some(counts) = launch
        .workgroups
        .filter(|counts| counts.iter().any(|&count| count > limits.workgroups))
    {
        misfits.push(Misfit {
            message: format!("{counts:?} workgroups are past the limit of {} along one axis", limits.workgroups),
            help: "spread them over a second axis, or let each invocation loop over several elements",
        });
    }
    let bytes = workgroup_bytes(&kernel.ir, &kernel.source);
    if bytes > limits.workgroup_bytes.into() {
        misfits.push(Misfit {
            message: format!(
                "{bytes} bytes of workgroup memory are past the limit of {}",
                limits.workgroup_bytes
            ),
            help: "use smaller tiles",
        });
    }
    misfits
}

fn of_bindings(kernel: &Kernel, inputs: &Inputs, limits: &Limits) -> Vec<Misfit> {
    let module = &kernel.ir.module;
    let mut misfits = Vec::new();
    let mut storage_buffers = 0;
    let mut uniform_buffers = 0;
    let mut bind_groups = 0;
    for (handle, variable) in module.global_variables.iter() {
        let global = &kernel.ir.globals[handle.index()];
        let Some(slot) = variable.binding.filter(|_| global.is_used) else {
            continue;
        };
        bind_groups = bind_groups.max(slot.group.saturating_add(1));
        let (count, most_bytes) = match global.space {
            AddressSpace::Storage { .. } => (&mut storage_buffers, limits.storage_binding_bytes),
            AddressSpace::Uniform => (&mut uniform_buffers, limits.uniform_binding_bytes),
            _ => continue,
        };
        *count += 1;
        let bytes = match (global.ty.runtime_array(), inputs.lengths[handle.index()]) {
            (Some((offset, stride)), Some(length)) => {
                u64::from(offset) + u64::from(stride) * u64::from(length)
            }
            _ => module.types[variable.ty].inner.size(module.to_ctx()).into(),
        };
        // One is enough to name the limit.
        if let Some(most) = most_bytes.filter(|&most| bytes > most && misfits.is_empty()) {
            misfits.push(Misfit {
                message: format!(
                    "the {bytes} bytes of `{}` are past the limit of {most} for one binding",
                    global.name
                ),
                help: "bind a part of it at a time",
            });
        }
    }
    for (count, limit, what) in [
        (storage_buffers, limits.storage_buffers, "storage buffers"),
        (uniform_buffers, limits.uniform_buffers, "uniform buffers"),
        (bind_groups, limits.bind_groups, "bind groups"),
    ] {
        if let Some(most) = limit.filter(|&most| count > most) {
            let message = format!("{count} {what} are past the limit of {most}");
            misfits.push(Misfit {
                message,
                help: "merge some of them",
            });
        }
    }
    misfits
}

fn of_aliases(kernel: &Kernel, launch: &Launch) -> Vec<Misfit> {
    let space = |name: &String| {
        kernel
            .ir
            .globals
            .iter()
            .find(|global| global.is_used && global.name == *name)
            .map(|global| global.space)
    };
    let is_writable = |space| matches!(space, AddressSpace::Storage { access } if access.contains(StorageAccess::STORE));
    let mut misfits = Vec::new();
    for (first, second) in &launch.aliases {
        if space(first)
            .zip(space(second))
            .is_some_and(|(a, b)| is_writable(a) || is_writable(b))
        {
            misfits.push(Misfit {
                message: format!(
                    "`{first}` and `{second}` share a buffer, and one of them is read_write"
                ),
                help: "give the output a buffer of its own",
            });
        }
    }
    misfits
}

/// Warns if the driver may end a loop early. The proof knows what holds after a loop from the test that
/// ends it, so the facts that rest on it go.
pub fn note_long_loops(kernel: &Kernel, launch: &Launch, report: &mut Report) {
    let Some(limit) = launch.limits.and_then(|limits| limits.loop_iterations) else {
        return;
    };
    let bound = report.facts.max_loop_turns;
    if !kernel.ir.has_loops || bound.is_some_and(|iterations| iterations <= limit) {
        return;
    }
    let taken = bound.map_or("have no known bound".into(), |iterations| {
        format!("may take {iterations}")
    });
    let message = format!(
        "this driver silently ends loops after {limit} iterations in one invocation, and these {taken}"
    );
    let finding = Finding::new(
        &kernel.source,
        Kind::LongLoop,
        Severity::Warning,
        kernel.entry_span,
        message,
    );
    report
        .findings
        .push(finding.with_help("spread the work over more invocations or dispatches"));
    report.facts = Facts {
        max_loop_turns: bound,
        ..Facts::default()
    };
}
