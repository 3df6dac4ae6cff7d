//! Every variant translates to SPIR-V, MSL and HLSL. `spirv-val`, clang and `glslangValidator` judge them.

mod glslang;
mod hlsl;
mod msl;
mod validators;

use naga::back::spv;
use naga::valid::{Capabilities, ModuleInfo, ShaderStages, SubgroupOperationSet, ValidationFlags};
use std::collections::HashSet;
use std::path::Path;
use validators::Validator;
use wgsure::internal::{Profile, samples};

/// The module of one variant, as it is compiled.
struct Shader {
    name: String,
    module: naga::Module,
    info: ModuleInfo,
}

impl Shader {
    fn new(name: String, module: naga::Module, capabilities: Capabilities) -> Self {
        let info = naga::valid::Validator::new(ValidationFlags::all(), capabilities)
            .subgroup_stages(ShaderStages::all())
            .subgroup_operations(SubgroupOperationSet::all())
            .validate(&module)
            .expect(&name);
        Self { name, module, info }
    }

    /// The kernel on cooperative matrices is planned only for Vulkan, and HLSL has none.
    fn is_cooperative(&self) -> bool {
        self.name.contains("+cooperative")
    }

    fn hlsl(&self, options: &naga::back::hlsl::Options) -> String {
        let mut text = String::new();
        naga::back::hlsl::Writer::new(&mut text, options, &Default::default())
            .write(&self.module, &self.info, None)
            .expect(&self.name);
        text
    }

    fn check_spirv(&self, spirv_val: &mut Validator) {
        let options = spv::Options {
            lang_version: (1, if self.is_cooperative() { 5 } else { 3 }),
            ..Default::default()
        };
        let words = spv::write_vec(&self.module, &self.info, &options, None).expect(&self.name);
        let target = if self.is_cooperative() {
            "vulkan1.2"
        } else {
            "vulkan1.1"
        };
        spirv_val.judge(
            &["--target-env", target],
            bytemuck::cast_slice(&words),
            &self.name,
        );
    }
}

/// Adds a numbered file to `folder`, whose first line is a comment with the shader's name.
fn export(name: &str, text: &str, folder: &Path, extension: &str) {
    std::fs::create_dir_all(folder).unwrap();
    let file = folder.join(format!(
        "{}.{extension}",
        folder.read_dir().unwrap().count()
    ));
    std::fs::write(file, format!("// {name}\n{text}")).unwrap();
}

#[test]
fn every_variant_translates() {
    let mut spirv_val = Validator::new("spirv-val", "kernel.spv");
    let mut glslang = Validator::new("glslangValidator", "kernel.hlsl");
    let mut clang = msl::clang();
    let mut seen = HashSet::new();
    for (class, profile) in Profile::classes() {
        let is_core = class == "core";
        let rehearsals = [1, 1_000]
            .into_iter()
            .flat_map(|scale| samples(&profile, scale).unwrap())
            .flat_map(|sample| sample.rehearse(&profile).unwrap());
        for rehearsal in rehearsals.filter(|rehearsal| seen.insert(rehearsal.variant.clone())) {
            let capabilities = if is_core {
                Capabilities::empty()
            } else {
                Capabilities::all()
            };
            let shader = Shader::new(
                rehearsal.variant.to_string(),
                rehearsal.module(),
                capabilities,
            );
            shader.check_spirv(&mut spirv_val);
            if !shader.is_cooperative() {
                msl::check(&shader, &mut clang);
                glslang::check(&shader, &mut glslang);
            }
            if is_core && let Some(folder) = std::env::var_os("WGSURE_EXPORT_CORE_WGSL") {
                // `cargo xtask tint` hands the files in this folder to a second WGSL compiler.
                let text = String::from_iter(
                    rehearsal
                        .variant
                        .sources()
                        .into_iter()
                        .map(|(_, text)| text),
                );
                export(&shader.name, &text, folder.as_ref(), "wgsl");
            }
        }
    }
    assert!(!seen.is_empty());
    spirv_val.report();
    glslang.report();
    clang.report();
}
