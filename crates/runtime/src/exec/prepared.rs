//! A schedule whose shaders are linked and whose names are looked up, for one device.

use crate::launch::PipelineSet;
use std::sync::Arc;
use wgsure_plan::{Piece, TensorDesc, Wiring};

/// All that a warm call needs besides its operands and scalars.
pub struct PreparedSchedule {
    pub(super) outputs: Vec<TensorDesc>,
    pub(super) pieces: Vec<PreparedPiece>,
}

pub struct PreparedPiece {
    pub piece: Piece,
    /// One for each step of the piece's plan. Pieces that share a plan share these.
    pub steps: Arc<[PreparedStep]>,
}

pub struct PreparedStep {
    pub pipelines: Arc<PipelineSet>,
    pub wiring: Wiring,
}

impl PreparedSchedule {
    /// Tells whether any step uses what the outputs held before.
    pub fn reads_outputs(&self) -> bool {
        self.pieces
            .iter()
            .any(|prepared| prepared.piece.reads_outputs)
    }

    /// Returns what the operation writes.
    pub fn outputs(&self) -> &[TensorDesc] {
        &self.outputs
    }
}
