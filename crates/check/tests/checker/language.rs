//! Small kernels, safe and faulty, for each part of WGSL that the checker must understand.

use wgsure_check::{Error, Kind, Launch, Limits, Report, Shader, Verdict};
use wgsure_check_testing::case::Case;

const GLOBALS: &str = "
    struct Params { n: u32, offset: i32 }
    struct Body { position: vec3f, tags: array<array<u32, 3>, 2>, frame: mat3x3f }
    @group(0) @binding(0) var<uniform> params: Params;
    @group(0) @binding(1) var<storage> input: array<u32>;
    @group(0) @binding(2) var<storage, read_write> output: array<u32>;
    @group(0) @binding(3) var<storage, read_write> counter: atomic<u32>;
    @group(0) @binding(4) var picture: texture_storage_2d<rgba8unorm, write>;
    override SIZE = 64u;
    var<workgroup> tile: array<u32, SIZE>;
    var<workgroup> vectors: array<vec4u, 16>;
    var<workgroup> bodies: array<Body, 32>;
    var<workgroup> flag: u32;
    var<workgroup> total: atomic<u32>;
    fn bump(place: ptr<function, u32>, by: u32) { *place += by; }
";
const LAUNCH: &str =
    "--workgroups 2 --len input=128 --len output=128 --set params.n=100 --set params.offset=-1";

fn report(args: &str, body: &str) -> Report {
    let subgroups = if body.contains("subgroup") {
        ", @builtin(subgroup_id) subgroup: u32, @builtin(subgroup_invocation_id) lane: u32"
    } else {
        ""
    };
    let text = format!(
        "// args: {args}
        enable subgroups;{GLOBALS}
        @compute @workgroup_size(SIZE)
        fn main(@builtin(local_invocation_index) local_index: u32,
                @builtin(global_invocation_id) id: vec3u{subgroups}) {{
            {body}
        }}"
    );
    Case::new("test.wgsl", &text).report()
}

#[track_caller]
fn assert_summaries(args: &str, cases: &[(&str, &str)]) {
    crate::assert_each_summary(cases, |body| report(args, body));
}

#[test]
fn indices() {
    assert_summaries(
        LAUNCH,
        &[
            (
                "safe",
                "var at = local_index / 2u; bump(&at, 32u); _ = tile[at];",
            ),
            (
                "out-of-bounds",
                "var at = local_index / 2u; bump(&at, 33u); _ = tile[at];",
            ),
            (
                "safe",
                "_ = bodies[local_index / 2u].tags[local_index % 2u][local_index % 3u] \
                 + u32(bodies[0].frame[local_index % 3u][local_index / 22u]);",
            ),
            (
                "out-of-bounds",
                "_ = bodies[local_index / 2u].tags[local_index % 3u][0];",
            ),
            (
                "out-of-bounds",
                "_ = bodies[0].frame[0][local_index / 21u];",
            ),
            ("out-of-bounds", "_ = bodies[0].position[local_index % 4u];"),
            (
                "safe",
                "if local_index > 0u { _ = tile[local_index - 1u]; }",
            ),
            (
                "out-of-bounds",
                "_ = select(0u, tile[local_index - 1u], local_index > 0u);",
            ),
            (
                "safe",
                "_ = tile[clamp(i32(local_index) + params.offset, 0, 63)] \
                 + tile[max(i32(local_index) - 5, 0)] + tile[min(input[local_index], 63u)];",
            ),
            (
                "out-of-bounds",
                "_ = tile[(i32(local_index) + params.offset) % 64];",
            ),
            (
                "safe",
                "_ = tile[(local_index - 1u) % 64u] + tile[(local_index * 0x9e3779b9u) >> 26u] \
                 + tile[(input[local_index] ^ local_index) & 63u];",
            ),
            (
                "out-of-bounds",
                "if local_index + 0xfffffff0u < 64u { _ = tile[local_index + 16u]; }",
            ),
            ("safe", "output[min(id.x, arrayLength(&output) - 1u)] = 1u;"),
            ("out-of-bounds", "_ = output[arrayLength(&input)];"),
            ("out-of-bounds", "_ = vectors[16];"),
            (
                "out-of-bounds",
                "let pair = vec2u(local_index); _ = pair[2];",
            ),
            ("out-of-bounds", "var local: array<u32, 4>; local[-1] = 1u;"),
        ],
    );
}

