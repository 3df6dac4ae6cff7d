//! Partition sums and masses of molecules 1 to 7, from TIPS-2025 (Gamache et al., JQSRT 345,
//! 109568) as HAPI ships it (Kochanov et al., JQSRT 177, 15). MIT licence, copyright the HITRAN
//! team.

use std::fmt;
use std::ops::RangeInclusive;

/// A table with a row for each temperature. Its first column is the temperature, and each other is
/// an isotopologue's.
const PARTITION_SUMS: &str = include_str!("partition_sums.csv");
/// A table with a row for each isotopologue, which opens with its two numbers.
const ISOTOPOLOGUES: &str = include_str!("isotopologues.csv");
const MOLAR_MASS_COLUMN: usize = 6;
/// The number of rows that a partition sum is interpolated through.
const NODES: usize = 4;

/// The temperatures, in kelvin, that the built-in partition sums cover.
pub const TEMPERATURES: RangeInclusive<f64> = 10.0..=1000.0;

/// One isotopologue of one molecule, by HITRAN's numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Species {
    pub molecule: u32,
    pub isotopologue: u32,
}

/// A tabulated partition sum.
struct Node {
    temperature: f64,
    sum: f64,
}

impl Species {
    /// Returns the built-in molar mass, in g/mol.
    pub fn molar_mass(self) -> Option<f64> {
        let numbers = format!("{},{},", self.molecule, self.isotopologue);
        let row = ISOTOPOLOGUES
            .lines()
            .find(|row| row.starts_with(&numbers))?;
        cell(row, MOLAR_MASS_COLUMN)
    }

    /// Returns the built-in partition sum. As in TIPS, it is interpolated through the four nearest
    /// rows.
    pub fn partition_sum(self, temperature: f64) -> Option<f64> {
        if !TEMPERATURES.contains(&temperature) {
            return None;
        }
        let table = self.partition_table()?;
        let colder = table.partition_point(|node| node.temperature < temperature);
        let first = colder.saturating_sub(NODES / 2).min(table.len() - NODES);
        Some(lagrange(&table[first..first + NODES], temperature))
    }

    fn partition_table(self) -> Option<Vec<Node>> {
        let name = format!("q_{}_{}", self.molecule, self.isotopologue);
        let mut rows = PARTITION_SUMS.lines();
        let mut headings = rows.next()?.split(',');
        let column = headings.position(|heading| heading == name)?;
        let mut table = Vec::new();
        for row in rows {
            table.push(Node {
                temperature: cell(row, 0)?,
                sum: cell(row, column)?,
            });
        }
        Some(table)
    }
}

impl fmt::Display for Species {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "molecule {}, isotopologue {}",
            self.molecule, self.isotopologue
        )
    }
}

fn cell(row: &str, column: usize) -> Option<f64> {
    row.split(',').nth(column)?.parse().ok()
}

/// Evaluates the polynomial through `nodes` at `temperature`, by Lagrange's formula.
fn lagrange(nodes: &[Node], temperature: f64) -> f64 {
    let mut value = 0.0;
    for node in nodes {
        let mut weight = 1.0;
        for other in nodes {
            if other.temperature != node.temperature {
                weight *=
                    (temperature - other.temperature) / (node.temperature - other.temperature);
            }
        }
        value += node.sum * weight;
    }
    value
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn interpolation_gives_each_listed_sum_at_296_k() {
        const SUM_AT_296_COLUMN: usize = 7;
        let rows = Vec::from_iter(ISOTOPOLOGUES.lines().skip(1));
        assert_eq!(rows.len(), 42);
        for row in rows {
            let cells = Vec::from_iter(row.split(','));
            let species = Species {
                molecule: cells[0].parse().unwrap(),
                isotopologue: cells[1].parse().unwrap(),
            };
            let listed = cell(row, SUM_AT_296_COLUMN).unwrap();
            let interpolated = species.partition_sum(296.0).unwrap();
            approx::assert_relative_eq!(interpolated, listed, max_relative = 1e-8);
        }
        let water = Species {
            molecule: 1,
            isotopologue: 1,
        };
        assert_eq!(water.molar_mass(), Some(18.010565));
        assert_eq!(water.partition_sum(1000.5), None);
    }
}
