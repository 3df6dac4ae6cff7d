//! Tests that need a made-up device, or a look inside the layers.

mod structure;
mod subgroup_size;
