//! Partition sums and masses of molecules 1 to 7, from TIPS-2025 (Gamache et al., JQSRT 345, 109568)
//! as HAPI ships it (Kochanov et al., JQSRT 177, 15). MIT licence, copyright the HITRAN team.

use std::ops::RangeInclusive;

const PARTITION_SUMS: &str = include_str!("partition_sums.csv");
const ISOTOPOLOGUES: &str = include_str!("isotopologues.csv");

pub const TEMPERATURES: RangeInclusive<f64> = 10.0..=1000.0;

/// In g/mol.
pub fn molar_mass(molecule: u32, isotopologue: u32) -> Option<f64> {
    let key = format!("{molecule},{isotopologue},");
    ISOTOPOLOGUES
        .lines()
        .find(|row| row.starts_with(&key))?
        .rsplit(',')
        .nth(1)?
        .parse()
        .ok()
}

/// By Lagrange interpolation through the four nearest rows, as TIPS does it.
pub fn partition_sum(molecule: u32, isotopologue: u32, temperature: f64) -> Option<f64> {
    let (name, mut rows) = (
        format!("q_{molecule}_{isotopologue}"),
        PARTITION_SUMS.lines(),
    );
    let column = rows
        .next()?
        .split(',')
        .position(|heading| heading == name)
        .filter(|_| TEMPERATURES.contains(&temperature))?;
    let cell = |row: &str, column: usize| row.split(',').nth(column)?.parse::<f64>().ok();
    let table: Vec<(f64, f64)> = rows
        .map(|row| cell(row, 0).zip(cell(row, column)))
        .collect::<Option<_>>()?;
    let nodes = &table[table
        .partition_point(|node| node.0 < temperature)
        .saturating_sub(2)
        .min(table.len() - 4)..][..4];
    let weight = |at: f64| {
        nodes
            .iter()
            .filter(|other| other.0 != at)
            .map(|other| (temperature - other.0) / (at - other.0))
            .product::<f64>()
    };
    Some(nodes.iter().map(|&(at, sum)| sum * weight(at)).sum())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn interpolation_gives_each_listed_sum_at_296_k() {
        let rows: Vec<Vec<&str>> = ISOTOPOLOGUES
            .lines()
            .skip(1)
            .map(|row| row.split(',').collect())
            .collect();
        assert_eq!(rows.len(), 42);
        for row in rows {
            let sum =
                partition_sum(row[0].parse().unwrap(), row[1].parse().unwrap(), 296.0).unwrap();
            approx::assert_relative_eq!(sum, row[7].parse().unwrap(), max_relative = 1e-8);
        }
        assert_eq!(molar_mass(1, 1), Some(18.010565));
        assert_eq!(partition_sum(1, 1, 1000.5), None);
    }
}
