//! A spectrum as SVG.

use anyhow::Result;
use plotters::prelude::*;

const SIZE: (u32, u32) = (1100, 560);
/// Fainter parts than this many decades below the peak lie on the floor of the plot.
const MAX_DECADES: f64 = 10.0;

pub fn spectrum(title: &str, wavenumbers: &[f64], cross_sections: &[f64]) -> Result<String> {
    let (first, last) = (wavenumbers[0], wavenumbers[wavenumbers.len() - 1]);
    let decades = cross_sections
        .iter()
        .filter(|&&value| value > 0.0)
        .map(|value| value.log10());
    let top = decades.clone().reduce(f64::max).unwrap_or(0.0).ceil();
    let bottom = decades
        .fold(top - 1.0, f64::min)
        .max(top - MAX_DECADES)
        .floor();
    // The least and the greatest under each pixel keep every peak, in a file of bounded size.
    let run = wavenumbers.len().div_ceil(2 * SIZE.0 as usize);
    let outline = wavenumbers
        .chunks(run)
        .zip(cross_sections.chunks(run))
        .flat_map(|(at, values)| {
            [f64::min, f64::max].map(|pick| {
                (
                    at[0],
                    values
                        .iter()
                        .copied()
                        .fold(values[0], pick)
                        .log10()
                        .max(bottom),
                )
            })
        });

    let mut svg = String::new();
    {
        let area = SVGBackend::with_string(&mut svg, SIZE).into_drawing_area();
        area.fill(&WHITE)?;
        let across = if first < last {
            first..last
        } else {
            first - 1.0..last + 1.0
        };
        let mut chart = ChartBuilder::on(&area)
            .caption(title.replace(char::is_control, " "), ("sans-serif", 22))
            .margin(24)
            .x_label_area_size(50)
            .y_label_area_size(70)
            .build_cartesian_2d(across, bottom..top)?;
        chart
            .configure_mesh()
            .max_light_lines(0)
            .x_desc("Wavenumber (cm⁻¹)")
            .y_desc("Cross section (cm²/molecule)")
            .y_labels((top - bottom) as usize + 1)
            .y_label_formatter(&|decade| format!("1e{decade}"))
            .label_style(("sans-serif", 16))
            .draw()?;
        chart.draw_series(LineSeries::new(outline, RGBColor(20, 80, 160)))?;
        area.present()?;
    }
    Ok(svg)
}
