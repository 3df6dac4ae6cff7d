//! Draws a spectrum as SVG.

use super::Spectrum;
use super::options::Scale;
use anyhow::Result;
use plotters::prelude::*;
use std::ops::Range;

const WIDTH: u32 = 1100;
const HEIGHT: u32 = 560;
const LINE_COLOUR: RGBColor = RGBColor(20, 80, 160);
/// A value that is more than this many decades below the peak lies on the floor of the plot.
const MAX_DECADES: f64 = 10.0;
/// A linear axis whose values lie outside of this is labelled with exponents.
const PLAIN_MAGNITUDES: Range<f64> = 1e-2..1e4;
/// A linear axis ends this many times as high as the peak.
const HEADROOM: f64 = 1.02;
const LINEAR_LABELS: usize = 11;

pub fn as_svg(title: &str, spectrum: &Spectrum, scale: Scale) -> Result<String> {
    let mut svg = String::new();
    draw(&mut svg, title, spectrum, scale)?;
    Ok(svg)
}

fn draw(svg: &mut String, title: &str, spectrum: &Spectrum, scale: Scale) -> Result<()> {
    let vertical = Vertical::new(&spectrum.values, scale);
    let area = SVGBackend::with_string(svg, (WIDTH, HEIGHT)).into_drawing_area();
    area.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&area)
        .caption(title.replace(char::is_control, " "), ("sans-serif", 22))
        .margin(24)
        .x_label_area_size(50)
        .y_label_area_size(if scale == Scale::Log { 70 } else { 100 })
        .build_cartesian_2d(horizontal_axis(&spectrum.points), vertical.range.clone())?;
    chart
        .configure_mesh()
        .max_light_lines(0)
        .x_desc(spectrum.unit.axis_label())
        .y_desc(spectrum.quantity.axis_label())
        .y_labels(vertical.label_count())
        .y_label_formatter(&|&height| vertical.label(height))
        .label_style(("sans-serif", 16))
        .draw()?;
    let points = envelope(spectrum, &vertical);
    chart.draw_series(LineSeries::new(points, LINE_COLOUR))?;
    Ok(area.present()?)
}

/// The vertical axis, on which a *height* is a value over 10 to the `exponent`, or its logarithm.
struct Vertical {
    scale: Scale,
    /// It keeps the heights of a linear axis near 1.
    exponent: i32,
    range: Range<f64>,
}

impl Vertical {
    fn new(values: &[f64], scale: Scale) -> Self {
        if scale == Scale::Log {
            return Self {
                scale,
                exponent: 0,
                range: decade_axis(values),
            };
        }
        let least = values.iter().copied().fold(0.0, f64::min);
        let greatest = values.iter().copied().fold(0.0, f64::max);
        let magnitude = greatest.max(-least);
        if magnitude < f64::MIN_POSITIVE {
            return Self {
                scale,
                exponent: 0,
                range: 0.0..1.0,
            };
        }
        let is_plain = PLAIN_MAGNITUDES.contains(&magnitude);
        let exponent = if is_plain {
            0
        } else {
            magnitude.log10().floor() as i32
        };
        let unit = 10f64.powi(exponent);
        Self {
            scale,
            exponent,
            range: least / unit..greatest / unit * HEADROOM,
        }
    }

    fn height(&self, value: f64) -> f64 {
        match self.scale {
            Scale::Linear => value / 10f64.powi(self.exponent),
            Scale::Log => value.log10().max(self.range.start),
        }
    }

    fn label_count(&self) -> usize {
        match self.scale {
            Scale::Linear => LINEAR_LABELS,
            Scale::Log => (self.range.end - self.range.start) as usize + 1,
        }
    }

    fn label(&self, height: f64) -> String {
        // An f32 drops the noise in the last digits of a tick.
        let short = height as f32;
        match self.scale {
            Scale::Log => format!("1e{height}"),
            Scale::Linear if self.exponent == 0 || short == 0.0 => short.to_string(),
            Scale::Linear => format!("{short}e{}", self.exponent),
        }
    }
}

/// Returns the range of the points, which is widened if it is a single one.
fn horizontal_axis(points: &[f64]) -> Range<f64> {
    let first = points[0];
    let last = points[points.len() - 1];
    if first < last {
        first..last
    } else {
        first - 1.0..last + 1.0
    }
}

/// Returns a range of whole powers of ten, at least one decade wide, that holds the peak.
fn decade_axis(values: &[f64]) -> Range<f64> {
    let positive = values.iter().filter(|&&value| value > 0.0);
    let logarithms = positive.map(|value| value.log10());
    let top = logarithms.clone().reduce(f64::max).unwrap_or(0.0).ceil();
    let lowest = logarithms.fold(top - 1.0, f64::min);
    let bottom = lowest.max(top - MAX_DECADES).floor();
    bottom..top
}

/// Returns the points of the curve: the least and the greatest value under each half of a pixel.
/// That keeps every peak, in a file of bounded size.
fn envelope(spectrum: &Spectrum, vertical: &Vertical) -> Vec<(f64, f64)> {
    let bin_length = spectrum.points.len().div_ceil(2 * WIDTH as usize);
    let first_points = spectrum.points.iter().step_by(bin_length);
    let bins = spectrum.values.chunks(bin_length);
    let mut points = Vec::new();
    for (&point, bin) in first_points.zip(bins) {
        let least = bin.iter().copied().fold(bin[0], f64::min);
        let greatest = bin.iter().copied().fold(bin[0], f64::max);
        for value in [least, greatest] {
            points.push((point, vertical.height(value)));
        }
    }
    points
}
