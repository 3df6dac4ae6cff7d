//! Finds the edges of a photograph with two convolutions:
//! `cargo run --example edges -- IN.png OUT.png`

use wgsure::conv::{Conv2d, conv2d};

/// Sobel's filters for the slopes to the right, the left, down and up.
const SLOPES: [[f32; 9]; 4] = [
    [-1.0, 0.0, 1.0, -2.0, 0.0, 2.0, -1.0, 0.0, 1.0],
    [1.0, 0.0, -1.0, 2.0, 0.0, -2.0, 1.0, 0.0, -1.0],
    [-1.0, -2.0, -1.0, 0.0, 0.0, 0.0, 1.0, 2.0, 1.0],
    [1.0, 2.0, 1.0, 0.0, 0.0, 0.0, -1.0, -2.0, -1.0],
];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let paths: Vec<String> = std::env::args().skip(1).collect();
    let [input, output] = &paths[..] else {
        return Err("give an image to read and a PNG to write".into());
    };
    let grey = image::open(input)?.to_luma32f();

    let gpu = wgsure::Gpu::new()?;
    let width = grey.width() as usize;
    let height = grey.height() as usize;
    let pixels = gpu.tensor(grey.as_raw(), [1, 1, height, width])?;

    // The clip keeps the rising half of each slope.
    let sobel = gpu.tensor(SLOPES.as_flattened(), [4, 1, 3, 3])?;
    let rises = conv2d(&pixels, &sobel, &Conv2d::new().clip(0.0, f32::INFINITY))?;
    // A 1x1 convolution adds the four, and scales them to bytes.
    let sum = gpu.tensor(&[255.0; 4], [1, 4, 1, 1])?;
    let edges = conv2d(&rises, &sum, &Conv2d::new().clip(0.0, 255.0))?.to_vec()?;

    // With no padding, a 3x3 filter loses a pixel at each border.
    let bytes: Vec<u8> = edges.iter().map(|&value| value as u8).collect();
    image::save_buffer(
        output,
        &bytes,
        grey.width() - 2,
        grey.height() - 2,
        image::ColorType::L8,
    )?;
    let strong = bytes.iter().filter(|&&value| value > u8::MAX / 2).count();
    let share = strong as f64 / bytes.len() as f64;
    println!(
        "   {:.1}% of the pixels lie on a strong edge. See {output}",
        100.0 * share
    );
    Ok(())
}
