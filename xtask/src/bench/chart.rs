//! The ratios as bars, on a scale of doublings.

use super::table::Row;
use anyhow::Result;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

const WIDTH: i32 = 980;
const LINE: i32 = 22;
/// Where a ratio of 1 lies, and the pixels to a doubling.
const EVEN: f64 = 450.0;
const DOUBLING: f64 = 56.0;

pub fn ratios(rows: &[Row]) -> Result<String> {
    let bars = Vec::from_iter(
        rows.iter()
            .filter_map(|row| Some((&row.work, row.ratio()?))),
    );
    let (bottom, x) = (LINE * (bars.len() as i32 + 2), |ratio: f64| {
        (EVEN + DOUBLING * ratio.log2()) as i32
    });
    let font = |side| {
        ("sans-serif", 16)
            .into_font()
            .color(&BLACK)
            .pos(Pos::new(side, VPos::Center))
    };
    let mut svg = String::new();
    {
        let area = SVGBackend::with_string(&mut svg, (WIDTH as u32, (bottom + LINE) as u32))
            .into_drawing_area();
        area.fill(&WHITE)?;
        area.draw_text(
            "The peer's time over ours",
            &font(HPos::Left),
            (x(1.0), LINE * 2 / 3),
        )?;
        for ratio in (-1..=6).map(|doublings| 2f64.powi(doublings)) {
            let shade = BLACK.mix(if ratio == 1.0 { 0.8 } else { 0.1 });
            area.draw(&PathElement::new(
                [(x(ratio), LINE * 4 / 3), (x(ratio), bottom - LINE / 3)],
                shade,
            ))?;
            area.draw_text(
                &format!("{ratio}x"),
                &font(HPos::Center),
                (x(ratio), bottom + LINE / 4),
            )?;
        }
        for (y, (work, (peer, ratio))) in (2..).map(|line| line * LINE).zip(bars) {
            let colour = if ratio >= 1.0 {
                RGBColor(20, 80, 160)
            } else {
                RGBColor(200, 90, 20)
            };
            area.draw(&Rectangle::new(
                [(x(1.0), y - 7), (x(ratio), y + 7)],
                colour.filled(),
            ))?;
            area.draw_text(work, &font(HPos::Right), (x(0.5) - 8, y))?;
            area.draw_text(
                &format!("{ratio:.2}, {peer}"),
                &font(HPos::Left),
                (x(ratio.max(1.0)) + 8, y),
            )?;
        }
        area.present()?;
    }
    Ok(svg)
}
