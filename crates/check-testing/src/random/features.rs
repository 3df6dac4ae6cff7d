//! Seeded random kernels for what the general ones lack: textures, ranges of sizes, preconditions,
//! whole outputs, and the values that the prover follows through floats, tables and memory.
//!
//! Each is a few idioms. Within an idiom, `‹a|b›` is a choice whose first alternative is the right
//! one, and is drawn most often.

use super::Random;
use fastrand::Rng;

const DECLARATIONS: &str = "enable wgpu_binding_array;
struct Params { w: u32, h: u32, d: u32, k: u32, size: vec2<f32> }
@group(0) @binding(0) var<uniform> p: Params;
@group(0) @binding(1) var<storage> src: array<u32>;
@group(0) @binding(2) var<storage> order: array<u32>;
@group(0) @binding(3) var<storage> starts: array<u32>;
@group(0) @binding(4) var<storage, read_write> dst: array<u32>;
@group(0) @binding(5) var<storage, read_write> pool: array<u32, 256>;
@group(0) @binding(6) var<storage, read_write> top: atomic<u32>;
@group(0) @binding(7) var<storage, read_write> links: array<u32, 8>;
@group(1) @binding(0) var source: texture_2d<u32>;
@group(1) @binding(1) var stack: texture_2d_array<u32>;
@group(1) @binding(2) var image: texture_storage_2d<r32uint, read_write>;
@group(1) @binding(3) var volume: texture_storage_3d<r32uint, write>;
@group(1) @binding(4) var several: binding_array<texture_2d<u32>, 3>;
var<workgroup> tile: array<u32, 8>;
var<workgroup> other: array<u32, 8>;
var<workgroup> base: u32;
var<workgroup> count: atomic<u32>;
var<workgroup> counts: array<atomic<u32>, 2>;
";

/// Statements that write `dst` or `image`, of which each kernel has one.
const OUTPUTS: &[&str] = &[
    "if x ‹<|<=› p.w && y ‹<|<=› p.h { dst[y * ‹p.w|p.h|(p.w - 1u)|(p.w + 1u)› + x] = src[‹x * p.h + y|x * p.w + y›]; }",
    "if x < p.w && y < p.h { dst[‹x * p.h + y|(p.h - 1u - y) * p.w + x|(p.h - y) * p.w + x|y * p.w + x / 2u›] = x; }",
    "if id ‹<|<=› p.w * p.h { let row = id / ‹p.w|p.h›; dst[row * p.w + id % ‹p.w|p.d›] = src[id]; }",
    "for (var i = ‹id|id + 1u|lane›; i ‹<|<=› p.w * p.h; i += ‹total|2u * total|8u›) { dst[i] = i; }",
    "if y < p.h && x ‹== 0u|< 2u|== 1u› { for (var i = ‹0u|1u›; i < p.w; i++) { ‹|if src[i] == 3u { break; }|if src[i] == 3u { continue; }› dst[y * p.w + i] = y; } }",
    "if x < p.w && y < p.h { let at = y * p.w + x; if src[at] > 2u { dst[at] = 1u; } else ‹|if src[at] > 0u› { dst[at] = 2u; } }",
    "if id < arrayLength(&dst) { dst[‹order[id]|src[id] % arrayLength(&dst)|order[id] + 1u|order[id / 2u]›] = id; }",
    "if all(gid.xy ‹<|<=› textureDimensions(‹image|source›)) { textureStore(image, ‹gid.xy|gid.yx|gid.xy / 2u›, vec4(x)); }",
    "if x < p.w && y < p.h { textureStore(image, gid.xy, vec4(x)); } ‹textureBarrier|workgroupBarrier|storageBarrier›(); \
     if x < p.w && y < p.h { sum += textureLoad(image, vec2(x ‹- x % 4u|- x % 8u|/ 2u›, y)).x; }",
];

