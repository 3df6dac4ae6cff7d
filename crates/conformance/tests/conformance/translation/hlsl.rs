//! The HLSL that wgpu's DX12 back end writes for every variant. `cargo xtask dx12` hands it to FXC
//! and DXC.

use super::{Shader, export};
use crate::dialects::awkward_kernels;
use crate::random_shapes::usual_cases;
use crate::{all_cases, cases_to_compile, dispatches, tuned_dispatches};
use naga::back::hlsl;
use naga::valid::Capabilities;
use std::collections::HashSet;
use std::path::Path;
use wgsure::check::Facts;
use wgsure_conformance::Draw;
use wgsure_plan::rewrite::Dialect;
use wgsure_plan::{DryDispatch, Profile};

/// Returns the text for one launch, with the guards that its `facts` do not make needless.
fn hlsl_of(shader: &Shader, facts: Facts, dialect: Dialect) -> String {
    let mut options = hlsl::Options {
        shader_model: if dialect == Dialect::Fxc {
            hlsl::ShaderModel::V5_1
        } else {
            hlsl::ShaderModel::V6_0
        },
        zero_initialize_workgroup_memory: !facts.workgroup_memory_written,
        restrict_indexing: !facts.indices_in_range,
        force_loop_bounding: facts.max_loop_turns.is_none(),
        ..Default::default()
    };
    for (_, variable) in shader.module.global_variables.iter() {
        if let Some(binding) = variable.binding {
            let target = hlsl::BindTarget {
                register: options.binding_map.len() as u32,
                ..Default::default()
            };
            options.binding_map.insert(binding, target);
        }
    }
    shader.hlsl(&options)
}

/// Returns the dispatches of the cases on such a device. `WGSURE_RANDOM_SHAPES=N` adds N draws of
/// random shapes.
fn dispatches_on(class: &str, device: &Profile) -> Vec<DryDispatch> {
    // WARP is the one DX12 device that CI runs, so it gets every case too.
    let mut cases = if class == "warp" {
        all_cases()
    } else {
        cases_to_compile(class)
    };
    if let Ok(count) = std::env::var("WGSURE_RANDOM_SHAPES") {
        let mut draw = Draw::new(device.cores() as u64, Draw::BINDING_FLOATS);
        cases.extend(usual_cases(&mut draw, count.parse().unwrap()));
    }
    let mut all = dispatches(&cases, device);
    if class == "nvidia" {
        all.extend(tuned_dispatches(device));
    }
    all
}

/// Translates one module, and writes its HLSL under the folder that `WGSURE_EXPORT_HLSL` names, if
/// any.
fn translate(name: String, module: naga::Module, facts: Facts, dialect: Dialect) {
    let shader = Shader::new(name, module, Capabilities::all());
    let text = hlsl_of(&shader, facts, dialect);
    assert!(text.contains("void main("), "{}", shader.name);
    if let Some(folder) = std::env::var_os("WGSURE_EXPORT_HLSL") {
        let compiler = if dialect == Dialect::Fxc {
            "fxc"
        } else {
            "dxc"
        };
        export(
            &shader.name,
            &text,
            &Path::new(&folder).join(compiler),
            "hlsl",
        );
    }
}

#[test]
fn every_variant_becomes_hlsl() {
    for dialect in [Dialect::Fxc, Dialect::Dxc] {
        let mut seen = HashSet::new();
        for (class, device) in Profile::classes() {
            if class == "apple" {
                continue;
            }
            for dispatch in dispatches_on(class, &device.on_dx12(dialect)) {
                if seen.insert(dispatch.variant.clone()) {
                    let facts = dispatch.admit().unwrap().facts;
                    translate(
                        dispatch.variant.to_string(),
                        dispatch.module(),
                        facts,
                        dialect,
                    );
                }
            }
        }
        assert!(seen.len() > 100, "only {} variants", seen.len());
        // A user's kernel may keep every guard, and FXC then unrolls no loop at all.
        for kernel in awkward_kernels(dialect) {
            translate(
                kernel.name.into(),
                kernel.module(dialect),
                Facts::default(),
                dialect,
            );
        }
    }
}
