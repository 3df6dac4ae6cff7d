//! A balanced matrix and its factors on the device, with what the host needs to know of them.

use super::{BalanceOp, FactorOp, GROUP, SubstituteOp, WideProductOp};
use crate::linalg::solve::Method;
use crate::linalg::solve::condition::{self, PROBES};
use crate::linalg::solve::scales::{Scales, power_of_two};
use crate::{Gpu, Result, Tensor};
use wgsure_plan::Scalars;
use wgsure_runtime::internal::{View, execute, execute_all};

const _: () = assert!(PROBES == GROUP);

/// What stays on the device.
pub struct Factors {
    balanced: Tensor,
    triangles: Tensor,
    inverses: Tensor,
}

/// What the host reads once.
pub struct Findings {
    summaries: Tensor,
    pivots: Tensor,
}

impl Factors {
    /// Records the balancing and the factorisation, and waits for neither.
    pub fn new(gpu: &Gpu, matrix: View<'_>, method: Method) -> Result<(Self, Findings)> {
        let scalars = Scalars::new();
        let balancing = execute_all(gpu, &BalanceOp { method }, [matrix], &scalars)?;
        let balanced: Tensor = balancing[0].typed()?;
        let factoring = execute_all(gpu, &FactorOp { method }, [(&balanced).into()], &scalars)?;
        let factors = Self {
            balanced,
            triangles: factoring[0].typed()?,
            inverses: factoring[1].typed()?,
        };
        let findings = Findings {
            summaries: balancing[1].typed()?,
            pivots: factoring[2].typed()?,
        };
        Ok((factors, findings))
    }

    /// Returns the side of the padded matrix.
    pub fn size(&self) -> usize {
        self.balanced.shape()[0]
    }

    /// Solves with the factors, or with their transposes, for vectors in groups.
    pub fn substitute(&self, groups: &[[f32; GROUP]], is_transposed: bool) -> Result<Tensor> {
        let gpu = self.triangles.gpu();
        let shape = [groups.len() / self.size(), self.size(), GROUP];
        let sides = gpu.tensor(groups.as_flattened(), shape)?;
        let inputs = [&self.triangles, &self.inverses, &sides].map(View::from);
        let op = SubstituteOp { is_transposed };
        execute(gpu, &op, inputs, &Scalars::new())
    }

    /// Multiplies the balanced matrix by vectors in groups, to twice the precision of f32.
    pub fn multiply(&self, vectors: &Tensor) -> Result<Tensor> {
        let inputs = [&self.balanced, vectors].map(View::from);
        execute(vectors.gpu(), &WideProductOp, inputs, &Scalars::new())
    }
}

/// Factors that look usable, with the host's part of them.
pub struct Factorised {
    pub factors: Factors,
    pub scales: Scales,
    /// The 1-norm of the balanced matrix.
    pub norm: f64,
    /// Row `i` of the factors comes from this row of the padded matrix.
    pub order: Vec<usize>,
}

impl Factorised {
    /// Returns `None` if an entry is not finite, or if `method` does not suit the matrix in f32.
    pub async fn new(gpu: &Gpu, matrix: View<'_>, method: Method) -> Result<Option<Self>> {
        let (factors, findings) = Factors::new(gpu, matrix, method)?;
        let mut rows = Vec::new();
        let mut columns = Vec::new();
        let mut norm = 0f64;
        let summaries = findings.summaries.to_vec_async().await?;
        for &[row_exponent, column_exponent, column_sum] in summaries.as_chunks().0 {
            if column_sum <= 0.0 {
                return Ok(None);
            }
            rows.push(power_of_two(row_exponent as i32));
            columns.push(power_of_two(column_exponent as i32));
            norm = norm.max(column_sum.into());
        }
        let mut order = Vec::new();
        let pivots = findings.pivots.to_vec_async().await?;
        for &[row, pivot] in pivots.as_chunks().0 {
            if !pivot.is_normal() || (method == Method::Cholesky && pivot < 0.0) {
                return Ok(None);
            }
            order.push(row as usize);
        }
        Ok(Some(Self {
            scales: Scales { rows, columns },
            norm,
            order,
            factors,
        }))
    }

    pub fn unknowns(&self) -> usize {
        self.scales.rows.len()
    }

    /// Returns the columns of the inverse that are likely to be the heaviest.
    pub async fn heaviest_columns(&self) -> Result<Vec<usize>> {
        let unknowns = self.unknowns();
        let mut probes = condition::probes(unknowns);
        self.solve_roughly(&mut probes, false).await?;
        condition::take_signs(&mut probes);
        self.solve_roughly(&mut probes, true).await?;
        Ok(condition::heaviest_columns(&probes, unknowns))
    }

    /// Replaces one group of vectors, which lie one after another, by their solutions in f32.
    async fn solve_roughly(&self, vectors: &mut [f64], is_transposed: bool) -> Result<()> {
        let unknowns = self.unknowns();
        // The exchange of rows comes before the factors, and so after their transposes.
        let row_of = |place: usize, is_exchanged: bool| {
            let row = if is_exchanged {
                self.order[place]
            } else {
                place
            };
            (row < unknowns).then_some(row)
        };
        let mut group = vec![[0.0; GROUP]; self.factors.size()];
        for (place, entries) in group.iter_mut().enumerate() {
            if let Some(row) = row_of(place, !is_transposed) {
                *entries = std::array::from_fn(|lane| vectors[lane * unknowns + row] as f32);
            }
        }
        let solutions = self.factors.substitute(&group, is_transposed)?;
        for (index, &value) in solutions.to_vec_async().await?.iter().enumerate() {
            if let Some(row) = row_of(index / GROUP, is_transposed) {
                vectors[index % GROUP * unknowns + row] = value.into();
            }
        }
        Ok(())
    }
}
