//! The partition sums and masses of HITRAN's molecules, from TIPS-2025 (Gamache et al., JQSRT 345,
//! 109568) as HAPI ships it (Kochanov et al., JQSRT 177, 15). MIT licence, copyright the HITRAN
//! team.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{LazyLock, OnceLock};

/// A row for each isotopologue, as `xtask/partition_sums.py` writes it: the two numbers, the
/// molecule's formula, the molar mass, and Q at 1 K. A `-` stands for what HAPI lacks.
///
/// The rest of a row gives Q at 10 K, 20 K and so on. Its logarithm is rounded to whole steps, and
/// stored as differences of the third order, which mostly have one digit.
const TABLE: &str = include_str!("isotopologues.txt");
const STEPS_PER_E_FOLD: f64 = (1 << 21) as f64;
const COLDEST_KELVIN: f64 = 1.0;
const KELVIN_STEP: f64 = 10.0;

static ROWS: LazyLock<BTreeMap<Species, Row>> = LazyLock::new(|| {
    let row = |text| Row::parse(text).expect("the table is as its script wrote it");
    TABLE.lines().map(row).collect()
});

/// One isotopologue of one molecule, by HITRAN's numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Species {
    pub molecule: u32,
    pub isotopologue: u32,
}

struct Row {
    formula: Option<&'static str>,
    molar_mass: Option<f64>,
    coldest_sum: f64,
    differences: &'static str,
    /// A list has few isotopologues, so each is decoded when it is first asked for.
    nodes: OnceLock<Vec<Node>>,
}

/// A tabulated partition sum.
struct Node {
    temperature: f64,
    sum: f64,
}

impl Row {
    fn parse(text: &'static str) -> Option<(Species, Self)> {
        let mut cells = text.splitn(6, ' ');
        let species = Species {
            molecule: cells.next()?.parse().ok()?,
            isotopologue: cells.next()?.parse().ok()?,
        };
        let row = Self {
            formula: cells.next().filter(|&formula| formula != "-"),
            molar_mass: cells.next()?.parse().ok(),
            coldest_sum: cells.next()?.parse().ok()?,
            differences: cells.next()?,
            nodes: OnceLock::new(),
        };
        Some((species, row))
    }

    fn nodes(&self) -> &[Node] {
        self.nodes.get_or_init(|| {
            let mut nodes = vec![Node {
                temperature: COLDEST_KELVIN,
                sum: self.coldest_sum,
            }];
            let mut curvature = 0;
            let mut slope = 0;
            let mut logarithm = 0;
            for cell in self.differences.split(' ') {
                curvature += cell.parse::<i64>().expect("a difference is an integer");
                slope += curvature;
                logarithm += slope;
                nodes.push(Node {
                    temperature: nodes.len() as f64 * KELVIN_STEP,
                    sum: (logarithm as f64 / STEPS_PER_E_FOLD).exp(),
                });
            }
            nodes
        })
    }
}

impl Species {
    /// Returns the built-in molar mass, in g/mol.
    pub fn molar_mass(self) -> Option<f64> {
        ROWS.get(&self)?.molar_mass
    }

    /// Says why there is no built-in partition sum at `temperature`.
    pub fn why_no_partition_sum(self, temperature: f64) -> String {
        let Some(row) = ROWS.get(&self) else {
            return "TIPS-2025 does not list it".into();
        };
        let hottest = (row.nodes().len() - 1) as f64 * KELVIN_STEP;
        if (COLDEST_KELVIN..=hottest).contains(&temperature) {
            "that of TIPS-2025 is not above 0 there".into()
        } else {
            format!("TIPS-2025 has it from {COLDEST_KELVIN} to {hottest} K")
        }
    }
}

impl fmt::Display for Species {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}, isotopologue {}",
            describe(self.molecule),
            self.isotopologue
        )
    }
}

/// Names a molecule in a message.
pub fn describe(molecule: u32) -> String {
    match molecule_formula(molecule) {
        Some(formula) => format!("molecule {molecule} ({formula})"),
        None => format!("molecule {molecule}"),
    }
}

/// Returns HITRAN's number for a formula such as `CO2` or `NO+`, in any letter case.
pub fn molecule_number(formula: &str) -> Option<u32> {
    let has_formula = |row: &Row| {
        row.formula
            .is_some_and(|own| own.eq_ignore_ascii_case(formula))
    };
    let (species, _) = ROWS.iter().find(|(_, row)| has_formula(row))?;
    Some(species.molecule)
}

/// Returns the formula of the molecule that HITRAN gives this number.
pub fn molecule_formula(molecule: u32) -> Option<&'static str> {
    ROWS.get(&Species {
        molecule,
        isotopologue: 1,
    })?
    .formula
}

/// Returns the total internal partition sum Q(T) of TIPS-2025, within 1e-5 of what HAPI gives.
///
/// It is `None` for an isotopologue or a temperature that TIPS lacks. Each table starts at 1 K, and
/// ends between 1000 and 9000 K.
pub fn partition_sum(molecule: u32, isotopologue: u32, temperature: f64) -> Option<f64> {
    let nodes = ROWS
        .get(&Species {
            molecule,
            isotopologue,
        })?
        .nodes();
    let last = nodes.len() - 1;
    if !(COLDEST_KELVIN..=nodes[last].temperature).contains(&temperature) {
        return None;
    }
    // TIPS interpolates through two nodes on each side, or through one where the table ends.
    let above = nodes
        .partition_point(|node| node.temperature < temperature)
        .max(1);
    let nearest = &nodes[above.saturating_sub(2)..=last.min(above + 1)];
    Some(lagrange(nearest, temperature)).filter(|&sum| sum > 0.0)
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
