//! A compute-and-render application under the layer. With `--faulty` it has a bug to find.
//!
//! ```sh
//! cargo run -p wgsure-layer --example particles -- --faulty
//! ```

mod fountain;

use fountain::Fountain;
use wgpu31 as wgpu;

const FRAMES: u32 = 200;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let is_faulty = std::env::args().any(|argument| argument == "--faulty");
    // This call of `wrap` is the only change to the application.
    let instance = wgsure_layer::wrap(wgpu::Instance::default());

    let fountain = Fountain::new(&instance)?;
    for number in 0..FRAMES {
        fountain.frame(number, 1, is_faulty);
    }
    let lit = fountain
        .pixels()?
        .iter()
        .filter(|&&pixel| pixel > 0)
        .count();
    println!(
        "after {FRAMES} frames on {}, {lit} pixels are lit",
        fountain.device.adapter_info().name
    );
    Ok(())
}
