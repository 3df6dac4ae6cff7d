//! Snapshots of what a user reads: the report on each faulty case, and on examples of each kind of
//! finding at each of its severities.
//!
//! After a change of wording, run these tests with `INSTA_UPDATE=always` and read the difference in
//! `snapshots/`. A report holds no folder and no time, so it is the same on every machine.

use wgsure_check::{Kind, Limits, Severity};
use wgsure_check_testing::case::{Case, Folder};

const GLOBALS: &str = "\
struct Params { n: u32 }
@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage> input: array<u32>;
@group(0) @binding(2) var<storage, read_write> output: array<u32>;
@group(0) @binding(3) var picture: texture_storage_2d<rgba8unorm, write>;
var<workgroup> tile: array<u32, 64>;
var<workgroup> total: atomic<u32>;
override WIDTH = 64u;
fn set_both(a: ptr<function, u32>, b: ptr<function, u32>) { *a = 1u; *b = 2u; }";

/// This launch leaves `params.n` unset.
const LAUNCH: &str = "--workgroups 2 --len input=128 --len output=128";

/// Makes a case of an entry point with these statements, one to a line.
fn case(flags: &str, statements: &[&str]) -> Case {
    let body = statements.join("\n    ");
    let text = format!(
        "// args: {flags}
{GLOBALS}
@compute @workgroup_size(WIDTH)
fn main(@builtin(local_invocation_index) i: u32, @builtin(global_invocation_id) id: vec3u) {{
    {body}
}}"
    );
    Case::new("example.wgsl", &text)
}

fn assert_snapshot(name: &str, text: &str) {
    let mut settings = insta::Settings::clone_current();
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    settings.bind(|| insta::assert_snapshot!(name, text));
}

/// The reports on examples of one kind of finding, which make one snapshot.
struct Examples {
    kind: Kind,
    text: String,
}

impl Examples {
    fn of(kind: Kind) -> Self {
        Self {
            kind,
            text: String::new(),
        }
    }

    /// Adds a report. It must have the finding that it stands for, so that an update of the
    /// snapshots cannot lose one.
    #[track_caller]
    fn add(&mut self, severity: Severity, title: &str, case: &Case) {
        let report = case.report();
        let has_finding = report
            .findings
            .iter()
            .any(|finding| finding.kind == self.kind && finding.severity == severity);
        assert!(has_finding, "no {severity}[{}] in:\n{report}", self.kind);
        self.text += &format!("### {title}\n\n{report}\n\n");
    }

    #[track_caller]
    fn error(&mut self, title: &str, statements: &[&str]) {
        self.add(Severity::Error, title, &case(LAUNCH, statements));
    }

    #[track_caller]
    fn undecided(&mut self, title: &str, statements: &[&str]) {
        self.add(Severity::Undecided, title, &case(LAUNCH, statements));
    }

    #[track_caller]
    fn warning(&mut self, title: &str, statements: &[&str]) {
        self.add(Severity::Warning, title, &case(LAUNCH, statements));
    }

    fn assert_snapshot(&self) {
        assert_snapshot(&format!("kind-{}", self.kind), &self.text);
    }
}

fn with_limits(mut case: Case, change: fn(&mut Limits)) -> Case {
    let mut limits = Limits::default();
    change(&mut limits);
    case.launch = case.launch.limits(limits);
    case
}

#[test]
fn faulty_cases() {
    for folder in [Folder::Cases, Folder::Faults] {
        for case in Case::all_in(folder) {
            if let Some(stem) = case.name.strip_suffix(".bad.wgsl") {
                assert_snapshot(&format!("case-{stem}"), &case.report().to_string());
            }
        }
    }
}

#[test]
fn out_of_bounds() {
    let mut examples = Examples::of(Kind::OutOfBounds);
    examples.error("One past the end", &["_ = tile[i + 1u];"]);
    examples.error("An unsigned index that wraps", &["_ = tile[i - 1u];"]);
    examples.error("A negative index", &["_ = tile[i32(i) - 1];"]);
    examples.error("A constant index", &["_ = tile[64];"]);
    examples.error("An index that is loaded", &["_ = tile[input[i]];"]);
    examples.error(
        "In a loop",
        &[
            "for (var k = 0u; k < 100u; k++) {",
            "    _ = tile[3u * k];",
            "}",
        ],
    );
    examples.undecided("An index that was not given", &["_ = tile[params.n];"]);
    examples.undecided(
        "An index in range that is computed in floats",
        &["_ = tile[u32(sqrt(f32(i)))];"],
    );
    let loaded = ["_ = tile[input[i]];"];
    examples.add(Severity::Undecided, "In a lint", &case("", &loaded));
    let allowed = case(&format!("{LAUNCH} --allow out-of-bounds:tile"), &loaded);
    examples.add(Severity::Warning, "Allowed", &allowed);
    examples.assert_snapshot();
}

#[test]
fn race() {
    let mut examples = Examples::of(Kind::Race);
    examples.error("Two writes", &["tile[i / 2u] = i;"]);
    examples.error(
        "A write and a read",
        &["tile[i] = i;", "_ = tile[63u - i];"],
    );
    examples.error(
        "In storage",
        &["output[id.x] = i;", "_ = output[id.x ^ 1u];"],
    );
    examples.error("Between workgroups", &["output[i] = id.x;"]);
    examples.error("A scatter", &["output[input[id.x] % 128u] = id.x;"]);
    examples.undecided(
        "A stride that was not given",
        &["tile[i * params.n % 64u] = i;"],
    );
    examples.undecided(
        "Distinct indices that are computed in floats",
        &["tile[u32(round(sqrt(f32(i * i)))) % 64u] = i;"],
    );
    let allowed = case(&format!("{LAUNCH} --allow race"), &["tile[i / 2u] = i;"]);
    examples.add(Severity::Warning, "Allowed", &allowed);
    examples.assert_snapshot();
}

