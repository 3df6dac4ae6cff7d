//! Kernels in forms that a compiler gets wrong are rewritten for it, and compute what they did before.

use std::collections::HashSet;
use wgsure::check::{Launch, Shader, Verdict};
use wgsure::internal::{Dialect, Profile, rewritten, samples, with_profile};
use wgsure::{Gpu, KernelOptions};

const INVOCATIONS: usize = 8;

/// Each runs in a loop of unknown length, with `i` and `j` below 4 and `x` new each time, and leaves `result`.
const STORES: [&str; 17] = [
    "v[i] = x; result += dot(v, WEIGHTS);",
    "v[i32(i)] += x; result += dot(v, WEIGHTS);",
    "m[i] = vec4f(x); result += dot(m * WEIGHTS, WEIGHTS.wzyx);",
    "m[i][j] = x; result += dot(m * WEIGHTS, WEIGHTS.wzyx);",
    "var narrow = mat3x2f(); narrow[i % 3u][j % 2u] = x; result += dot(narrow * WEIGHTS.xyz, WEIGHTS.zw);",
    "s.list[i] = x; result += s.list[j] + 2.0 * s.list[0];",
    "s.grid[i][j] = x; result += s.grid[j][i] + s.grid[1][2];",
    "s.inner[i].quads[j][i] = x; s.inner[j].quad[i] += 1.0; result += dot(s.inner[i].quads[j] + s.inner[1].quad, WEIGHTS);",
    "many[i].list[j] = x; result += many[j].list[i] + many[i].list[0];",
    "own.list[i] = x; own.inner[j].quad[i] = x; result += own.list[j] + dot(own.inner[i].quad, WEIGHTS);",
    "result += raise(&s.list[i], x) + s.list[j];",
    "result += raise_own(&own.grid[i][j], x) + own.grid[j][i];",
    "fill(&m[i], j, x); fill(&s.inner[j].quad, i, x); result += dot(m[j] + s.inner[i].quad, WEIGHTS);",
    "for (var k = 0u; k < 4u && raise(&many[i].list[j], 1.0) < x; k++) { result += 1.0; }",
    "put(&s, i, x); result += s.list[j];",
    "quads[lane][i] = x; workgroupBarrier(); result += dot(quads[j], WEIGHTS); workgroupBarrier();",
    "team.grid[lane / 4u][(lane + round) % 4u] = x; workgroupBarrier(); result += team.grid[i % 2u][j]; workgroupBarrier();",
];

