//! The launch of `spectrum/shape_lines.wgsl` as an operation.

use crate::spectrum::sum::op::require_rows;
use crate::{Result, shaders};
use wgsure_plan::ElementType::U32;
use wgsure_plan::{Grid, Op, Plan, Profile, Slot, Split, TensorDesc, typed};

pub const RECORD_WORDS: usize = 14;
pub const SPECIES_WORDS: usize = 5;

/// Its inputs hold the shader's structs as words: the records, and the species that they name. Its
/// scalars are the fields of the shader's `Temperature`, and its output is the lines of a
/// [`LineSumOp`](crate::spectrum::LineSumOp).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ShapeLinesOp {
    /// Whether the lines are Voigt profiles. They are Lorentz profiles otherwise.
    pub is_voigt: bool,
}

impl Op for ShapeLinesOp {
    type Params = ();

    fn infer(&self, inputs: &[TensorDesc]) -> Result<Vec<TensorDesc>> {
        let [records, species] = typed(inputs, [U32; 2])?;
        let count = require_rows(records, "the records", RECORD_WORDS)?;
        require_rows(species, "the species", SPECIES_WORDS)?;
        Ok(vec![TensorDesc::dense(U32, &[count, 8])?])
    }

    fn split(&self, inputs: &[TensorDesc], outputs: &[TensorDesc]) -> Result<Split> {
        // The host cuts a list into parts that one sum can take, and those fit in any binding.
        Ok(Split::none(inputs, outputs))
    }

    fn plan(&self, inputs: &[TensorDesc], _: &[TensorDesc], _: &Profile, (): &()) -> Result<Plan> {
        let records = inputs[0].shape()[0];
        let step = shaders::step("spectrum/shape_lines.wgsl", Grid::line_of(records))
            .flag("IS_VOIGT", self.is_voigt)
            .size("records", records)
            .size("species", inputs[1].shape()[0])
            .scalar("log_cooling")
            .scalar("emission_rate")
            .scalar("population_high")
            .scalar("population_low")
            .bind("records", Slot::Input(0))
            .bind("species", Slot::Input(1))
            .bind("lines", Slot::Output(0));
        Ok(step.into())
    }
}
