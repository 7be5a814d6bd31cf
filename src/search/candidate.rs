//! A scored network, and the name by which the run knows it.

use std::{fmt, sync::Arc};

use serde::{Deserialize, Serialize};

use crate::network::Genome;

/// Where a network was made. Older networks sort first, and this order settles every tie.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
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
    pub fn dominates(self, other: Self) -> bool {
        let better = self.loss <= other.loss && self.size <= other.size && self != other;
        self.loss.is_finite() && (better || !other.loss.is_finite())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Candidate {
    pub id: Id,
    pub genome: Arc<Genome>,
    /// Always taken on the current subset.
    pub score: Score,
}
