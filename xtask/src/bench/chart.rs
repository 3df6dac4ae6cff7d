//! Draws the ratios of the peers' times to ours as bars, on a logarithmic scale.

use super::table::{Peer, Row};
use anyhow::Result;
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use std::ops::RangeInclusive;

// All lengths are in pixels.
const WIDTH: i32 = 1080;
const LINE_HEIGHT: i32 = 22;
const HALF_BAR_HEIGHT: i32 = 7;
const LABEL_GAP: i32 = 8;
const X_OF_RATIO_ONE: f64 = 450.0;
const WIDTH_OF_A_DOUBLING: f64 = 56.0;
/// The title takes the lines above the first bar.
const FIRST_BAR_LINE: i32 = 2;
/// The powers of two that get a grid line.
const GRID_EXPONENTS: RangeInclusive<i32> = -1..=8;
const FASTER: RGBColor = RGBColor(20, 80, 160);
const SLOWER: RGBColor = RGBColor(200, 90, 20);

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;

struct Bar<'a> {
    work: &'a str,
    peer: &'a Peer,
}

/// Returns the chart as SVG. A row with no peer gets no bar.
pub fn ratios(rows: &[Row]) -> Result<String> {
    let mut bars = Vec::new();
    for row in rows {
        if let Some(peer) = row.fastest_main_peer() {
            bars.push(Bar {
                work: &row.work,
                peer,
            });
        }
    }
    let mut svg = String::new();
    draw(&mut svg, &bars)?;
    Ok(svg)
}

fn draw(svg: &mut String, bars: &[Bar]) -> Result<()> {
    let bottom = LINE_HEIGHT * (FIRST_BAR_LINE + bars.len() as i32);
    let size = (WIDTH as u32, (bottom + LINE_HEIGHT) as u32);
    let area = SVGBackend::with_string(svg, size).into_drawing_area();
    area.fill(&WHITE)?;
    let title_position = (x_of(1.0), LINE_HEIGHT * 2 / 3);
    let title = "The peer's time over ours";
    area.draw_text(title, &font(HPos::Left), title_position)?;
    draw_grid(&area, bottom)?;
    for (line, bar) in (FIRST_BAR_LINE..).zip(bars) {
        draw_bar(&area, bar, line * LINE_HEIGHT)?;
    }
    Ok(area.present()?)
}

fn draw_grid(area: &Area, bottom: i32) -> Result<()> {
    for exponent in GRID_EXPONENTS {
        let ratio = 2f64.powi(exponent);
        let x = x_of(ratio);
        let opacity = if exponent == 0 { 0.8 } else { 0.1 };
        let ends = [(x, LINE_HEIGHT * 4 / 3), (x, bottom - LINE_HEIGHT / 3)];
        area.draw(&PathElement::new(ends, BLACK.mix(opacity)))?;
        let label_position = (x, bottom + LINE_HEIGHT / 4);
        area.draw_text(&format!("{ratio}x"), &font(HPos::Center), label_position)?;
    }
    Ok(())
}

fn draw_bar(area: &Area, bar: &Bar, y: i32) -> Result<()> {
    let ratio = bar.peer.ratio;
    let colour = if ratio >= 1.0 { FASTER } else { SLOWER };
    let corners = [
        (x_of(1.0), y - HALF_BAR_HEIGHT),
        (x_of(ratio), y + HALF_BAR_HEIGHT),
    ];
    area.draw(&Rectangle::new(corners, colour.filled()))?;
    area.draw_text(bar.work, &font(HPos::Right), (x_of(0.5) - LABEL_GAP, y))?;
    let label = format!("{ratio:.2}, {}", bar.peer.name);
    let label_position = (x_of(ratio.max(1.0)) + LABEL_GAP, y);
    Ok(area.draw_text(&label, &font(HPos::Left), label_position)?)
}

fn x_of(ratio: f64) -> i32 {
    (X_OF_RATIO_ONE + WIDTH_OF_A_DOUBLING * ratio.log2()) as i32
}

fn font(alignment: HPos) -> TextStyle<'static> {
    let black = ("sans-serif", 16).into_font().color(&BLACK);
    black.pos(Pos::new(alignment, VPos::Center))
}
