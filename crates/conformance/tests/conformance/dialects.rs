//! Kernels in forms that a compiler gets wrong are rewritten for it, and compute what they did
//! before.

use crate::unrolling::check_compiled_module;
use crate::{cases_of, class_named, dispatches};
use std::collections::HashSet;
use wgsure::check::{Launch, Shader, Verdict};
use wgsure::internal::with_profile;
use wgsure::{Gpu, KernelOptions};
use wgsure_conformance::Size;
use wgsure_plan::rewrite::{Dialect, rewritten};

const INVOCATIONS: usize = 8;

/// Each runs in a loop of unknown length, with `i` and `j` below 4 and `x` new each time, and
/// leaves `result`.
const STORES: [&str; 17] = [
    "v[i] = x; result += dot(v, WEIGHTS);",
    "v[i32(i)] += x; result += dot(v, WEIGHTS);",
    "m[i] = vec4f(x); result += dot(m * WEIGHTS, WEIGHTS.wzyx);",
    "m[i][j] = x; result += dot(m * WEIGHTS, WEIGHTS.wzyx);",
    "var narrow = mat3x2f(); narrow[i % 3u][j % 2u] = x; result += dot(narrow * WEIGHTS.xyz, WEIGHTS.zw);",
    "s.list[i] = x; result += s.list[j] + 2.0 * s.list[0];",
    "s.grid[i][j] = x; result += s.grid[j][i] + s.grid[1][2];",
    "s.inner[i].vectors[j][i] = x; s.inner[j].vector[i] += 1.0; result += dot(s.inner[i].vectors[j] + s.inner[1].vector, WEIGHTS);",
    "many[i].list[j] = x; result += many[j].list[i] + many[i].list[0];",
    "own.list[i] = x; own.inner[j].vector[i] = x; result += own.list[j] + dot(own.inner[i].vector, WEIGHTS);",
    "result += raise(&s.list[i], x) + s.list[j];",
    "result += raise_own(&own.grid[i][j], x) + own.grid[j][i];",
    "fill(&m[i], j, x); fill(&s.inner[j].vector, i, x); result += dot(m[j] + s.inner[i].vector, WEIGHTS);",
    "for (var k = 0u; k < 4u && raise(&many[i].list[j], 1.0) < x; k++) { result += 1.0; }",
    "put(&s, i, x); result += s.list[j];",
    "vectors[lane][i] = x; workgroupBarrier(); result += dot(vectors[j], WEIGHTS); workgroupBarrier();",
    "group.grid[lane / 4u][(lane + round) % 4u] = x; workgroupBarrier(); result += group.grid[i % 2u][j]; workgroupBarrier();",
];

fn kernel_with_store(store: &str) -> String {
    format!(
        "struct Inner {{ vector: vec4f, vectors: array<vec4f, 4> }}
        struct Nest {{ list: array<f32, 4>, grid: array<array<f32, 4>, 4>, inner: array<Inner, 4> }}
        struct Short {{ list: array<f32, 4> }}
        const WEIGHTS = vec4f(1.0, 3.0, 7.0, 13.0);
        @group(0) @binding(0) var<storage> input: array<u32>;
        @group(0) @binding(1) var<storage, read_write> output: array<f32>;
        var<private> own: Nest;
        var<workgroup> vectors: array<vec4f, {INVOCATIONS}>;
        var<workgroup> group: Nest;
        fn raise(place: ptr<function, f32>, by: f32) -> f32 {{ *place += by; return *place; }}
        fn raise_own(place: ptr<private, f32>, by: f32) -> f32 {{ *place += by; return *place; }}
        fn fill(vector: ptr<function, vec4f>, at: u32, value: f32) {{ (*vector)[at % 4u] = value; }}
        fn put(nest: ptr<function, Nest>, at: u32, value: f32) {{ (*nest).list[at] = value; }}
        @compute @workgroup_size({INVOCATIONS})
        fn main(@builtin(local_invocation_index) lane: u32) {{
            var v: vec4f;
            var m: mat4x4f;
            var s: Nest;
            var many: array<Short, 4>;
            var result = 0.0;
            for (var round = 0u; round < arrayLength(&input); round++) {{
                let i = (input[round] + lane) % 4u;
                let j = (input[round] / 4u + lane / 2u) % 4u;
                let x = f32(1u + round + lane);
                {store}
            }}
            output[lane] = result;
        }}"
    )
}

