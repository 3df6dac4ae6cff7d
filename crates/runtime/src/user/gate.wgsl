// This kernel writes the workgroup counts of the next dispatch. They are zero if one is past the
// bound that was checked, or if a test of a precondition has failed.

struct Gate {
    most: vec3<u32>,
    // How many counts `wanted` has. With none, the counts are `most`.
    given: u32,
    has_tests: u32,
}

const NO_POSITION = 0xffffffffu;

@group(0) @binding(0) var<uniform> gate: Gate;
@group(0) @binding(1) var<storage> wanted: array<u32>;
@group(0) @binding(2) var<storage> any_failure: u32;
@group(0) @binding(3) var<storage, read_write> counts: vec3<u32>;
// The first axis whose count is past the bound.
@group(0) @binding(4) var<storage, read_write> status: u32;

@compute @workgroup_size(1)
fn main() {
    let last = arrayLength(&wanted) - 1u;
    let read = vec3(wanted[0], wanted[min(1u, last)], wanted[min(2u, last)]);
    let padded = select(vec3(1u), read, vec3(0u, 1u, 2u) < vec3(gate.given));
    let asked = select(gate.most, padded, gate.given > 0u);
    let axes = select(vec3(NO_POSITION), vec3(0u, 1u, 2u), asked > gate.most);
    let first_axis = min(axes.x, min(axes.y, axes.z));
    let failure = select(NO_POSITION, any_failure, gate.has_tests != 0u);
    status = first_axis;
    counts = select(vec3(0u), asked, min(first_axis, failure) == NO_POSITION);
}