const IDIOMS: &[&str] = &[
    "sum += textureLoad(source, clamp(vec2i(gid.xy) - 1, vec2(‹0|-1›), vec2i(textureDimensions(source)) - ‹1|0›), 0).x;",
    "{ let level = min(p.k, textureNumLevels(source) ‹- 1u|›); if all(gid.xy < textureDimensions(source, ‹level|0u›)) { sum += textureLoad(source, gid.xy, level).x; } }",
    "if x < p.w && y < p.h { sum += textureLoad(stack, gid.xy, lane % ‹p.d|textureNumLayers(stack)|3u›, 0).y; }",
    "{ let which = lane % ‹3u|4u›; if all(gid.xy < textureDimensions(several[which])) { sum += textureLoad(several[which], gid.xy, 0).x; } }",
    "if x < p.w && y < p.h { for (var z = 0u; z ‹<|<=› p.d; z++) { textureStore(volume, vec3(x, y, ‹z|z / 2u + x›), vec4(x + z)); } }",
    "if x < p.w && y < p.h { for (var z = 0u; z < p.d; z++) { sum += src[((z * ‹p.h|p.w› + y) * p.w + x) / ‹p.d|2u›]; } }",
    "if x < p.w { for (var i = starts[x]; i ‹<|<=› starts[x + 1u]; i++) { sum += src[‹order[i]|order[i] + 1u›]; } }",
    "if id < p.w { for (var i = starts[id]; i < starts[id + 1u] ‹|+ 1u›; i++) { pool[i] = id; } }",
    "if id == 0u { ‹|links[1] = 9u;› for (var t = 0u; t < 3u; t++) { sum = links[sum % 8u]; sum += tile[sum]; ‹|links[t] = 8u;› } }",
    "sum += select(0u, src[id ‹|+ 1u›] * 2u, id ‹<|<=› arrayLength(&src));",
    "{ let loaded = src[id]; sum += select(select(loaded, 1u, id ‹>=|>› p.w * p.h), 0u, lane == 3u) ‹|+ loaded›; }",
    "{ let size = src[lane % p.w] % 3u; let at = atomicAdd(&top, ‹size|1u|size / 2u›); if at < 250u { for (var i = 0u; i < size; i++) { pool[at + i] = id; } } }",
    "if lane == ‹0u|7u› { base = atomicAdd(&top, ‹8u|7u›); } workgroupBarrier(); if base < 200u { pool[base + ‹lane|lane / 2u›] = id; } workgroupBarrier();",
    "pool[atomicAdd(&top, 1u) ‹|+ 250u›] = id;",
    "for (var t = 0u; t < ‹3u|70u›; t++) { if lane == 0u ‹|&& t == 0u› { atomicStore(&count, ‹0u|1u›); } ‹workgroupBarrier();|› \
     if lane != t { tile[atomicAdd(&count, 1u)] = lane; } ‹workgroupBarrier();|› }",
    "if lane < 2u { atomicStore(&counts[lane], ‹0u|lane›); } workgroupBarrier(); \
     { let bin = lane % 2u; let at = atomicAdd(&counts[‹bin|lane / 4u›], 1u); if at ‹<|<=› 4u { other[4u * bin + at] = lane; } } workgroupBarrier();",
    "tile[‹lane|7u - lane|lane / 2u›] = ‹7u - lane|lane + 1u|lane / 2u›; ‹workgroupBarrier();|› ‹|if lane == 2u { tile[2] = 0u; } workgroupBarrier();› other[tile[lane]] = id; workgroupBarrier();",
    "tile[lane] = lane ‹|+ 1u›; for (var s = 4u; s > 0u; s /= 2u) { workgroupBarrier(); if lane < s { tile[lane] = tile[lane + s] ‹|+ 1u›; } } \
     workgroupBarrier(); sum += other[tile[0]]; workgroupBarrier();",
    "atomicMax(&count, lane ‹|+ 1u›); workgroupBarrier(); sum += other[atomicLoad(&count)]; workgroupBarrier();",
    "other[TABLE[lane + ‹0u|1u|3u|65u›]] = id; workgroupBarrier();",
    "other[insertBits(extractBits(lane, ‹1u|0u|p.k›, 2u), lane, ‹2u|1u|p.k›, ‹1u|2u›)] = id; workgroupBarrier();",
    "sum += tile[extractBits(i32(src[0]) - 4, p.k + ‹0u|30u›, ‹3u|4u›) + ‹4|3›] + tile[extractBits(~id, 30u - p.k, ‹3u|lane›)];",
    "if f32(x) ‹+ 0.5|- 0.5|* 0.5› < p.size.x { sum += tile[x + 8u - u32(‹p.size.x|floor(p.size.y * 1.5)|ceil(p.size.x * 0.75)›)]; }",
    "sum += tile[i32(clamp(f32(i32(lane) - 3) * ‹0.5|-1.25›, ‹0.0|-0.75|-1.0›, p.size.y ‹|+ 4.5›))];",
];

