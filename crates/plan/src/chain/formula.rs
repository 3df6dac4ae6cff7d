//! The arithmetic of a chain as a WGSL function of one element of each input. Values come and go as
//! bits, so that a plain copy never passes through a float.
//!
//! ```wgsl
//! fn formula(given: u32, x0: u32, x1: u32) -> u32 {
//!     let v0 = bitcast<f32>(x0);
//!     let v1 = bitcast<f32>(x1);
//!     let v2 = multiply_f32(v0, v1);
//!     let v3 = gelu_f32(v2);
//!     return bitcast<u32>(v3);
//! }
//! ```

use super::function::Spelling;
use super::{Chain, Node};
use std::collections::BTreeSet;

/// The function `formula`, and the files that it calls into.
pub struct Formula {
    pub text: String,
    pub imports: BTreeSet<&'static str>,
}

impl Formula {
    pub fn new(chain: &Chain, input_count: usize) -> Self {
        let parameters =
            String::from_iter((0..input_count).map(|number| format!(", x{number}: u32")));
        let mut formula = Self {
            text: format!("fn formula(given: u32{parameters}) -> u32 {{\n"),
            imports: BTreeSet::new(),
        };
        if chain.is_copy() {
            formula.text += "    return x0;\n}\n";
            return formula;
        }
        for number in 0..chain.nodes.len() {
            let value = formula.value(chain, number);
            formula.text += &format!("    let v{number} = {value};\n");
        }
        formula.text += &format!("    return bitcast<u32>(v{});\n}}\n", chain.nodes.len() - 1);
        formula
    }

    fn value(&mut self, chain: &Chain, number: usize) -> String {
        let (node, value_type) = &chain.nodes[number];
        let (function, operands) = match node {
            Node::Input(input) => return format!("bitcast<{value_type}>(x{input})"),
            Node::Scalar(scalar) => return Chain::scalar_name(*scalar).into(),
            Node::Given => return format!("bitcast<{value_type}>(given)"),
            Node::Apply(function, operands) => (function, operands),
        };
        let (_, operand_type) = chain.nodes[operands[operands.len() - 1]];
        let names = Vec::from_iter(operands.iter().map(|operand| format!("v{operand}")));
        match function.spelling(operand_type) {
            Spelling::Operator(operator) => format!("{} {operator} {}", names[0], names[1]),
            Spelling::Comparison(operator) => format!("u32({} {operator} {})", names[0], names[1]),
            Spelling::BuiltIn(name) => format!("{name}({})", names.join(", ")),
            Spelling::Defined { name, file } => {
                self.imports.insert(file);
                format!("{name}({})", names.join(", "))
            }
            Spelling::Selection => {
                format!("select({}, {}, {} != 0u)", names[2], names[1], names[0])
            }
        }
    }
}