#[test]
fn control_flow() {
    assert_summaries(
        LAUNCH,
        &[
            ("safe", "var i = 0u; while i < 64u { _ = tile[i]; i++; }"),
            (
                "safe",
                "var i = 0u; loop { _ = tile[i]; continuing { i++; break if i == 64u; } }",
            ),
            (
                "out-of-bounds",
                "var i = 0u; loop { _ = tile[i]; continuing { i++; break if i > 64u; } }",
            ),
            (
                "safe",
                "for (var i = 0u; i < params.n; i++) { if i == 64u { break; } _ = tile[i]; }",
            ),
            (
                "out-of-bounds",
                "for (var i = 0u; i < params.n; i++) { if i == 64u { continue; } _ = tile[i]; }",
            ),
            ("safe", "for (var i = 63; i >= 0; i--) { _ = tile[i]; }"),
            (
                "safe",
                "switch local_index { case 0u, 1u: { _ = tile[local_index + 62u]; } \
                 default: { _ = tile[local_index - 2u]; } }",
            ),
            (
                "out-of-bounds",
                "switch local_index { case 0u: { } default: { _ = tile[local_index - 2u]; } }",
            ),
            (
                "safe",
                "if id.x >= params.n { return; } _ = input[id.x + 28u];",
            ),
            (
                "divergent-barrier",
                "if id.x >= params.n { return; } workgroupBarrier();",
            ),
            (
                "divergent-barrier",
                "for (var i = local_index; i < params.n; i += 64u) { workgroupBarrier(); }",
            ),
            (
                "safe",
                "if local_index == 0u { flag = input[id.x]; } \
                 if workgroupUniformLoad(&flag) > 5u { workgroupBarrier(); }",
            ),
            (
                "divergent-barrier",
                "if input[local_index] > 5u { workgroupBarrier(); }",
            ),
            // A variable of the loop's body starts afresh, and one from before it does not.
            (
                "safe",
                "for (var i = 0u; i < params.n; i++) { var at: u32; at += 63u; _ = tile[at]; }",
            ),
            (
                "out-of-bounds",
                "var at: u32; for (var i = 0u; i < params.n; i++) { at += 63u; _ = tile[at]; }",
            ),
        ],
    );
}

#[test]
fn loops_with_no_closed_form() {
    let search = |test| {
        format!(
            "var lo = 0u; var hi = 128u; while lo {test} hi {{ let mid = (lo + hi) / 2u; \
             if input[mid] < local_index {{ lo = mid + 1u; }} else {{ hi = mid; }} }}"
        )
    };
    let stack = |room| {
        format!(
            "var stack: array<u32, 8>; var top = 1u; while top > 0u {{ top--; \
             if input[stack[top] % 128u] > 0u && top + {room} \
             <= 8u {{ stack[top + 1u] = local_index; top += 2u; }} }}"
        )
    };
    assert_summaries(
        LAUNCH,
        &[
            ("safe", &search("<")),
            ("out-of-bounds", &search("<=")),
            ("safe", &stack("2u")),
            ("out-of-bounds", &stack("1u")),
        ],
    );
}

#[test]
fn bit_tricks_across_a_launch() {
    let launch = "--workgroups 1024 --len output=65536";
    assert_summaries(
        launch,
        &[
            ("safe", "output[reverseBits(id.x) >> 16u] = local_index;"),
            ("race", "output[reverseBits(id.x) >> 17u] = id.x;"),
        ],
    );
}

#[test]
fn races() {
    assert_summaries(
        LAUNCH,
        &[
            (
                "safe",
                "tile[local_index] = local_index; workgroupBarrier(); \
                 output[id.x] = tile[63u - local_index];",
            ),
            (
                "race",
                "tile[local_index] = local_index; storageBarrier(); \
                 output[id.x] = tile[63u - local_index];",
            ),
            (
                "safe",
                "output[id.x] = local_index; storageBarrier(); _ = output[id.x ^ 1u];",
            ),
            (
                "race",
                "output[id.x] = local_index; workgroupBarrier(); _ = output[id.x ^ 1u];",
            ),
            (
                "race",
                "output[id.x] = local_index; storageBarrier(); _ = output[id.x ^ 64u];",
            ),
            (
                "race",
                "vectors[local_index / 4u][local_index % 4u] = local_index;",
            ),
            ("same-value-race", "flag = params.n;"),
            (
                "safe",
                "atomicAdd(&total, local_index); workgroupBarrier(); \
                 output[id.x] = atomicLoad(&total);",
            ),
            (
                "unordered-atomic",
                "if local_index == 0u { atomicStore(&total, 0u); } atomicAdd(&total, local_index);",
            ),
            (
                "safe",
                "let at = atomicAdd(&counter, 1u); if at < 128u { output[at] = local_index; }",
            ),
            ("race", "output[input[id.x] % 128u] = id.x;"),
            (
                "undecided out-of-bounds",
                "textureStore(picture, id.xy, vec4f());",
            ),
        ],
    );
}

