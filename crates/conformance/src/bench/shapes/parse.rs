//! Reads one line of a file of shapes.

use super::Work;
use crate::reference::{Layer, Product};
use anyhow::{Result, bail, ensure};

/// The first word of each kind of line, and the names of the numbers that follow it.
const KINDS: [(&str, &str); 11] = [
    ("matmul", "batch m k n transpose_a transpose_b"),
    ("split", "batch m k n transpose_a transpose_b"),
    ("gemv", "rows columns transposed"),
    (
        "conv",
        "images channels height width filters kernel stride groups dilation",
    ),
    ("contrast", "images height width window"),
    ("maxpool", "images channels side window stride"),
    ("solve", "unknowns"),
    ("lstsq", "rows columns"),
    ("voigt", "lines points"),
    ("layers", "lines points layers"),
    ("roundtrip", "elements"),
];
/// The most elements of a tensor.
const MAX_ELEMENTS: usize = u32::MAX as usize;

pub struct Line {
    pub kind: &'static str,
    pub id: String,
    pub work: Work,
    /// Whether it ends in `apart`, which keeps it out of its family's mean.
    pub is_apart: bool,
}

/// Returns `None` for a line that is blank or all comment.
pub fn line(text: &str) -> Result<Option<Line>> {
    let text = text.split_once('#').map_or(text, |(text, _comment)| text);
    let mut words = Vec::from_iter(text.split_whitespace());
    let is_apart = words.len() > 1 && words.pop_if(|word| *word == "apart").is_some();
    let Some((first, words)) = words.split_first() else {
        return Ok(None);
    };
    let Some((kind, names)) = KINDS.into_iter().find(|(kind, _)| kind == first) else {
        let kinds = KINDS.map(|(kind, _)| kind).join(", ");
        bail!("`{first}` is no kind of shape; the kinds are {kinds}");
    };
    ensure!(
        words.len() == names.split(' ').count(),
        "write `{kind} {names}`, with a number for each name; this has {}",
        words.len()
    );
    let mut id = kind.to_string();
    let mut numbers = Vec::new();
    for (name, word) in names.split(' ').zip(words) {
        let number = number(name, word)?;
        id += &format!(" {number}");
        numbers.push(number);
    }
    Ok(Some(Line {
        kind,
        id,
        work: work(kind, &numbers)?,
        is_apart,
    }))
}

fn number(name: &str, word: &str) -> Result<usize> {
    let is_flag = name.starts_with("transpose");
    match word.parse() {
        Ok(number @ (0 | 1)) if is_flag => Ok(number),
        _ if is_flag => bail!("`{name}` must be 0 or 1, not `{word}`"),
        Ok(number @ 1..=MAX_ELEMENTS) => Ok(number),
        _ => bail!("`{name}` must be a whole number from 1 to {MAX_ELEMENTS}, not `{word}`"),
    }
}

fn work(kind: &str, numbers: &[usize]) -> Result<Work> {
    Ok(match (kind, numbers) {
        ("matmul" | "split", &[batch, rows, k, columns, transpose_a, transpose_b]) => {
            for [height, width] in [[rows, k], [k, columns], [rows, columns]] {
                require_tensor(&[batch, height, width])?;
            }
            let product = Product {
                transpose_a: transpose_a == 1,
                transpose_b: transpose_b == 1,
                ..Product::nn(rows, k, columns)
            };
            Work::Matmul { batch, product }
        }
        ("gemv", &[rows, columns, transposed]) => {
            require_tensor(&[rows, columns])?;
            Work::Gemv(match transposed {
                0 => Product::nn(rows, columns, 1),
                _ => Product::tn(columns, rows, 1),
            })
        }
        (
            "conv",
            &[
                images,
                channels,
                height,
                width,
                filters,
                kernel,
                stride,
                groups,
                dilation,
            ],
        ) => {
            ensure!(
                channels % groups == 0 && filters % groups == 0,
                "`groups` must divide both `channels` and `filters`"
            );
            let input = [images, channels, height, width];
            let weights = [filters, channels / groups, kernel, kernel];
            Work::Conv(layer(input, weights, stride, dilation)?)
        }
        ("contrast", &[images, height, width, window]) => {
            ensure!(window % 2 == 1, "`window` must be odd");
            let weights = [1, 1, window, window];
            Work::Contrast(layer([images, 1, height, width], weights, 1, 1)?)
        }
        ("maxpool", &[images, channels, side, window, stride]) => {
            let input = [images, channels, side, side];
            Work::MaxPool(layer(input, [channels, 1, window, window], stride, 1)?)
        }
        ("solve", &[unknowns]) => {
            require_tensor(&[unknowns, unknowns])?;
            Work::Solve { unknowns }
        }
        ("lstsq", &[rows, columns]) => {
            ensure!(rows > columns, "`rows` must be more than `columns`");
            require_tensor(&[rows, columns])?;
            Work::Lstsq { rows, columns }
        }
        ("voigt", &[lines, points]) => Work::Voigt { lines, points },
        ("layers", &[lines, points, layers]) => {
            require_tensor(&[lines, layers])?;
            Work::Layers {
                lines,
                points,
                layers,
            }
        }
        ("roundtrip", &[elements]) => Work::RoundTrip { elements },
        _ => unreachable!("`KINDS` gives each kind this many numbers"),
    })
}

/// Pads so that a stride of 1 keeps the size, unless the windows lie side by side.
fn layer(input: [usize; 4], weights: [usize; 4], stride: usize, dilation: usize) -> Result<Layer> {
    require_tensor(&input)?;
    require_tensor(&weights)?;
    let kernel = weights[2];
    let padding = if kernel == stride {
        0
    } else {
        dilation * (kernel - 1) / 2
    };
    let layer = Layer::plain(input, weights)
        .stride([stride; 2])
        .dilation([dilation; 2])
        .padding([padding; 2]);
    ensure!(
        layer.fits(),
        "the window spans {} pixels, which is more than the image with its padding of {padding}",
        layer.span(0)
    );
    require_tensor(&layer.output())?;
    Ok(layer)
}

fn require_tensor(shape: &[usize]) -> Result<()> {
    let elements = shape
        .iter()
        .fold(1, |elements: usize, &size| elements.saturating_mul(size));
    ensure!(
        elements <= MAX_ELEMENTS,
        "it needs a tensor of shape {shape:?}, and a tensor has at most {MAX_ELEMENTS} elements"
    );
    Ok(())
}
