//! One proof for many sizes covers exactly the launches that are safe, on small kernels whose every
//! launch is tried.

use wgsure_check::internal::GeneralProofs;
use wgsure_check::{Launch, Shader, Verdict};

/// Learns from `sample`, and tries every launch of `rows`, `columns` and `step` up to 6, with a
/// `target` of about the right length. Returns the numbers of those that are safe and covered.
fn safe_and_covered(body: &str, sample: [u32; 3]) -> [u32; 2] {
    let text = format!(
        "struct Shape {{ rows: u32, columns: u32, step: u32 }}
        @group(0) @binding(0) var<uniform> shape: Shape;
        @group(0) @binding(1) var<storage, read_write> targets: array<f32>;
        @compute @workgroup_size(4) fn main(@builtin(global_invocation_id) id: vec3u) {{ {body} }}"
    );
    let shader = Shader::parse("test.wgsl", &text).unwrap();
    let kernel = shader.kernel(None, &[]).unwrap();
    let launch = |[rows, columns, step]: [u32; 3], length: u32| {
        Launch::new()
            .workgroups([(rows * columns).div_ceil(4), 1, 1])
            .len("targets", length)
            .set("shape.rows", rows)
            .set("shape.columns", columns)
            .set("shape.step", step)
    };
    let needed = |[rows, columns, step]: [u32; 3]| (rows - 1) * step + columns;
    let proofs = GeneralProofs::default();
    let first = launch(sample, needed(sample));
    proofs.check_and_learn(&kernel, &first).unwrap();

    let mut safe = 0;
    let mut covered = 0;
    for number in 0..6 * 6 * 6 {
        let sizes = [number / 36 + 1, number / 6 % 6 + 1, number % 6 + 1];
        for length in [needed(sizes) - 1, needed(sizes)] {
            let launch = launch(sizes, length);
            let own = kernel.check(&launch).unwrap();
            let is_safe = own.verdict == Verdict::Proved && own.findings.is_empty();
            safe += u32::from(is_safe);
            if let Some(general) = proofs.report(&kernel, &launch) {
                assert!(is_safe, "{sizes:?}, {length}:\n{own}");
                assert_eq!(general.facts, own.facts, "{sizes:?}");
                covered += 1;
            }
        }
    }
    [safe, covered]
}

/// Rows overlap unless the step is at least their length, or there is only one.
const LAUNCHES_WITHOUT_OVERLAP: u32 = 5 * 21 + 36;

#[test]
fn a_strided_matrix_is_covered_where_its_rows_are_apart_and_fit() {
    let by_division = "
        let row = id.x / shape.columns;
        if row < shape.rows { targets[row * shape.step + id.x % shape.columns] = f32(id.x); }";
    let by_loop = "
        if id.x >= shape.rows { return; }
        for (var i = 0u; i < shape.columns; i++) { targets[id.x * shape.step + i] = f32(id.x); }";
    for body in [by_division, by_loop] {
        let counts = safe_and_covered(body, [3, 4, 5]);
        assert_eq!(counts, [LAUNCHES_WITHOUT_OVERLAP; 2], "{body}");
    }
}

#[test]
fn a_kernel_that_is_safe_by_luck_is_covered_only_where_it_is() {
    let unguarded =
        "targets[id.x / shape.columns * shape.step + id.x % shape.columns] = f32(id.x);";
    let wrapping = "if id.x < shape.rows { targets[id.x * (shape.step - 3u)] = f32(id.x); }";
    let divergent = "
        if id.x < shape.rows * shape.columns { workgroupBarrier(); }
        if id.x == 0u { targets[0] = 1.0; }";
    for body in [unguarded, wrapping, divergent] {
        let [safe, _] = safe_and_covered(body, [3, 4, 5]);
        assert!(0 < safe && safe < 6 * 6 * 6 * 2, "{body}");
    }
}
