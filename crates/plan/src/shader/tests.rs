//! The linker, on a made-up library.

use crate::{Error, Grid, Library, Profile, Step};

const LIBRARY: Library = Library {
    folder: "made_up",
    read,
};

fn read(path: &str) -> Option<&'static str> {
    Some(match path {
        "main.wgsl" => {
            "// @import narrow.wgsl | wide.wgsl\n\
             // @import common.wgsl\n\
             // @constant ROWS: u32. The rows.\n\
             // @constant IS_LAST: bool\n\
             @compute @workgroup_size(ROWS * WIDTH + u32(IS_LAST)) fn main() {}\n"
        }
        "narrow.wgsl" => "// @import common.wgsl\nconst WIDTH = ONE;\n",
        "wide.wgsl" => "// @import common.wgsl\nconst WIDTH = 4u * ONE;\n",
        "common.wgsl" => "const ONE = 1u;\n",
        "imports_absent.wgsl" => "// @import absent.wgsl\n",
        "unknown_word.wgsl" => "// A comment comes first.\n// @include common.wgsl\n",
        "unknown_type.wgsl" => "// @constant SCALE: f32\n",
        "declares_twice.wgsl" => "// @constant ROWS: u32\n// @needs ROWS\n",
        "enables.wgsl" => {
            "// @import sound.wgsl | broken.wgsl\n\
             // @constant IS_BROKEN: bool\n\
             enable f16;\n\
             const_assert !IS_BROKEN;\n\
             @compute @workgroup_size(1) fn main() { _ = Sums(); _ = HALF; }\n"
        }
        "sound.wgsl" => {
            "enable f16;\n\
             enable wgpu_cooperative_matrix;\n\
             alias Sums = coop_mat8x8<f32, C>;\n\
             const HALF = 0.5h;\n"
        }
        "broken.wgsl" => {
            "enable f16;\n\
             enable wgpu_cooperative_matrix;\n\
             alias Sums = coop_mat8x8<f32, C>;\n\
             const HALF = undefined;\n"
        }
        _ => return None,
    })
}

fn step(path: &'static str) -> Step {
    Step::new(LIBRARY, path, Grid::line_of(1))
}

fn with_constants() -> Step {
    step("main.wgsl").constant("ROWS", 8).flag("IS_LAST", true)
}

fn with_choice() -> Step {
    step("main.wgsl").choose("wide.wgsl")
}

fn complete() -> Step {
    with_constants().choose("wide.wgsl")
}

#[track_caller]
fn assert_refused(step: Step, expected: &str) {
    match step.variant.program(&Profile::core()) {
        Err(Error::Shader(message)) => assert!(message.contains(expected), "{message}"),
        Err(other) => panic!("the error is of another kind: {other:?}"),
        Ok(_) => panic!("{} was linked", step.variant),
    }
}

#[test]
fn the_header_comes_first_and_each_chosen_file_once() {
    let sources = complete().variant.sources().unwrap();
    let names: Vec<&str> = sources.iter().map(|source| source.name.as_str()).collect();
    let expected = [
        "constants",
        "made_up/wide.wgsl",
        "made_up/common.wgsl",
        "made_up/main.wgsl",
    ];
    assert_eq!(names, expected);
    assert_eq!(sources[0].text, "const ROWS = 8u;\nconst IS_LAST = true;\n");
}

#[test]
fn the_constants_and_the_choice_reach_the_shader() {
    for (choice, invocations) in [("narrow.wgsl", 9), ("wide.wgsl", 33)] {
        let variant = with_constants().choose(choice).variant;
        let program = variant.program(&Profile::core()).unwrap();
        assert_eq!(program.kernel.workgroup_size(), [invocations, 1, 1]);
    }
}

#[test]
fn an_unknown_constant_is_refused() {
    let step = complete().constant("COLUMNS", 2);
    assert_refused(
        step,
        "made_up/main.wgsl: no file declares the constant `COLUMNS`",
    );
}

#[test]
fn a_repeated_constant_is_refused() {
    assert_refused(
        complete().constant("ROWS", 8),
        "repeats the constant `ROWS`",
    );
}

#[test]
fn a_missing_constant_is_refused() {
    assert_refused(
        with_choice().constant("ROWS", 8),
        "leaves out the constant `IS_LAST`",
    );
}

#[test]
fn a_mistyped_constant_is_refused() {
    let two_sizes = with_choice().constant("ROWS", 8).constant("IS_LAST", 1);
    assert_refused(two_sizes, "wrong type to the constant `IS_LAST`");
    let two_flags = with_choice().flag("ROWS", true).flag("IS_LAST", true);
    assert_refused(two_flags, "wrong type to the constant `ROWS`");
}

#[test]
fn a_choice_takes_exactly_one_alternative() {
    let expected = "must choose one of narrow.wgsl, wide.wgsl";
    assert_refused(with_constants(), expected);
    assert_refused(complete().choose("narrow.wgsl"), expected);
    assert_refused(complete().choose("wide.wgsl"), "chooses wide.wgsl twice");
}

#[test]
fn a_choice_that_nothing_offers_is_refused() {
    assert_refused(
        complete().choose("sound.wgsl"),
        "no import offers the choice sound.wgsl",
    );
    // This file is imported, but with no alternative.
    assert_refused(
        complete().choose("common.wgsl"),
        "no import offers the choice common.wgsl",
    );
}

#[test]
fn a_missing_file_is_refused() {
    assert_refused(step("absent.wgsl"), "there is no file absent.wgsl");
    assert_refused(step("imports_absent.wgsl"), "there is no file absent.wgsl");
}

#[test]
fn a_bad_declaration_is_refused_with_its_line() {
    assert_refused(
        step("unknown_word.wgsl"),
        "unknown_word.wgsl, line 2: `@include` is none of",
    );
    assert_refused(
        step("unknown_type.wgsl"),
        "line 1: `SCALE` needs the type `u32` or `bool`",
    );
    assert_refused(
        step("declares_twice.wgsl"),
        "line 2: `ROWS` is declared twice",
    );
}

#[test]
fn two_files_with_directives_are_joined() {
    let step = step("enables.wgsl")
        .choose("sound.wgsl")
        .flag("IS_BROKEN", false);
    let header = step.variant.sources().unwrap().remove(0).text;
    assert_eq!(
        header,
        "enable f16;\nenable wgpu_cooperative_matrix;\nconst IS_BROKEN = false;\n"
    );
    step.variant.program(&Profile::core()).unwrap();
}

#[test]
fn a_diagnostic_names_the_true_line_after_directives() {
    let in_import = step("enables.wgsl")
        .choose("broken.wgsl")
        .flag("IS_BROKEN", false);
    assert_refused(in_import, "made_up/broken.wgsl:4:14");
    let in_entry = step("enables.wgsl")
        .choose("sound.wgsl")
        .flag("IS_BROKEN", true);
    assert_refused(in_entry, "made_up/enables.wgsl:4:14");
}
