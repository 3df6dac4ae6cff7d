use super::{Loops, unrolled};
use crate::rewrite::walk::{NestedLoops, statements_within};
use naga::Statement;
use naga::valid::{Capabilities, ValidationFlags, Validator};

const MAX_TRIP_COUNT: u32 = 8;

/// What an entry point holds after unrolling.
#[derive(Debug, PartialEq)]
struct Counts {
    loops: usize,
    /// The number of calls that give a result.
    calls: usize,
}

fn counts(code: &str) -> Counts {
    counts_with(code, Loops::All)
}

fn counts_with(code: &str, loops: Loops) -> Counts {
    let source = format!(
        "fn work(i: u32) -> u32 {{ return i; }}
         fn pick(i: u32) -> u32 {{ return vec4u(3u, 1u, 4u, 1u)[i]; }}
         fn pass_on(a: u32, b: u32) -> u32 {{ return tile[a] + pick(b / 2u); }}
         fn bump(i: ptr<function, u32>) {{ *i += 1u; }}
         var<workgroup> tile: array<u32, 8>;
         @compute @workgroup_size(1)
         fn main(@builtin(local_invocation_index) lane: u32) {{ var sum = 0u; {code} }}"
    );
    let original = naga::front::wgsl::parse_str(&source).unwrap();
    let module = unrolled(&original, MAX_TRIP_COUNT, loops);
    let mut validator = Validator::new(ValidationFlags::all(), Capabilities::empty());
    validator.validate(&module).unwrap();

    let mut counts = Counts { loops: 0, calls: 0 };
    for statement in statements_within(&module.entry_points[0].function.body, NestedLoops::Enter) {
        match statement {
            Statement::Loop { .. } => counts.loops += 1,
            Statement::Call {
                result: Some(_), ..
            } => counts.calls += 1,
            _ => {}
        }
    }
    counts
}

#[test]
fn counted_loops_become_copies() {
    let strided = "for (var i = 1u; i < 8u; i += 3u) { sum += work(i); }";
    assert_eq!(counts(strided), Counts { loops: 0, calls: 3 });

    let both_counted = "for (var i = 0u; i < 2u; i++) {
        for (var j = 0u; j < 3u; j++) { sum += work(i + j); }
    }";
    assert_eq!(counts(both_counted), Counts { loops: 0, calls: 6 });

    let inner_counted = "for (var i = lane; i < 9u; i++) {
        for (var j = 0u; j < 3u; j++) { sum += work(i + j); }
    }";
    assert_eq!(counts(inner_counted), Counts { loops: 1, calls: 3 });

    let outer_counted = "for (var i = 0u; i < 2u; i++) {
        for (var j = 0u; j < lane; j++) { sum += work(j); }
    }";
    assert_eq!(counts(outer_counted), Counts { loops: 2, calls: 2 });
}

#[test]
fn a_loop_that_indexes_only_shared_memory_can_be_left() {
    let nest = "var sums: array<u32, 4>;
        for (var k = 0u; k < 8u; k++) {
            for (var i = 0u; i < 2u; i++) { sums[2u * i] += work(tile[k]); }
        }";
    assert_eq!(
        counts_with(nest, Loops::All),
        Counts {
            loops: 0,
            calls: 16
        }
    );
    assert_eq!(
        counts_with(nest, Loops::IndexingRegisters),
        Counts { loops: 1, calls: 2 }
    );

    let into_registers = "for (var i = 0u; i < 3u; i++) { sum += pass_on(lane, i + 1u); }";
    assert_eq!(
        counts_with(into_registers, Loops::IndexingRegisters),
        Counts { loops: 0, calls: 3 }
    );
    let by_a_result = "var v: vec4u; for (var i = 0u; i < 3u; i++) { v[work(i)] = lane; }";
    assert_eq!(
        counts_with(by_a_result, Loops::IndexingRegisters),
        Counts { loops: 0, calls: 3 }
    );
    let into_the_tile = "for (var i = 0u; i < 3u; i++) { sum += pass_on(i + 1u, lane); }";
    assert_eq!(
        counts_with(into_the_tile, Loops::IndexingRegisters),
        Counts { loops: 1, calls: 1 }
    );
}

#[test]
fn other_loops_stay() {
    for code in [
        "for (var i = 0u; i < 9u; i++) { sum += work(i); }",
        "for (var i = 0u; i <= 3u; i++) { sum += work(i); }",
        "for (var i = 0u; i < 4u; i += 0u) { sum += work(i); }",
        "for (var i = 0u; i < 4u; i++) { sum += work(i); i += lane; }",
        "for (var i = 0u; i < 4u; i++) { sum += work(i); bump(&i); }",
        "for (var i = 0u; i < 4u; i++) { sum += work(i); if i == lane { break; } }",
        "for (var i = 0u; i < 4u; i++) { if i == lane { continue; } sum += work(i); }",
        "for (var i = 0u; i < 4u; i++) { sum += work(i); switch lane { default {} } }",
        "var i = 0u; let old = i; for (; old < 4u; i++) { sum += work(i); }",
        "for (var i = 4294967293u; i < 4294967295u; i += 3u) { sum += work(i); }",
    ] {
        assert_eq!(counts(code), Counts { loops: 1, calls: 1 }, "{code}");
    }
    let never_reset = "var i = 0u; while sum < lane { for (; i < 4u; i++) { sum += work(i); } }";
    assert_eq!(counts(never_reset), Counts { loops: 2, calls: 1 });
}
