//! Kernels at the edges of the checker's model, which would tempt it into a false proof, a false
//! fact or a false fault.

use wgsure_check::{Error, Kind, Launch, Limits, Report, Shader, Verdict};
use wgsure_check_testing::case::{Case, summary};

const GLOBALS: &str = "
    struct Params { n: u32, scale: f32, pair: vec2f, half: f16 }
    @group(0) @binding(0) var<uniform> params: Params;
    @group(0) @binding(1) var<storage> input: array<u32>;
    @group(0) @binding(2) var<storage, read_write> output: array<u32>;
    @group(0) @binding(3) var<storage> weights: array<u32, 16>;
    @group(1) @binding(0) var layers: binding_array<texture_2d<f32>, 4>;
    @group(1) @binding(1) var samplers: binding_array<sampler, 4>;
    var<workgroup> tile: array<u32, 64>;
    var<workgroup> flag: u32;
    var<workgroup> total: atomic<u32>;
    var<private> own: array<u32, 2>;
    fn set_then_read(a: ptr<function, u32>, b: ptr<function, u32>) -> u32 { *a = 1u; return *b; }
    fn read_then_set(a: ptr<function, u32>, b: ptr<function, u32>) -> u32 {
        return set_then_read(b, a);
    }
    fn read_both(a: ptr<function, u32>, b: ptr<function, u32>) -> u32 { return min(*a, *b); }
    fn first_own() -> u32 { return own[0]; }
    fn set_then_read_own(a: ptr<private, u32>) -> u32 { *a = 1u; return first_own(); }
    fn set_own_then_read(a: ptr<private, u32>) -> u32 { own[0] = 1u; return *a; }
    fn read_with_own(a: ptr<private, u32>) -> u32 { return min(*a, first_own()); }
    fn hang_if(hangs: bool) { if hangs { loop { } } }
";
/// This launch leaves `params` unset.
const LAUNCH: &str = "--workgroups 2 --len input=128 --len output=128";

fn case(args: &str, body: &str) -> Case {
    let subgroup = if body.contains("subgroup_index") {
        ", @builtin(subgroup_id) subgroup_index: u32"
    } else {
        ""
    };
    let text = format!(
        "// args: {args}
        enable f16, wgpu_binding_array;{GLOBALS}
        @compute @workgroup_size(64)
        fn main(@builtin(local_invocation_index) lane: u32,
                @builtin(global_invocation_id) id: vec3u{subgroup}) {{
            {body}
        }}"
    );
    Case::new("test.wgsl", &text)
}

fn report(args: &str, body: &str) -> Report {
    case(args, body).report()
}

#[track_caller]
fn assert_summaries(args: &str, cases: &[(&str, &str)]) {
    crate::assert_each_summary(cases, |body| report(args, body));
}

/// Asserts that the kernel is proved under one assumption, whose text has `words`.
#[track_caller]
fn assert_assumes(body: &str, words: &str) -> Report {
    let report = report(LAUNCH, body);
    assert_eq!(report.verdict, Verdict::Proved, "{report}");
    assert_eq!(report.assumptions.len(), 1, "{report}");
    assert!(report.assumptions[0].contains(words), "{report}");
    report
}

#[test]
fn an_assumption_is_not_lost_in_workgroup_memory() {
    let body = "tile[lane] = subgroup_index; workgroupBarrier(); \
     output[id.x] = weights[tile[63u - lane]];";
    let conditional = assert_assumes(body, "subgroups are full");
    assert!(!conditional.facts.indices_in_range);
    let unconditional = report(
        LAUNCH,
        &body.replace("= subgroup_index", "= subgroup_index % 16u"),
    );
    assert!(
        unconditional.assumptions.is_empty() && unconditional.facts.indices_in_range,
        "{unconditional}"
    );
}