/// Each reads one of the finite values in `vector`, which are 1 to 3, by the variable indices `i`
/// and `j`.
const LOADS: [&str; 9] = [
    "result = vector[i];",
    "var v = vector; result = v[i32(i)];",
    "own = vector; result = own[i];",
    "result = mat2x4f(vector.xxxx, vector)[j][i];",
    "var m = mat2x4f(vector.xxxx, vector); result = m[j][i];",
    "var m = array(mat2x4f(), mat2x4f(vector.xxxx, vector)); let column = m[j][j]; result = column[i];",
    "var m = mat4x2f(vector.xx, vector.yy, vector.zz, vector.ww); result = m[i].y;",
    "group[lane] = mat2x4f(vector.xxxx, vector); workgroupBarrier(); result = group[7u - lane][j][i];",
    "result = given[j][i];",
];

fn kernel_with_load(load: &str) -> String {
    format!(
        "@group(0) @binding(0) var<storage> input: array<u32>;
        @group(0) @binding(1) var<storage, read_write> output: array<f32>;
        @group(0) @binding(2) var<uniform> given: mat2x4f;
        var<private> own: vec4f;
        var<workgroup> group: array<mat2x4f, {INVOCATIONS}>;
        @compute @workgroup_size({INVOCATIONS})
        fn main(@builtin(local_invocation_index) lane: u32) {{
            let vector = given[1];
            let i = 1u + lane % 3u;
            let j = min(input[0], 1u);
            var result: f32;
            {load}
            output[lane] = result;
        }}"
    )
}

const BUILT_INS_IN_STRUCT: &str = "
    struct Place { @builtin(subgroup_size) size: u32, @builtin(subgroup_invocation_id) lane: u32 }
    struct Group { @builtin(num_subgroups) count: u32, @builtin(subgroup_id) id: u32 }
    @group(0) @binding(0) var<storage> input: array<u32>;
    @group(0) @binding(1) var<storage, read_write> output: array<f32>;
    @compute @workgroup_size(8)
    fn main(place: Place, @builtin(local_invocation_index) index: u32, group: Group) {
        if index == 7u { return; }
        output[index] = f32(input[0] + place.lane + 10u * group.id + 100u * group.count + 1000u * place.size);
    }";

const ALIASES: &str = "
    alias Bits = vec4u;
    alias Pair = array<f32, 2>;
    @group(0) @binding(0) var<storage> input: array<u32>;
    @group(0) @binding(1) var<storage, read_write> output: array<f32>;
    @compute @workgroup_size(8)
    fn main(@builtin(local_invocation_index) index: u32) {
        var bits = Bits();
        var pair = Pair();
        var others = array<f32, 2>();
        bits.x = input[index];
        pair[index % 2u] = 1.0;
        others[index / 4u] = 2.0;
        pair = Pair(pair[1], pair[0]);
        others = array<f32, 2>(others[1], others[0]);
        output[index] = f32(max(bits, vec4u()).x) + pair[0] + others[1];
    }";

/// A kernel in a form that some compiler gets wrong.
pub struct AwkwardKernel {
    pub name: &'static str,
    text: String,
}

impl AwkwardKernel {
    /// Returns the module as it is compiled in `dialect`.
    pub fn module(&self, dialect: Dialect) -> naga::Module {
        rewritten(
            &naga::front::wgsl::parse_str(&self.text).unwrap(),
            0,
            dialect,
        )
    }
}

pub fn awkward_kernels(dialect: Dialect) -> Vec<AwkwardKernel> {
    let mut kernels = Vec::new();
    for name in STORES {
        let text = kernel_with_store(name);
        kernels.push(AwkwardKernel { name, text });
    }
    for name in LOADS {
        let text = kernel_with_load(name);
        kernels.push(AwkwardKernel { name, text });
    }
    kernels.push(AwkwardKernel {
        name: "values of aliases",
        text: ALIASES.into(),
    });
    if dialect == Dialect::Dxc {
        kernels.push(AwkwardKernel {
            name: "subgroup built-ins in structs",
            text: BUILT_INS_IN_STRUCT.into(),
        });
    }
    kernels
}

