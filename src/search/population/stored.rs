//! A candidate as snapshots hold it, in the coordinator's part and in those of the sub-algorithms. This is the format.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Candidate, Id, Score};
use crate::network::Genome;

/// The generation, the maker and the slot.
#[derive(Serialize, Deserialize)]
pub struct StoredId(u64, u16, u32);

#[derive(Serialize, Deserialize)]
pub struct StoredCandidate {
    id: StoredId,
    genome: Arc<Genome>,
    loss: f32,
    size: u32,
}

impl From<Id> for StoredId {
    fn from(id: Id) -> Self {
        Self(id.generation, id.maker, id.slot)
    }
}

impl From<StoredId> for Id {
    fn from(StoredId(generation, maker, slot): StoredId) -> Self {
        Self { generation, maker, slot }
    }
}

impl From<Candidate> for StoredCandidate {
    fn from(Candidate { id, genome, score, .. }: Candidate) -> Self {
        Self { id: id.into(), genome, loss: score.loss, size: score.size }
    }
}

impl From<StoredCandidate> for Candidate {
    fn from(StoredCandidate { id, genome, loss, size }: StoredCandidate) -> Self {
        Self { id: id.into(), genome, score: Score { loss, size }, compiled: Default::default() }
    }
}
