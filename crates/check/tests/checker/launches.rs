//! Textures, ranges of sizes, preconditions and whole outputs, each at the launch that it needs.

use wgsure_check::{Error, Report, Verdict};
use wgsure_check_testing::case::{Case, summary};

const DECLARATIONS: &str = "enable wgpu_binding_array;
struct Params { w: u32, h: u32, d: u32, stride: u32, k: i32, size: vec2f }
struct Edge { head: u32, tail: u32, weight: f32 }
struct Bag { items: array<u32> }
@group(0) @binding(0) var<uniform> p: Params;
@group(0) @binding(1) var<storage> src: array<u32>;
@group(0) @binding(2) var<storage> idx: array<u32>;
@group(0) @binding(3) var<storage> edges: array<Edge>;
@group(0) @binding(4) var<storage, read_write> dst: array<u32>;
@group(0) @binding(5) var<storage, read_write> out: array<Edge>;
@group(0) @binding(6) var<storage, read_write> top: atomic<u32>;
@group(0) @binding(7) var<storage, read_write> bags: binding_array<Bag, 4>;
@group(1) @binding(0) var line: texture_1d<f32>;
@group(1) @binding(1) var flat: texture_2d<f32>;
@group(1) @binding(2) var stack: texture_2d_array<f32>;
@group(1) @binding(3) var many: texture_multisampled_2d<f32>;
@group(1) @binding(4) var cube: texture_depth_cube;
@group(1) @binding(5) var image: texture_storage_2d<r32float, read_write>;
@group(1) @binding(6) var volume: texture_storage_3d<rgba8unorm, write>;
@group(1) @binding(7) var bytes: texture_storage_2d<rgba8uint, read>;
@group(1) @binding(8) var hits: texture_storage_2d<r32uint, atomic>;
@group(1) @binding(9) var all_flat: binding_array<texture_2d<f32>>;
@group(1) @binding(10) var smooth_: sampler;
var<workgroup> tile: array<u32, 64>;
var<workgroup> bins: array<atomic<u32>, 256>;
var<workgroup> base: u32;
var<workgroup> count: atomic<u32>;
fn paint(at: vec2u, shade: f32) { textureStore(image, at, vec4(shade)); }
fn peek(picture: texture_2d<f32>, at: vec2u) -> f32 { return textureLoad(picture, at, 0).x; }
@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) at: vec3u, @builtin(local_invocation_index) lane: u32,
        @builtin(workgroup_id) group: vec3u, @builtin(num_workgroups) groups: vec3u) {
    let x = at.x; let y = at.y; let z = at.z; let i = group.x * 64u + lane;";

const IMAGE: &str = "--set p.w=1..=4096 --set p.h=1..=4096 --workgroups '(p.w+7)/8,(p.h+7)/8' \
    --len 'src=p.w*p.h' --len 'dst=p.w*p.h' --size flat=p.wxp.h --size image=p.wxp.h";

fn case(flags: &str, body: &str) -> Case {
    Case::new(
        "case.wgsl",
        &format!("// args: {flags}\n{DECLARATIONS}\n{body}\n}}"),
    )
}

fn report(flags: &str, body: &str) -> Report {
    case(flags, body).report()
}

#[track_caller]
fn assert_each(flags: &str, cases: &[(&str, &str)]) {
    super::assert_each_summary(cases, |body| report(flags, body));
}

/// The largest stride times the most iterations is past 2^32, though no launch has both.
#[test]
fn a_grid_stride_loop_at_any_count_of_workgroups() {
    assert_each(
        "--set p.w=1..=10000000 --len dst=p.w --workgroups 1..=65535 --writes-all dst",
        &[
            (
                "safe",
                "for (var k = i; k < p.w; k += groups.x * 64u) { dst[k] = i; }",
            ),
            (
                "race",
                "for (var k = i; k < p.w; k += groups.x * 32u) { dst[k] = i; }",
            ),
            (
                "out-of-bounds",
                "for (var k = i; k <= p.w; k += groups.x * 64u) { dst[k] = i; }",
            ),
            (
                "unwritten-output",
                "for (var k = i; k < p.w; k += groups.x * 128u) { dst[k] = i; }",
            ),
        ],
    );
}

#[test]
fn textures_of_every_dimension() {
    let flags = "--workgroups 2,2 --size line=16 --size flat=32x16 --size stack=16x16x3 \
        --size many=16x16 --size cube=8x8x6 --size image=16x16 --size volume=16x16x4 \
        --size bytes=16x16 --size hits=4x4";
    assert_each(
        flags,
        &[
            ("safe", "_ = textureLoad(line, x, 0);"),
            ("out-of-bounds", "_ = textureLoad(line, x + 1u, 0);"),
            ("out-of-bounds", "_ = textureLoad(line, 0, 1);"),
            ("safe", "_ = textureLoad(flat, vec2(x, y / 2u), 1);"),
            ("out-of-bounds", "_ = textureLoad(flat, at.xy, 1);"),
            ("safe", "_ = textureLoad(flat, vec2(0), 5);"),
            ("out-of-bounds", "_ = textureLoad(flat, vec2(0), 6);"),
            ("out-of-bounds", "_ = textureDimensions(flat, lane);"),
            (
                "safe",
                "for (var l = 0u; l < textureNumLevels(flat); l++) { _ = textureLoad(flat, textureDimensions(flat, l) - 1u, l); }",
            ),
            (
                "safe",
                "_ = textureLoad(stack, at.xy, lane % textureNumLayers(stack), 0);",
            ),
            (
                "out-of-bounds",
                "_ = textureLoad(stack, at.xy, lane % 4u, 0);",
            ),
            (
                "safe",
                "_ = textureLoad(many, at.xy, lane % textureNumSamples(many));",
            ),
            (
                "undecided out-of-bounds",
                "_ = textureLoad(many, at.xy, 3);",
            ),
            ("safe", "_ = tile[textureDimensions(cube).y * 7u];"),
            (
                "safe",
                "for (var d = 0u; d < 4u; d++) { textureStore(volume, vec3(x, y, d), vec4(1.0)); }",
            ),
            (
                "race",
                "textureStore(volume, vec3(x, 0u, y / 4u), vec4(f32(y)));",
            ),
            ("race", "paint(at.xy / 2u, f32(x));"),
            ("same-value-race", "paint(at.xy / 2u, 1.0);"),
            (
                "safe",
                "paint(at.xy, 1.0); textureBarrier(); _ = textureLoad(image, at.xy ^ vec2(1u));",
            ),
            (
                "race",
                "paint(at.xy, 1.0); storageBarrier(); _ = textureLoad(image, at.xy ^ vec2(1u));",
            ),
            (
                "race",
                "paint(at.xy, 1.0); textureBarrier(); _ = textureLoad(image, at.yx);",
            ),
            ("safe", "atomicAdd(&bins[textureLoad(bytes, at.xy).r], 1u);"),
            ("safe", "textureAtomicAdd(hits, at.xy / 4u, 1u);"),
            ("out-of-bounds", "textureAtomicMax(hits, at.xy / 2u, 1u);"),
            (
                "out-of-bounds",
                "if textureSampleLevel(flat, smooth_, vec2(9.0), 0.0).x > 0.5 { _ = tile[lane + 1u]; }",
            ),
        ],
    );
}

#[test]
fn a_level_rests_on_an_assumption_unless_the_levels_are_given() {
    let body = "_ = textureLoad(flat, vec2(0), 2);";
    let assumed = report("--workgroups 1 --size flat=8x8", body);
    assert_eq!(assumed.assumptions.len(), 1, "{assumed}");
    assert!(!assumed.is_complete() && !assumed.facts.indices_in_range);
    assert!(report("--workgroups 1 --size flat=8x8 --set flat.levels=3", body).is_complete());
    assert_each(
        "--workgroups 1 --size flat=8x8 --set flat.levels=2",
        &[("out-of-bounds", body)],
    );
}

#[test]
fn a_texture_of_no_given_size_may_have_any() {
    assert_each(
        "--workgroups 2,2",
        &[
            (
                "safe",
                "if all(at.xy < textureDimensions(image)) { paint(at.xy, f32(x)); }",
            ),
            ("undecided out-of-bounds", "paint(at.xy, f32(x));"),
            (
                "out-of-bounds",
                "_ = textureLoad(flat, vec2i(at.xy) - 1, 0);",
            ),
        ],
    );
}

#[test]
fn binding_arrays() {
    assert_each(
        "--workgroups 4 --len bags=64 --len all_flat=3 --size all_flat=8x8",
        &[
            ("safe", "bags[group.x].items[lane] = lane;"),
            ("race", "bags[group.x / 2u].items[lane] = i;"),
            ("out-of-bounds", "bags[group.x + 1u].items[lane] = lane;"),
            ("out-of-bounds", "bags[group.x].items[lane + 1u] = lane;"),
            ("safe", "_ = textureLoad(all_flat[lane % 3u], vec2(7), 0);"),
            (
                "out-of-bounds",
                "_ = textureSampleLevel(all_flat[group.x], smooth_, vec2(0.0), 0.0);",
            ),
        ],
    );
    // The bindings of one array need not be of one size.
    assert_each(
        "--workgroups 1 --len all_flat=2",
        &[
            (
                "safe",
                "if lane < arrayLength(&bags[1].items) { bags[1].items[lane] = 0u; }",
            ),
            (
                "undecided out-of-bounds",
                "if lane < arrayLength(&bags[0].items) { bags[1].items[lane] = 0u; }",
            ),
            (
                "undecided out-of-bounds",
                "_ = textureLoad(all_flat[1], textureDimensions(all_flat[0]) - 1u, 0);",
            ),
        ],
    );
}

#[test]
fn subgroup_barriers_order_one_subgroup() {
    assert_each(
        "--workgroups 1",
        &[
            (
                "safe",
                "tile[lane] = lane; subgroupBarrier(); _ = tile[lane ^ 3u];",
            ),
            (
                "race",
                "tile[lane] = lane; subgroupBarrier(); _ = tile[lane ^ 4u];",
            ),
            (
                "divergent-barrier",
                "if lane % 2u == 0u { subgroupBarrier(); }",
            ),
        ],
    );
}

#[test]
fn every_size_of_an_image() {
    let guarded = |body: &str| format!("if x >= p.w || y >= p.h {{ return; }} {body}");
    let cases = [
        ("safe", "dst[y * p.w + x] = src[x * p.h + y];"),
        ("safe", "dst[(p.h - 1u - y) * p.w + (p.w - 1u - x)] = x;"),
        (
            "safe",
            "if y + 1u < p.h && y > 0u { dst[y * p.w + x] = src[(y + 1u) * p.w + x] + src[y * p.w + x - p.w]; }",
        ),
        (
            "safe",
            "for (var dy = -1; dy <= 1; dy++) { for (var dx = -1; dx <= 1; dx++) { \
            let q = clamp(vec2i(at.xy) + vec2(dx, dy), vec2(0), vec2(i32(p.w), i32(p.h)) - 1); \
            _ = src[q.y * i32(p.w) + q.x]; } }",
        ),
        (
            "safe",
            "_ = src[(y + 1u) % p.h * p.w + (x + p.w - 1u) % p.w];",
        ),
        (
            "safe",
            "if x < p.w / 2u && y < p.h / 2u { dst[y * (p.w / 2u) + x] = src[(2u * y + 1u) * p.w + 2u * x + 1u]; }",
        ),
        ("safe", "if x + 2u < p.w { dst[y * (p.w - 2u) + x] = x; }"),
        (
            "safe",
            "var sum = 0u; for (var k = 0u; k < p.h; k++) { sum += src[k * p.w + x]; } dst[y * p.w + x] = sum;",
        ),
        ("safe", "paint(at.xy, peek(flat, vec2(p.w - 1u - x, y)));"),
        ("out-of-bounds", "_ = src[y * p.h + x];"),
        ("out-of-bounds", "_ = src[(y + 1u) * p.w + x];"),
        (
            "out-of-bounds",
            "if p.w == 1366u && p.h == 768u { _ = src[y * p.w + x + 1u]; }",
        ),
        ("race", "dst[y * (p.w - 1u) + x] = y;"),
    ];
    super::assert_each_summary(&cases, |body| report(IMAGE, &guarded(body)));
}

#[test]
fn every_size_in_three_dimensions_and_with_a_stride() {
    let sizes = "--set p.w=1..=1024 --set p.h=1..=1024 --set p.d=1..=512";
    assert_each(
        &format!(
            "{sizes} --workgroups '(p.w+7)/8,(p.h+7)/8,p.d' --len 'dst=p.w*p.h*p.d' --len 'src=p.w*p.d'"
        ),
        &[
            (
                "safe",
                "if x < p.w && y < p.h { dst[(z * p.h + y) * p.w + x] = src[z * p.w + x]; }",
            ),
            (
                "safe",
                "if x < p.w && y < p.h { dst[z * p.w * p.h + y * p.w + x] = x; }",
            ),
            (
                "out-of-bounds",
                "if x < p.w && y < p.h { _ = dst[(z * p.w + y) * p.w + x]; }",
            ),
        ],
    );
    assert_each(
        &format!("{sizes} --workgroups '(p.w*p.h+63)/64' --len 'dst=p.w*p.h' --len src=p.h"),
        &[
            ("safe", "if i < p.w * p.h { dst[i] = src[i / p.w]; }"),
            (
                "safe",
                "if i < p.w * p.h { dst[i % p.w * p.h + i / p.w] = i; }",
            ),
            (
                "out-of-bounds",
                "if i < p.w * p.h { dst[i] = src[i / p.h]; }",
            ),
        ],
    );
    assert_each(
        &format!(
            "{sizes} --set p.stride=p.w..=2048 --workgroups '(p.w+7)/8,(p.h+7)/8' --len 'dst=(p.h-1)*p.stride+p.w'"
        ),
        &[
            (
                "safe",
                "if x < p.w && y < p.h { dst[y * p.stride + x] = x; }",
            ),
            (
                "out-of-bounds",
                "if x < p.stride && y < p.h { dst[y * p.stride + x] = x; }",
            ),
        ],
    );
}

#[test]
fn a_range_of_counts_is_an_indirect_dispatch() {
    assert_each(
        "--workgroups 0..=1000 --len dst=1..=50000",
        &[
            ("safe", "if i < arrayLength(&dst) { dst[i] = i; }"),
            ("out-of-bounds", "dst[i] = i;"),
        ],
    );
    assert_each(
        "--workgroups 1..=1000 --len dst=1..=1000000 --writes-all dst",
        &[
            (
                "safe",
                "for (var k = i; k < arrayLength(&dst); k += 64u * groups.x) { dst[k] = k; }",
            ),
            (
                "unwritten-output",
                "if i < arrayLength(&dst) { dst[i] = i; }",
            ),
        ],
    );
    assert_each("--workgroups 1..=70000", &[("launch", "")]);
}

#[test]
fn a_fault_within_ranges_has_a_size_at_which_it_fails() {
    let body = "if y < p.h { _ = src[y * p.w + x]; }";
    let flags = IMAGE
        .replace("p.w=1..=4096", "p.w=1360..=1920")
        .replace("p.h=1..=4096", "p.h=768..=1080");
    let ranged = report(&flags, body);
    let mut single = flags.clone();
    for (name, value) in &ranged.findings[0].witness.as_ref().unwrap().values {
        single += &format!(" --set {name}={value}");
    }
    assert!(single.contains(" --set p.h=") && single.len() > flags.len());
    assert_each(&single, &[("out-of-bounds", body)]);
    assert_each(
        &format!("{flags} --require 'p.w % 8 == 0'"),
        &[("safe", body)],
    );
}

#[test]
fn preconditions() {
    let launch = "--workgroups 2 --len src=100 --len idx=129 --len edges=128 --len dst=1000";
    let with = |preconditions: &str, cases: &[(&str, &str)]| {
        assert_each(&format!("{launch} {preconditions}"), cases)
    };
    let scatter = "dst[idx[i]] = i;";
    with(
        "--require 'idx[] < arrayLength(&dst)' --require 'distinct(idx)'",
        &[("safe", scatter), ("race", "dst[idx[i] / 2u] = i;")],
    );
    with("--require 'idx[] < 1000'", &[("race", scatter)]);
    with(
        "--require 'idx[] <= 1000 && distinct(idx)'",
        &[("out-of-bounds", scatter)],
    );
    let segments = "for (var k = idx[i]; k < idx[i + 1u]; k++) { dst[k] = i; }";
    with(
        "--require 'sorted(idx)' --require 'idx[] <= 1000'",
        &[
            ("safe", segments),
            ("safe", "_ = dst[(idx[i + 1u] - idx[i]) / 2u];"),
        ],
    );
    with(
        "--require 'sorted(idx)' --require 'idx[128] == 1000'",
        &[("safe", segments)],
    );
    with("--require 'idx[] <= 1000'", &[("race", segments)]);
    with(
        "--require 'edges[].head <= edges[].tail' --require 'edges[].tail < 100'",
        &[
            (
                "safe",
                "let edge = edges[i]; _ = src[edge.head] + src[edge.tail - edge.head];",
            ),
            ("out-of-bounds", "_ = src[edges[i].head + edges[i].tail];"),
        ],
    );
    with(
        "--require 'p.w <= arrayLength(&src)' --require '0 <= p.k < 64'",
        &[
            ("safe", "if i < p.w { _ = src[i] + tile[p.k]; }"),
            ("undecided out-of-bounds", "if i <= p.w { _ = src[i]; }"),
        ],
    );
    with(
        "--require 'top == 0'",
        &[
            ("safe", "dst[atomicAdd(&top, 1u)] = i;"),
            ("safe", "dst[atomicAdd(&top, 7u) + 6u] = i;"),
        ],
    );
    // A promise about writable memory holds only until it is written.
    with(
        "--require 'dst[] < 100'",
        &[
            ("safe", "workgroupBarrier(); dst[i] = src[dst[i]];"),
            ("out-of-bounds", "dst[i] = 100u; _ = src[dst[i]];"),
            (
                "out-of-bounds",
                "for (var k = 0u; k < 99u; k++) { _ = src[dst[i]]; dst[i] = 100u; }",
            ),
        ],
    );
}

#[test]
fn a_proof_lists_just_the_preconditions_that_it_needs_and_no_fact_rests_on_them() {
    let flags =
        "--workgroups 1 --len idx=64 --len src=10 --require 'sorted(idx)' --require 'idx[] < 10'";
    let needed = report(flags, "_ = src[idx[lane]];");
    assert_eq!(needed.preconditions, ["idx[] < 10"]);
    assert!(!needed.facts.indices_in_range && !needed.is_complete());
    assert!(
        needed.to_string().starts_with("proved with preconditions:"),
        "{needed}"
    );

    let needless = report(flags, "_ = src[min(idx[lane], 9u)];");
    assert!(
        needless.facts.indices_in_range && needless.is_complete(),
        "{needless}"
    );
}

#[test]
fn formulas_that_make_no_sense_are_refused() {
    let refusals = [
        (
            "--set p.w=5 --require 'p.w < 3'",
            "no launch with these sizes can meet",
        ),
        (
            "--len idx=9 --require 'idx[] < 8' --require 'distinct(idx)'",
            "no launch",
        ),
        (
            "--len idx=9 --require 'idx[] < 3' --require 'idx[] > 5'",
            "no launch",
        ),
        ("--set p.w=9..=1", "the range is empty"),
        ("--set p.w=1..9", "1..=64"),
        ("--set p.w=p.h --set p.h=p.w", "defined by itself"),
        ("--len src=p.w", "`p.w` is not set"),
        ("--set p.w=0..=9 --len src=p.w-1", "is -1 when p.w = 0"),
        ("--set p.w=0..=9 --len src=64/p.w", "a divisor may be zero"),
        (
            "--set p.w=1..=99999 --len src=p.w*p.w",
            "must be from 0 to 4294967295",
        ),
        ("--set p.size.x=1..=9", "a float takes one value"),
        ("--size flat=0x4", "must be from 1 to 65536"),
        ("--size flat=4x4x4", "more parts"),
        ("--size flat=4by4", "cannot read"),
        ("--size src=4", "is no texture"),
        ("--require 'edges[].weight < 1'", "is no u32 or i32"),
        ("--require 'idx[]'", "one of <"),
        ("--writes-all src", "no writable buffer"),
    ];
    for (flags, reason) in refusals {
        let case = case(
            flags,
            "_ = src[idx[p.w]] + edges[0].head + textureDimensions(flat).x;",
        );
        match case.kernel().unwrap().check(&case.launch) {
            Err(Error::Argument(message)) => {
                assert!(message.contains(reason), "{flags}: {message}")
            }
            other => panic!("{flags}: {other:?}"),
        }
    }
}

#[test]
fn outputs_are_wholly_written() {
    assert_each(
        "--workgroups 60000 --len dst=3839990 --len src=3839990 --writes-all dst",
        &[
            (
                "safe",
                "if i < 3839990u { if src[i] == 0u { dst[i] = 0u; } else if src[i] == 1u { dst[i] = 2u; } else { dst[i] = 1u; } }",
            ),
            (
                "safe",
                "if i < 1919995u { dst[2u * i] = 0u; dst[2u * i + 1u] = 1u; }",
            ),
            ("safe", "if i < 3839990u { dst[3839989u - i] = 0u; }"),
            ("unwritten-output", "if i < 3839989u { dst[i] = 0u; }"),
            ("unwritten-output", ""),
        ],
    );
    assert_each(
        "--workgroups 2 --len dst=128 --len src=128 --writes-all dst",
        &[
            ("safe", "dst[reverseBits(i) >> 25u] = i;"),
            ("unwritten-output", "if src[i] > 0u { dst[i] = 1u; }"),
        ],
    );
    assert_each(
        "--workgroups 1..=9999 --len dst=num_workgroups.x --writes-all dst",
        &[("safe", "if lane == 63u { dst[group.x] = 1u; }")],
    );
    assert_each(
        "--workgroups 2 --len out=128 --writes-all out",
        &[
            ("safe", "out[i] = Edge(0u, 1u, 2.0);"),
            ("unwritten-output", "out[i].head = 0u; out[i].weight = 2.0;"),
        ],
    );
    assert_each(
        "--workgroups 0 --len dst=4 --writes-all dst",
        &[("unwritten-output", "dst[0] = 1u;")],
    );
    assert_each(
        &format!("{IMAGE} --writes-all dst --writes-all image"),
        &[
            (
                "safe",
                "if x < p.w && y < p.h { dst[y * p.w + x] = x; paint(at.xy, 1.0); }",
            ),
            (
                "unwritten-output",
                "if x + 1u < p.w && y < p.h { dst[y * p.w + x] = x; paint(at.xy, 1.0); }",
            ),
        ],
    );
    let rounded_down = IMAGE.replace("(p.w+7)/8", "p.w/8");
    assert_each(
        &format!("{rounded_down} --writes-all image"),
        &[("unwritten-output", "if y < p.h { paint(at.xy, 1.0); }")],
    );
}

#[test]
fn values_are_followed_through_counters_memory_floats_and_bits() {
    assert_each(
        "--workgroups 4 --len src=256 --len dst=4096 --set p.size.x=20 --set p.size.y=8.5",
        &[
            (
                "safe",
                "if src[i] > 0u { tile[atomicAdd(&count, 1u)] = i; }",
            ),
            ("out-of-bounds", "tile[atomicAdd(&count, 1u) + 1u] = i;"),
            (
                "safe",
                "for (var t = 0u; t < 500u; t++) { if lane == 0u { atomicStore(&count, 0u); } workgroupBarrier(); \
            if src[i] > t { tile[atomicAdd(&count, 1u)] = i; } workgroupBarrier(); }",
            ),
            (
                "safe",
                "if lane == 0u { base = atomicAdd(&top, 64u); } let first = workgroupUniformLoad(&base); \
            if first <= 4032u { dst[first + lane] = i; }",
            ),
            (
                "race",
                "if lane == 0u { base = atomicAdd(&top, 63u); } let first = workgroupUniformLoad(&base); \
            if first <= 4032u { dst[first + lane] = i; }",
            ),
            (
                "safe",
                "let n = src[i]; if n <= 9u { let first = atomicAdd(&top, n); if first < 4000u { for (var k = 0u; k < n; k++) { dst[first + k] = i; } } }",
            ),
            (
                "safe",
                "let bin = src[i] % 256u; let slot = atomicAdd(&bins[bin], 1u); if slot < 4u { dst[group.x * 1024u + bin * 4u + slot] = i; }",
            ),
            ("safe", "if atomicAdd(&top, 1u) == 255u { dst[0] = i; }"),
            (
                "safe",
                "tile[lane] = 63u - lane; workgroupBarrier(); dst[group.x * 64u + tile[lane]] = i;",
            ),
            (
                "safe",
                "if all(vec2f(at.xy) + 0.5 < p.size) { dst[y * u32(p.size.x) + x] = i; }",
            ),
            (
                "race",
                "if all(vec2f(at.xy) - 0.5 < p.size) { dst[y * u32(p.size.x) + x] = i; }",
            ),
            (
                "safe",
                "_ = tile[extractBits(i32(src[i]), 7u, 6u) + 32] + tile[insertBits(0u, src[i], 2u, 4u)];",
            ),
            ("out-of-bounds", "_ = tile[insertBits(0u, src[i], 3u, 4u)];"),
            (
                "safe",
                "var h = i; for (var a = 0u; a < 60u; a++) { for (var b = 0u; b < 16u; b++) { h = (h ^ (h >> 3u)) * 77u + (h << 5u); } } dst[i] = h;",
            ),
        ],
    );
}

#[test]
fn only_a_load_that_is_always_discarded_is_marked_so() {
    let is_discarded = |body: &str| {
        let report = report(
            "--workgroups 2 --len src=100 --len dst=128 --size flat=8x8 --allow discarded-load",
            body,
        );
        let finding = &report.findings[0];
        assert_eq!(
            finding.discarded,
            report.verdict == Verdict::Proved,
            "{report}"
        );
        assert!(!report.facts.indices_in_range && !report.is_complete() || !finding.discarded);
        finding.discarded
    };
    assert!(is_discarded(
        "let loaded = src[i]; dst[i] = select(2u * loaded, 0u, i >= 100u);"
    ));
    assert!(is_discarded(
        "dst[i] = select(select(src[i - 1u], 0u, i == 0u), 0u, i > 100u);"
    ));
    assert!(is_discarded(
        "dst[i] = u32(select(vec4(0.0), textureLoad(flat, at.xy, 0), x < 8u).x);"
    ));
    assert!(!is_discarded(
        "let loaded = src[i]; dst[i] = select(0u, loaded, i < 100u) + loaded;"
    ));
    assert!(!is_discarded("dst[i] = select(0u, 1u, src[i] > 0u);"));
    assert!(!is_discarded(
        "dst[i] = select(vec2(0u), vec2(src[i]), vec2(i < 100u, true)).y;"
    ));
}

#[test]
fn long_loops_and_unordered_totals_are_warnings() {
    assert_each(
        "--workgroups 2 --set p.w=40000 --set p.h=0 --set p.k=-5..=5 --len src=9",
        &[
            ("long-loop", "for (var a = 0u; a < p.h - 1u; a++) { }"),
            ("long-loop", "for (var a = 0u; a < u32(p.k); a++) { }"),
            (
                "long-loop",
                "for (var a = 0u; a < p.w; a++) { for (var b = 0u; b < p.w; b++) { } }",
            ),
            ("long-loop", "for (var a = p.w; a >= 0u; a--) { }"),
            (
                "safe",
                "for (var a = 0u; a < p.w; a++) { if a == 7u { for (var b = 0u; b < p.w; b++) { } } }",
            ),
            (
                "safe",
                "for (var a = 0u; a < p.d; a++) { } for (var a = 0u; a < src[0]; a++) { }",
            ),
            (
                "unordered-atomic",
                "atomicSub(&top, 1u); storageBarrier(); _ = atomicLoad(&top);",
            ),
            (
                "safe",
                "atomicOr(&top, 1u); atomicMax(&top, i); atomicExchange(&top, i); _ = atomicLoad(&top);",
            ),
        ],
    );
}

#[test]
fn a_lint_finds_the_races_that_need_no_launch() {
    assert_each(
        "",
        &[
            ("race", "dst[group.x] += lane;"),
            ("race", "dst[x] = y;"),
            ("race", "dst[lane] = dst[lane + 1u];"),
            ("race", "paint(vec2(0u), f32(x));"),
            ("undecided race", "if i < p.w { dst[0] += src[i]; }"),
            ("undecided race", "if src[i] > 0u { dst[0] += 1u; }"),
            ("safe", "dst[y * p.w + x] = i;"),
            ("safe", "dst[idx[i]] = i;"),
            ("safe", "if lane == 0u { dst[0] += 1u; }"),
        ],
    );
    let lint = report("", "dst[i] = i;");
    assert!(
        !lint.is_complete() && lint.to_string().starts_with("proved in part:"),
        "{lint}"
    );
}

#[test]
fn what_is_not_covered_hides_no_fault() {
    let text = "// args: --workgroups 1
        enable wgpu_ray_query;
        @group(0) @binding(0) var scene: acceleration_structure;
        var<workgroup> tile: array<u32, 4>;
        @compute @workgroup_size(8)
        fn main(@builtin(local_invocation_index) lane: u32) {
            var query: ray_query;
            rayQueryInitialize(&query, scene, RayDesc(0u, 255u, 0.0, 1.0, vec3(0.0), vec3(1.0)));
            while rayQueryProceed(&query) { }
            if rayQueryGetCommittedIntersection(&query).kind == 0u { tile[lane] = 1u; }
        }";
    assert_eq!(
        summary(&Case::new("rays.wgsl", text).report()),
        "out-of-bounds, undecided not-covered"
    );
}
