//! One network to train by a recipe, what comes of that, and a recipe's networks on all the folds.

use std::{ops::Range, sync::Arc};

use nalgebra::DMatrix;

use super::{Selection, Temperature, blueprint::Blueprint};
use crate::{
    data::Rows,
    kernel::{BLOCK_ROWS, Network},
    search::Candidate,
};

/// The unit of work.
#[derive(Clone, Debug)]
pub struct Fit {
    pub(in crate::search) blueprint: Arc<Blueprint>,
    pub rows: Arc<Rows>,
    pub trained: Vec<Range<usize>>,
    pub scored: Range<usize>,
    /// Training ends at this checkpoint, counting from 1.
    pub checkpoints: usize,
    /// Whether it also ends once the scored rows show overfitting.
    pub stops_early: bool,
    /// A checkpoint is judged by what it does together with this ensemble.
    pub partner: Option<Arc<Selection>>,
    pub seed: u64,
}

impl Fit {
    /// The time that all its steps take, in units of one weight's share of one row.
    pub fn work(&self) -> f64 {
        self.blueprint.work()
    }

    pub fn blocks_per_step(&self) -> usize {
        self.blueprint.batch.div_ceil(BLOCK_ROWS)
    }

    pub fn work_per_block(&self) -> f64 {
        self.work() / (self.blueprint.steps * self.blocks_per_step()) as f64
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Checkpoint {
    pub network: Arc<Network>,
    /// One column for each scored row.
    pub outputs: DMatrix<f32>,
    /// At their best temperature.
    pub loss: f32,
    /// The rows that had gone through steps by then.
    pub trained_rows: u64,
}

/// A recipe that has run on every fold.
#[derive(Clone, Debug, PartialEq)]
pub struct CrossFit {
    pub candidate: Candidate,
    /// The checkpoint that all its networks are from, counting from 1.
    pub checkpoint: usize,
    /// Its networks and outputs have this built in.
    pub temperature: Temperature,
    /// One for each fold. If the rows have times, each has been trained again on all of them.
    pub networks: Vec<Arc<Network>>,
    /// For each held-out row, a column from the network that did not train on it.
    pub outputs: DMatrix<f32>,
}