#[test]
fn no_fact_rests_on_arithmetic_that_a_back_end_does_otherwise() {
    for index in [
        "clamp(lane, input[lane], 63u)",
        "input[lane] % (input[0] & 63u)",
        "63u / (lane & 1u)",
    ] {
        let report = assert_assumes(&format!("output[id.x] = tile[{index}];"), "what WGSL says");
        assert!(!report.facts.indices_in_range, "{report}");
    }
    assert_assumes("output[id.x / (input[0] & 1u)] = lane;", "what WGSL says");
    let indices = [
        "clamp(input[lane], 3u, 63u)",
        "min(clamp(lane, input[lane], 63u), 63u)",
        "lane % (input[0] % 64u + 1u)",
    ];
    for index in indices {
        let report = report(
            LAUNCH,
            &format!("output[id.x] = tile[{index}] + lane / input[1];"),
        );
        assert!(
            report.assumptions.is_empty() && report.facts.indices_in_range,
            "{report}"
        );
    }
}

#[test]
fn no_fact_rests_on_a_signed_dot_that_overflows() {
    let overflowing = [
        // A product overflows, and wraps to 0.
        "dot(vec2i(4 * i32(lane), i32(lane)), vec2i(1 << 30, 1))",
        // Only the first partial sum overflows.
        "dot(vec3i(0x7fffffff, i32(lane), -0x7fffffff), vec3i(1))",
    ];
    for index in overflowing {
        let report = assert_assumes(&format!("output[id.x] = tile[{index}];"), "signed `dot`");
        assert!(!report.facts.indices_in_range, "{report}");
    }
    let harmless = [
        "dot(vec2i(i32(lane % 8u), i32(lane / 8u)), vec2i(1, 8))",
        "dot(vec2i(i32(lane % 8u) - 7, 63), vec2i(i32(input[lane] % 9u), 1))",
        "dot(vec2u(4u * lane, lane), vec2u(1u << 30u, 1u))",
        "u32(dot(vec2i(i32(input[lane])), vec2i(i32(input[0])))) % 64u",
    ];
    for index in harmless {
        let report = report(LAUNCH, &format!("output[id.x] = tile[{index}];"));
        assert!(
            report.assumptions.is_empty() && report.facts.indices_in_range,
            "{index}\n{report}"
        );
    }
}

#[test]
fn an_allowed_barrier_hides_no_other_race() {
    const BOTH: &str = "divergent-barrier, race";
    assert_summaries(
        &format!("{LAUNCH} --allow divergent-barrier"),
        &[
            (
                BOTH,
                "if input[lane] == 0u { workgroupBarrier(); } output[0] = id.x;",
            ),
            (
                BOTH,
                "if lane < 32u { workgroupBarrier(); } else { workgroupBarrier(); } \
                 tile[lane % 32u] = lane;",
            ),
            (
                BOTH,
                "for (var i = 0u; i <= lane; i++) { workgroupBarrier(); } flag = lane;",
            ),
            (
                BOTH,
                "if lane > 40u { return; } workgroupBarrier(); tile[lane] = 1u; \
                 _ = tile[lane + 1u];",
            ),
            (
                "divergent-barrier",
                "if input[lane] == 0u { tile[lane] = 1u; workgroupBarrier(); \
                 _ = tile[63u - lane]; }",
            ),
        ],
    );
}

#[test]
fn an_allowance_names_a_variable_that_exists() {
    let kernel = case(LAUNCH, "var own: array<u32, 4>; own[lane] = 1u;")
        .kernel()
        .unwrap();
    let allowing = |name| kernel.check(&Launch::new().allow(Kind::OutOfBounds, Some(name)));
    assert_eq!(allowing("own").unwrap().verdict, Verdict::Proved);
    assert_eq!(allowing("tile").unwrap().verdict, Verdict::Fault);
    assert!(matches!(allowing("onw"), Err(Error::Argument(message)) if message.contains("`onw`")));
}

#[test]
fn an_index_into_an_array_of_bindings_is_checked() {
    assert_summaries(
        LAUNCH,
        &[
            (
                "out-of-bounds",
                "_ = textureSampleLevel(layers[lane], samplers[0], vec2f(), 0.0);",
            ),
            ("out-of-bounds", "_ = textureDimensions(layers[input[0]]);"),
        ],
    );
}

