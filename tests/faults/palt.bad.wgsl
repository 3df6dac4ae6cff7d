// args: --workgroups 8 --set count=1000 --len collided=1000 --len neighbours=1000 --len propagated=1000
// expect: out-of-bounds
// why: The guard lets the invocation at `count` through.

// Moves each value, an f64 as two words, from its neighbour's place.

@group(0) @binding(0) var<uniform> count: u32;
@group(0) @binding(1) var<storage> collided: array<vec2u>;
@group(0) @binding(2) var<storage> neighbours: array<u32>;
@group(0) @binding(3) var<storage, read_write> propagated: array<vec2u>;

@compute @workgroup_size(128)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x > count {
        return;
    }
    propagated[id.x] = collided[min(neighbours[id.x], count - 1u)];
}
