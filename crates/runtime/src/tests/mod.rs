//! Tests that need a made-up device or failure, or a look inside the layers.

mod bind_groups;
mod lost_work;
mod metal;
mod pool;
mod structure;
mod subgroup_size;
mod support;
mod unguarded;