#[test]
fn same_value_race() {
    let mut examples = Examples::of(Kind::SameValueRace);
    examples.warning("Every invocation writes a constant", &["tile[0] = 1u;"]);
    examples.assert_snapshot();
}

#[test]
fn unordered_atomic() {
    let mut examples = Examples::of(Kind::UnorderedAtomic);
    examples.warning(
        "A counter is reset with no barrier",
        &[
            "if i == 0u { atomicStore(&total, 0u); }",
            "atomicAdd(&total, i);",
        ],
    );
    examples.assert_snapshot();
}

#[test]
fn divergent_barrier() {
    let mut examples = Examples::of(Kind::DivergentBarrier);
    let early_return = ["if id.x >= 100u { return; }", "workgroupBarrier();"];
    examples.error("After an early return", &early_return);
    examples.error(
        "In both branches",
        &[
            "if i < 32u {",
            "    workgroupBarrier();",
            "} else {",
            "    workgroupBarrier();",
            "}",
        ],
    );
    examples.error(
        "After an endless loop",
        &["while i == 9u { }", "workgroupBarrier();"],
    );
    examples.error(
        "A pointer that is not uniform",
        &["_ = workgroupUniformLoad(&tile[i]);"],
    );
    examples.undecided(
        "After a loop that may not end",
        &[
            "for (var k = i; k != 0u; k += 2u) { }",
            "workgroupBarrier();",
        ],
    );
    examples.undecided(
        "Under a bound that was not given",
        &["if id.x >= params.n { return; }", "workgroupBarrier();"],
    );
    let allowed = case(
        &format!("{LAUNCH} --allow divergent-barrier"),
        &early_return,
    );
    examples.add(Severity::Warning, "Allowed", &allowed);
    examples.assert_snapshot();
}

#[test]
fn launch() {
    let mut examples = Examples::of(Kind::Launch);
    let reads = ["_ = tile[0] + input[0] + output[0];"];
    let too_many = case("--workgroups 65536 --len input=1 --len output=1", &reads);
    examples.add(Severity::Error, "Too many workgroups", &too_many);
    let too_wide = case(&format!("{LAUNCH} --override WIDTH=2048"), &reads);
    examples.add(Severity::Error, "Too many invocations", &too_wide);

    let fits = case(LAUNCH, &reads);
    let small_device = with_limits(fits.clone(), |limits| {
        limits.workgroup_bytes = 128;
        limits.storage_binding_bytes = Some(256);
        limits.storage_buffers = Some(1);
    });
    examples.add(Severity::Error, "Too much memory", &small_device);
    let aliased = Case {
        launch: fits.launch.clone().aliased("input", "output"),
        ..fits.clone()
    };
    examples.add(Severity::Error, "One buffer that is bound twice", &aliased);
    let no_default = Case {
        text: fits.text.replace("WIDTH = 64u", "WIDTH: u32"),
        ..fits
    };
    examples.add(
        Severity::Undecided,
        "An override with no value",
        &no_default,
    );
    examples.assert_snapshot();
}

#[test]
fn not_covered() {
    let mut examples = Examples::of(Kind::NotCovered);

    examples.undecided("Aliased pointers", &["var x = 0u;", "set_both(&x, &x);"]);
    examples.assert_snapshot();
}

#[test]
fn limit() {
    let mut examples = Examples::of(Kind::Limit);
    let long_sum = format!("_ = i{};", " + i".repeat(2_000));
    examples.undecided("A long expression, before parsing", &[&long_sum]);
    let mut nested_loops = vec!["for (var k = 0u; k < 1000u; k++) {"; 40];
    nested_loops.extend(["}"; 40]);
    examples.undecided("Deeply nested loops", &nested_loops);
    examples.assert_snapshot();
}

#[test]
fn long_loop() {
    let mut examples = Examples::of(Kind::LongLoop);
    let on_limited_driver = |statement| {
        with_limits(case(LAUNCH, &[statement]), |limits| {
            limits.loop_iterations = Some(65_535);
        })
    };
    let long = on_limited_driver("for (var k = 0u; k < 100000u; k++) { }");
    examples.add(Severity::Warning, "A known trip count", &long);
    let unbounded = on_limited_driver("while input[i] != 0u { }");
    examples.add(Severity::Warning, "No known trip count", &unbounded);
    let wrapped = case(LAUNCH, &["for (var k = 0u; k < i - 1u; k++) { }"]);
    examples.add(Severity::Warning, "A count that has wrapped", &wrapped);
    examples.assert_snapshot();
}

#[test]
fn proofs_with_their_facts_and_assumptions() {
    let reversal = [
        "tile[i] = input[id.x];",
        "workgroupBarrier();",
        "output[id.x] = tile[63u - i];",
    ];
    let cases = [
        case(LAUNCH, &reversal),
        case("", &reversal),
        case(LAUNCH, &["_ = tile[63u / (i & 1u)];"]),
        case(
            LAUNCH,
            &[
                "for (var k = i; k < params.n; k += 64u) { }",
                "workgroupBarrier();",
            ],
        ),
        Case::read(Folder::Cases, "subgroup_dot.ok.wgsl"),
    ];
    let reports = cases.map(|case| case.report().to_string());
    assert_snapshot("proofs", &reports.join("\n\n"));
}

#[test]
fn invalid_wgsl() {
    let errors = ["let x = ;", "_ = tiles[i];", "let x: f32 = i;"].map(|statement| {
        let Err(error) = case(LAUNCH, &[statement]).kernel() else {
            panic!("`{statement}` should be refused");
        };
        error.to_string()
    });
    assert_snapshot("invalid", &errors.join("\n\n"));
}
