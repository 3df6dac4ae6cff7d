//! glslang reads each variant's HLSL. It accepts much that FXC and DXC refuse, but it needs no
//! wine.

use super::Shader;
use super::validators::Validator;
use naga::back::hlsl;

pub fn check(shader: &Shader, glslang: &mut Validator) {
    let text = shader.hlsl(&hlsl::Options {
        shader_model: hlsl::ShaderModel::V6_0,
        ..Default::default()
    });
    if text.contains("uint64_t") {
        glslang.skip("it reads no 64-bit integers in HLSL");
    } else {
        // Optimising the result would take most of the time, and nothing reads it.
        let arguments = [
            "-Od",
            "-D",
            "-V",
            "-S",
            "comp",
            "-e",
            "main",
            "--target-env",
            "vulkan1.1",
        ];
        glslang.judge(&arguments, for_glslang(&text).as_bytes(), &shader.name);
    }
}

/// Microsoft's compilers take `(float[8])0` for an array of zeros, and glslang does not. Each such
/// cast becomes a static array, declared before the function that holds it.
fn for_glslang(hlsl: &str) -> String {
    let mut lines: Vec<String> = Vec::new();
    let mut item_start = 0;
    for (number, line) in hlsl.lines().enumerate() {
        if !line.starts_with(' ') && lines.last().is_some_and(String::is_empty) {
            item_start = lines.len();
        }
        if let Some((before, end)) = line.split_once("])0")
            && let Some((start, array)) = before.rsplit_once('(')
        {
            let (element, sizes) = array.split_once('[').unwrap();
            lines.insert(
                item_start,
                format!("static {element} zeros_{number}[{sizes}];"),
            );
            lines.push(format!("{start}zeros_{number}{end}"));
        } else {
            lines.push(line.into());
        }
    }
    lines.join("\n")
}