#[test]
fn workgroup_memory_is_counted_as_wgsl_lays_it_out() {
    assert_takes_bytes(4_000, "alias T = array<bool, 1000>;");
    assert_takes_bytes(1_600, "alias T = array<vec3<bool>, 100>;");
    assert_takes_bytes(4_096, "struct T { @size(4096) value: u32 }");
    assert_takes_bytes(2_048, "struct T { a: u32, @align(1024) b: u32 }");
    assert_takes_bytes(
        64,
        "struct S { @align(32) a: u32 } struct T { x: u32, s: S }",
    );
    assert_takes_bytes(
        3_200,
        "struct S { a: bool, b: bool, c: vec4f } alias T = array<S, 100>;",
    );
    assert_takes_bytes(
        8_000,
        "struct S { a: array<bool, 100>, @size(400) b: u32 } alias T = array<S, 10>;",
    );
}

/// Asserts that a workgroup variable of type `T` fits a limit of `bytes`, and no smaller one.
#[track_caller]
fn assert_takes_bytes(bytes: u32, declarations: &str) {
    let text = format!(
        "{declarations} var<workgroup> v: T; @compute @workgroup_size(1) fn main() {{ _ = v; }}"
    );
    let shader = Shader::parse("test.wgsl", &text).unwrap();
    let kernel = shader.kernel(None, &[]).unwrap();
    let verdict_within = |bytes| {
        let mut limits = Limits::default();
        limits.workgroup_bytes = bytes;
        kernel.check(&Launch::new().limits(limits)).unwrap().verdict
    };
    assert_eq!(verdict_within(bytes - 1), Verdict::Fault);
    assert_eq!(verdict_within(bytes), Verdict::Proved);
}

#[test]
fn a_uniform_load_takes_one_pointer() {
    assert_summaries(
        LAUNCH,
        &[
            (
                "divergent-barrier",
                "_ = workgroupUniformLoad(&tile[lane / 63u]);",
            ),
            (
                "divergent-barrier",
                "let place = &tile[input[lane] % 64u]; _ = workgroupUniformLoad(place);",
            ),
            (
                "safe",
                "_ = workgroupUniformLoad(&tile[id.x / 64u + input[0] % 4u]);",
            ),
        ],
    );
    let varying = report(LAUNCH, "_ = workgroupUniformLoad(&tile[lane]);");
    assert!(varying.to_string().contains("the pointer of this"));
}

#[test]
fn every_invocation_leaves_the_loops_before_a_barrier() {
    const UNDECIDED: &str = "undecided divergent-barrier";
    let search = "var lo = 0u; var hi = 128u;
        while lo < hi { let mid = (lo + hi) / 2u;
            if input[mid] < lane { lo = mid + 1u; } else { hi = mid; } }";
    let loops = [
        (
            "divergent-barrier",
            "var i = lane; while i != 0u { i |= 1u; }",
        ),
        ("divergent-barrier", "hang_if(lane == 9u);"),
        (
            "divergent-barrier",
            "switch lane { case 3u: { loop { } } default: { } }",
        ),
        ("divergent-barrier", "while input[lane] != 0u { }"),
        ("divergent-barrier", &search.replace("mid + 1u", "mid")),
        (UNDECIDED, "for (var i = lane; i != 0u; i += 2u) { }"),
        (UNDECIDED, "for (var i = input[lane]; i > 0u; i -= 2u) { }"),
        (
            UNDECIDED,
            "for (var i = lane; i < 0xffffffffu; i += 2u) { }",
        ),
        (
            UNDECIDED,
            "var x = input[lane] | 0x80000000u; while x > (input[0] & 255u) { \
             x = u32(i32(x) >> 1u); }",
        ),
        (
            UNDECIDED,
            "while !atomicCompareExchangeWeak(&total, 1u, 2u).exchanged { }",
        ),
        ("safe", search),
        (
            "safe",
            "var i = lane; var j = 0u; while i < 64u && j < 64u { if input[i] < input[j] { i++; \
             } else { j++; } }",
        ),
        (
            "safe",
            "var bits = input[lane]; while bits != 0u { bits &= bits - 1u; }",
        ),
        (
            "safe",
            "var a = lane; var b = input[lane]; while b != 0u { let r = a % b; a = b; b = r; }",
        ),
        ("safe", "while input[0] != 0u { }"),
    ];
    for (expected, body) in loops {
        let before_barrier = format!("{body} workgroupBarrier();");
        let between_barriers =
            format!("for (var j = 0u; j < 99u; j++) {{ workgroupBarrier(); {body} }}");
        let after_barrier = format!("workgroupBarrier(); {body}");
        for (expected, body) in [
            (expected, before_barrier),
            (expected, between_barriers),
            ("safe", after_barrier),
        ] {
            // Some of these loops also earn a warning for their length.
            let mut report = report(LAUNCH, &body);
            report
                .findings
                .retain(|finding| finding.kind != Kind::LongLoop);
            assert_eq!(summary(&report), expected, "{body}\n{report}");
        }
    }
}

