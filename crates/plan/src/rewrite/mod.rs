//! Changes to a checked module on its way to the compiler. Each keeps what the module computes and
//! which memory it touches, so the proof still holds. The tests prove the results again.

mod aliases;
mod arguments;
mod built_ins;
mod cooperative;
mod editor;
mod indices;
mod lengths;
mod loads;
mod origin;
mod stores;
mod unroll;
mod walk;

pub use lengths::{FixedLength, fix_length, takes_any_length, takes_length};
pub use origin::{grid_binding, grid_words, offset_by_uniform};

use naga::Module;
use unroll::Loops;

/// The forms that a device's shader compiler needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// The dialect of SPIR-V, MSL and GLSL.
    Plain,
    /// HLSL for DXC.
    Dxc,
    /// HLSL that FXC takes too.
    Fxc,
}

/// Returns `module` in `dialect`, with its constant loops of up to `max_trip_count` iterations
/// unrolled.
pub fn rewritten(module: &Module, max_trip_count: u32, dialect: Dialect) -> Module {
    // FXC's time grows faster than the code, and it takes over ten seconds for a GEMM that is
    // unrolled whole.
    let loops = if dialect == Dialect::Fxc {
        Loops::IndexingRegisters
    } else {
        Loops::All
    };
    let mut ordered = module.clone();
    cooperative::store_after_arguments(&mut ordered);
    let mut module = unroll::unrolled(&ordered, max_trip_count, loops);
    arguments::pass_whole_variables(&mut module);
    if dialect != Dialect::Plain {
        aliases::merge(&mut module);
    }
    match dialect {
        Dialect::Plain => {}
        Dialect::Dxc => built_ins::pass_directly(&mut module),
        Dialect::Fxc => {
            indices::make_constant(&mut module);
            loads::keep_components_apart(&mut module);
            stores::make_addressable(&mut module);
        }
    }
    module
}
