//! Decides whether a launch fits the device, by comparing its sizes and counts with the limits.
//!
//! # Soundness
//!
//! Every number here is given, so a misfit is certain, and is a fault with no replay. The other
//! proofs take two things for granted that this module looks after: that a written variable shares
//! its memory with no other, and that the driver lets every loop run to its end.

use crate::domain::Size;
use crate::inputs::Inputs;
use crate::ir::Global;
use crate::layout::workgroup_bytes;
use crate::{Facts, Finding, Kernel, Kind, Launch, Limits, Report, Severity};
use naga::{AddressSpace, TypeInner};

/// What does not fit, and a likely fix.
struct Misfit {
    message: String,
    help: &'static str,
}

/// Returns a fault for each way in which the launch does not fit the device.
pub fn misfits(kernel: &Kernel, launch: &Launch, inputs: &Inputs) -> Vec<Finding> {
    let limits = launch.limits.unwrap_or_default();
    let mut misfits = Vec::new();
    misfits.extend(oversized_workgroup(kernel, &limits));
    misfits.extend(too_many_workgroups(inputs, &limits));
    misfits.extend(too_much_workgroup_memory(kernel, &limits));
    misfits.extend(oversized_binding(kernel, inputs, &limits));
    misfits.extend(oversized_texture(kernel, inputs, &limits));
    misfits.extend(too_many_bindings(kernel, &limits));
    misfits.extend(written_aliases(kernel, launch));

    // The greatest values of sizes that vary may not occur together, so a single launch must show it.
    let severity = if inputs.ranges().is_some() {
        Severity::Undecided
    } else {
        Severity::Error
    };
    let to_finding = |misfit: Misfit| {
        let finding = kernel.finding(Kind::Launch, severity, misfit.message);
        finding.with_help(misfit.help)
    };
    misfits.into_iter().map(to_finding).collect()
}

fn oversized_workgroup(kernel: &Kernel, limits: &Limits) -> Option<Misfit> {
    let size = kernel.workgroup_size();
    let fits_in_all = kernel.ir.lanes() <= limits.workgroup_invocations.into();
    let fits_each_axis = (0..3).all(|axis| size[axis] <= limits.workgroup_size[axis]);
    if fits_in_all && fits_each_axis {
        return None;
    }
    Some(Misfit {
        message: format!(
            "the workgroup size {size:?} is past the limits of {} invocations and {:?} along the \
             axes",
            limits.workgroup_invocations, limits.workgroup_size
        ),
        help: "use a smaller @workgroup_size",
    })
}

fn too_many_workgroups(inputs: &Inputs, limits: &Limits) -> Option<Misfit> {
    let counts = inputs.workgroups?;
    let limit = limits.workgroups;
    if counts.iter().all(|&count| count <= limit) {
        return None;
    }
    Some(Misfit {
        message: format!("{counts:?} workgroups are past the limit of {limit} along one axis"),
        help: "spread them over a second axis, or let each invocation loop over several elements",
    })
}

fn too_much_workgroup_memory(kernel: &Kernel, limits: &Limits) -> Option<Misfit> {
    let lay_out = || workgroup_bytes(&kernel.ir, &kernel.source);
    let bytes = *kernel.workgroup_bytes.get_or_init(lay_out);
    let limit = limits.workgroup_bytes;
    if bytes <= limit.into() {
        return None;
    }
    Some(Misfit {
        message: format!("{bytes} bytes of workgroup memory are past the limit of {limit}"),
        help: "use smaller tiles",
    })
}

/// Returns the first buffer that is too large for a binding. One is enough to name the limit.
fn oversized_binding(kernel: &Kernel, inputs: &Inputs, limits: &Limits) -> Option<Misfit> {
    let module = &kernel.ir.module;
    for (handle, variable) in module.global_variables.iter() {
        let global = &kernel.ir.globals[handle.index()];
        if !global.is_used || variable.binding.is_none() {
            continue;
        }
        let limit = match global.space {
            AddressSpace::Storage { .. } => limits.storage_binding_bytes,
            AddressSpace::Uniform => limits.uniform_binding_bytes,
            _ => None,
        };
        let Some(limit) = limit else {
            continue;
        };
        let bytes = match (global.ty.runtime_array(), inputs.lengths[handle.index()]) {
            (Some(array), Some(length)) => {
                u64::from(array.offset) + u64::from(array.stride) * u64::from(length)
            }
            _ => module.types[variable.ty].inner.size(module.to_ctx()).into(),
        };
        if bytes > limit {
            return Some(Misfit {
                message: format!(
                    "the {bytes} bytes of `{}` are past the limit of {limit} for one binding",
                    global.name
                ),
                help: "bind a part of it at a time",
            });
        }
    }
    None
}