#[test]
fn a_proof_lists_what_it_assumes_of_loops_before_a_barrier() {
    let strided = "for (var i = lane; i < params.n; i += 64u) { } workgroupBarrier();";
    assert_assumes(strided, "overflows");
    let retry = "loop { let old = atomicLoad(&total); \
     if atomicCompareExchangeWeak(&total, old, old * 3u).exchanged { break; } }";
    assert_assumes(&format!("{retry} workgroupBarrier();"), "compare-exchange");
    assert_assumes(
        "while atomicAdd(&total, 1u) < 500u { } workgroupBarrier();",
        "keeps rising",
    );
    let bounded = report(&format!("{LAUNCH} --set params.n=1000"), strided);
    assert!(bounded.assumptions.is_empty());
    let lint = report("", strided);
    assert!(
        lint.verdict == Verdict::Proved && lint.to_string().contains("ends of the loops"),
        "{lint}"
    );
}

#[test]
fn a_fault_needs_no_value_that_was_left_unset() {
    const UNDECIDED: &str = "undecided out-of-bounds";
    let shared = |value| {
        format!("if lane == 0u {{ flag = {value}; }} _ = input[workgroupUniformLoad(&flag) - 1u];")
    };
    assert_summaries(
        &format!("{LAUNCH} --set params.pair.x=1"),
        &[
            (UNDECIDED, &shared("params.n")),
            (UNDECIDED, &shared("params.n - 1000u")),
            (UNDECIDED, &shared("u32(params.scale)")),
            (
                UNDECIDED,
                "let pair = params.pair; _ = input[u32(pair.y) - 1u];",
            ),
            (UNDECIDED, "_ = input[subgroupMax(params.n) - 1u];"),
            (
                UNDECIDED,
                "atomicMax(&total, params.n); workgroupBarrier(); \
                 _ = input[atomicLoad(&total) - 1u];",
            ),
            (
                UNDECIDED,
                "for (var i = 0u; i < 99u; i++) { if i == 3u && params.n > 0u { break; } \
                 _ = tile[i]; }",
            ),
            (
                UNDECIDED,
                "if input[lane] < params.n { _ = tile[input[lane]]; }",
            ),
            (UNDECIDED, "_ = tile[input[lane] % params.n];"),
            (
                "out-of-bounds",
                &format!(
                    "if params.scale > 0.0 {{ output[id.x] = 1u; }} {}",
                    shared("0u")
                ),
            ),
            (
                "out-of-bounds",
                &format!("output[id.x] = params.n; {}", shared("0u")),
            ),
            (
                "out-of-bounds",
                "if lane < params.n { output[id.x] = 1u; } _ = tile[input[lane]];",
            ),
        ],
    );
    let unset = report(LAUNCH, &shared("params.n"));
    assert!(unset.to_string().contains("when params.n = 0"));
    assert_summaries(
        &format!("{LAUNCH} --set params.n=0"),
        &[("out-of-bounds", &shared("params.n"))],
    );
    assert_summaries(
        "--workgroups 2 --len input=128",
        &[(UNDECIDED, &shared("arrayLength(&output)"))],
    );
    assert_summaries(
        &format!("{LAUNCH} --set params.half=1"),
        &[(UNDECIDED, &shared("u32(params.half)"))],
    );
    assert_summaries(
        &format!("{LAUNCH} --set params.half=200"),
        &[("out-of-bounds", &shared("u32(params.half)"))],
    );
}

