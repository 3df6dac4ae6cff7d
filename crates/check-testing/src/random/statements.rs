//! Random statements.

use super::{PROBE, Writer};

impl Writer {
    pub fn block(&mut self, depth: u32) -> String {
        let names = self.names.len();
        let block = (0..self.rng.u32(1..=2 + depth))
            .map(|_| self.statement(depth) + "\n")
            .collect();
        self.names.truncate(names);
        block
    }

    fn nested(&mut self, depth: u32, uniform: bool) -> String {
        let was_uniform = self.is_uniform;
        self.is_uniform &= uniform;
        let block = self.block(depth - 1);
        self.is_uniform = was_uniform;
        block
    }

    fn barrier(&mut self) -> &'static str {
        let chance = if self.is_uniform { 75 } else { 3 };
        if self.chance(chance) {
            self.pick(&[
                "workgroupBarrier();",
                "workgroupBarrier();",
                "wait();",
                "storageBarrier(); wait();",
                "storageBarrier();",
            ])
        } else {
            ""
        }
    }

    fn statement(&mut self, depth: u32) -> String {
        let uniform = self.rng.bool();
        let x = self.value(2, false);
        match self.rng.u32(..30) {
            0..=2 => return format!("{{ let observed = {x}; {PROBE} }}"),
            3 => return self.atomic(&x),
            4 => return self.copy(&x),
            5 if self.is_uniform => return self.through_memory(&x),
            _ => {}
        }
        match self.rng.u32(..if depth == 0 { 15 } else { 24 }) {
            0..=1 => {
                let (at, slack) = (
                    self.owned("lane", "LANES"),
                    self.pick(&["<", "<", "<", "<", "<", "<="]),
                );
                format!(
                    "{{ let at = {at}; if at {slack} TILE {{ tile[at] = {x}; }} }} {}",
                    self.barrier()
                )
            }
            2 => format!(
                "b = tile[{}]; {}",
                self.guarded(x, self.tile),
                self.barrier()
            ),
            3..=4 => {
                let (at, store) = (self.owned("id", "total"), self.pick(&["=", "+="]));
                format!(
                    "{{ let at = {at}; if at < {} {{ dst[at] {store} {x}; }} }}",
                    self.pick(&["params.n", "arrayLength(&dst)"])
                )
            }
            5 => {
                let (side, from) = (self.name(true), self.guarded(x, self.lanes));
                let (write, read) = (
                    self.pick(&["] = vec2(a, b)", "].y = a"]),
                    self.pick(&["1u", "1u", "1u", "2u"]),
                );
                format!(
                    "both[{side} & 1u][lane{write}; b = both[({side} + {read}) % 2u][{from}].x; {}",
                    self.barrier()
                )
            }
            6 => format!(
                "{} {} {x};",
                self.pick(&["a", "b", "seen.a"]),
                self.pick(&["=", "+="])
            ),
            7 => self
                .pick(&[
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
                .into(),
            8 => format!("own[{}] = {};", self.guarded(x, 4), self.value(1, false)),
            9 => self.barrier().into(),
            10 if self.is_uniform => {
                format!("if lane == 0u {{ flag = {x} % 4u; }} c = workgroupUniformLoad(&flag);")
            }
            11 => self
                .pick(&[
                    "b = atomicAdd(&bins[a % 4u], 1u);",
                    "{ let t = atomicAdd(&counter, 1u); if t < params.n { dst[t] = a; } }",
                    "flag = c;",
                    "seen.b[a % 3u] = 2;",
                ])
                .into(),
            12..=13 if self.loops > 0 => {
                format!(
                    "if {} {{ {}; }}",
                    self.test(1, uniform || self.is_uniform),
                    self.pick(&["break", "continue"])
                )
            }
            14 if self.chance(40) => format!("if {} {{ return; }}", self.test(1, uniform)),
            10..=14 => {
                let name = format!("v{}", self.names.len());
                let line = format!("let {name} = {};", self.value(2, uniform));
                self.declare(&[&name], uniform);
                line
            }
            15..=16 => format!(
                "if {} {{\n{}}}",
                self.test(1, uniform),
                self.nested(depth, uniform)
            ),
            17 => format!(
                "if {} {{\n{}}} else {{\n{}}}",
                self.test(1, uniform),
                self.nested(depth, uniform),
                self.nested(depth, uniform)
            ),
            18 => format!(
                "switch {} {{ case 0u, 2u: {{\n{}}} default: {{\n{}}} }}",
                self.value(1, uniform),
                self.nested(depth, uniform),
                self.nested(depth, uniform)
            ),
            19 if self.chance(40) => self.idiom(&x),
            20 if self.chance(30) => self.open_loop(&x),
            _ => self.repeat(depth, uniform),
        }
    }

    fn atomic(&mut self, x: &str) -> String {
        let bin = format!("&bins[{}]", self.guarded("a".into(), 4));
        let place = if self.rng.bool() { &bin } else { "&counter" };
        let update = self.pick(&["Add", "Sub", "Min", "Max", "And", "Or", "Xor", "Exchange"]);
        let statement = match self.rng.u32(..8) {
            0 => format!("atomicStore({place}, {x});"),
            1 => format!("b = atomicLoad({place});"),
            2 => format!("b = atomicCompareExchangeWeak({place}, c, {x}).old_value;"),
            3 => format!("b = u32(atomic{update}(&balance, i32({x}) - 2));"),
            // Only what `atomicAdd` returns is a ticket, and only while nothing else changes the counter.
            4 => format!(
                "{{ let t = atomic{update}(&counter, 1u); if t < params.n {{ dst[t] = a; }} }}"
            ),
            _ => format!("b = atomic{update}({place}, {x});"),
        };
        format!("{statement} {}", self.barrier())
    }

    /// Loads and stores of whole structs, arrays and matrices, and of their parts.
    fn copy(&mut self, x: &str) -> String {
        let other = self.guarded(x.into(), self.lanes);
        let writer = self.pick(&["lane == 0u", "lane == 0u", "lane < 2u"]);
        let (write, read) = match self.rng.u32(..6) {
            0 => (
                "pairs[lane] = seen;".into(),
                format!("seen = pairs[{other}];"),
            ),
            1 => (
                format!("pairs[lane].b[a % 3u] = i32({x});"),
                format!("seen.b = pairs[{other}].b;"),
            ),
            2 => (
                format!("if {writer} {{ row = own; }}"),
                "b = row[a % 4u];".into(),
            ),
            3 => (
                format!("if lane < 4u {{ row[lane] = {x}; }}"),
                "own = row;".into(),
            ),
            4 => (
                "frames[lane] = mat2x3(vec3(1.0), vec3(f32(a % 4u)));".into(),
                format!(
                    "b = u32(frames[{other}][c % 2u][{}]);",
                    self.guarded("a".into(), 3)
                ),
            ),
            _ => (
                format!(
                    "frames[lane / 2u][lane % 2u][{}] = 2.0;",
                    self.guarded("a".into(), 3)
                ),
                format!("b = u32((frames[{other}] * vec2(1.0)).z);"),
            ),
        };
        format!("{write} {} {read} {}", self.barrier(), self.barrier())
    }

    /// A value that goes through workgroup memory, and comes back as an index.
    fn through_memory(&mut self, x: &str) -> String {
        let value = if self.rng.bool() {
            self.name(false)
        } else {
            x.into()
        };
        let index = self.pick(&["b", "b", "b - 1u", "b / 2u"]);
        let array = self.pick(&["own", "src", "row"]);
        let exchange = match self.rng.u32(..8) {
            0 => format!(
                "b = workgroupUniformLoad(&tile[{} % TILE]);",
                self.name(false)
            ),
            1..=3 => {
                format!("if lane == 0u {{ flag = {value}; }} b = workgroupUniformLoad(&flag);")
            }
            _ => format!(
                "tile[lane] = {value}; workgroupBarrier(); b = tile[LANES - 1u - lane]; workgroupBarrier();"
            ),
        };
        format!("{exchange} {{ let observed = {array}[{index}]; {PROBE} }}")
    }

    /// A loop with no closed form for its end, which some invocations may never leave.
    fn open_loop(&mut self, x: &str) -> String {
        let step = self.pick(&[
            "t &= t - 1u",
            "t |= 1u",
            "t ^= 1u",
            "t = t * 3u / 4u",
            "t = (t + 1u) / 2u",
            "t -= c % 2u",
        ]);
        let statement = match self.rng.u32(..4) {
            0 => format!("hang_if({});", self.test(1, false)),
            1 => format!(
                "{{ var t = {x} % 9u; var u = a % 9u; while u != 0u {{ let r = t % u; t = u; u = r; }} b = t; }}"
            ),
            _ => format!(
                "{{ var t = {x} % 9u; while t > {}u {{ {step}; }} b = t; }}",
                self.rng.u32(..2)
            ),
        };
        format!("{statement} {}", self.barrier())
    }

    /// Code that needs a loop invariant or a census, now and then with a slip in it.
    fn idiom(&mut self, x: &str) -> String {
        match self.rng.u32(..4) {
            0 => {
                let (test, up, down) = (
                    self.pick(&["<", "<", "<="]),
                    self.pick(&["+ 1u", "+ 1u", "+ 2u"]),
                    self.pick(&["", "", "- 1u", "+ 1u"]),
                );
                let step = format!(
                    "let mid = (lo + hi) / 2u; if src[mid] < {x} {{ lo = mid {up}; }} else {{ hi = mid {down}; }}"
                );
                format!(
                    "{{ var lo = 0u; var hi = params.n; for (var t = 0u; t < 9u && lo {test} hi; t++) {{ {step} }} b = lo; }}"
                )
            }
            1 => {
                let (room, pop) = (
                    self.pick(&["< 4u", "< 4u", "<= 4u"]),
                    self.pick(&["top > 0u", "top > 0u", "top >= 0u"]),
                );
                let step = format!(
                    "if src[(t + lane) % params.n] > 2u {{ if top {room} {{ own[top] = t; top++; }} }} else if {pop} {{ top--; b = own[top]; }}"
                );
                format!("{{ var top = 0u; for (var t = 0u; t < 70u; t++) {{ {step} }} }}")
            }
            2 => {
                let (start, step) = (self.pick(&["", " = 1u"]), self.small());
                format!(
                    "for (var t = 0u; t < 3u; t++) {{ var fresh: u32{start}; if t > a {{ fresh += {step}u; }} own[fresh] = 1u << t; }}"
                )
            }
            _ => {
                let at = self.pick(&[
                    "reverseBits(id) >> 25u",
                    "reverseBits(id) >> 28u",
                    "id ^ (id >> 1u)",
                    "id | (id >> 2u)",
                    "id * (id + 1u) / 2u",
                    "lane ^ group",
                ]);
                format!("{{ let at = {at}; if at < params.n {{ dst[at] += {x}; }} }}")
            }
        }
    }

    fn repeat(&mut self, depth: u32, uniform: bool) -> String {
        let (i, k) = (format!("i{}", self.names.len()), self.small() + 1);
        let bound = if self.rng.bool() {
            format!("{k}u")
        } else {
            format!("({} % 7u)", self.value(1, uniform))
        };
        self.declare(&[&i], uniform);
        self.loops += 1;
        let body = self.nested(depth, uniform);
        self.loops -= 1;
        self.names.pop();
        // A loop that steps over its end runs until the interpreter gives up, which is slow.
        let overshoots = self.chance(8);
        let header = match self.rng.u32(..10) {
            0 if !uniform => format!("var {i} = lane; {i} < TILE; {i} += LANES"),
            1 if !uniform => format!("var {i} = id; {i} < params.n; {i} += total"),
            2 => format!(
                "var {i} = {bound}; {i} > 0u; {i} {}",
                if overshoots {
                    "-= 2u"
                } else {
                    self.pick(&["-= 1u", ">>= 1u", "/= 3u"])
                }
            ),
            3 => format!("var {i} = 1u; {i} <= {bound}; {i} *= 2u"),
            4 => format!(
                "var {i} = 0u; {i} != {bound}; {i} += {}",
                if overshoots { "2u" } else { "1u" }
            ),
            5 => format!("var {i} = 0xfffffffdu; {i} + 3u < {bound}; {i}++"),
            6 => {
                return format!(
                    "{{ var {i} = 0u; loop {{\n{body}continuing {{ {i}++; break if {i} >= {bound}; }} }} b = {i}; }}"
                );
            }
            _ => format!(
                "var {i} = 0u; {i} {} {bound}; {i} += {}u",
                self.pick(&["<", "<="]),
                self.rng.u32(1..=2)
            ),
        };
        format!("for ({header}) {{\n{body}}}")
    }
}
