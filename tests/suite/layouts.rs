//! Rust structs against the shader's, field by field.

use crate::{assert_error, gpu};
use bytemuck::{Pod, Zeroable};
use wgsure::{Error, Gpu, Kernel, Layout, Result};

const STEP: &str = "
    struct Params { count: u32, deltaTime: f32, gravity: vec3f, turn: mat3x3f }
    struct Particle { position: vec3f, velocity: vec3f, id: u32, mass: f32 }
    @group(0) @binding(0) var<uniform> params: Params;
    @group(0) @binding(1) var<storage, read_write> particles: array<Particle>;
    @compute @workgroup_size(2) fn main(@builtin(global_invocation_id) id: vec3u) {
        if id.x < params.count {
            particles[id.x].velocity += params.turn * params.gravity * params.deltaTime;
        }
    }";

macro_rules! host {
    ($name:ident { $($(#[$attribute:meta])* $field:ident: $type:ty),* }) => {
        #[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable, Layout)]
        #[repr(C)]
        struct $name { $($(#[$attribute])* $field: $type),* }
    };
}

/// It stands for a vector of another crate's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
struct Foreign([f32; 3]);

host!(Vector {
    x: f32,
    y: f32,
    z: f32
});
host!(Params {
    count: u32,
    delta_time: f32,
    _gap: [u32; 2],
    gravity: [f32; 4],
    turn: [[f32; 4]; 3]
});
host!(Particle {
    #[layout(as = [f32; 3])]
    position: Foreign,
    pad0: u32,
    velocity: Vector,
    id: u32,
    mass: f32,
    padding: [u8; 12]
});

fn run<P: Layout + Pod, E: Layout + Pod>(
    gpu: &Gpu,
    kernel: &Kernel,
    params: P,
    element: E,
) -> Result<Vec<E>> {
    let mut particles = gpu.structs(&[element; 2])?;
    kernel
        .uniform_struct("params", &params)
        .bind("particles", &mut particles)
        .dispatch_elements([2, 1, 1])?;
    particles.to_vec()
}

#[test]
fn structs_that_match_go_to_the_kernel_and_back() {
    let gpu = gpu();
    let params = Params {
        count: 1,
        delta_time: 0.5,
        gravity: [0.0, -8.0, 0.0, 0.0],
        turn: [[0.0; 4], [1.0, 0.0, 2.0, 0.0], [0.0; 4]],
        ..Params::default()
    };
    let particle = Particle {
        id: 9,
        mass: 3.0,
        ..Particle::default()
    };
    let moved = Particle {
        velocity: Vector {
            x: -4.0,
            y: 0.0,
            z: -8.0,
        },
        ..particle
    };
    let particles = run(&gpu, &gpu.kernel(STEP).unwrap(), params, particle).unwrap();
    assert_eq!(particles, [moved, particle]);
}

#[test]
fn each_mismatch_of_a_uniform_names_its_field() {
    let gpu = gpu();
    let kernel = gpu.kernel(STEP).unwrap();
    macro_rules! refused {
        ($fields:tt, $words:expr) => {{
            host!(Wrong $fields);
            assert_error!(run(&gpu, &kernel, Wrong::default(), Particle::default()), Error::Binding(_), $words);
        }};
    }
    refused!({ delta_time: f32, count: u32, _gap: [u32; 2], gravity: [f32; 4], turn: [f32; 12] }, "`params` has `.count` at byte 0, but");
    refused!({ count: u32, delta_time: u32, _gap: [u32; 2], gravity: [f32; 4], turn: [f32; 12] }, "holds f32 at `.deltaTime`");
    refused!({ count: usize, delta_time: f32, _gap: u32, gravity: [f32; 4], turn: [f32; 12] }, "holds usize there; make it u32");
    refused!({ count: u32, delta_time: f32, gravity: [f32; 6], turn: [f32; 12] }, "`.gravity.x` at byte 16");
    refused!({ count: u32, delta_time: f32, _gap: [u32; 2], gravity: [f32; 4], turn: [[f32; 3]; 4] }, "`.turn[1].x` at byte 48");
    refused!({ count: u32, delta_time: f32, _gap: [u32; 2], gravity: [f32; 4], turn: [f32; 9] }, "`.turn[2].y` at byte 68, but");
    refused!({ count: u32, delta_time: f32, _gap: [u32; 2], gravity: [f32; 2] }, "`.gravity.z` at byte 24, past the end");
    refused!({ count: u32, seconds: f32, _gap: [u32; 2], gravity: [f32; 4], turn: [f32; 12] }, "`.deltaTime` at byte 4, which");
    refused!({ count: u32, delta_time: f32, paddle: [u32; 2], gravity: [f32; 4], turn: [f32; 12] }, "lacks the field `.paddle`");
}

#[test]
fn each_mismatch_of_an_element_names_its_field() {
    let gpu = gpu();
    let kernel = gpu.kernel(STEP).unwrap();
    macro_rules! refused {
        ($fields:tt, $words:expr) => {{
            host!(Wrong $fields);
            assert_error!(run(&gpu, &kernel, Params::default(), Wrong::default()), Error::Binding(_), $words);
        }};
    }
    refused!({ position: [f32; 3], velocity: [f32; 3], id: u32, mass: f32, _rest: [u32; 4] }, "`particles` has `.velocity.x` at byte 16, but");
    refused!({ position: [f32; 4], velocity: [f32; 4], id: u32, mass: f32, _rest: [u32; 2] }, "`.id` at byte 28");
    refused!({ position: [f32; 4], velocity: [f32; 3], id: u32, mass: f32 }, "has 36; change the padding after `.mass`");

    let mut words = gpu.zeros::<u32>([2, 12]).unwrap();
    let as_bytes = kernel
        .uniform("params", &Params::default())
        .bind("particles", &mut words);
    as_bytes.dispatch_workgroups([1; 3]).unwrap();
    assert_error!(
        gpu.structs(&[[0u8; 3]]),
        Error::Argument(_),
        "no whole words"
    );
}
