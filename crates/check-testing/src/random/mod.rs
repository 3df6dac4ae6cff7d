//! Seeded random kernels, small enough to run whole, and built to be nearly right.

mod statements;
mod values;

use crate::case::{Case, header};
use crate::oracle::Subject;
use fastrand::Rng;

/// Marks a place where `observed` holds a value that the kernel has computed.
pub const PROBE: &str = "_ = observed;";
/// A statement that, in place of a probe, makes the interpreter report each value of `observed`
/// but zero as an index out of range.
pub const REVEAL: &str = "_ = trap[observed];";
/// The oracle runs a kernel once for each way of filling the buffers.
pub const RUNS_OF_EACH_KERNEL: u64 = 7;
/// Only the last statement of a kernel writes this, so that no barrier can have a say in a race on it.
pub const UNRELATED: &str = "unrelated";

const DECLARATIONS: &str = "
struct Params { n: u32, m: u32, scale: f32, table: vec4<u32> }
struct Pair { a: u32, b: array<i32, 3> }
@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> src: array<u32>;
@group(0) @binding(2) var<storage, read_write> dst: array<u32>;
@group(0) @binding(3) var<storage, read_write> counter: atomic<u32>;
var<workgroup> tile: array<u32, TILE>;
var<workgroup> both: array<array<vec2<u32>, LANES>, 2>;
var<workgroup> pairs: array<Pair, LANES>;
var<workgroup> frames: array<mat2x3<f32>, LANES>;
var<workgroup> row: array<u32, 4>;
var<workgroup> flag: u32;
var<workgroup> unrelated: u32;
var<workgroup> bins: array<atomic<u32>, 4>;
var<workgroup> balance: atomic<i32>;
var<private> seen: Pair;
var<private> trap: array<u32, 1>;
var<private> one = 1u;

fn bump(p: ptr<function, u32>, by: u32) { *p += by; seen.a += 1u; }
fn capped(x: u32, cap: u32) -> u32 { if x > cap { return cap; } return x; }
fn find(x: u32) -> u32 { for (var i = 0u; i < 5u; i++) { if i * 3u >= x { return i; } } return 7u; }
fn wait() { workgroupBarrier(); }
fn hang_if(hangs: bool) { if hangs { loop { } } }
";

const SUBGROUP_IDS: &str =
    "@builtin(subgroup_id) sid: u32, @builtin(subgroup_invocation_id) slane: u32,
        @builtin(subgroup_size) ssize: u32, @builtin(num_subgroups) subgroups: u32";

const ALLOWANCES: [&str; 9] = [
    "divergent-barrier",
    "divergent-barrier",
    "race",
    "race:tile",
    "race:dst",
    "race:flag",
    "out-of-bounds",
    "out-of-bounds:tile",
    "out-of-bounds:own",
];

/// A random kernel and its launch.
#[derive(Clone)]
pub struct Random {
    /// The seed that the kernel was drawn from.
    pub seed: u64,
    /// The kernel, under a line with the flags of its launch.
    pub text: String,
    /// Each gives the values that the launch leaves unset, as more flags.
    pub completions: Vec<String>,
}

impl Random {
    /// Hands the kernel to `examine`. Returns `None` if naga refuses it, as it does for a constant
    /// that overflows or is out of range.
    pub fn with_subject<T>(&self, examine: impl FnOnce(&Subject) -> T) -> Option<T> {
        let case = Case::new(&format!("random-{}.wgsl", self.seed), &self.text);
        let kernel = case.kernel().ok()?;
        let flags = header(&self.text, "args");
        let mut completions = Vec::new();
        for more_flags in &self.completions {
            completions.push(Case::new("", &format!("// args: {flags}{more_flags}")).launch);
        }
        Some(examine(&Subject {
            kernel: &kernel,
            launch: &case.launch,
            completions: &completions,
            subgroup_size: case.subgroup_size,
            seeds: self.seed..self.seed + RUNS_OF_EACH_KERNEL,
            few_steps: 200_000,
            ample_steps: 100_000_000,
            text: &self.text,
        }))
    }
}

struct Name {
    text: String,
    /// Whether the whole workgroup agrees on it.
    is_uniform: bool,
}

struct Writer {
    rng: Rng,
    lanes: u32,
    tile: u32,
    length: u32,
    uses_subgroups: bool,
    /// What is in scope and holds a `u32`.
    names: Vec<Name>,
    loops: u32,
    /// Whether every invocation gets here, as far as the writer knows.
    is_uniform: bool,
}

