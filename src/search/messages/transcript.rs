//! The messages of one generation, as the recorder gets them.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Lineage, Purpose};
use crate::{
    network::Genome,
    search::{Id, Score},
};

/// A job and its answers, by slot, however the evaluators shared it out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Exchange {
    pub sender: u16,
    pub purpose: Purpose,
    pub rows: usize,
    pub entries: Vec<Entry>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub id: Id,
    pub lineage: Lineage,
    pub trained_rows: u64,
    pub score: Score,
    /// A new network's genome, if the journal keeps those.
    pub genome: Option<Arc<Genome>>,
}

impl Entry {
    pub fn multiply_adds(&self, rows: usize) -> f64 {
        (rows as u64 + 3 * self.trained_rows) as f64 * (f64::from(self.score.size) + 1.0)
    }
}

impl Exchange {
    /// A row in a gradient step counts three times.
    pub fn work(&self) -> u64 {
        self.entries.iter().map(|entry| self.rows as u64 + 3 * entry.trained_rows).sum()
    }

    /// The same, weighted by each network's size.
    pub fn multiply_adds(&self) -> f64 {
        self.entries.iter().map(|entry| entry.multiply_adds(self.rows)).sum()
    }
}

/// An order and its brood, less what the rest of the transcript shows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Allotment {
    pub maker: u16,
    pub budget: usize,
    pub offered: Vec<Id>,
}

/// To the recorder: every message of one generation, in an order that no thread can change.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Transcript {
    pub generation: u64,
    pub parents: Vec<Id>,
    pub allotments: Vec<Allotment>,
    pub exchanges: Vec<Exchange>,
    pub survivors: Vec<Id>,
}

impl Transcript {
    /// The parents in the sub-algorithms' orders: the last survivors, and any listed recipes that have just joined.
    pub fn parents_of_orders(&self) -> Vec<Id> {
        let joined = self.exchanges.iter().filter(|exchange| exchange.purpose == Purpose::Start);
        let joined = joined.flat_map(|exchange| &exchange.entries).map(|entry| entry.id);
        self.parents.iter().copied().chain(joined).collect()
    }
}
