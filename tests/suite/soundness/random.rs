//! Seeded random kernels, small enough to run whole, and built to be nearly right.

use fastrand::Rng;

const HELPERS: &str = "
struct Params { n: u32, m: u32, table: vec4<u32> }
struct Pair { a: u32, b: array<i32, 3> }
@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> src: array<u32>;
@group(0) @binding(2) var<storage, read_write> dst: array<u32>;
@group(0) @binding(3) var<storage, read_write> counter: atomic<u32>;
var<workgroup> tile: array<u32, TILE>;
var<workgroup> both: array<array<vec2<u32>, LANES>, 2>;
var<workgroup> flag: u32;
var<workgroup> bins: array<atomic<u32>, 4>;
var<private> seen: Pair;

fn bump(p: ptr<function, u32>, by: u32) { *p += by; seen.a += 1u; }
fn capped(x: u32, cap: u32) -> u32 { if x > cap { return cap; } return x; }
fn find(x: u32) -> u32 { for (var i = 0u; i < 5u; i++) { if i * 3u >= x { return i; } } return 7u; }
fn wait() { workgroupBarrier(); }
";

struct Writer {
    rng: Rng,
    lanes: u32,
    tile: u32,
    length: u32,
    /// Names in scope that hold a `u32`, and whether the whole workgroup agrees on each.
    names: Vec<(String, bool)>,
    loops: u32,
    /// Whether every invocation gets here, as far as the writer knows.
    is_uniform: bool,
}

pub fn kernel(seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let (x, y, groups) = (rng.u32(1..=8), rng.u32(1..=2), [rng.u32(1..=3), rng.u32(1..=2)]);
    let lanes = x * y;
    let (tile, length) =
        (lanes * rng.u32(1..=3) + rng.u32(0..2), lanes * groups[0] * groups[1] * rng.u32(1..=4) + rng.u32(0..2));
    let (n, m, subgroup) = (length - rng.u32(0..2), rng.u32(0..6), 4 << rng.u32(0..2));
    let mut names: Vec<_> =
        ["lane", "lid.x", "lid.y", "gid.x", "id", "a", "b"].map(|name| (name.to_string(), false)).into();
    names.extend(["wid.x", "group", "params.n", "params.m", "c"].map(|name| (name.to_string(), true)));
    let uses_subgroups = y == 1 && rng.u32(0..8) == 0;
    let subgroup_ids =
        if uses_subgroups { "@builtin(subgroup_id) sid: u32, @builtin(subgroup_invocation_id) slane: u32" } else { "" };
    names.extend(["sid", "slane"].into_iter().filter(|_| uses_subgroups).map(|name| (name.to_string(), false)));
    let mut writer = Writer { rng, lanes, tile, length, names, loops: 0, is_uniform: true };
    let (a, c, body) = (writer.pick(&["lane", "0u", "1u", "id"]), writer.small(), writer.block(3));
    format!(
        "// args: --workgroups {},{} --len src={length} --len dst={length} --set params.n={n} --set params.m={m} \
         --set params.table.x=1 --set params.table.y=0 --set params.table.z=3 --set params.table.w=2 --subgroup-size {subgroup}
const LANES = {lanes}u; const TILE = {tile}u;{HELPERS}
@compute @workgroup_size({x}, {y})
fn main(@builtin(local_invocation_index) lane: u32, @builtin(local_invocation_id) lid: vec3<u32>, @builtin(workgroup_id) wid: vec3<u32>,
        @builtin(global_invocation_id) gid: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>, {subgroup_ids}) {{
let group = wid.y * groups.x + wid.x; let id = group * LANES + lane; let total = groups.x * groups.y * LANES;
var a = {a}; var b = 0u; var c = {c}u; var own: array<u32, 4>;
{body}}}
",
        groups[0], groups[1]
    )
}

