//! Draws a spectrum as SVG, with a logarithmic axis of cross sections.

use super::Spectrum;
use anyhow::Result;
use plotters::prelude::*;
use std::ops::Range;

const WIDTH: u32 = 1100;
const HEIGHT: u32 = 560;
const LINE_COLOUR: RGBColor = RGBColor(20, 80, 160);
/// A value that is more than this many decades below the peak lies on the floor of the plot.
const MAX_DECADES: f64 = 10.0;

pub fn as_svg(title: &str, spectrum: &Spectrum) -> Result<String> {
    let mut svg = String::new();
    draw(&mut svg, title, spectrum)?;
    Ok(svg)
}

fn draw(svg: &mut String, title: &str, spectrum: &Spectrum) -> Result<()> {
    let decades = decade_axis(&spectrum.cross_sections);
    let area = SVGBackend::with_string(svg, (WIDTH, HEIGHT)).into_drawing_area();
    area.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&area)
        .caption(title.replace(char::is_control, " "), ("sans-serif", 22))
        .margin(24)
        .x_label_area_size(50)
        .y_label_area_size(70)
        .build_cartesian_2d(wavenumber_axis(&spectrum.wavenumbers), decades.clone())?;
    chart
        .configure_mesh()
        .max_light_lines(0)
        .x_desc("Wavenumber (cm⁻¹)")
        .y_desc("Cross section (cm²/molecule)")
        .y_labels((decades.end - decades.start) as usize + 1)
        .y_label_formatter(&|decade| format!("1e{decade}"))
        .label_style(("sans-serif", 16))
        .draw()?;
    let points = envelope(spectrum, decades.start);
    chart.draw_series(LineSeries::new(points, LINE_COLOUR))?;
    Ok(area.present()?)
}

/// Returns the range of the wavenumbers, which is widened if it is a single point.
fn wavenumber_axis(wavenumbers: &[f64]) -> Range<f64> {
    let first = wavenumbers[0];
    let last = wavenumbers[wavenumbers.len() - 1];
    if first < last {
        first..last
    } else {
        first - 1.0..last + 1.0
    }
}

/// Returns a range of whole powers of ten, at least one decade wide, that holds the peak.
fn decade_axis(cross_sections: &[f64]) -> Range<f64> {
    let positive = cross_sections.iter().filter(|&&value| value > 0.0);
    let logarithms = positive.map(|value| value.log10());
    let top = logarithms.clone().reduce(f64::max).unwrap_or(0.0).ceil();
    let lowest = logarithms.fold(top - 1.0, f64::min);
    let bottom = lowest.max(top - MAX_DECADES).floor();
    bottom..top
}

/// Returns the points of the curve: the least and the greatest value under each half of a pixel.
/// That keeps every peak, in a file of bounded size.
fn envelope(spectrum: &Spectrum, lowest_decade: f64) -> Vec<(f64, f64)> {
    let bin_length = spectrum.wavenumbers.len().div_ceil(2 * WIDTH as usize);
    let first_wavenumbers = spectrum.wavenumbers.iter().step_by(bin_length);
    let bins = spectrum.cross_sections.chunks(bin_length);
    let mut points = Vec::new();
    for (&wavenumber, bin) in first_wavenumbers.zip(bins) {
        let least = bin.iter().copied().fold(bin[0], f64::min);
        let greatest = bin.iter().copied().fold(bin[0], f64::max);
        for value in [least, greatest] {
            points.push((wavenumber, value.log10().max(lowest_decade)));
        }
    }
    points
}
