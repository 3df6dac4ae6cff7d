//! Seeded random kernels. They are small enough to run whole, and are built to be nearly right, so
//! that proofs and faults are both common.

pub mod features;
mod idioms;
mod loops;
mod memory;
mod statements;
mod values;

use crate::case::{Case, header};
use crate::oracle::Subject;
use Uniformity::{Uniform, Varying};
use fastrand::Rng;

/// A statement that marks a place where `observed` holds a value that the kernel has computed.
pub const PROBE: &str = "_ = observed;";
/// A statement that, in place of a probe, makes the interpreter report each value of `observed`
/// but zero as an index out of range.
pub const REVEAL: &str = "_ = trap[observed];";
/// The oracle runs a kernel once for each way of filling the buffers.
pub const RUNS_OF_EACH_KERNEL: u64 = 7;
/// A variable that only the last statement of a kernel writes, so that no barrier has a say in a
/// race on it.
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

/// An allowance that is listed twice is drawn twice as often. So it is in every list of choices.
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
    /// Strings of further flags, each of which gives the values that the launch leaves unset.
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

/// Whether the invocations of a workgroup agree on a value, as far as the writer knows.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Uniformity {
    /// The value is the same in the whole workgroup.
    Uniform,
    /// The value may differ between invocations.
    Varying,
}

/// An expression of type `u32` that is in scope.
struct Name {
    text: String,
    uniformity: Uniformity,
}

/// A part of the launch that may be left unset, and the values that completions give it.
struct Parameter {
    flag: &'static str,
    values: [u32; COMPLETIONS],
}

/// The number of ways in which a launch with unset values is completed.
const COMPLETIONS: usize = 3;

/// The flags of a launch, and those of its completions.
struct Flags {
    given: String,
    completions: Vec<String>,
}

/// The state of the kernel that is being written.
struct Writer {
    rng: Rng,
    /// The number of invocations in a workgroup.
    lanes: u32,
    /// The length of `tile`.
    tile_length: u32,
    /// The length of `dst`.
    buffer_length: u32,
    uses_subgroups: bool,
    names: Vec<Name>,
    /// The number of loops around the current statement.
    loop_depth: u32,
    /// Whether every invocation gets to the current statement, as far as the writer knows.
    is_uniform: bool,
}

/// Draws three sizes. The last is two in one case out of five, and otherwise one.
fn grid(rng: &mut Rng, max_width: u32) -> [u32; 3] {
    [rng.u32(1..=max_width), rng.u32(1..=2), 1 + rng.u32(..5) / 4]
}

/// Draws a kernel. The same seed gives the same kernel.
pub fn kernel(seed: u64) -> Random {
    let mut rng = Rng::with_seed(seed);
    let workgroup_size = grid(&mut rng, 8);
    let workgroups = grid(&mut rng, 3);
    let mut writer = Writer::new(rng, workgroup_size, workgroups);
    let Flags {
        given: flags,
        completions,
    } = writer.launch(workgroups);

    let [width, height, depth] = workgroup_size;
    let lanes = writer.lanes;
    let tile = writer.tile_length;
    let subgroup_ids = if writer.uses_subgroups {
        SUBGROUP_IDS
    } else {
        ""
    };
    let a = writer.pick(&["lane", "0u", "1u", "id"]);
    let c = writer.small();
    let body = writer.block(3);
    let last = writer.pick(&["a", "b", "c", "seen.a", "own[1]"]);
    // An allowed barrier must not hide a race that has nothing to do with it.
    let race = if flags.contains("divergent-barrier") && writer.chance(40) {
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
    fn new(mut rng: Rng, workgroup_size: [u32; 3], workgroups: [u32; 3]) -> Self {
        let lanes: u32 = workgroup_size.iter().product();
        let invocations = lanes * workgroups.iter().product::<u32>();
        let mut writer = Self {
            lanes,
            tile_length: lanes * rng.u32(1..=3) + rng.u32(0..2),
            buffer_length: invocations * rng.u32(1..=4) + rng.u32(0..2),
            uses_subgroups: rng.u32(..5) == 0,
            rng,
            names: Vec::new(),
            loop_depth: 0,
            is_uniform: true,
        };
        let varying = [
            "lane", "lid.x", "lid.y", "lid.z", "gid.x", "gid.z", "id", "a", "b",
        ];
        let uniform = [
            "wid.x",
            "wid.z",
            "(STEP + zero)",
            "group",
            "params.n",
            "params.m",
            "c",
        ];
        writer.declare(&varying, Varying);
        writer.declare(&uniform, Uniform);
        if writer.uses_subgroups {
            writer.declare(&["ssize", "subgroups"], Uniform);
            writer.declare(&["sid", "slane"], Varying);
        }
        writer
    }

    fn launch(&mut self, [x, y, z]: [u32; 3]) -> Flags {
        let length = self.buffer_length;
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
        let parameters = self.parameters();
        let leaves_some_unset = self.chance(20);
        let mut completions = vec![String::new(); COMPLETIONS];
        for Parameter { flag, values } in parameters {
            if leaves_some_unset && self.chance(40) {
                for (completion, value) in completions.iter_mut().zip(values) {
                    *completion += &format!(" {flag}={value}");
                }
            } else {
                flags += &format!(" {flag}={}", values[0]);
            }
        }
        completions.retain(|completion| !completion.is_empty());
        Flags {
            given: flags,
            completions,
        }
    }

    /// Draws the parameters. The first value of each is the one that suits the kernel best.
    fn parameters(&mut self) -> [Parameter; 5] {
        let length = self.buffer_length;
        let n = length - self.rng.u32(0..2);
        let m = self.rng.u32(0..6);
        let parameter = |flag, values| Parameter { flag, values };
        [
            parameter("--len src", [length, length + 7, 1]),
            parameter("--set params.n", [n, 1, length + 3]),
            parameter("--set params.m", [m, (m + 1) % 6, 9]),
            parameter("--set params.scale", [2, 0, 1]),
            parameter("--set params.table.w", [2, 0, 5]),
        ]
    }

    fn declare(&mut self, names: &[&str], uniformity: Uniformity) {
        for &name in names {
            let text = name.into();
            self.names.push(Name { text, uniformity });
        }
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
