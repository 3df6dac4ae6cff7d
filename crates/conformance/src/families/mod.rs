//! The registry. Each file here holds the reference, the cases and the benchmark rows of one
//! operation, or of a few that belong together, and has a function `family`.

use crate::Family;

/// Declares each module, and lists its family.
macro_rules! families {
    ($($module:ident,)*) => {
        $(mod $module;)*

        /// Lists every family, in the order of the rows of `wgsure verify` and `wgsure bench`.
        pub fn families() -> Vec<Family> {
            vec![$($module::family()),*]
        }
    };
}

families! {
    limits,
    conv2d,
    winograd,
    conv2d_connected,
    convolve_u32,
    pool,
    networks,
    average,
    normalise,
    gemv,
    matmul,
    split_f16,
    reduced,
    f16,
    normal_equations,
    solve,
    lstsq,
    line_sum,
    collatz,
    affine,
    take,
    convert,
    random,
    softmax,
    elementwise,
    functions,
    fused,
    movement,
    reduction,
    scan,
    norm,
    attention,
    indexing,
    histogram,
    sort,
    fft,
    resize,
    conv_forms,
    autotune,
    own_kernel,
}