#[test]
fn a_fault_that_earlier_iterations_can_avoid_needs_data() {
    let report = report(
        LAUNCH,
        "for (var i = 0u; i < 99u; i++) { if i == 3u && input[0] > 0u { break; } _ = tile[i]; }",
    );
    assert!(
        report.verdict == Verdict::Fault && report.findings[0].needs_data,
        "{report}"
    );
}

#[test]
fn the_replay_rounds_and_saturates_as_wgsl_does() {
    let values = [
        ("u32(big)", 4_294_967_040u32),
        ("u32(i32(big))", 2_147_483_520),
        ("u32(i32(-big))", 0x8000_0000),
        ("u32(f16(2049u + zero))", 2_048),
        ("u32(2048.0h + f16(zero + 1u))", 2_048),
        ("u32(f16(f32(zero) + 4099.0))", 4_100),
        ("u32(i16(f16(zero + 60000u)))", 32_752),
    ];
    for (value, expected) in values {
        let body = format!("var big = 1e20f; var zero = 0u; _ = tile[{value}];");
        let text = case(LAUNCH, &body)
            .text
            .replace("enable f16", "enable f16, wgpu_int16");
        let report = Case::new("test.wgsl", &text).report();
        let index = report.findings[0]
            .witness
            .as_ref()
            .and_then(|witness| witness.index);
        assert_eq!(index, Some(expected.into()), "{value}");
    }
}

#[test]
fn a_loop_that_the_driver_may_cut_takes_the_facts_with_it() {
    let within = |iterations| {
        let case = case(
            LAUNCH,
            "var i = 1000u; while i > 0u { i--; } output[id.x] = tile[i];",
        );
        let mut limits = Limits::default();
        limits.loop_iterations = Some(iterations);
        case.kernel()
            .unwrap()
            .check(&case.launch.limits(limits))
            .unwrap()
    };
    let whole = within(1_001);
    assert!(whole.findings.is_empty(), "{whole}");
    assert!(whole.facts.indices_in_range, "{whole}");
    let cut = within(1_000);
    assert_eq!(cut.verdict, Verdict::Proved, "{cut}");
    assert_eq!(summary(&cut), "long-loop", "{cut}");
    assert!(!cut.facts.indices_in_range, "{cut}");
}

/// With references, each index below is 1. HLSL copies pointer arguments in and out, and there
/// the index is 100.
#[test]
fn a_variable_that_a_call_writes_under_one_of_two_names_is_not_proved() {
    assert_summaries(
        LAUNCH,
        &[
            (
                "undecided not-covered",
                "var x = 100u; _ = tile[set_then_read(&x, &x)];",
            ),
            (
                "undecided not-covered",
                "var x = 100u; _ = tile[read_then_set(&x, &x)];",
            ),
            (
                "undecided not-covered",
                "var x = array(100u, 100u); _ = tile[set_then_read(&x[0], &x[0])];",
            ),
            (
                "undecided not-covered",
                "own[0] = 100u; _ = tile[set_then_read_own(&own[0])];",
            ),
            (
                "undecided not-covered",
                "own[0] = 100u; _ = tile[set_own_then_read(&own[0])];",
            ),
            (
                "safe",
                "var x = 100u; var y = 1u; _ = tile[set_then_read(&x, &y)];",
            ),
            ("safe", "var x = 1u; _ = tile[read_both(&x, &x)];"),
            ("safe", "own[0] = 1u; _ = tile[read_with_own(&own[0])];"),
        ],
    );
}
