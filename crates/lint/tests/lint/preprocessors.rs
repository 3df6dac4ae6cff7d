//! Shaders as WESL, naga_oil, vello and llama.cpp have them written. A finding must name the author's
//! own file, line and column.

use crate::Project;

const ENTRY: &str =
    "@compute @workgroup_size(64)\nfn main(@builtin(local_invocation_index) lane: u32)";

#[test]
fn wesl_imports_across_packages() {
    let app = format!(
        "import package::parts::{{tiles::{{put as place, Cell}}, unused::nothing}};
import base::cells;
{ENTRY} {{
    let cell: cells::Pair = Cell(lane, 0u);
    let tile = 1u;
    place(cell, tile + super::parts::tiles::ZERO);
    base::cells::out[lane] = constants::FILL;
}}"
    );
    let tiles = "import base::cells::Pair;
alias Cell = Pair;
const ZERO = 0u;
var<workgroup> tile: array<u32, 64>;
fn put(cell: Cell, shift: u32) {
    switch shift { default: { } }
    /* é */ tile[cell.first + shift] = u32(1e-3 + 0x1p4);
}";
    let cells = "public struct Pair { first: u32, second: u32 }
@group(0) @binding(0) var<storage, read_write> out: array<u32>;";
    let project = Project::of(&[
        ("app/Cargo.toml", "package = { name = 'app' }"),
        ("app/src/main-pass.wesl", &app),
        ("app/src/parts/tiles.wesl", tiles),
        ("base/Cargo.toml", "package = { name = 'base' }"),
        ("base/src/cells.wesl", cells),
    ]);
    assert_eq!(
        project.places("app -D FILL=7u --workgroups 1 --len out=63"),
        [
            "app/src/main-pass.wesl:8:5 out",
            "app/src/parts/tiles.wesl:7:13 tile",
        ]
    );
    project.assert_refused(
        "app",
        "main-pass.wesl:8:41: the constant `FILL` has no value",
    );
    std::fs::rename(project.path("base"), project.path("app/elsewhere")).unwrap();
    project.assert_refused("app/src -D FILL=7u", "cannot find the module `base::cells`");
    project.assert_status("app/src -D FILL=7u -I app/elsewhere", 1);
}

#[test]
fn linked_names_never_capture_each_other() {
    let root = format!(
        "import package::{{first, second}};
{ENTRY} {{
    let tile = min(lane, 3u);
    first::tile[lane] = first::min(tile);
    if lane < 4u {{ second::tile[tile] = 1u; }}
}}"
    );
    let project = Project::of(&[
        ("main.wesl", &root),
        (
            "first.wesl",
            "var<workgroup> tile: array<u32, 64>; fn min(x: u32) -> u32 { return x; }",
        ),
        ("second.wesl", "var<workgroup> tile: array<u32, 3>;"),
    ]);
    assert_eq!(project.places("main.wesl"), ["main.wesl:6:20 second_tile"]);
}

#[test]
fn wesl_conditions() {
    let text = format!(
        "struct Sizes {{ @if(WIDE) cells: array<u32, 65>, @else cells: array<u32, 64> }}
@if(!OFF) {{ var<workgroup> tile: Sizes; }}
fn at(lane: u32, @if(A || B) shift: u32) -> u32 {{
    @if(A && !B) {{ let index = lane + shift; }}
    @elif(B) let index = lane + 2u * shift;
    @else let index = lane;
    @if(false) if lane > 0u {{ return 99u; }} else {{ return 98u; }}
    return index;
}}
{ENTRY} {{
    @if(A || B) tile.cells[at(lane, 1u)] = 0u;
    @else tile.cells[at(lane)] = 0u;
}}"
    );
    let project = Project::of(&[("a.wesl", &text)]);
    for (defines, status) in [
        ("", 0),
        ("-D A", 1),
        ("-D A -D WIDE", 0),
        ("-D A -D WIDE=false", 1),
        ("-D A -D B -D WIDE", 1),
        ("-D OFF", 2),
    ] {
        project.assert_status(&format!("a.wesl {defines}"), status);
    }
    assert_eq!(project.places("a.wesl -D A"), ["a.wesl:12:17 tile"]);
}

#[test]
fn naga_oil() {
    let root = format!(
        "#import game::tiles::{{
    put,  // It stores.
    SIZE as N,
}}
#import game::tiles
#import \"shaders/steps.wgsl\"::STEP
const SHIFT: u32 = #{{SHIFT}}u * 2u;
{ENTRY} {{
#if SHIFT >= 2
    put(N - 1u + tiles::SIZE);
#else ifdef PLAIN
    put(lane);
#else
    put(lane * STEP + SHIFT + #SHIFT);
#endif
}}"
    );
    let tiles =
        "#define_import_path game::tiles\nconst SIZE = 64u;\nvar<workgroup> tile: array<u32, SIZE>;
