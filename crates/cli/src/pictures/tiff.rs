//! Reads the first page of a TIFF.
//!
//! `image` decodes most kinds. It refuses palettes, grey with alpha and the YCbCr of JPEG
//! compression, takes premultiplied alpha for plain, and paints over what a JPEG strip lacks. This
//! module sees to those.

use super::{CUT_SHORT, decode_upright, ensure_size, jpeg};
use crate::files::note;
use anyhow::{Context, Result, bail, ensure};
use image::metadata::Orientation;
use image::{DynamicImage, ImageBuffer, ImageFormat, RgbImage};
use std::io::Cursor;
use std::path::Path;
use tiff::ColorType;
use tiff::decoder::{DecodingResult, Limits};
use tiff::tags::{
    ByteOrder, CompressionMethod, ExtraSamples, PhotometricInterpretation, PlanarConfiguration,
    Tag, Type,
};

type Decoder<'a> = tiff::decoder::Decoder<Cursor<&'a [u8]>>;

const OTHER_KIND: &str =
    "its kind of pixels is not supported; save it as grey or RGB of 8 or 16 bits";

/// Returns whether the file starts as a TIFF or a BigTIFF does, in either byte order.
pub fn has_signature(bytes: &[u8]) -> bool {
    let signatures = [b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"];
    bytes
        .first_chunk()
        .is_some_and(|start| signatures.contains(&start))
}

pub fn decode(bytes: &[u8], path: &Path) -> Result<DynamicImage> {
    let mut decoder = Decoder::new(Cursor::new(bytes))?;
    let (width, height) = decoder.dimensions()?;
    ensure_size(width, height)?;
    let tags = Tags::of(&mut decoder)?;
    // The decoder panics on these.
    ensure!(
        !(tags.has_planes && tags.has_tiles),
        "its colours lie in separate planes of tiles; save it with interleaved colours, \
         or in strips"
    );
    ensure_whole(&mut decoder, bytes, &tags)?;

    let has_more_pages = decoder.more_images();
    let mut image = decode_pixels(decoder, bytes, &tags)?;
    if tags.is_premultiplied {
        image = with_plain_alpha(&image);
    }
    if has_more_pages {
        let name = path.display();
        note(format_args!(
            "{name} has several pages, of which the first is used"
        ));
    }
    Ok(image)
}

/// What a page's directory says of its pixels.
struct Tags {
    colours: Option<PhotometricInterpretation>,
    has_alpha: bool,
    is_premultiplied: bool,
    is_jpeg: bool,
    /// Whether each of a pixel's samples lies in a plane of its own.
    has_planes: bool,
    has_tiles: bool,
    orientation: Orientation,
}

impl Tags {
    fn of(decoder: &mut Decoder) -> Result<Self> {
        let mut first_of = |tag| {
            let values = decoder.find_tag_unsigned_vec::<u16>(tag)?;
            anyhow::Ok(values.and_then(|values| values.first().copied()))
        };
        let extra_sample = first_of(Tag::ExtraSamples)?.and_then(ExtraSamples::from_u16);
        let is_premultiplied = extra_sample == Some(ExtraSamples::AssociatedAlpha);
        let planar = PlanarConfiguration::Planar.to_u16();
        Ok(Self {
            colours: first_of(Tag::PhotometricInterpretation)?
                .and_then(PhotometricInterpretation::from_u16),
            has_alpha: is_premultiplied || extra_sample == Some(ExtraSamples::UnassociatedAlpha),
            is_premultiplied,
            is_jpeg: first_of(Tag::Compression)? == Some(CompressionMethod::ModernJPEG.to_u16()),
            has_planes: first_of(Tag::PlanarConfiguration)? == Some(planar)
                && first_of(Tag::SamplesPerPixel)? > Some(1),
            orientation: first_of(Tag::Orientation)?
                .and_then(|code| Orientation::from_exif(code.try_into().ok()?))
                .unwrap_or(Orientation::NoTransforms),
            has_tiles: decoder.find_tag(Tag::TileWidth)?.is_some(),
        })
    }
}

fn decode_pixels(mut decoder: Decoder, bytes: &[u8], tags: &Tags) -> Result<DynamicImage> {
    if tags.colours == Some(PhotometricInterpretation::RGBPalette) {
        return decode_with_palette(decoder, bytes);
    }
    let is_black_zero = tags.colours == Some(PhotometricInterpretation::BlackIsZero);
    match decoder.colortype().ok().context(OTHER_KIND)? {
        ColorType::Multiband {
            num_samples: 2,
            bit_depth: 8 | 16,
        } if tags.has_alpha && is_black_zero => decode_samples(decoder, tags),
        ColorType::YCbCr(8) if tags.is_jpeg => {
            Ok(from_ycbcr(decode_samples(decoder, tags)?.into_rgb8()).into())
        }
        ColorType::Gray(1 | 8 | 16)
        | ColorType::RGB(8 | 16)
        | ColorType::RGBA(8 | 16)
        | ColorType::CMYK(8 | 16) => decode_upright(bytes, ImageFormat::Tiff),
        // Floats are among these, since nothing says which of them is white.
        _ => bail!(OTHER_KIND),
    }
}

/// Checks that the file holds each strip or tile, and that any which is a JPEG has all its pixels.
fn ensure_whole(decoder: &mut Decoder, bytes: &[u8], tags: &Tags) -> Result<()> {
    let mut list = |of_strips, of_tiles| match decoder.find_tag_unsigned_vec::<usize>(of_strips)? {
        Some(values) => anyhow::Ok(values),
        None => Ok(decoder.find_tag_unsigned_vec(of_tiles)?.unwrap_or_default()),
    };
    let offsets = list(Tag::StripOffsets, Tag::TileOffsets)?;
    let lengths = list(Tag::StripByteCounts, Tag::TileByteCounts)?;
    let tables = decoder.get_tag_u8_vec(Tag::JPEGTables).unwrap_or_default();
    for (offset, length) in offsets.into_iter().zip(lengths) {
        let chunk = bytes.get(offset..offset.saturating_add(length));
        let chunk = chunk.context(CUT_SHORT)?;
        if tags.is_jpeg {
            jpeg::ensure_whole(&with_tables(chunk, &tables))?;
        }
    }
    Ok(())
}

/// Returns a strip as a JPEG that stands alone. The tables that strips share are a JPEG too, so its
/// end marker and the strip's start marker are dropped.
fn with_tables(strip: &[u8], tables: &[u8]) -> Vec<u8> {
    const MARKER_BYTES: usize = 2;
    let mut joined = match tables.split_last_chunk::<MARKER_BYTES>() {
        Some((tables, _)) => [tables, strip.get(MARKER_BYTES..).unwrap_or_default()].concat(),
        None => strip.to_vec(),
    };
    jpeg::add_missing_end_marker(&mut joined);
    joined
}

/// Decodes two samples to a pixel as grey and alpha, and three as if they were RGB.
fn decode_samples(mut decoder: Decoder, tags: &Tags) -> Result<DynamicImage> {
    ensure!(!tags.has_planes, OTHER_KIND);
    let (width, height) = decoder.dimensions()?;
    let has_colour = decoder.colortype()?.num_samples() == 3;
    // The size is already known to be within the command's own limit.
    let image = match decoder.with_limits(Limits::unlimited()).read_image()? {
        DecodingResult::U8(samples) if has_colour => {
            ImageBuffer::from_raw(width, height, samples).map(DynamicImage::ImageRgb8)
        }
        DecodingResult::U8(samples) => {
            ImageBuffer::from_raw(width, height, samples).map(DynamicImage::ImageLumaA8)
        }
        DecodingResult::U16(samples) => {
            ImageBuffer::from_raw(width, height, samples).map(DynamicImage::ImageLumaA16)
        }
        _ => None,
    };
    let mut image = image.context(OTHER_KIND)?;
    image.apply_orientation(tags.orientation);
    Ok(image)
}

/// Decodes the indices into a palette of 256 colours, and looks them up. The decoder refuses
/// indices, so it gets a copy of the file that calls them grey.
fn decode_with_palette(mut decoder: Decoder, bytes: &[u8]) -> Result<DynamicImage> {
    const COLOURS: usize = 256;
    // All the reds come first, then the greens and the blues.
    let palette = decoder.get_tag_u16_vec(Tag::ColorMap)?;
    ensure!(palette.len() == 3 * COLOURS, OTHER_KIND);
    let is_big_endian = decoder.byte_order() == ByteOrder::BigEndian;
    let entry_of = |colours: PhotometricInterpretation| {
        // A directory's entry is a tag, a type, a count in two words, and the value.
        let [count_start, count_end] = if is_big_endian { [0, 1] } else { [1, 0] };
        let tag = Tag::PhotometricInterpretation.to_u16();
        let words = [
            tag,
            Type::SHORT.to_u16(),
            count_start,
            count_end,
            colours.to_u16(),
        ];
        words
            .map(if is_big_endian {
                u16::to_be_bytes
            } else {
                u16::to_le_bytes
            })
            .concat()
    };
    let entry = entry_of(PhotometricInterpretation::RGBPalette);
    let directory = decoder.ifd_pointer().context(OTHER_KIND)?.0 as usize;
    let mut places = bytes.windows(entry.len()).skip(directory);
    let place = directory
        + places
            .position(|found| found == entry)
            .context(OTHER_KIND)?;
    let mut as_grey = bytes.to_vec();
    as_grey[place..][..entry.len()]
        .copy_from_slice(&entry_of(PhotometricInterpretation::BlackIsZero));

    let indices = decode_upright(&as_grey, ImageFormat::Tiff)?;
    let indices = indices.as_luma8().context(OTHER_KIND)?;
    let image = RgbImage::from_fn(indices.width(), indices.height(), |x, y| {
        let index = usize::from(indices[(x, y)][0]);
        [0, 1, 2]
            .map(|channel| (palette[channel * COLOURS + index] >> 8) as u8)
            .into()
    });
    Ok(image.into())
}

/// Converts to RGB with the factors of BT.601 at full range, which JPEG uses.
fn from_ycbcr(mut image: RgbImage) -> RgbImage {
    for pixel in image.pixels_mut() {
        let luma = f32::from(pixel[0]);
        let blue = f32::from(pixel[1]) - 128.0;
        let red = f32::from(pixel[2]) - 128.0;
        let differences = [
            1.402 * red,
            -0.344_136 * blue - 0.714_136 * red,
            1.772 * blue,
        ];
        pixel.0 = differences.map(|difference| (luma + difference).round() as u8);
    }
    image
}

/// Divides premultiplied colours by their alpha.
fn with_plain_alpha(image: &DynamicImage) -> DynamicImage {
    let mut plain = image.to_rgba16();
    for pixel in plain.pixels_mut() {
        let [colours @ .., alpha] = &mut pixel.0;
        let factor = f32::from(u16::MAX) / f32::from(*alpha).max(1.0);
        *colours = colours.map(|colour| (f32::from(colour) * factor).round() as u16);
    }
    let plain = DynamicImage::from(plain);
    if image.color().has_color() {
        plain
    } else {
        plain.into_luma_alpha16().into()
    }
}
