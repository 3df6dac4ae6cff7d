//! The kernel of `docs/worked-proof.md` gets the reports that the page shows.

use wgsure_check::{Launch, Report, Shader, Verdict};

const PAGE: &str = include_str!("../../../docs/worked-proof.md");
/// The flags that stand for [`launch_without_n`].
const FLAGS: &str = "--workgroups 7,7 --len input=10000 --len output=10000";

fn launch_without_n() -> Launch {
    Launch::new()
        .workgroups([7, 7, 1])
        .len("input", 10_000)
        .len("output", 10_000)
}

/// Returns the page's text from the line after `opening` to the end of that code block.
fn block_after(opening: &str) -> &'static str {
    let Some((_, rest)) = PAGE.split_once(&format!("{opening}\n")) else {
        panic!("the page should have the line `{opening}`");
    };
    let (block, _) = rest.split_once("\n```").unwrap();
    block
}

fn kernel_text() -> &'static str {
    block_after("```wgsl")
}

fn shown_output(file: &str, flags: &str) -> &'static str {
    block_after(&format!("$ wgsure check {file} {flags}"))
}

fn check(file: &str, text: &str, launch: &Launch) -> Report {
    let shader = Shader::parse(file, text).unwrap();
    shader.kernel(None, &[]).unwrap().check(launch).unwrap()
}

#[test]
fn the_kernel_is_proved() {
    let launch = launch_without_n().set("n", 100);
    let report = check("transpose.wgsl", kernel_text(), &launch);
    assert_eq!(report.verdict, Verdict::Proved);
    let shown = shown_output("transpose.wgsl", &format!("{FLAGS} --set n=100"));
    assert_eq!(report.to_string(), shown);
}

#[test]
fn without_its_barrier_it_is_a_fault() {
    let racy = kernel_text().replace("    workgroupBarrier();\n", "");
    let report = check("racy.wgsl", &racy, &launch_without_n().set("n", 100));
    assert_eq!(report.verdict, Verdict::Fault);
    let shown = shown_output("racy.wgsl", &format!("{FLAGS} --set n=100"));
    assert_eq!(report.to_string(), shown);
}

#[test]
fn without_its_size_it_is_undecided() {
    let report = check("transpose.wgsl", kernel_text(), &launch_without_n());
    assert_eq!(report.verdict, Verdict::Undecided);
    assert_eq!(report.findings.len(), 3);
    let text = report.to_string();
    let (first_finding, _) = text.split_once("\n\n").unwrap();
    assert_eq!(first_finding, shown_output("transpose.wgsl", FLAGS));
}
