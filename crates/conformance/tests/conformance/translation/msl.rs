//! clang parses each variant's MSL as C++, against a mock of Apple's header in `metal/`. That finds
//! bad syntax, unknown names and wrong types. It is not Apple's compiler, and knows nothing of
//! address spaces.

use super::Shader;
use super::validators::Validator;
use naga::back::msl;
use naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy};
use naga::{AddressSpace, Module, StorageAccess};

const HEADERS: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/tests/conformance/translation/metal"
);
/// Apple's `long` has 64 bits, whatever the host's has.
const ARGUMENTS: [&str; 11] = [
    "--target=aarch64-none-elf",
    "-fsyntax-only",
    "-xc++",
    "-std=c++17",
    "-cl-single-precision-constant",
    "-nostdinc",
    "-w",
    "-I",
    HEADERS,
    "-include",
    "metal_stdlib",
];

pub fn clang() -> Validator {
    Validator::new("clang", "kernel.metal")
}

/// Judges the text with all of wgpu's run-time checks, and the text with none, in one run of clang.
pub fn check(shader: &Shader, clang: &mut Validator) {
    let guarded = write(shader, &options(&shader.module, true));
    let unguarded = write(shader, &options(&shader.module, false));
    let text =
        format!("namespace guarded {{\n{guarded}}}\nnamespace unguarded {{\n{unguarded}}}\n");
    clang.judge(&ARGUMENTS, text.as_bytes(), &shader.name);
}

fn write(shader: &Shader, options: &msl::Options) -> String {
    let Shader { name, module, info } = shader;
    let pipeline = msl::PipelineOptions {
        vertex_pulling_transform: true,
        ..Default::default()
    };
    let (text, written) = msl::write_string(module, info, options, &pipeline).expect(name);
    // naga leaves out an entry point that it cannot write, and what remains would parse.
    assert!(
        matches!(written.entry_point_names[..], [Ok(_)]),
        "{name}: {:?}",
        written.entry_point_names
    );
    text
}

/// Returns what wgpu-hal's `metal/device.rs` gives naga on macOS 12.
fn options(module: &Module, is_guarded: bool) -> msl::Options {
    let policy = if is_guarded {
        BoundsCheckPolicy::Restrict
    } else {
        BoundsCheckPolicy::Unchecked
    };
    msl::Options {
        lang_version: (2, 4),
        per_entry_point_map: [(module.entry_points[0].name.clone(), resources(module))].into(),
        fake_missing_bindings: false,
        bounds_check_policies: BoundsCheckPolicies {
            index: policy,
            buffer: policy,
            image_load: policy,
            binding_array: BoundsCheckPolicy::Unchecked,
        },
        zero_initialize_workgroup_memory: is_guarded,
        force_loop_bounding: is_guarded,
        emit_int_div_checks: is_guarded,
        ..Default::default()
    }
}

/// Each buffer gets a slot, and the one that holds their sizes comes last.
fn resources(module: &Module) -> msl::EntryPointResources {
    let mut slots = 0..;
    let mut resources = msl::EntryPointResources {
        immediates_buffer: slots.next(),
        ..Default::default()
    };
    for (_, variable) in module.global_variables.iter() {
        let Some(binding) = variable.binding else {
            continue;
        };
        let mutable = match variable.space {
            AddressSpace::Storage { access } => access.contains(StorageAccess::STORE),
            _ => false,
        };
        resources.resources.insert(
            binding,
            msl::BindTarget {
                buffer: slots.next(),
                mutable,
                ..Default::default()
            },
        );
    }
    resources.sizes_buffer = slots.next();
    resources
}

#[test]
fn the_mock_header_rejects_wrong_msl() {
    let kernel = |statement: &str| {
        format!(
            "kernel void main_(device metal::float4& v, constant metal::uint4& u) {{ {statement} }}"
        )
    };
    let mut clang = clang();
    clang.judge(
        &ARGUMENTS,
        kernel("v = metal::fma(v, v.wzyx, metal::float4(u)) * 2.0;").as_bytes(),
        "a sound kernel",
    );
    for (statement, complaint) in [
        (
            "v = metal::no_such_function(v);",
            "no member named 'no_such_function'",
        ),
        ("v = u;", "no viable overloaded '='"),
        ("v = v + u;", "invalid operands"),
        ("v = v % v;", "invalid operands"),
        ("v = metal::float4(v.xy, 1.0);", "no matching constructor"),
        ("v.x = metal::min(v.x, u.x);", "no matching function"),
        ("v.x = metal::dot(u, u);", "no matching function"),
        ("v.x = as_type<float>(u);", "no matching function"),
        ("u.x = 1u;", "const-qualified"),
        ("v.x = 1.0", "expected ';'"),
    ] {
        let Some(output) = clang.run(&ARGUMENTS, kernel(statement).as_bytes()) else {
            continue;
        };
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(
            !output.status.success() && message.contains(complaint),
            "`{statement}` gives: {message}"
        );
    }
    clang.report();
}