/// Draws a kernel. The same seed gives the same kernel.
pub fn kernel(seed: u64) -> Random {
    let mut rng = Rng::with_seed(seed);
    let size = [rng.u32(1..=8), rng.u32(1..=2), 1 + rng.u32(..5) / 4];
    let groups = [rng.u32(1..=3), rng.u32(1..=2), 1 + rng.u32(..5) / 4];
    let lanes: u32 = size.iter().product();
    let tile = lanes * rng.u32(1..=3) + rng.u32(0..2);
    let length = lanes * groups.iter().product::<u32>() * rng.u32(1..=4) + rng.u32(0..2);
    let uses_subgroups = rng.u32(..5) == 0;
    let mut writer = Writer {
        rng,
        lanes,
        tile,
        length,
        uses_subgroups,
        names: Vec::new(),
        loops: 0,
        is_uniform: true,
    };
    writer.declare(
        &[
            "lane", "lid.x", "lid.y", "lid.z", "gid.x", "gid.z", "id", "a", "b",
        ],
        false,
    );
    writer.declare(
        &[
            "wid.x",
            "wid.z",
            "(STEP + zero)",
            "group",
            "params.n",
            "params.m",
            "c",
        ],
        true,
    );
    if uses_subgroups {
        writer.declare(&["ssize", "subgroups"], true);
        writer.declare(&["sid", "slane"], false);
    }

    let (flags, completions) = writer.launch(groups);
    let [width, height, depth] = size;
    let subgroup_ids = if uses_subgroups { SUBGROUP_IDS } else { "" };
    let a = writer.pick(&["lane", "0u", "1u", "id"]);
    let c = writer.small();
    let body = writer.block(3);
    let last = writer.pick(&["a", "b", "c", "seen.a", "own[1]"]);
    let has_race = flags.contains("divergent-barrier") && writer.chance(40);
    let race = if has_race {
        format!("{UNRELATED} = lane;")
    } else {
        String::new()
    };
    let text = format!(
        "// args: {flags} --override WIDTH={width}
enable f16;
override WIDTH = 1u; override STEP = 2u;
const LANES = {lanes}u; const TILE = {tile}u;{DECLARATIONS}
@compute @workgroup_size(WIDTH, {height}, {depth})
fn main(@builtin(local_invocation_index) lane: u32, @builtin(local_invocation_id) lid: vec3<u32>,
        @builtin(workgroup_id) wid: vec3<u32>, @builtin(global_invocation_id) gid: vec3<u32>,
        @builtin(num_workgroups) groups: vec3<u32>, {subgroup_ids}) {{
let group = (wid.z * groups.y + wid.y) * groups.x + wid.x; let id = group * LANES + lane;
let total = groups.x * groups.y * groups.z * LANES;
var zero = 0u; var a = {a}; var b = 0u; var c = {c}u; var own: array<u32, 4>;
{body}{{ let observed = {last}; {PROBE} }}
{race}
}}
"
    );
    Random {
        seed,
        text,
        completions,
    }
}

impl Writer {
    /// The flags of the launch, and ways to complete it.
    fn launch(&mut self, [x, y, z]: [u32; 3]) -> (String, Vec<String>) {
        let length = self.length;
        let mut flags = format!(
            "--workgroups {x},{y},{z} --subgroup-size {} --len dst={length} --set params.table.x=1 \
             --set params.table.y=0 --set params.table.z=3",
            4 << self.rng.u32(0..2)
        );
        if self.rng.bool() {
            flags += &format!(" --override STEP={}", self.small());
        }
        for _ in 0..2 {
            if self.chance(12) {
                flags += &format!(" --allow {}", self.pick(&ALLOWANCES));
            }
        }
        let n = length - self.rng.u32(0..2);
        let m = self.rng.u32(0..6);
        let values = [
            ("--len src", [length, length + 7, 1]),
            ("--set params.n", [n, 1, length + 3]),
            ("--set params.m", [m, (m + 1) % 6, 9]),
            ("--set params.scale", [2, 0, 1]),
            ("--set params.table.w", [2, 0, 5]),
        ];
        let leaves_some_unset = self.chance(20);
        let mut completions = vec![String::new(); 3];
        for (flag, choices) in values {
            if leaves_some_unset && self.chance(40) {
                for (completion, value) in completions.iter_mut().zip(choices) {
                    *completion += &format!(" {flag}={value}");
                }
            } else {
                flags += &format!(" {flag}={}", choices[0]);
            }
        }
        completions.retain(|completion| !completion.is_empty());
        (flags, completions)
    }

    fn declare(&mut self, names: &[&str], is_uniform: bool) {
        self.names.extend(names.iter().map(|&name| Name {
            text: name.into(),
            is_uniform,
        }));
    }

    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.rng.usize(..choices.len())]
    }

    fn chance(&mut self, percent: u32) -> bool {
        self.rng.u32(..100) < percent
    }

    fn small(&mut self) -> u32 {
        self.rng.u32(0..=4)
    }
}
