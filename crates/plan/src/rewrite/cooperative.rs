//! naga's parser puts a `coopStore` ahead of the statement that evaluates its last arguments, and
//! naga's SPIR-V writer then panics for want of them.

use super::editor::replace_statements;
use naga::{Module, Statement};

/// Moves each cooperative store behind the evaluation of its arguments.
pub fn store_after_arguments(module: &mut Module) {
    replace_statements(module, |_, block, statement, span| {
        let holds_argument = match (block.last(), &statement) {
            (Some(Statement::CooperativeStore { target, data }), Statement::Emit(range)) => {
                let arguments = [*target, data.pointer, data.stride];
                range.clone().any(|value| arguments.contains(&value))
            }
            _ => false,
        };
        block.push(statement, span);
        if holds_argument {
            let last = block.len() - 1;
            block.swap(last - 1, last);
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_store_follows_its_arguments() {
        let source = "
            enable wgpu_cooperative_matrix;
            @group(0) @binding(0) var<storage, read_write> output: array<f32>;
            @compute @workgroup_size(32)
            fn main(@builtin(workgroup_id) id: vec3u) {
                coopStoreT(coop_mat8x8<f32, C>(), &output[id.x], id.y + id.z);
            }";
        let is_followed_by_emit = |module: &Module| {
            let body = &module.entry_points[0].function.body;
            body.windows(2).any(|pair| {
                matches!(
                    pair,
                    [Statement::CooperativeStore { .. }, Statement::Emit(_)]
                )
            })
        };
        let mut module = naga::front::wgsl::parse_str(source).unwrap();
        assert!(is_followed_by_emit(&module));
        store_after_arguments(&mut module);
        assert!(!is_followed_by_emit(&module));
    }
}