#[test]
fn subgroups_at_every_size() {
    let body =
        "let sum = subgroupAdd(local_index); if lane == 0u { vectors[subgroup] = vec4u(sum); }";
    assert_summaries(
        LAUNCH,
        &[
            ("safe", body),
            (
                "out-of-bounds",
                "if lane == 0u { _ = vectors[2u * subgroup]; }",
            ),
        ],
    );
    assert_summaries(
        &format!("{LAUNCH} --subgroup-size 8"),
        &[("safe", "if lane == 0u { _ = vectors[2u * subgroup]; }")],
    );
    assert!(report(LAUNCH, body).assumptions[0].contains("subgroups are full"));
    assert!(
        !report(LAUNCH, body).facts.indices_in_range,
        "a fact rests on no assumption"
    );
}

#[test]
fn overrides_and_unknown_values() {
    assert_summaries(
        &format!("{LAUNCH} --override SIZE=32"),
        &[
            ("safe", "_ = bodies[local_index];"),
            ("out-of-bounds", "_ = tile[local_index + 1u];"),
        ],
    );
    let open = "--workgroups 2 --len output=128";
    assert_summaries(
        open,
        &[
            ("safe", "_ = tile[params.n % 64u];"),
            ("undecided out-of-bounds", "_ = tile[params.n];"),
        ],
    );
    let undecided = report(open, "_ = tile[params.n];");
    assert!(undecided.to_string().contains("params.n = 64"));
}

#[test]
fn a_lint_judges_what_the_shader_alone_decides() {
    assert_summaries(
        "",
        &[
            ("race", "output[0] = local_index + input[id.x];"),
            ("safe", "output[local_index] = input[id.x];"),
            ("race", "flag = local_index;"),
            ("out-of-bounds", "_ = tile[local_index + 1u];"),
            ("undecided out-of-bounds", "_ = tile[input[local_index]];"),
        ],
    );
    let not_checked = report("", "output[0] = local_index;").not_checked;
    assert!(
        not_checked
            .iter()
            .any(|item| item.contains("races on `output`"))
    );
}

#[test]
fn an_allowance_makes_a_warning_but_no_fact() {
    let scatter = "output[input[id.x]] = id.x;";
    let refused = report(LAUNCH, scatter);
    assert_eq!(refused.verdict, Verdict::Fault);
    assert!(refused.findings.iter().all(|finding| finding.needs_data));
    assert!(
        refused.to_string().contains("--allow race:output"),
        "{refused}"
    );

    let allowing_races_on = |variable| {
        let args = format!("{LAUNCH} --allow race:{variable} --allow out-of-bounds");
        report(&args, scatter)
    };
    assert_eq!(allowing_races_on("input").verdict, Verdict::Fault);
    let allowed = allowing_races_on("output");
    assert_eq!(allowed.verdict, Verdict::Proved);
    assert_eq!(allowed.findings.len(), 2);
    assert!(!allowed.facts.indices_in_range);
}

#[test]
fn the_fact_about_loops_bounds_their_iterations() {
    let bound = |body| report(LAUNCH, body).facts.max_loop_turns;
    assert_eq!(bound("for (var i = 0u; i < params.n; i++) { }"), Some(101));
    assert_eq!(
        bound("for (var i = id.x * 1000u; i < min(id.x * 1000u + 10u, 99999u); i++) { }"),
        Some(11)
    );
    assert_eq!(bound("for (var i = 0u; i != 101u; i += 2u) { }"), None);
    assert_eq!(bound("for (var i = params.n; i >= 0u; i--) { }"), None);
    assert_eq!(
        bound(
            "var n = input[local_index]; while n > 1u { \
             n = select(n / 2u, 3u * n + 1u, n % 2u == 1u); }"
        ),
        None
    );
}

