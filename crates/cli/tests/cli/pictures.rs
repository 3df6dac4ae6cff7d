//! TIFF and WebP files give what the same pixels in a PNG give, or an error.

use crate::{Run, Scratch, root, wgsure};
use image::{DynamicImage, ImageFormat};
use std::fs;
use std::io::Cursor;

fn sample(name: &str) -> Vec<u8> {
    fs::read(root().join("tests/data/images").join(name)).unwrap()
}

fn encoded(image: &DynamicImage, format: ImageFormat) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    image.write_to(&mut bytes, format).unwrap();
    bytes.into_inner()
}

fn contrast(scratch: &Scratch, file: &[u8]) -> Run {
    let input = scratch.file("in", file);
    wgsure("contrast {} -o {}", &[&input, &scratch.path("out.png")])
}

#[track_caller]
fn assert_same_contrast(file: &[u8], png: &[u8]) {
    let scratch = Scratch::new();
    let [ours, expected] = [file, png].map(|file| {
        contrast(&scratch, file).success();
        image::open(scratch.path("out.png")).unwrap()
    });
    assert_eq!(ours.color(), expected.color());
    assert_eq!(ours.as_bytes().len(), expected.as_bytes().len());
    let mut pairs = ours.as_bytes().iter().zip(expected.as_bytes());
    assert!(pairs.all(|(ours, &expected)| ours.abs_diff(expected) <= 1));
}

#[test]
fn each_kind_opens_as_its_png_does() {
    for name in [
        "palette.tif",
        "grey_alpha.tif",
        "premultiplied.tif",
        "ycbcr.tif",
        "lossy.webp",
    ] {
        let (stem, _) = name.split_once('.').unwrap();
        assert_same_contrast(&sample(name), &sample(&format!("{stem}.png")));
    }
    // All of this ramp lies within two steps of 8 bits.
    let ramp = image::ImageBuffer::from_fn(24, 18, |x, y| [(x * y) as u16].into());
    let ramp = DynamicImage::ImageLuma16(ramp);
    let [tiff, png] = [ImageFormat::Tiff, ImageFormat::Png].map(|format| encoded(&ramp, format));
    assert_same_contrast(&tiff, &png);
}

#[test]
fn a_cut_or_unsupported_file_is_refused() {
    let scratch = Scratch::new();
    for name in [
        "palette.tif",
        "premultiplied.tif",
        "ycbcr.tif",
        "lossy.webp",
    ] {
        let whole = sample(name);
        for length in [20, whole.len() / 2, whole.len() - 9] {
            contrast(&scratch, &whole[..length]).refuses_with("cut short");
        }
    }
    let mut padded = sample("ycbcr.tif");
    let length = padded.len();
    padded[length - 100..].fill(0);
    contrast(&scratch, &padded).refuses_with("cut short");
    contrast(&scratch, &sample("tiled_planes.tif")).refuses_with("separate planes of tiles");
    let floats = encoded(&DynamicImage::new_rgb32f(2, 2), ImageFormat::Tiff);
    contrast(&scratch, &floats).refuses_with("of 8 or 16 bits");
    assert!(!scratch.path("out.png").exists());
}

#[test]
fn a_webp_that_ends_in_zeros_gets_a_note() {
    let mut padded = sample("lossy.webp");
    let length = padded.len();
    padded[length - 100..].fill(0);
    contrast(&Scratch::new(), &padded).notes_only("ends in zeros");
}
