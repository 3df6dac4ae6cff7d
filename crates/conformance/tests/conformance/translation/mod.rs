//! Every variant translates to SPIR-V, MSL and HLSL. `spirv-val`, clang and `glslangValidator`
//! judge them.

mod glslang;
mod hlsl;
mod msl;
mod validators;

use crate::{cases_to_compile, dispatches};
use naga::back::spv;
use naga::valid::{Capabilities, ModuleInfo, ShaderStages, SubgroupOperationSet, ValidationFlags};
use std::collections::HashSet;
use std::path::Path;
use validators::Validator;
use wgsure_plan::admission::matrices_in;
use wgsure_plan::rewrite::{Dialect, rewritten};
use wgsure_plan::{Profile, Variant};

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

    fn is_cooperative(&self) -> bool {
        !matrices_in(&self.module).is_empty()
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

/// A kernel that computes in f16, as all on cooperative matrices do, is planned only for Vulkan.
fn needs_vulkan(variant: &Variant) -> bool {
    let sources = variant.sources().unwrap();
    (sources.iter()).any(|source| source.text.contains("enable f16;"))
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

/// `cargo xtask tint` hands the files in the folder that it names to a second WGSL compiler.
fn export_core_wgsl(variant: &Variant) {
    if let Some(folder) = std::env::var_os("WGSURE_EXPORT_CORE_WGSL") {
        let text = String::from_iter(
            variant
                .sources()
                .unwrap()
                .into_iter()
                .map(|source| source.text),
        );
        export(&variant.to_string(), &text, folder.as_ref(), "wgsl");
    }
}

#[test]
fn every_variant_translates() {
    let mut spirv_val = Validator::new("spirv-val", "kernel.spv");
    let mut glslang = Validator::new("glslangValidator", "kernel.hlsl");
    let mut clang = msl::clang();
    let mut seen = HashSet::new();
    for (class, device) in Profile::classes() {
        let is_core = class == "core";
        let capabilities = if is_core {
            Capabilities::empty()
        } else {
            Capabilities::all()
        };
        for dispatch in dispatches(&cases_to_compile(class), &device) {
            if !seen.insert(dispatch.variant.clone()) {
                continue;
            }
            let shader = Shader::new(
                dispatch.variant.to_string(),
                dispatch.module(),
                capabilities,
            );
            shader.check_spirv(&mut spirv_val);
            if !needs_vulkan(&dispatch.variant) {
                msl::check(&shader, &mut clang);
                // No HLSL is made of a module that lacks the rewrites for it.
                let for_hlsl = rewritten(&shader.module, 0, Dialect::Dxc);
                glslang::check(
                    &Shader::new(shader.name, for_hlsl, capabilities),
                    &mut glslang,
                );
            }
            if is_core {
                export_core_wgsl(&dispatch.variant);
            }
        }
    }
    assert!(!seen.is_empty());
    spirv_val.report();
    glslang.report();
    clang.report();
}