fn run(gpu: &Gpu, text: &str) -> Vec<f32> {
    let input = gpu
        .tensor(&[5_u32, 14, 3, 3, 8, 1, 11, 6, 12], [9])
        .unwrap();
    let mut output = gpu.zeros::<f32>([INVOCATIONS]).unwrap();
    let kernel = gpu
        .kernel_with(text, &KernelOptions::new().strict(true))
        .unwrap();
    let mut call = kernel.bind("input", &input).bind("output", &mut output);
    if text.contains("given") {
        call = call.uniform("given", &[[f32::NAN; 4], [f32::INFINITY, 1.0, 2.0, 3.0]]);
    }
    call.dispatch_workgroups([1; 3]).unwrap();
    output.to_vec().unwrap()
}

#[test]
fn rewritten_kernels_compute_the_same() {
    let gpu = crate::gpu();
    let mut cases = Vec::from_iter(STORES.map(|store| (Dialect::Fxc, kernel_with_store(store))));
    cases.push((Dialect::Dxc, ALIASES.into()));
    if gpu.info().features.contains(&"subgroups") {
        cases.push((Dialect::Dxc, BUILT_INS_IN_STRUCT.into()));
    }
    for (dialect, text) in cases {
        let expected = run(&gpu, &text);
        assert!(expected.iter().any(|&value| value != expected[0]), "{text}");
        let rewriting = with_profile(&gpu, |profile| profile.dialect = dialect).unwrap();
        assert_eq!(run(&rewriting, &text), expected, "{text}");
    }
}

#[test]
fn an_infinity_stays_in_its_own_component() {
    let gpu = with_profile(&crate::gpu(), |profile| profile.dialect = Dialect::Fxc).unwrap();
    for load in LOADS {
        assert_eq!(
            run(&gpu, &kernel_with_load(load)),
            [1.0, 2.0, 3.0, 1.0, 2.0, 3.0, 1.0, 2.0],
            "{load}"
        );
    }
}

#[test]
fn a_pointer_to_part_of_a_variable_reaches_that_part() {
    let store = "raise(&s.list[2], 1.0); raise_own(&own.grid[1][3], 10.0); fill(&m[3], 1u, 100.0);
                 result = s.list[2] + own.grid[1][3] + m[3].y + s.list[1] + own.grid[3][1] + m[1].w;";
    assert_eq!(
        run(&crate::gpu(), &kernel_with_store(store)),
        [9.0 + 90.0 + 100.0; INVOCATIONS]
    );
}

/// In particular, a store into one element of a shared array has not become a store of all of it.
#[test]
fn rewritten_kernels_are_proved_again() {
    let launch = Launch::new()
        .workgroups([1; 3])
        .len("input", 9)
        .len("output", INVOCATIONS as u32);
    for dialect in [Dialect::Fxc, Dialect::Dxc] {
        for AwkwardKernel { name, text } in awkward_kernels(dialect) {
            let kernel = Shader::from_files(&[("kernel.wgsl", &text)])
                .unwrap()
                .kernel(None, &[])
                .unwrap();
            let module = rewritten(kernel.module(), 0, dialect);
            let report = kernel.rewritten(module).unwrap().check(&launch).unwrap();
            assert_eq!(report.verdict, Verdict::Proved, "{name}\n{report}");
        }
    }
}

#[test]
fn rewritten_built_in_kernels_are_proved_again() {
    let cases = cases_of(&[Size::Tiny]);
    // No built-in kernel has a form that DXC gets wrong, so its class is one that unrolls.
    for (class, dialect) in [("lavapipe", Dialect::Fxc), ("intel", Dialect::Dxc)] {
        let device = class_named(class).on_dx12(dialect);
        let mut seen = HashSet::new();
        let mut rewritten_variants = 0;
        for dispatch in dispatches(&cases, &device) {
            if seen.insert(dispatch.variant.clone())
                && let Some(report) = check_compiled_module(&dispatch)
            {
                assert!(
                    report.verdict == Verdict::Proved && report.facts.indices_in_range,
                    "{report}"
                );
                rewritten_variants += 1;
            }
        }
        assert!(
            rewritten_variants > 0,
            "nothing was rewritten for {dialect:?}"
        );
    }
}