virtual fn put(at: u32) { tile[at] = at; }";
    let project = Project::of(&[
        ("assets/shaders/pass.wgsl", &root),
        ("assets/shaders/steps.wgsl", "const STEP = 1u;"),
        ("library/anything.wgsl", tiles),
    ]);
    let check = |defines: &str| format!("assets -I library {defines}");
    project.assert_status(&check("-D SHIFT=0"), 0);
    project.assert_status(&check("-D SHIFT=1 -D PLAIN"), 0);
    project.assert_status(&check("-D SHIFT=2 -D PLAIN"), 1);
    assert_eq!(
        project.places(&check("-D SHIFT=1")),
        ["library/anything.wgsl:4:27 tile"]
    );
    project.assert_refused(&check(""), "pass.wgsl:7:20: `SHIFT` has no value");
}

#[test]
fn push_constants_are_immediates() {
    let shader = format!(
        "var<push_constant> push_constant: u32; var<workgroup> tile: array<u32, 64>;\n{ENTRY} {{ tile[lane + push_constant] = 0u; }}"
    );
    let project = Project::of(&[("old.wgsl", &shader)]);
    project.assert_status("--set push_constant=0", 0);
    project.assert_status("--set push_constant=1", 1);
}

#[test]
fn vello() {
    let root = format!(
        "#import config\n#import config\n{ENTRY} {{\n#ifndef small\n  tile[lane] = 0u;\n#endif // small\n}}"
    );
    let project = Project::of(&[
        ("shader/stage.wgsl", &root),
        (
            "shader/shared/config.wgsl",
            "var<workgroup> tile: array<u32, 8>;",
        ),
    ]);
    assert_eq!(project.places("shader"), ["shader/stage.wgsl:6:3 tile"]);
    project.assert_status("shader -D small", 0);
}

#[test]
fn llama_cpp() {
    let root = "#if defined(F16) || \\\r\n    defined(HALF)\r\nenable f16;\r\n#define TYPE f16\r\n#elif LEVEL * 2 > 3\r\n#error too high\r\n#else\r\n#define TYPE f32\r\n#endif\r
#define CELLS (WG_SIZE / 2)\r\n#include \"common.tmpl\"\r\n/*\r\n#endif\r\n*/\r
@compute @workgroup_size(WG_SIZE)\r\nfn main(@builtin(local_invocation_index) lane: u32) { let x: TYPE = 1; tile[lane] = x; }\r\n";
    let project = Project::of(&[
        ("op.wgsl", root),
        ("common.tmpl", "var<workgroup> tile: array<TYPE, CELLS>;"),
    ]);
    assert_eq!(
        project.places("op.wgsl -D WG_SIZE=256 -D HALF"),
        ["op.wgsl:16:72 tile"]
    );
    project.assert_refused(
        "op.wgsl -D WG_SIZE=8 -D LEVEL=2",
        "op.wgsl:6:1: #error too high",
    );
    project.assert_refused(
        "op.wgsl",
        "no definition in scope for identifier: `WG_SIZE`",
    );

    // A plain file that declares the name keeps its own.
    project.write(
        "plain.wgsl",
        b"const WG_SIZE = 1u; @compute @workgroup_size(WG_SIZE) fn main() {}",
    );
    project.assert_status("plain.wgsl -D WG_SIZE=4096", 0);
}

#[test]
fn broken_and_runaway_files_are_refused_with_their_place() {
    let doubling =
        String::from_iter((0..40).map(|level| format!("#define M{level} M{0} M{0}\n", level + 1)));
    let refusals = [
        ("\n#ifdef A\n", "a.wgsl:2:1: this has no `#endif`"),
        ("#else\n", "has no `#if`"),
        ("#if 1 / 0\n#endif", "divides by zero"),
        ("#include \"a.wgsl\"\n", "look for a cycle"),
        ("#include \"missing.wgsl\"", "cannot find `missing.wgsl`"),
        ("#define SQUARE(x) x * x", "has parameters"),
        ("#line 4", "no directive"),
        ("@else const A = 1;", "follows no `@if`"),
        ("import package::a::{b;", "not valid WESL"),
        (
            "import package::b::f;\nvar<private> x = f;",
            "a.wgsl:1:17: cannot find the module `package::b`",
        ),
        (&format!("{doubling}M0"), "too deeply or grows too long"),
        (
            &format!("import x::y; const A = {}1;", "(".repeat(100_000)),
            "nests too deeply",
        ),
    ];
    for (text, words) in refusals {
        Project::of(&[("a.wgsl", text)]).assert_refused("a.wgsl", words);
    }
}
