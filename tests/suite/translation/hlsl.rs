//! The HLSL that wgpu's DX12 back end writes for every variant. `cargo xtask dx12` hands it to FXC and DXC.

use super::{Shader, export};
use crate::dialects;
use naga::back::hlsl;
use naga::valid::Capabilities;
use std::collections::HashSet;
use std::path::Path;
use wgsure::check::Facts;
use wgsure::internal::{
    Dialect, Profile, Rehearsal, longest_samples, random_samples, samples, tuning_samples,
};

/// The text for one launch, with the guards that its `facts` do not make needless.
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

/// Every launch of the samples on such a device. `WGSURE_RANDOM_SHAPES=N` adds N draws of random shapes.
fn launches(class: &str, profile: &Profile) -> Vec<Rehearsal> {
    let mut all = samples(profile, 1).unwrap();
    all.extend(samples(profile, 1_000).unwrap());
    if ["nvidia", "warp"].contains(&class) {
        all.extend(longest_samples(profile).unwrap());
    }
    if class == "nvidia" {
        all.extend(tuning_samples(profile, 1).unwrap());
    }
    let mut rng = fastrand::Rng::with_seed(profile.cores() as u64);
    for _ in 0..std::env::var("WGSURE_RANDOM_SHAPES").map_or(0, |count| count.parse().unwrap()) {
        all.extend(random_samples(profile, |most| rng.usize(1..=most)));
    }
    all.iter()
        .flat_map(|sample| sample.rehearse(profile).unwrap())
        .collect()
}

#[test]
fn every_variant_becomes_hlsl() {
    let folder = std::env::var_os("WGSURE_EXPORT_HLSL");
    for (compiler, dialect) in [("fxc", Dialect::Fxc), ("dxc", Dialect::Dxc)] {
        let keep = |name: String, module: naga::Module, facts: Facts| {
            let shader = Shader::new(name, module, Capabilities::all());
            let text = hlsl_of(&shader, facts, dialect);
            assert!(text.contains("void main("), "{}", shader.name);
            if let Some(folder) = &folder {
                export(
                    &shader.name,
                    &text,
                    &Path::new(folder).join(compiler),
                    "hlsl",
                );
            }
        };
        let mut seen = HashSet::new();
        for (class, profile) in Profile::classes()
            .into_iter()
            .filter(|&(class, _)| class != "apple")
        {
            for launch in launches(class, &profile.on_dx12(dialect)) {
                if seen.insert(launch.variant.clone()) {
                    keep(
                        launch.variant.to_string(),
                        launch.module(),
                        launch.admit().unwrap().facts,
                    );
                }
            }
        }
        assert!(seen.len() > 100, "only {} variants", seen.len());
        // A user's kernel may keep every guard, and FXC then unrolls no loop at all.
        for (name, module) in dialects::awkward_modules(dialect) {
            keep(name, module, Facts::default());
        }
    }
}
