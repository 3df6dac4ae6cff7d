//! The kernel sums in f32, in units of the tallest line, so a line 1e-47 times as tall would be
//! lost. In a cold gas such a line may be all that reaches a point. So lines are summed in tiers of
//! like height.

use super::Line;
use std::borrow::Cow;
use std::collections::BTreeMap;

/// A tier's heights lie within 2^TIER_BITS, which leaves f32 room for wings 1e-25 times their peak.
const TIER_BITS: f64 = 72.0;
/// Beside taller lines, a line below this height counts as 0. The unit of its tier would be no
/// normal f64.
const FLOOR: f64 = 1e-290;

/// Returns the line's peak, to within a factor of four.
fn height(line: &Line) -> f64 {
    line.strength / (line.half_width + line.sigma)
}

/// Cuts `lines` into parts of at most `max_lines`, each within one tier. Most lists are a single
/// tier, and are not copied.
pub fn by_height(lines: &[Line], max_lines: usize) -> Vec<Cow<'_, [Line]>> {
    let mut tallest = 0f64;
    let mut lowest = f64::INFINITY;
    for height in lines.iter().map(height).filter(|&height| height > 0.0) {
        tallest = tallest.max(height);
        lowest = lowest.min(height);
    }
    if tallest <= lowest * TIER_BITS.exp2() {
        return lines.chunks(max_lines).map(Cow::Borrowed).collect();
    }
    let mut parts = Vec::new();
    for tier in tiers_below(tallest, lines).values() {
        for part in tier.chunks(max_lines) {
            parts.push(Cow::Owned(part.to_vec()));
        }
    }
    parts
}

/// Sorts `lines` into tiers, which are numbered from the tallest down.
fn tiers_below(tallest: f64, lines: &[Line]) -> BTreeMap<u32, Vec<Line>> {
    let mut tiers: BTreeMap<u32, Vec<Line>> = BTreeMap::new();
    for line in lines.iter().filter(|line| height(line) >= FLOOR) {
        let tier = (tallest.log2() - height(line).log2()) / TIER_BITS;
        tiers.entry(tier as u32).or_default().push(*line);
    }
    tiers
}
