//! A shader past a limit of size, nesting or work gets an answer that names the limit. It makes
//! the checker neither hang nor overflow its stack.

use wgsure_check::{Error, Kind, Launch, Report, Shader, Verdict};
use wgsure_check_testing::case::{Case, Folder, header};

/// A build script or a test may have this little stack.
const SMALL_STACK_BYTES: usize = 256 << 10;

/// Joins the text that `piece` gives for each number below `count`.
fn repeated(count: usize, piece: impl Fn(usize) -> String) -> String {
    (0..count).map(piece).collect()
}

/// Checks a kernel from a thread with a small stack.
fn check(globals: &str, body: &str) -> Result<Report, Error> {
    let text = format!(
        "var<workgroup> tile: array<u32, 64>;
        {globals}
        @compute @workgroup_size(64)
        fn main(@builtin(local_invocation_index) local_index: u32) {{
            var x = local_index;
            {body}
        }}"
    );
    let check = move || {
        let kernel = Shader::parse("big.wgsl", &text)?.kernel(None, &[])?;
        kernel.check(&Launch::new().workgroups([4, 1, 1]))
    };
    let thread = std::thread::Builder::new().stack_size(SMALL_STACK_BYTES);
    thread.spawn(check).unwrap().join().unwrap()
}

/// Asserts that a kernel is undecided because of a limit, and that a finding has `words`.
#[track_caller]
fn assert_limit(words: &str, globals: &str, body: &str) {
    let report = match check(globals, body) {
        Ok(report) => report,
        Err(Error::Judged(report)) => *report,
        Err(error) => panic!("{error}"),
    };
    let findings = &report.findings;
    let names_limit = findings
        .iter()
        .any(|finding| finding.message.contains(words));
    assert_eq!(report.verdict, Verdict::Undecided, "{report}");
    assert!(
        findings.iter().any(|finding| finding.kind == Kind::Limit),
        "{report}"
    );
    assert!(names_limit, "`{words}` is not in: {report}");
}

#[test]
fn long_text() {
    assert_limit("the limit is 1048576", "", &"x++;".repeat(300_000));
    assert_limit(
        "too large to be read",
        "",
        &"tile[x] = x + 1u;".repeat(50_000),
    );
    let pairs = repeated(3_000, |n| {
        format!("var<private> g{n}: u32; fn h{n}() {{ }}")
    });
    assert_limit("functions times", &pairs, "");
}

#[test]
fn long_chains() {
    let sum = format!("x = x{};", " + x".repeat(50_000));
    assert_limit("more than 1000 operators", "", &sum);
    let branches = format!("if x == 0u {{ }}{}", " else if x == 1u { }".repeat(5_000));
    assert_limit("`else if` branches", "", &branches);
    let deep_index = "x = (x * x) ^ 5u;".repeat(5_000) + "_ = tile[x];";
    assert_limit("nested steps", "", &deep_index);
}

#[test]
fn naga_refuses_deep_brackets() {
    let parentheses = format!("x = {}x{};", "(".repeat(900), ")".repeat(900));
    let braces = format!("{}{}", "{".repeat(10_000), "}".repeat(10_000));
    for body in [parentheses, braces] {
        assert!(matches!(check("", &body), Err(Error::Invalid(_))));
    }
}

#[test]
fn deep_or_many_calls() {
    for depth in [100, 15_000] {
        let callers = repeated(depth, |n| {
            format!("fn f{}(x: u32) -> u32 {{ return f{n}(x); }}\n", n + 1)
        });
        let chain = format!("fn f0(x: u32) -> u32 {{ return x; }}\n{callers}");
        assert_limit(
            "calls nest more than 64 deep",
            &chain,
            &format!("x = f{depth}(x);"),
        );
    }
    let callers = repeated(40, |n| {
        format!("fn f{}(x: u32) {{ f{n}(x); f{n}(x ^ {n}u); }}\n", n + 1)
    });
    let doubling = format!("fn f0(x: u32) {{ _ = tile[x]; }}\n{callers}");
    assert_limit("steps", &doubling, "f40(x);");
}

#[test]
fn deep_or_wide_types() {
    let wrappers = repeated(100, |n| format!("struct S{} {{ x: S{n} }}\n", n + 1));
    let deep = format!("struct S0 {{ x: u32 }}\n{wrappers}var<private> deep: S100;");
    assert_limit("a type nests more than 64 deep", &deep, "_ = deep;");

    let pairs = repeated(29, |n| format!("struct S{} {{ a: S{n}, b: S{n} }}", n + 1));
    let wide = format!("struct S0 {{ x: bool }} var<private> wide: S29;{pairs}");
    assert_limit("too large to be read", &wide, "_ = wide;");
}

#[test]
fn constants_that_double_in_size() {
    let doubling = |name: &str| {
        let pairs = repeated(30, |n| {
            format!("const {name}{} = array({name}{n}, {name}{n});", n + 1)
        });
        format!("const {name}0 = array(1, 1);{pairs}")
    };
    assert_limit("too large to be read", &doubling("a"), "_ = a30[x % 2u];");
    // A character outside ASCII must not hide a name from the estimate, and nor must shadowing.
    assert_limit("too large", &doubling("a·"), "_ = a·30[0];");
    let shadowing = "{ const c = array(c, c, c, c); ".repeat(15) + &"}".repeat(15);
    assert_limit("too large", "const c = 1;", &shadowing);
}

#[test]
fn deep_loops() {
    let nested = |depth| {
        let headers = repeated(depth, |n| {
            format!("for (var i{n} = 0u; i{n} < 1000u; i{n}++) {{ ")
        });
        format!("{headers}x++;{}", "}".repeat(depth))
    };
    assert_limit("loops nest more than 32 deep", "", &nested(40));
    assert_limit("steps", "", &nested(25));
}

/// Without one budget for the whole check, each of these takes minutes or gigabytes.
#[test]
fn short_kernels_that_run_away_get_an_answer() {
    for case in Case::all_in(Folder::Runaway) {
        let report = case.report();
        let is_right = match header(&case.text, "expect") {
            "not-fault" => report.verdict != Verdict::Fault,
            "not-proved" => report.verdict != Verdict::Proved,
            other => panic!("{}: unknown expectation `{other}`", case.name),
        };
        assert!(
            is_right && !report.to_string().contains("panicked"),
            "{report}"
        );
    }
}