#[test]
fn the_fact_about_divisions_needs_a_divisor_that_is_never_zero() {
    assert!(
        report(LAUNCH, "_ = 7u / (local_index + 1u);")
            .facts
            .divisions_safe
    );
    assert!(!report(LAUNCH, "_ = 7u / local_index;").facts.divisions_safe);
}

#[test]
fn the_fact_about_workgroup_memory_needs_every_element_that_is_read() {
    let is_written = |writers| {
        let body = format!(
            "if local_index < {writers} {{ tile[local_index] = 1u; }} workgroupBarrier(); \
             _ = tile[63u - local_index];"
        );
        report(LAUNCH, &body).facts.workgroup_memory_written
    };
    assert!(is_written(64));
    assert!(!is_written(63));
}

#[test]
fn a_double_buffer_counts_as_written_only_on_the_side_that_was_filled() {
    let is_written = |writers: u32, place: &str| {
        let body = format!(
            "for (var k = 0u; k < params.n; k++) {{
                let side = k % 2u * 32u;
                if local_index < {writers} {{ tile[side + local_index] = 1u; }}
                workgroupBarrier();
                _ = tile[{place}];
                workgroupBarrier();
            }}"
        );
        let report = report(LAUNCH, &body);
        assert_eq!(report.verdict, Verdict::Proved, "{report}");
        report.facts.workgroup_memory_written
    };
    assert!(is_written(32, "side + local_index / 2u"));
    assert!(!is_written(31, "side + local_index / 2u"));
    assert!(!is_written(32, "32u - side + local_index / 2u"));
    assert!(!is_written(32, "(side + local_index / 2u + 1u) % 64u"));
    assert!(!is_written(32, "local_index"));
}

#[test]
fn a_double_buffer_that_is_filled_beforehand_counts_as_written_in_a_loop_of_any_length() {
    // Each half has 31 elements and a spare one, which nothing writes.
    let is_written = |side: &str| {
        let body = format!(
            "if local_index % 32u < 31u {{ tile[local_index] = 1u; }}
            workgroupBarrier();
            for (var start = 0u; start < 80000u; start += 8u) {{
                _ = tile[{side} + local_index % 31u];
            }}"
        );
        let report = report(LAUNCH, &body);
        assert_eq!(report.verdict, Verdict::Proved, "{report}");
        report.facts.workgroup_memory_written
    };
    assert!(is_written("start % 16u * 4u"));
    assert!(!is_written("start % 16u * 2u"));
    assert!(!is_written("(start + 1u) % 16u"));
    assert!(!is_written("start % 40u"));
}

#[test]
fn an_index_that_an_iteration_picks_is_judged_in_every_iteration() {
    let picking = |last: u32| {
        format!(
            "var places = array(local_index / 2u, 5u, local_index / 2u + {last}u);
            for (var i = 0u; i < 6u; i++) {{ _ = tile[places[i % 3u]]; }}"
        )
    };
    assert_summaries(
        LAUNCH,
        &[("safe", &picking(32)), ("out-of-bounds", &picking(33))],
    );
}

#[test]
fn a_launch_must_fit_the_device() {
    let text = format!(
        "{GLOBALS}@compute @workgroup_size(SIZE) fn main() {{ \
         _ = tile[0] + input[0] + output[0]; }}"
    );
    let kernel = Shader::parse("test.wgsl", &text)
        .unwrap()
        .kernel(None, &[("SIZE", 512.0)])
        .unwrap();
    let limited = |change: fn(&mut Limits)| {
        let mut limits = Limits::default();
        change(&mut limits);
        Launch::new().limits(limits)
    };
    let launches = [
        (
            Launch::new().workgroups([65_536, 1, 1]),
            "past the limit of 65535",
        ),
        (
            limited(|limits| limits.workgroup_invocations = 256),
            "256 invocations",
        ),
        (
            limited(|limits| limits.workgroup_bytes = 2_047),
            "2048 bytes of workgroup memory",
        ),
        (Launch::new().aliased("input", "output"), "share a buffer"),
    ];
    for (launch, words) in launches {
        let report = kernel.check(&launch).unwrap();
        assert_eq!(report.verdict, Verdict::Fault, "{report}");
        assert_eq!(report.findings[0].kind, Kind::Launch, "{report}");
        assert!(report.findings[0].message.contains(words), "{report}");
    }
    assert!(matches!(
        kernel.check(&Launch::new().set("nothing", 1)),
        Err(Error::Argument(_))
    ));
}
