//! Encoded rows, and what is known of each beside its inputs.

use nalgebra::{DMatrix, DVector};

#[derive(Clone, Debug, PartialEq)]
pub struct Rows {
    /// Inputs by rows: one row of the table in each column of the matrix.
    pub features: DMatrix<f32>,
    /// The class index, or the scaled target.
    pub targets: DVector<f32>,
    /// The probabilities that a teacher gave each row, to be learnt in place of its class. Shaped like `features`.
    pub soft_targets: Option<DMatrix<f32>>,
    /// Each row's weight in losses and scores. Without them every row weighs 1.
    pub weights: Option<DVector<f32>>,
    /// Rows with the same number stay in one fold.
    pub groups: Option<Vec<u32>>,
    /// A row is predicted only from rows with a lower number.
    pub times: Option<Vec<u32>>,
    /// The same numbers for an order that is only suspected. No search reads them.
    pub suspected_times: Option<Vec<u32>>,
}

impl Rows {
    pub fn new(features: DMatrix<f32>, targets: impl Into<DVector<f32>>) -> Self {
        let targets = targets.into();
        Self { features, targets, soft_targets: None, weights: None, groups: None, times: None, suspected_times: None }
    }

    pub fn len(&self) -> usize {
        self.targets.len()
    }

    pub fn is_empty(&self) -> bool {
        self.targets.is_empty()
    }

    pub fn weight(&self, row: usize) -> f32 {
        self.weights.as_ref().map_or(1.0, |weights| weights[row])
    }

    /// The rows at some places, in that order.
    pub fn select(&self, places: &[usize]) -> Self {
        let pick = |values: &Vec<u32>| places.iter().map(|&row| values[row]).collect();
        Self {
            features: self.features.select_columns(places),
            targets: self.targets.select_rows(places),
            soft_targets: self.soft_targets.as_ref().map(|targets| targets.select_columns(places)),
            weights: self.weights.as_ref().map(|weights| weights.select_rows(places)),
            groups: self.groups.as_ref().map(pick),
            times: self.times.as_ref().map(pick),
            suspected_times: self.suspected_times.as_ref().map(pick),
        }
    }

    /// These rows, and then `others` of the same table.
    pub fn joined(&self, others: &Self) -> Self {
        let floats = |first: &[f32], second: &[f32]| [first, second].concat();
        let numbers = |first: &Option<Vec<u32>>, second: &Option<Vec<u32>>| {
            Some([first.as_deref()?, second.as_deref()?].concat())
        };
        let features = floats(self.features.as_slice(), others.features.as_slice());
        let features = DMatrix::from_vec(self.features.nrows(), self.len() + others.len(), features);
        let weights = self.weights.as_ref().zip(others.weights.as_ref());
        Self {
            weights: weights.map(|(first, second)| floats(first.as_slice(), second.as_slice()).into()),
            groups: numbers(&self.groups, &others.groups),
            times: numbers(&self.times, &others.times),
            suspected_times: numbers(&self.suspected_times, &others.suspected_times),
            ..Self::new(features, floats(self.targets.as_slice(), others.targets.as_slice()))
        }
    }
}