fn kernel_with_store(store: &str) -> String {
    format!(
        "struct Inner {{ quad: vec4f, quads: array<vec4f, 4> }}
        struct Nest {{ list: array<f32, 4>, grid: array<array<f32, 4>, 4>, inner: array<Inner, 4> }}
        struct Short {{ list: array<f32, 4> }}
        const WEIGHTS = vec4f(1.0, 3.0, 7.0, 13.0);
        @group(0) @binding(0) var<storage> input: array<u32>;
        @group(0) @binding(1) var<storage, read_write> output: array<f32>;
        var<private> own: Nest;
        var<workgroup> quads: array<vec4f, {INVOCATIONS}>;
        var<workgroup> team: Nest;
        fn raise(place: ptr<function, f32>, by: f32) -> f32 {{ *place += by; return *place; }}
        fn raise_own(place: ptr<private, f32>, by: f32) -> f32 {{ *place += by; return *place; }}
        fn fill(quad: ptr<function, vec4f>, at: u32, value: f32) {{ (*quad)[at % 4u] = value; }}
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

/// Each reads one of the finite values in `quad`, which are 1 to 3, by the variable indices `i` and `j`.
const LOADS: [&str; 9] = [
    "result = quad[i];",
    "var v = quad; result = v[i32(i)];",
    "own = quad; result = own[i];",
    "result = mat2x4f(quad.xxxx, quad)[j][i];",
    "var m = mat2x4f(quad.xxxx, quad); result = m[j][i];",
    "var m = array(mat2x4f(), mat2x4f(quad.xxxx, quad)); let column = m[j][j]; result = column[i];",
    "var m = mat4x2f(quad.xx, quad.yy, quad.zz, quad.ww); result = m[i].y;",
    "team[lane] = mat2x4f(quad.xxxx, quad); workgroupBarrier(); result = team[7u - lane][j][i];",
    "result = given[j][i];",
];

fn kernel_with_load(load: &str) -> String {
    format!(
        "@group(0) @binding(0) var<storage> input: array<u32>;
        @group(0) @binding(1) var<storage, read_write> output: array<f32>;
        @group(0) @binding(2) var<uniform> given: mat2x4f;
        var<private> own: vec4f;
        var<workgroup> team: array<mat2x4f, {INVOCATIONS}>;
        @compute @workgroup_size({INVOCATIONS})
        fn main(@builtin(local_invocation_index) lane: u32) {{
            let quad = given[1];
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
    struct Team { @builtin(num_subgroups) count: u32, @builtin(subgroup_id) id: u32 }
    @group(0) @binding(0) var<storage> input: array<u32>;
    @group(0) @binding(1) var<storage, read_write> output: array<f32>;
    @compute @workgroup_size(8)
    fn main(place: Place, @builtin(local_invocation_index) index: u32, team: Team) {
        if index == 7u { return; }
        output[index] = f32(input[0] + place.lane + 10u * team.id + 100u * team.count + 1000u * place.size);
    }";

fn awkward_kernels(dialect: Dialect) -> Vec<(String, String)> {
    let mut kernels =
        Vec::from_iter(STORES.map(|store| (store.to_string(), kernel_with_store(store))));
    kernels.extend(LOADS.map(|load| (load.to_string(), kernel_with_load(load))));
    if dialect == Dialect::Dxc {
        kernels.push((
            "subgroup built-ins in structs".into(),
            BUILT_INS_IN_STRUCT.into(),
        ));
    }
    kernels
}

/// Each by name, as it is compiled in `dialect`.
pub fn awkward_modules(dialect: Dialect) -> Vec<(String, naga::Module)> {
    let module = |text: &str| rewritten(&naga::front::wgsl::parse_str(text).unwrap(), 0, dialect);
    awkward_kernels(dialect)
        .into_iter()
        .map(|(name, text)| (name, module(&text)))
        .collect()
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
    if gpu.info().features.contains(&"subgroups") {
        cases.push((Dialect::Dxc, BUILT_INS_IN_STRUCT.into()));
    }
    for (dialect, text) in cases {
        let expected = run(&gpu, &text);
        assert!(expected.iter().any(|&value| value != expected[0]), "{text}");
        assert_eq!(
            run(
                &with_profile(&gpu, |profile| profile.dialect = dialect).unwrap(),
                &text
            ),
            expected,
            "{text}"
        );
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
        for (name, text) in awkward_kernels(dialect) {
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
    let (_, software) = Profile::classes().pop().unwrap();
    for dialect in [Dialect::Fxc, Dialect::Dxc] {
        let profile = software.clone().on_dx12(dialect);
        let mut seen = HashSet::new();
        for launch in samples(&profile, 1)
            .unwrap()
            .iter()
            .flat_map(|sample| sample.rehearse(&profile).unwrap())
        {
            let module = launch.module();
            if format!("{module:?}") != format!("{:?}", launch.kernel().module())
                && seen.insert(launch.variant.clone())
            {
                let report = launch
                    .kernel()
                    .rewritten(module)
                    .unwrap()
                    .check(&launch.launch())
                    .unwrap();
                assert!(
                    report.verdict == Verdict::Proved && report.facts.indices_in_range,
                    "{report}"
                );
            }
        }
        assert!(!seen.is_empty(), "nothing was rewritten for {dialect:?}");
    }
}
