struct Particle {
    position: vec2<f32>,
    velocity: vec2<f32>,
}

struct Step {
    count: u32,
    frame: u32,
    seconds: f32,
}

@group(0) @binding(0) var<uniform> step: Step;
@group(0) @binding(1) var<storage, read_write> particles: array<Particle>;

fn random(seed: u32) -> f32 {
    var mixed = seed * 747796405u + 2891336453u;
    mixed = (mixed ^ (mixed >> 16u)) * 2246822519u;
    return f32(mixed >> 8u) / 16777216.0;
}

// A fountain: each particle falls, and starts afresh once it is below the screen.
@compute @workgroup_size(64)
fn advance(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= step.count {
        return;
    }
    var particle = particles[id.x];
    particle.velocity.y -= step.seconds;
    particle.position += particle.velocity * step.seconds;
    let seed = 2u * (step.frame * step.count + id.x);
    let thrown = vec2(random(seed) - 0.5, 1.0 + random(seed + 1u));
    let has_fallen = particle.position.y < -1.0;
    particles[id.x] = Particle(
        select(particle.position, vec2(0.0, -1.0), has_fallen),
        select(particle.velocity, thrown, has_fallen),
    );
}

@vertex
fn place(@location(0) position: vec2<f32>) -> @builtin(position) vec4<f32> {
    return vec4(position, 0.0, 1.0);
}

@fragment
fn shade() -> @location(0) vec4<f32> {
    return vec4(1.0);
}
