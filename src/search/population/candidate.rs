//! A scored network, and the name by which the run knows it.

use std::{cmp::Ordering, fmt, sync::Arc};

use serde::{Deserialize, Serialize};

use super::stored::StoredCandidate;
use crate::{kernel::Network, network::Genome};

/// Where a network was made. Older networks sort first, and this order settles every tie.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Id {
    pub generation: u64,
    /// [`Id::COORDINATOR`], or one more than the sub-algorithm's place in the run's roster.
    pub maker: u16,
    pub slot: u32,
}

impl Id {
    /// The maker of the first population and of refined networks.
    pub const COORDINATOR: u16 = 0;
}

/// One comparison without a branch, since ids are sorted and searched all the time.
impl Ord for Id {
    fn cmp(&self, other: &Self) -> Ordering {
        let key = |id: &Self| u128::from(id.generation) << 64 | u128::from(id.maker) << 32 | u128::from(id.slot);
        key(self).cmp(&key(other))
    }
}

impl PartialOrd for Id {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Id {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}/{}/{}", self.generation, self.maker, self.slot)
    }
}

/// The two objectives. Lower is better in both, and a network that failed has an infinite loss.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Score {
    pub loss: f32,
    pub size: u32,
}

impl Score {
    /// Sorts by loss, and then by size.
    pub fn key(self) -> u64 {
        let bits = self.loss.to_bits();
        u64::from(if self.loss.is_sign_negative() { !bits } else { bits | 1 << 31 }) << 32 | u64::from(self.size)
    }

    pub fn dominates(self, other: Self) -> bool {
        let better = (self.loss <= other.loss)
            & (self.size <= other.size)
            & ((self.loss < other.loss) | (self.size < other.size));
        self.loss.is_finite() & (better | !other.loss.is_finite())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredCandidate", into = "StoredCandidate")]
pub struct Candidate {
    pub id: Id,
    pub genome: Arc<Genome>,
    /// Always taken on the current subset.
    pub score: Score,
    pub(in crate::search) compiled: Compiled,
}

impl Candidate {
    pub(crate) fn new(id: Id, genome: Arc<Genome>, score: Score) -> Self {
        Self { id, genome, score, compiled: Compiled::default() }
    }
}

/// A genome's network, kept where mini-batches will have it scored again. It changes no result.
#[derive(Clone, Debug, Default)]
pub(in crate::search) struct Compiled(pub Option<Arc<Pair>>);

/// A sub-algorithm may give a candidate another genome, so the network goes with its own.
#[derive(Debug)]
pub(in crate::search) struct Pair {
    pub genome: Arc<Genome>,
    pub network: Network,
}

impl PartialEq for Compiled {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}
