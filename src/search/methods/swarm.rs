//! The positions that PSO, firefly and cuckoo search keep for themselves, whatever survives the merge.

use serde::{Deserialize, Serialize};

use crate::search::{Candidate, Turn};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Swarm {
    pub members: Vec<Candidate>,
    /// A budget smaller than the swarm moves its members in turn.
    next: usize,
}

impl Swarm {
    /// Starts from the parents. In a portfolio, the population's fittest then takes the place of the
    /// swarm's worst whenever it beats them all; that place is returned.
    pub fn enlist(&mut self, turn: &Turn<'_>) -> Option<usize> {
        if self.members.is_empty() {
            self.members = turn.parents.members().to_vec();
        }
        let fittest = turn.parents.fittest();
        if turn.is_alone() || self.members.iter().any(|member| member.score.loss <= fittest.score.loss) {
            return None;
        }
        let worst = self.by_loss().pop()?;
        self.members[worst] = fittest.clone();
        Some(worst)
    }

    /// The places from the lowest loss to the highest.
    pub fn by_loss(&self) -> Vec<usize> {
        let mut places: Vec<_> = (0..self.members.len()).collect();
        places.sort_by(|&a, &b| self.members[a].score.loss.total_cmp(&self.members[b].score.loss));
        places
    }

    /// The place of the member that `slot` of this round moves.
    pub fn place(&self, slot: usize) -> usize {
        (self.next + slot) % self.members.len()
    }

    pub fn end_round(&mut self, moved: usize) {
        self.next = self.place(moved);
    }
}
