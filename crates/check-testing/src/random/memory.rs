//! Random accesses to memory that invocations share. Most are safe if a barrier follows.

use super::Uniformity::{Uniform, Varying};
use super::{PROBE, Writer};

impl Writer {
    pub fn store_to_tile(&mut self, value: &str) -> String {
        let index = self.owned_index("lane", "LANES");
        let below = self.pick(&["<", "<", "<", "<", "<", "<="]);
        let barrier = self.barrier();
        format!("{{ let at = {index}; if at {below} TILE {{ tile[at] = {value}; }} }} {barrier}")
    }

    pub fn store_to_buffer(&mut self, value: &str) -> String {
        let index = self.owned_index("id", "total");
        let operator = self.pick(&["=", "+="]);
        let bound = self.pick(&["params.n", "arrayLength(&dst)"]);
        format!("{{ let at = {index}; if at < {bound} {{ dst[at] {operator} {value}; }} }}")
    }

    /// Writes a store to one side of a double buffer, and a load that is usually from the other.
    pub fn double_buffer(&mut self, value: &str) -> String {
        let side = self.name(Uniform);
        let other_lane = self.guarded(value, self.lanes);
        let assignment = self.pick(&[" = vec2(a, b)", ".y = a"]);
        let step = self.pick(&["1u", "1u", "1u", "2u"]);
        let store = format!("both[{side} & 1u][lane]{assignment};");
        let load = format!("b = both[({side} + {step}) % 2u][{other_lane}].x;");
        format!("{store} {load} {}", self.barrier())
    }

    /// Writes an access that has no random parts.
    pub fn fixed_access(&mut self) -> &'static str {
        self.pick(&[
            "b = atomicAdd(&bins[a % 4u], 1u);",
            "{ let t = atomicAdd(&counter, 1u); if t < params.n { dst[t] = a; } }",
            "flag = c;",
            "seen.b[a % 3u] = 2;",
        ])
    }

    pub fn atomic(&mut self, value: &str) -> String {
        let bin = format!("&bins[{}]", self.guarded("a", 4));
        let place = if self.rng.bool() { &bin } else { "&counter" };
        let update = self.pick(&["Add", "Sub", "Min", "Max", "And", "Or", "Xor", "Exchange"]);
        let statement = match self.rng.u32(..8) {
            0 => format!("atomicStore({place}, {value});"),
            1 => format!("b = atomicLoad({place});"),
            2 => format!("b = atomicCompareExchangeWeak({place}, c, {value}).old_value;"),
            3 => format!("b = u32(atomic{update}(&balance, i32({value}) - 2));"),
            // Only the results of `atomicAdd` are distinct, and only while nothing else changes
            // the counter.
            4 => format!(
                "{{ let t = atomic{update}(&counter, 1u); if t < params.n {{ dst[t] = a; }} }}"
            ),
            _ => format!("b = atomic{update}({place}, {value});"),
        };
        format!("{statement} {}", self.barrier())
    }

    /// Writes a store and a load of a whole struct, array or matrix, or of a part of one.
    pub fn composite_copy(&mut self, value: &str) -> String {
        let other_lane = self.guarded(value, self.lanes);
        let is_writer = self.pick(&["lane == 0u", "lane == 0u", "lane < 2u"]);
        let store;
        let load;
        match self.rng.u32(..6) {
            0 => {
                store = "pairs[lane] = seen;".into();
                load = format!("seen = pairs[{other_lane}];");
            }
            1 => {
                store = format!("pairs[lane].b[a % 3u] = i32({value});");
                load = format!("seen.b = pairs[{other_lane}].b;");
            }
            2 => {
                store = format!("if {is_writer} {{ row = own; }}");
                load = "b = row[a % 4u];".into();
            }
            3 => {
                store = format!("if lane < 4u {{ row[lane] = {value}; }}");
                load = "own = row;".into();
            }
            4 => {
                let row = self.guarded("a", 3);
                store = "frames[lane] = mat2x3(vec3(1.0), vec3(f32(a % 4u)));".into();
                load = format!("b = u32(frames[{other_lane}][c % 2u][{row}]);");
            }
            _ => {
                let row = self.guarded("a", 3);
                store = format!("frames[lane / 2u][lane % 2u][{row}] = 2.0;");
                load = format!("b = u32((frames[{other_lane}] * vec2(1.0)).z);");
            }
        }
        format!("{store} {} {load} {}", self.barrier(), self.barrier())
    }

    /// Writes a value to workgroup memory, and uses what comes back as an index.
    pub fn index_through_memory(&mut self, expression: &str) -> String {
        let value = if self.rng.bool() {
            self.name(Varying)
        } else {
            expression.into()
        };
        let index = self.pick(&["b", "b", "b - 1u", "b / 2u"]);
        let array = self.pick(&["own", "src", "row"]);
        let exchange = match self.rng.u32(..8) {
            0 => format!(
                "b = workgroupUniformLoad(&tile[{} % TILE]);",
                self.name(Varying)
            ),
            1..=3 => {
                format!("if lane == 0u {{ flag = {value}; }} b = workgroupUniformLoad(&flag);")
            }
            _ => format!(
                "tile[lane] = {value}; workgroupBarrier(); \
                 b = tile[LANES - 1u - lane]; workgroupBarrier();"
            ),
        };
        format!("{exchange} {{ let observed = {array}[{index}]; {PROBE} }}")
    }
}