impl Writer {
    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.rng.usize(..choices.len())]
    }

    fn chance(&mut self, percent: u32) -> bool {
        self.rng.u32(..100) < percent
    }

    fn small(&mut self) -> u32 {
        self.rng.u32(0..=4)
    }

    fn name(&mut self, uniform: bool) -> String {
        let names: Vec<_> = self.names.iter().filter(|name| name.1 || !uniform).collect();
        // The newest names are loop counters, which are the most interesting.
        let at = if self.rng.bool() { names.len() - 1 - self.rng.usize(..2) } else { self.rng.usize(..names.len()) };
        names[at].0.clone()
    }

    fn value(&mut self, depth: u32, uniform: bool) -> String {
        if depth == 0 {
            return self.name(uniform);
        }
        let (x, k) = (self.value(depth - 1, uniform), self.small() + 1);
        let other_depth = self.rng.u32(..depth);
        let y = self.value(other_depth, uniform);
        match self.rng.u32(..24) {
            0..=3 => format!("({x} {} {y})", self.pick(&["+", "+", "-", "*", "^", "&", "|", "/", "%"])),
            4..=8 => format!("({x} {} {k}u)", self.pick(&["+", "-", "*", "/", "%", "&", "^", "|", "<<", ">>"])),
            9 => format!("{}({x}, {y})", self.pick(&["min", "max", "capped"])),
            10 => format!("select({x}, {y}, {})", self.test(depth - 1, uniform)),
            11 => format!(
                "u32((i32({x}) - {k}) {})",
                self.pick(&["/ 2", "% 3", ">> 1u", "* -1", "/ -2", "% (i32(c) - 2)", ">> (c % 4u)"])
            ),
            12 => {
                format!("u32({}(i32({x}) - {k}))", self.pick(&["abs", "sign", "firstLeadingBit", "firstTrailingBit"]))
            }
            13 => format!(
                "{}({x})",
                self.pick(&["countOneBits", "countLeadingZeros", "countTrailingZeros", "firstLeadingBit", "find", "~"])
            ),
            14 => format!("({x} {})", self.pick(&["* 0x40000000u", "+ 0xfffffffeu", "* 2654435761u", "+ 0x7fffffffu"])),
            15 => format!("({x} {} ({y} % 5u))", self.pick(&["<<", ">>"])),
            16 => format!("src[{}]", self.guarded(x, self.length)),
            17 => format!("params.table[{x} % 4u]"),
            18 => format!("u32(clamp(i32({x}) - 2, 0, {k}))"),
            19 => self
                .pick(&[
                    "(reverseBits(c) >> 29u)",
                    "extractBits(c, 1u, 2u)",
                    "u32(f32(c) * 0.5)",
                    "dot(wid.xy, vec2(1u, 2u))",
                ])
                .into(),
            20 if !uniform => format!("own[{}]", self.guarded(x, 4)),
            21 if !uniform => self.pick(&["seen.a", "u32(seen.b[1])", "flag", "tile[lane]"]).into(),
            _ => x,
        }
    }

    fn test(&mut self, depth: u32, uniform: bool) -> String {
        let x = self.value(depth, uniform);
        let y = if self.rng.bool() { format!("{}u", self.small()) } else { self.value(0, uniform) };
        match self.rng.u32(..8) {
            0 => format!("({x} < {y} {} {})", self.pick(&["&&", "||"]), self.test(0, uniform)),
            1 => format!("(i32({x}) - 2 < i32({y}))"),
            _ => format!("({x} {} {y})", self.pick(&["<", "<", "<=", ">", ">=", "==", "!="])),
        }
    }

    /// `index`, usually brought into range.
    fn guarded(&mut self, index: String, length: u32) -> String {
        match self.rng.u32(..20) {
            0..=8 => format!("{index} % {length}u"),
            9..=16 => format!("min({index}, {}u)", length - 1),
            17 => format!("min({index}, {length}u)"),
            _ => index,
        }
    }

    /// An index that is usually this invocation's own, for an owner numbered `own` of `owners`.
    fn owned(&mut self, own: &str, owners: &str) -> String {
        let (x, k) = (self.value(1, false), self.small() + 1);
        match self.rng.u32(..12) {
            0..=3 => own.into(),
            4..=5 => format!("{own} + {x} % {k}u * {owners}"),
            6 => format!("{own} * {k}u + {x} % {}u", k + self.rng.u32(..5) / 4),
            7 => format!("({own} + {}) % {owners}", self.value(1, true)),
            8 => format!("{owners} - 1u - {own}"),
            9 => format!("({own} ^ {})", self.name(true)),
            10 => self.name(false),
            _ => x,
        }
    }

    fn block(&mut self, depth: u32) -> String {
        let names = self.names.len();
        let block = (0..self.rng.u32(1..=2 + depth)).map(|_| self.statement(depth) + "\n").collect();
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
        match self.rng.u32(..if depth == 0 { 15 } else { 24 }) {
            0..=1 => {
                let (at, slack) = (self.owned("lane", "LANES"), self.pick(&["<", "<", "<", "<", "<", "<="]));
                format!("{{ let at = {at}; if at {slack} TILE {{ tile[at] = {x}; }} }} {}", self.barrier())
            }
            2 => format!("b = tile[{}]; {}", self.guarded(x, self.tile), self.barrier()),
            3..=4 => {
                let (at, store) = (self.owned("id", "total"), self.pick(&["=", "+="]));
                format!(
                    "{{ let at = {at}; if at < {} {{ dst[at] {store} {x}; }} }}",
                    self.pick(&["params.n", "arrayLength(&dst)"])
                )
            }
            5 => {
                let (side, from) = (self.name(true), self.guarded(x, self.lanes));
                let (write, read) = (self.pick(&["] = vec2(a, b)", "].y = a"]), self.pick(&["1u", "1u", "1u", "2u"]));
                format!("both[{side} & 1u][lane{write}; b = both[({side} + {read}) % 2u][{from}].x; {}", self.barrier())
            }
            6 => format!("{} {} {x};", self.pick(&["a", "b", "seen.a"]), self.pick(&["=", "+="])),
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
            10 if self.is_uniform => format!("if lane == 0u {{ flag = {x} % 4u; }} c = workgroupUniformLoad(&flag);"),
            11 => self
                .pick(&[
                    "b = atomicAdd(&bins[a % 4u], 1u);",
                    "{ let t = atomicAdd(&counter, 1u); if t < params.n { dst[t] = a; } }",
                    "flag = c;",
                    "seen.b[a % 3u] = 2;",
                ])
                .into(),
            12..=13 if self.loops > 0 => {
                format!("if {} {{ {}; }}", self.test(1, uniform || self.is_uniform), self.pick(&["break", "continue"]))
            }
            14 if self.chance(40) => format!("if {} {{ return; }}", self.test(1, uniform)),
            10..=14 => {
                let name = format!("v{}", self.names.len());
                let line = format!("let {name} = {};", self.value(2, uniform));
                self.names.push((name, uniform));
                line
            }
            15..=16 => format!("if {} {{\n{}}}", self.test(1, uniform), self.nested(depth, uniform)),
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
            _ => self.repeat(depth, uniform),
        }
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
                let (room, pop) =
                    (self.pick(&["< 4u", "< 4u", "<= 4u"]), self.pick(&["top > 0u", "top > 0u", "top >= 0u"]));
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
        let bound = if self.rng.bool() { format!("{k}u") } else { format!("({} % 7u)", self.value(1, uniform)) };
        self.names.push((i.clone(), uniform));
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
                if overshoots { "-= 2u" } else { self.pick(&["-= 1u", ">>= 1u", "/= 3u"]) }
            ),
            3 => format!("var {i} = 1u; {i} <= {bound}; {i} *= 2u"),
            4 => format!("var {i} = 0u; {i} != {bound}; {i} += {}", if overshoots { "2u" } else { "1u" }),
            5 => format!("var {i} = 0xfffffffdu; {i} + 3u < {bound}; {i}++"),
            6 => {
                return format!(
                    "{{ var {i} = 0u; loop {{\n{body}continuing {{ {i}++; break if {i} >= {bound}; }} }} b = {i}; }}"
                );
            }
            _ => format!("var {i} = 0u; {i} {} {bound}; {i} += {}u", self.pick(&["<", "<="]), self.rng.u32(1..=2)),
        };
        format!("for ({header}) {{\n{body}}}")
    }
}
