//! Shaders on which the checker's uniformity analysis is compared with a browser's.

use fastrand::Rng;

const DECLARATIONS: &str = "enable subgroups;
struct Ids { @builtin(workgroup_id) group: vec3u, @builtin(global_invocation_id) at: vec3u }
@group(0) @binding(0) var<uniform> given: vec4u;
@group(0) @binding(1) var<storage> input: array<u32>;
@group(0) @binding(2) var<storage, read_write> output: array<u32>;
@group(0) @binding(3) var picture: texture_2d<u32>;
@group(0) @binding(4) var canvas: texture_storage_2d<r32uint, read_write>;
var<workgroup> tile: array<u32, 4>;
var<workgroup> counter: atomic<u32>;
var<private> own: u32;
fn wait() { workgroupBarrier(); }
fn wait_if(x: u32) { if x > 1u { workgroupBarrier(); } }
fn wait_on(p: ptr<function, u32>) { if *p > 1u { workgroupBarrier(); } }
fn first(x: u32, y: u32) -> u32 { return x; }
fn sign_of(x: u32) -> u32 { if x > 0u { return 1u; } return 0u; }
fn put(p: ptr<function, u32>, x: u32) { *p = x; }
fn put_if(p: ptr<function, u32>, x: u32) { if x > 0u { *p = 1u; } }
fn peek() -> u32 { return own; }
@diagnostic(off, subgroup_uniformity) fn add_anyhow(x: u32) -> u32 { return subgroupAdd(x); }
@compute @workgroup_size(64)
fn main(@builtin(local_invocation_index) lane: u32, @builtin(num_workgroups) groups: vec3u,
        @builtin(subgroup_size) width: u32, @builtin(subgroup_id) subgroup: u32, ids: Ids) {
var a = 0u; var b = 0u; var pair = vec2u();";

/// Statements, each with whether browsers accept it.
pub const CASES: &[(bool, &str)] = &[
    (
        true,
        "if given.x > 0u && input[groups.x] > width { wait(); }",
    ),
    (
        true,
        "if arrayLength(&output) > textureDimensions(canvas).x { wait(); }",
    ),
    (true, "wait_if(textureLoad(picture, vec2(0), 0).x);"),
    (false, "wait_if(textureLoad(canvas, vec2(0)).x);"),
    (false, "wait_if(output[0]);"),
    (false, "wait_if(peek());"),
    (false, "wait_if(atomicLoad(&counter));"),
    (false, "wait_if(ids.group.x);"),
    (false, "if lane < 64u { wait(); }"),
    (false, "wait_if(lane - lane);"),
    (true, "wait_if(workgroupUniformLoad(&tile[given.x]));"),
    (false, "_ = workgroupUniformLoad(&tile[lane / 64u]);"),
    (true, "wait_if(first(given.x, lane));"),
    (false, "wait_if(sign_of(lane));"),
    (true, "a = lane; a = 2u; wait_on(&a);"),
    (true, "a = lane; put(&a, 2u); wait_if(a);"),
    (false, "put_if(&a, lane); wait_if(a);"),
    (false, "pair.x = lane; wait_if(pair.y);"),
    (true, "if lane == 0u { output[0] = 1u; } wait();"),
    (false, "if lane > 64u { return; } wait();"),
    (true, "for (a = 0u; a < lane; a++) { } wait();"),
    (
        false,
        "for (a = 0u; a < 4u; a++) { wait(); if lane > 64u { break; } }",
    ),
    (false, "for (a = 0u; a < 4u; a++) { wait_if(b); b = lane; }"),
    (
        true,
        "switch lane { case 0u: { break; } default: { a = 1u; } } wait();",
    ),
    (true, "a = subgroupAdd(lane);"),
    (false, "if lane < 64u { a = subgroupAdd(lane); }"),
    (true, "if lane < 64u { a = add_anyhow(lane); }"),
    (true, "if subgroup == 0u { a = subgroupAdd(lane); }"),
    (
        false,
        "if subgroupMax(lane) > 0u { a = subgroupAdd(lane); }",
    ),
    (false, "wait_if(subgroupMax(lane));"),
    (false, "a = subgroupShuffleXor(lane, lane & 1u);"),
];

/// Returns the shader whose entry point has these statements.
pub fn shader(statements: &str) -> String {
    format!("{DECLARATIONS}\n{statements}\n}}\n")
}

/// Draws statements. The same seed gives the same.
pub fn random_statements(seed: u64) -> String {
    block(&mut Rng::with_seed(seed), 3, false)
}

fn value(rng: &mut Rng) -> String {
    const MOSTLY_UNIFORM: [&str; 9] = [
        "a",
        "b",
        "a",
        "b",
        "pair.y",
        "given.x",
        "input[a]",
        "groups.y",
        "workgroupUniformLoad(&tile[0])",
    ];
    const VARYING: [&str; 6] = [
        "lane",
        "lane",
        "tile[0]",
        "subgroup",
        "subgroupAdd(lane)",
        "subgroupExclusiveAdd(a)",
    ];
    match rng.u32(..12) {
        0 | 1 => VARYING[rng.usize(..VARYING.len())].into(),
        2 => format!("first({}, {})", value(rng), value(rng)),
        3 => format!("sign_of({})", value(rng)),
        _ => MOSTLY_UNIFORM[rng.usize(..MOSTLY_UNIFORM.len())].into(),
    }
}

fn block(rng: &mut Rng, depth: u32, is_in_loop: bool) -> String {
    let count = rng.u32(1..=3);
    String::from_iter((0..count).map(|_| statement(rng, depth, is_in_loop) + " "))
}

fn statement(rng: &mut Rng, depth: u32, is_in_loop: bool) -> String {
    let variable = if rng.bool() { "a" } else { "b" };
    let first = value(rng);
    let second = value(rng);
    let choice = rng.u32(..if depth == 0 { 12 } else { 20 });
    let mut inner = |is_in_loop| block(rng, depth - 1, is_in_loop);
    match choice {
        0 | 1 => format!("{variable} = {first};"),
        2 => format!("pair.x = {first};"),
        3 => format!("put(&{variable}, {first});"),
        4 => format!("put_if(&{variable}, {first});"),
        5 => format!("wait_on(&{variable});"),
        6 => "_ = subgroupAdd(1u);".into(),
        7 if is_in_loop => format!("if {first} > 3u {{ break; }}"),
        8 if is_in_loop => format!("if {first} > 3u {{ continue; }}"),
        9 => format!("if {first} > 3u {{ return; }}"),
        7..=11 => "wait();".into(),
        12 | 13 => format!("if {first} > 1u {{ {} }}", inner(is_in_loop)),
        14 => format!(
            "if {first} > 1u && {second} > 1u {{ {} }} else {{ {} }}",
            inner(is_in_loop),
            inner(is_in_loop)
        ),
        15 => format!(
            "switch {first} {{ case 1u, 2u: {{ {} }} default: {{ {} }} }}",
            inner(is_in_loop),
            inner(is_in_loop)
        ),
        16 | 17 => format!("for (var i = 0u; i < {first}; i++) {{ {} }}", inner(true)),
        18 => format!(
            "loop {{ {} continuing {{ break if {first} > 1u; }} }}",
            inner(true)
        ),
        _ => format!("while {first} > 1u {{ {} }}", inner(true)),
    }
}
