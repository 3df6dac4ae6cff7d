use wgpu::naga::Scalar;

/// What a [`Tensor`](crate::Tensor) can hold: `f32`, `u32`, `i32`, `f64`, `u64` or `i64`. The 64-bit
/// types can be stored and moved on any device.
pub trait Element: bytemuck::Pod + Send + Sync + sealed::Sealed {}

pub(crate) mod sealed {
    pub trait Sealed {
        const SCALAR: super::Scalar;
    }
}

macro_rules! elements {
    ($($type:ty => $scalar:ident),*) => {$(
        impl Element for $type {}
        impl sealed::Sealed for $type {
            const SCALAR: Scalar = Scalar::$scalar;
        }
    )*};
}

elements!(f32 => F32, u32 => U32, i32 => I32, f64 => F64, u64 => U64, i64 => I64);