fn oversized_texture(kernel: &Kernel, inputs: &Inputs, limits: &Limits) -> Option<Misfit> {
    for (global, variable) in kernel.ir.globals.iter().enumerate() {
        let Some(texture) = variable.texture() else {
            continue;
        };
        for extent in texture.bounds() {
            let limit = if texture.axes().contains(&extent) {
                limits
                    .texture_sides
                    .map(|sides| sides[texture.axes().len() - 1])
            } else {
                limits.texture_layers
            };
            let size = Size::Extent(global, extent);
            if let (Some(value), Some(limit)) = (inputs.size(size), limit)
                && value > limit
            {
                return Some(Misfit {
                    message: format!(
                        "{} is {value}, past the limit of {limit}",
                        kernel.ir.name_of(size)
                    ),
                    help: "use a smaller texture, or several",
                });
            }
        }
    }
    None
}

fn too_many_bindings(kernel: &Kernel, limits: &Limits) -> Vec<Misfit> {
    let mut storage_buffers = 0;
    let mut uniform_buffers = 0;
    let mut sampled_textures = 0;
    let mut storage_textures = 0;
    let mut samplers = 0;
    let mut bind_groups = 0;
    for (handle, variable) in kernel.ir.module.global_variables.iter() {
        let global = &kernel.ir.globals[handle.index()];
        if global.is_used
            && let Some(slot) = variable.binding
        {
            bind_groups = bind_groups.max(slot.group.saturating_add(1));
            match global.space {
                AddressSpace::Storage { .. } => storage_buffers += 1,
                AddressSpace::Uniform => uniform_buffers += 1,
                _ => match global.ty.texture() {
                    Some(texture) if texture.is_storage() => storage_textures += 1,
                    Some(_) => sampled_textures += 1,
                    None => {
                        samplers += u32::from(matches!(
                            kernel.ir.module.types[variable.ty].inner,
                            TypeInner::Sampler { .. }
                        ))
                    }
                },
            }
        }
    }

    let mut misfits = Vec::new();
    let mut compare = |what: &str, count: u32, limit: Option<u32>| {
        if let Some(limit) = limit
            && count > limit
        {
            misfits.push(Misfit {
                message: format!("{count} {what} are past the limit of {limit}"),
                help: "merge some of them",
            });
        }
    };
    compare("storage buffers", storage_buffers, limits.storage_buffers);
    compare("uniform buffers", uniform_buffers, limits.uniform_buffers);
    compare(
        "sampled textures",
        sampled_textures,
        limits.sampled_textures,
    );
    compare(
        "storage textures",
        storage_textures,
        limits.storage_textures,
    );
    compare("samplers", samplers, limits.samplers);
    compare("bind groups", bind_groups, limits.bind_groups);
    misfits
}

fn written_aliases(kernel: &Kernel, launch: &Launch) -> Vec<Misfit> {
    let mut misfits = Vec::new();
    for alias in &launch.aliases {
        if let Some(first) = used_global(kernel, &alias.first)
            && let Some(second) = used_global(kernel, &alias.second)
            && [first, second]
                .iter()
                .any(|global| global.is_read_write_storage() || global.is_written)
        {
            misfits.push(Misfit {
                message: format!(
                    "`{}` and `{}` share a buffer, and one of them is read_write",
                    first.name, second.name
                ),
                help: "give the output a buffer of its own",
            });
        }
    }
    misfits
}

fn used_global<'a>(kernel: &'a Kernel, name: &str) -> Option<&'a Global> {
    let mut globals = kernel.ir.globals.iter();
    globals.find(|global| global.is_used && global.name == name)
}

/// Warns if the driver may end a loop early. The proof knows what holds after a loop from the test
/// that ends it, so the facts that rest on that are withdrawn.
pub fn note_long_loops(kernel: &Kernel, launch: &Launch, report: &mut Report) {
    let Some(limit) = launch.limits.and_then(|limits| limits.loop_iterations) else {
        return;
    };
    if !kernel.ir.has_loops {
        return;
    }
    let bound = report.facts.max_loop_turns;
    let what_they_take = match bound {
        Some(iterations) if iterations <= limit => return,
        Some(iterations) => format!("may take {iterations}"),
        None => "have no known bound".into(),
    };
    let message = format!(
        "this driver silently ends loops after {limit} iterations in one invocation, and these \
         {what_they_take}"
    );
    let finding = kernel.finding(Kind::LongLoop, Severity::Warning, message);
    let help = "spread the work over more invocations or dispatches";
    report.findings.push(finding.with_help(help));
    report.facts = Facts {
        max_loop_turns: bound,
        ..Facts::default()
    };
}
