//! Random loops.

use super::Uniformity::{self, Uniform, Varying};
use super::Writer;

impl Writer {
    /// Writes a loop with a counter, around a random block.
    pub fn counted_loop(&mut self, depth: u32, uniformity: Uniformity) -> String {
        let i = format!("i{}", self.names.len());
        let constant_bound = self.small() + 1;
        let bound = if self.rng.bool() {
            format!("{constant_bound}u")
        } else {
            format!("({} % 7u)", self.value(1, uniformity))
        };
        self.declare(&[&i], uniformity);
        self.loop_depth += 1;
        let body = self.nested(depth, uniformity);
        self.loop_depth -= 1;
        self.names.pop();

        // A loop that steps over its end is rare, since it runs until the interpreter gives up.
        let overshoots = self.chance(8);
        let header = match self.rng.u32(..10) {
            0 if uniformity == Varying => format!("var {i} = lane; {i} < TILE; {i} += LANES"),
            1 if uniformity == Varying => format!("var {i} = id; {i} < params.n; {i} += total"),
            2 if overshoots => format!("var {i} = {bound}; {i} > 0u; {i} -= 2u"),
            2 => {
                let step = self.pick(&["-= 1u", ">>= 1u", "/= 3u"]);
                format!("var {i} = {bound}; {i} > 0u; {i} {step}")
            }
            3 => format!("var {i} = 1u; {i} <= {bound}; {i} *= 2u"),
            4 if overshoots => format!("var {i} = 0u; {i} != {bound}; {i} += 2u"),
            4 => format!("var {i} = 0u; {i} != {bound}; {i} += 1u"),
            5 => format!("var {i} = 0xfffffffdu; {i} + 3u < {bound}; {i}++"),
            6 => {
                let continuing = format!("continuing {{ {i}++; break if {i} >= {bound}; }}");
                return format!("{{ var {i} = 0u; loop {{\n{body}{continuing} }} b = {i}; }}");
            }
            _ => {
                let below = self.pick(&["<", "<="]);
                let step = self.rng.u32(1..=2);
                format!("var {i} = 0u; {i} {below} {bound}; {i} += {step}u")
            }
        };
        format!("for ({header}) {{\n{body}}}")
    }

    /// Writes a `break` or a `continue`. It keeps uniform control flow uniform.
    pub fn loop_exit(&mut self, uniformity: Uniformity) -> String {
        let uniformity = if self.is_uniform { Uniform } else { uniformity };
        let condition = self.condition(1, uniformity);
        let exit = self.pick(&["break", "continue"]);
        format!("if {condition} {{ {exit}; }}")
    }

    /// Writes a loop whose trip count has no closed form, and which some invocations may never
    /// leave.
    pub fn open_loop(&mut self, value: &str) -> String {
        let step = self.pick(&[
            "t &= t - 1u",
            "t |= 1u",
            "t ^= 1u",
            "t = t * 3u / 4u",
            "t = (t + 1u) / 2u",
            "t -= c % 2u",
        ]);
        let statement = match self.rng.u32(..4) {
            0 => format!("hang_if({});", self.condition(1, Varying)),
            1 => format!(
                "{{ var t = {value} % 9u; var u = a % 9u; \
                 while u != 0u {{ let r = t % u; t = u; u = r; }} b = t; }}"
            ),
            _ => format!(
                "{{ var t = {value} % 9u; while t > {}u {{ {step}; }} b = t; }}",
                self.rng.u32(..2)
            ),
        };
        format!("{statement} {}", self.barrier())
    }
}
