// This file orders values of any 32-bit type by unsigned keys.
//
// @import shared/floats.wgsl
// @constant IS_FLOAT: bool. Whether the values are f32.
// @constant IS_SIGNED: bool. Whether they are i32.

fn key_of(bits: u32) -> u32 {
    if IS_FLOAT {
        return float_key(bits);
    }
    return bits ^ select(0u, SIGN_BIT, IS_SIGNED);
}
