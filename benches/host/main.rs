//! What a call costs the host: `cargo bench --bench host`

mod new_shapes;
mod warm;

fn main() -> wgsure::Result<()> {
    warm::print_table()?;
    println!();
    new_shapes::print_table(&wgsure::Gpu::new()?)
}
