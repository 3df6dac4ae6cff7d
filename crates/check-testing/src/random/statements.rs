//! Random blocks, statements and branches.

use super::Uniformity::{self, Uniform, Varying};
use super::{PROBE, Writer};

impl Writer {
    /// Writes statements that nest up to `depth` deep.
    pub fn block(&mut self, depth: u32) -> String {
        let outer_names = self.names.len();
        let mut block = String::new();
        for _ in 0..self.rng.u32(1..=2 + depth) {
            block += &self.statement(depth);
            block.push('\n');
        }
        self.names.truncate(outer_names);
        block
    }

    /// Writes the body of a branch or a loop whose condition has this uniformity.
    pub fn nested(&mut self, depth: u32, condition: Uniformity) -> String {
        let was_uniform = self.is_uniform;
        self.is_uniform &= condition == Uniform;
        let block = self.block(depth - 1);
        self.is_uniform = was_uniform;
        block
    }

    /// Writes a barrier or nothing. A barrier is likely where it is safe, and rare elsewhere.
    pub fn barrier(&mut self) -> &'static str {
        let percent = if self.is_uniform { 75 } else { 3 };
        if !self.chance(percent) {
            return "";
        }
        self.pick(&[
            "workgroupBarrier();",
            "workgroupBarrier();",
            "wait();",
            "storageBarrier(); wait();",
            "storageBarrier();",
        ])
    }

    /// Writes one statement. The width of each range below is the weight of its choice.
    fn statement(&mut self, depth: u32) -> String {
        let uniformity = if self.rng.bool() { Uniform } else { Varying };
        let value = self.value(2, Varying);
        match self.rng.u32(..30) {
            0..=2 => return format!("{{ let observed = {value}; {PROBE} }}"),
            3 => return self.atomic(&value),
            4 => return self.composite_copy(&value),
            5 if self.is_uniform => return self.index_through_memory(&value),
            _ => {}
        }
        // The choices from 15 on may nest.
        let choices = if depth == 0 { 15 } else { 24 };
        match self.rng.u32(..choices) {
            0..=1 => self.store_to_tile(&value),
            2 => {
                let index = self.guarded(&value, self.tile_length);
                format!("b = tile[{index}]; {}", self.barrier())
            }
            3..=4 => self.store_to_buffer(&value),
            5 => self.double_buffer(&value),
            6 => {
                let variable = self.pick(&["a", "b", "seen.a"]);
                let operator = self.pick(&["=", "+="]);
                format!("{variable} {operator} {value};")
            }
            7 => self.step_variable().into(),
            8 => {
                let index = self.guarded(&value, 4);
                format!("own[{index}] = {};", self.value(1, Varying))
            }
            9 => self.barrier().into(),
            10 if self.is_uniform => {
                format!("if lane == 0u {{ flag = {value} % 4u; }} c = workgroupUniformLoad(&flag);")
            }
            11 => self.fixed_access().into(),
            12..=13 if self.loop_depth > 0 => self.loop_exit(uniformity),
            14 if self.chance(40) => format!("if {} {{ return; }}", self.condition(1, uniformity)),
            10..=14 => self.binding(uniformity),
            15..=16 => self.if_statement(depth, uniformity),
            17 => {
                let first_half = self.if_statement(depth, uniformity);
                format!("{first_half} else {{\n{}}}", self.nested(depth, uniformity))
            }
            18 => {
                let selector = self.value(1, uniformity);
                let case = self.nested(depth, uniformity);
                let default = self.nested(depth, uniformity);
                format!(
                    "switch {selector} {{ case 0u, 2u: {{\n{case}}} default: {{\n{default}}} }}"
                )
            }
            19 if self.chance(40) => self.idiom(&value),
            20 if self.chance(30) => self.open_loop(&value),
            _ => self.counted_loop(depth, uniformity),
        }
    }

    fn step_variable(&mut self) -> &'static str {
        self.pick(&[
            "c += 1u;",
            "c = 1u - c;",
            "c ^= 1u;",
            "c *= 2u;",
            "c = (c + 1u) % 3u;",
            "c += params.m;",
            "a += LANES;",
            "bump(&a, total);",
            "a--;",
        ])
    }

    fn binding(&mut self, uniformity: Uniformity) -> String {
        let name = format!("v{}", self.names.len());
        let value = self.value(2, uniformity);
        self.declare(&[&name], uniformity);
        format!("let {name} = {value};")
    }

    fn if_statement(&mut self, depth: u32, uniformity: Uniformity) -> String {
        let condition = self.condition(1, uniformity);
        let body = self.nested(depth, uniformity);
        format!("if {condition} {{\n{body}}}")
    }
}