/// The idioms of kernels whose subgroups matter.
const WITH_SUBGROUPS: &[&str] = &[
    "tile[lane] = id; ‹subgroupBarrier();|› sum += tile[lane ^ ‹1u|3u|4u›]; workgroupBarrier();",
    "for (var t = 0u; t < ‹2u|sid + 1u|slane›; t++) { other[lane] = t; subgroupBarrier(); sum += other[lane ^ 2u]; ‹subgroupBarrier();|› } workgroupBarrier();",
    "if ‹sid == 0u|slane == 0u|lane < 6u› { subgroupBarrier(); }",
];

/// Flags that a kernel may or may not get. Each is mostly given.
const PRECONDITIONS: &[&str] = &[
    "--require 'order[] ‹<|<=› p.w*p.h'",
    "--require 'distinct(order)'",
    "--require 'starts[] <= ‹p.w*p.h|200›'",
    "--require 'sorted(starts)'",
    "--require 'top ‹== 0|< 200›'",
    "--require 'links[] < ‹8|9›'",
    "--allow discarded-load",
];

const LAUNCH: &str = "--subgroup-size 4 --set p.w=‹1..=9|7|2..=6› --set p.h=‹1..=5|3› --set p.d=‹1..=3|2› \
    --set p.k=‹0..=3|1› --set p.size.x=5 --set p.size.y=3 \
    --workgroups '(p.w+‹3|2›)/4,(p.h+1)/2' --len 'src=p.w*p.h' --len 'dst=p.w*p.h' \
    --len 'order=p.w*p.h' --len starts=p.w+1 --size source=p.wxp.h --size image=p.wxp.h \
    --size stack=p.wxp.hxp.d --size volume=p.wxp.hxp.d --size several=3x2 --set source.levels=‹1|2›";

/// Replaces each choice in `template` with one of its alternatives.
fn choose(template: &str, rng: &mut Rng) -> String {
    let mut text = String::new();
    for (at, stretch) in template.split(['‹', '›']).enumerate() {
        let mut alternatives = vec![stretch];
        if at % 2 == 1 {
            alternatives = stretch.split('|').collect();
        }
        let is_right = rng.u32(..10) < 7;
        text += alternatives[if is_right {
            0
        } else {
            rng.usize(..alternatives.len())
        }];
    }
    text
}

/// Draws a kernel. The same seed gives the same kernel.
pub fn kernel(seed: u64) -> Random {
    let mut rng = Rng::with_seed(seed);
    let mut flags = choose(LAUNCH, &mut rng);
    let output = OUTPUTS[rng.usize(..OUTPUTS.len())];
    if rng.bool() {
        flags += if output.contains("dst[") {
            " --writes-all dst"
        } else {
            " --writes-all image"
        };
    }
    let has_subgroups = rng.u32(..8) == 0;
    let idioms = if has_subgroups {
        WITH_SUBGROUPS
    } else {
        IDIOMS
    };
    let mut body = choose(output, &mut rng);
    for _ in 0..rng.u32(0..=2) {
        body += "\n";
        body += &choose(idioms[rng.usize(..idioms.len())], &mut rng);
    }
    for precondition in PRECONDITIONS {
        let is_relevant = ["order", "starts", "top", "links", "load"]
            .iter()
            .any(|name| precondition.contains(name) && body.contains(name));
        if (is_relevant || precondition.contains("load")) && rng.u32(..10) < 8 {
            flags += &format!(" {}", choose(precondition, &mut rng));
        }
    }

    // The first eight entries are a permutation, and no other eight in a row are.
    let table = Vec::from_iter((0..72u32).map(|at| ((at * 3 + at / 8) % 8).to_string())).join(", ");
    let text = format!(
        "// args: {flags}
{DECLARATIONS}const TABLE = array<u32, 72>({table});
@compute @workgroup_size(4, 2)
fn main(@builtin(local_invocation_index) lane: u32, @builtin(global_invocation_id) gid: vec3<u32>,
        @builtin(num_workgroups) groups: vec3<u32>) {{
let x = gid.x; let y = gid.y; let id = y * 4u * groups.x + x; let total = 8u * groups.x * groups.y;
var sum = 0u; let sid = lane / 4u; let slane = lane % 4u;
{body}
}}
"
    );
    Random {
        seed,
        text,
        completions: Vec::new(),
    }
}
