//! Every variant translates to SPIR-V, MSL and HLSL. Where `spirv-val` and `glslangValidator` are
//! installed, they judge the first and the last.

use std::collections::HashSet;
use std::io::ErrorKind;
use std::path::Path;
use std::process::Command;
use wgsure::internal::{Profile, samples};

/// What `spirv-val` says of cooperative matrices if it is older than they are.
const TOO_OLD: &str = "Invalid capability operand: 6022";
/// naga gives every array a stride, which a newer rule of Vulkan's forbids in any shader's workgroup
/// memory. Such a module is judged by the rules of SPIR-V alone.
const STRIDE_IN_WORKGROUP_MEMORY: &str = "VUID-StandaloneSpirv-None-10684";

/// Whether the tool is installed, and new enough.
fn judge(tool: &str, arguments: &[&str], file: &Path, contents: &[u8], variant: &str) -> bool {
    std::fs::write(file, contents).unwrap();
    let output = match Command::new(tool).args(arguments).arg(file).current_dir(file.parent().unwrap()).output() {
        Err(error) if error.kind() == ErrorKind::NotFound => return false,
        output => output.unwrap(),
    };
    let message = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    if message.contains(STRIDE_IN_WORKGROUP_MEMORY) {
        return judge(tool, &["--target-env", "spv1.5"], file, contents, variant);
    }
    assert!(output.status.success() || message.contains(TOO_OLD), "{tool} rejects {variant}: {message}");
    output.status.success()
}

/// Microsoft's compilers take `(float[8])0` for an array of zeros, and glslang does not. Each such
/// cast becomes a static array, declared before the function that holds it.
fn for_glslang(hlsl: &str) -> String {
    let (mut lines, mut item_start) = (Vec::<String>::new(), 0);
    for (number, line) in hlsl.lines().enumerate() {
        if !line.starts_with(' ') && lines.last().is_some_and(String::is_empty) {
            item_start = lines.len();
        }
        let cast = line.split_once("])0").and_then(|(before, after)| Some((before.rsplit_once('(')?, after)));
        let Some(((start, array), end)) = cast else {
            lines.push(line.into());
            continue;
        };
        let (element, sizes) = array.split_once('[').unwrap();
        lines.insert(item_start, format!("static {element} zeros_{number}[{sizes}];"));
        lines.push(format!("{start}zeros_{number}{end}"));
    }
    lines.join("\n")
}

#[test]
fn every_variant_translates() {
    let (folder, mut seen, mut judged) = (tempfile::tempdir().unwrap(), HashSet::new(), [0, 0]);
    for (class, profile) in Profile::classes() {
        let rehearsals = [1, 1_000]
            .into_iter()
            .flat_map(|scale| samples(&profile, scale).unwrap())
            .flat_map(|sample| sample.rehearse(&profile).unwrap());
        for rehearsal in rehearsals.filter(|rehearsal| seen.insert(rehearsal.variant.clone())).collect::<Vec<_>>() {
            let (module, variant) = (&rehearsal.module(), rehearsal.variant.to_string());
            let capabilities =
                if class == "core" { naga::valid::Capabilities::empty() } else { naga::valid::Capabilities::all() };
            let mut validator = naga::valid::Validator::new(naga::valid::ValidationFlags::all(), capabilities);
            let info = validator
                .subgroup_stages(naga::valid::ShaderStages::all())
                .subgroup_operations(naga::valid::SubgroupOperationSet::all())
                .validate(module)
                .expect(&variant);

            // The kernel on cooperative matrices is planned only there, and HLSL has none.
            let is_for_vulkan = variant.contains("+cooperative");
            let spirv = naga::back::spv::write_vec(
                module,
                &info,
                &naga::back::spv::Options {
                    lang_version: (1, if is_for_vulkan { 5 } else { 3 }),
                    ..Default::default()
                },
                None,
            )
            .expect(&variant);
            let as_spirv = ["--target-env", if is_for_vulkan { "vulkan1.2" } else { "vulkan1.1" }];
            let spirv_file = folder.path().join("kernel.spv");
            judged[0] +=
                usize::from(judge("spirv-val", &as_spirv, &spirv_file, bytemuck::cast_slice(&spirv), &variant));
            if is_for_vulkan {
                continue;
            }
            let metal =
                naga::back::msl::Options { lang_version: (2, 4), fake_missing_bindings: true, ..Default::default() };
            assert!(
                naga::back::msl::write_string(module, &info, &metal, &Default::default())
                    .expect(&variant)
                    .0
                    .contains("kernel"),
                "{variant}"
            );
            let (mut hlsl, direct3d) = (
                String::new(),
                naga::back::hlsl::Options { shader_model: naga::back::hlsl::ShaderModel::V6_0, ..Default::default() },
            );
            naga::back::hlsl::Writer::new(&mut hlsl, &direct3d, &Default::default())
                .write(module, &info, None)
                .expect(&variant);

            let as_hlsl = ["-D", "-V", "-S", "comp", "-e", "main", "--target-env", "vulkan1.1"];
            // glslang reads no 64-bit integers in HLSL.
            judged[1] += usize::from(
                !hlsl.contains("uint64_t")
                    && judge(
                        "glslangValidator",
                        &as_hlsl,
                        &folder.path().join("kernel.hlsl"),
                        for_glslang(&hlsl).as_bytes(),
                        &variant,
                    ),
            );
            // `cargo xtask tint` hands these to a second WGSL compiler.
            if let Some(export) = std::env::var_os("WGSURE_EXPORT_CORE_WGSL").filter(|_| class == "core") {
                let text = String::from_iter(rehearsal.variant.sources().into_iter().map(|(_, text)| text));
                std::fs::write(
                    Path::new(&export).join(format!("{}.wgsl", Path::new(&export).read_dir().unwrap().count())),
                    format!("// {variant}\n{text}"),
                )
                .unwrap();
            }
        }
    }
    println!("{} variants translate; spirv-val judged {}, and glslang {}", seen.len(), judged[0], judged[1]);
}
