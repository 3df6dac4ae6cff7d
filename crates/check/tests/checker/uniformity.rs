//! WGSL's uniformity rules, under WebGPU's limits. `cargo xtask tint` shows these shaders to a browser.

use wgsure_check::{Kind, Launch, Limits, Shader};
use wgsure_check_testing::uniformity::{CASES, random_statements, shader};

fn is_accepted(text: &str, limits: Limits) -> bool {
    let kernel = Shader::parse("case.wgsl", text)
        .unwrap()
        .kernel(None, &[])
        .unwrap();
    // With no workgroups, nothing else is looked at.
    let report = kernel
        .check(&Launch::new().workgroups([0; 3]).limits(limits))
        .unwrap();
    report
        .findings
        .iter()
        .all(|finding| finding.kind != Kind::NonUniform)
}

#[test]
fn each_case_is_judged_as_browsers_judge_it() {
    for &(is_valid, statements) in CASES {
        assert_eq!(
            is_accepted(&shader(statements), Limits::webgpu()),
            is_valid,
            "{statements}"
        );
        assert!(
            is_accepted(&shader(statements), Limits::default()),
            "{statements}"
        );
    }
}

/// With `WGSURE_EXPORT_UNIFORMITY`, this writes each shader to that folder, named for its verdict.
#[test]
fn random_shaders_get_both_verdicts() {
    let folder = std::env::var_os("WGSURE_EXPORT_UNIFORMITY").map(std::path::PathBuf::from);
    let count = if folder.is_some() { 3_000 } else { 100 };
    let fixed = CASES.iter().map(|(_, statements)| statements.to_string());
    let mut accepted = 0;
    for (number, statements) in fixed.chain((0..count).map(random_statements)).enumerate() {
        let text = shader(&statements);
        let is_valid = is_accepted(&text, Limits::webgpu());
        accepted += u64::from(is_valid);
        if let Some(folder) = &folder {
            let verdict = if is_valid { "accepted" } else { "rejected" };
            std::fs::write(folder.join(format!("{number}.{verdict}")), text).unwrap();
        }
    }
    assert!(
        (count / 5..count).contains(&accepted),
        "{accepted} of {count}"
    );
}
