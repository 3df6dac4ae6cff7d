//! A shader past a limit of size, nesting or work gets an answer: no hang, and no stack overflow.

use wgsure_check::{Error, Kind, Launch, Shader, Verdict};
use wgsure_check_testing::case::{Case, Folder, header};

fn kernel(globals: &str, body: &str) -> String {
    format!(
        "var<workgroup> tile: array<u32, 64>;\n{globals}\n@compute @workgroup_size(64)\nfn main(@builtin(local_invocation_index) me: u32) {{ var x = me; {body} }}"
    )
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(line).collect()
}

/// On a thread with little stack, as a build script or a test has.
fn answer(text: String) -> String {
    let check = move || match Shader::parse("big.wgsl", &text)
        .and_then(|shader| shader.kernel(None, &[]))
        .and_then(|kernel| kernel.check(&Launch::new().workgroups([4, 1, 1])))
    {
        Err(Error::Invalid(message)) => format!("invalid: {}", message.lines().next().unwrap()),
        Err(error @ (Error::EntryPoint(_) | Error::Argument(_))) => panic!("{error}"),
        outcome => {
            let report = outcome.unwrap_or_else(|error| {
                if let Error::Judged(report) = error {
                    *report
                } else {
                    unreachable!()
                }
            });
            assert_eq!(
                (
                    report.verdict,
                    report
                        .findings
                        .iter()
                        .any(|finding| finding.kind == Kind::Limit)
                ),
                (Verdict::Undecided, true),
                "{report}"
            );
            report
                .findings
                .iter()
                .map(|finding| finding.message.clone())
                .collect()
        }
    };
    std::thread::Builder::new()
        .stack_size(256 << 10)
        .spawn(check)
        .unwrap()
        .join()
        .unwrap()
}

#[test]
fn each_limit_is_named() {
    let chain = |count| {
        format!(
            "fn f0(x: u32) -> u32 {{ return x; }}\n{}",
            lines(count, |n| format!(
                "fn f{}(x: u32) -> u32 {{ return f{n}(x); }}\n",
                n + 1
            ))
        )
    };
    let doubling = format!(
        "fn f0(x: u32) {{ _ = tile[x]; }}\n{}",
        lines(40, |n| format!(
            "fn f{}(x: u32) {{ f{n}(x); f{n}(x ^ {n}u); }}\n",
            n + 1
        ))
    );
    let nested_type = format!(
        "struct S0 {{ x: u32 }}\n{}var<private> deep: S100;",
        lines(100, |n| format!("struct S{} {{ x: S{n} }}\n", n + 1))
    );
    let doubling_constant = format!(
        "const a0 = array(1, 1);{}",
        lines(30, |n| format!("const a{} = array(a{n}, a{n});", n + 1))
    );
    let doubling_struct = format!(
        "struct S0 {{ x: bool }} var<private> wide: S29;{}",
        lines(29, |n| format!("struct S{} {{ a: S{n}, b: S{n} }}", n + 1))
    );
    let nested_loops = |depth| {
        lines(depth, |n| {
            format!("for (var i{n} = 0u; i{n} < 1000u; i{n}++) {{ ")
        }) + "x++;"
            + &"}".repeat(depth)
    };
    let cases = [
        (kernel("", &"x++;".repeat(300_000)), "the limit is 1048576"),
        (
            kernel("", &format!("x = x{};", " + x".repeat(50_000))),
            "more than 1000 operators",
        ),
        (
            kernel(
                "",
                &format!("if x == 0u {{ }}{}", " else if x == 1u { }".repeat(5_000)),
            ),
            "`else if` branches",
        ),
        (
            kernel("", &format!("x = {}x{};", "(".repeat(900), ")".repeat(900))),
            "invalid",
        ),
        (
            kernel("", &format!("{}{}", "{".repeat(10_000), "}".repeat(10_000))),
            "invalid",
        ),
        (
            kernel(&chain(100), "x = f100(x);"),
            "calls nest more than 64 deep",
        ),
        (
            kernel(&chain(15_000), "x = f15000(x);"),
            "calls nest more than 64 deep",
        ),
        (kernel(&doubling, "f40(x);"), "steps"),
        (
            kernel(&nested_type, "_ = deep;"),
            "a type nests more than 64 deep",
        ),
        (
            kernel(&doubling_constant, "_ = a30[x % 2u];"),
            "too large to be read",
        ),
        (
            kernel(
                &doubling_constant
                    .replace(" a", " a·")
                    .replace("(a", "(a·")
                    .replace("a·rray", "array"),
                "_ = a·30[0];",
            ),
            "too large",
        ),
        (
            kernel(
                "const c = 1;",
                &("{ const c = array(c, c, c, c); ".repeat(15) + &"}".repeat(15)),
            ),
            "too large",
        ),
        (
            kernel(&doubling_struct, "_ = wide;"),
            "too large to be read",
        ),
        (
            kernel("", &"tile[x] = x + 1u;".repeat(50_000)),
            "too large to be read",
        ),
        (
            kernel(
                &lines(3_000, |n| {
                    format!("var<private> g{n}: u32; fn h{n}() {{ }}")
                }),
                "",
            ),
            "functions times",
        ),
        (
            kernel("", &nested_loops(40)),
            "loops nest more than 32 deep",
        ),
        (kernel("", &nested_loops(25)), "steps"),
        (
            kernel("", &("x = (x * x) ^ 5u;".repeat(5_000) + "_ = tile[x];")),
            "nested steps",
        ),
    ];
    for (text, words) in cases {
        let answer = answer(text);
        assert!(answer.contains(words), "`{words}` is not in: {answer}");
    }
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
