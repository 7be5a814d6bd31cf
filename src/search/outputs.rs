//! An ensemble's outputs on many rows, worked out in parts.

use std::ops::Range;

use nalgebra::DMatrix;

use crate::{
    helpers::Helpers,
    kernel::{BLOCK_ROWS, Ensemble, Isa, Kernel},
};

impl Helpers {
    /// The outputs of `ensemble` for some `rows` of `features`.
    pub(crate) fn outputs(
        &self,
        isa: Isa,
        ensemble: &Ensemble,
        features: &DMatrix<f32>,
        rows: Range<usize>,
    ) -> DMatrix<f32> {
        /// About a fifth of a millisecond.
        const MULTIPLY_ADDS_TOGETHER: usize = 1 << 22;
        let per_row = ensemble.parameters() + features.nrows();
        let together = MULTIPLY_ADDS_TOGETHER.div_ceil(per_row).next_multiple_of(BLOCK_ROWS);
        let parts = self.each(rows.len().div_ceil(together), |part| {
            let first = rows.start + part * together;
            Kernel::new(isa).apply_to(ensemble, features, first..rows.end.min(first + together))
        });
        side_by_side(ensemble.outputs(), &parts)
    }
}

/// The columns of all `parts`, each of which has `height` rows.
pub(super) fn side_by_side(height: usize, parts: &[DMatrix<f32>]) -> DMatrix<f32> {
    let values = parts.iter().map(DMatrix::as_slice).collect::<Vec<_>>().concat();
    DMatrix::from_vec(height, values.len() / height, values)
}
