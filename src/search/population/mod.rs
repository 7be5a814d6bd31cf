//! The ranked parents that all sub-algorithms share.

mod candidate;
pub mod hypervolume;
pub mod ranking;
mod spea2;
mod stored;
mod survival;

use rand::RngExt;
use serde::{Deserialize, Serialize};

pub use candidate::{Candidate, Id, Score};
pub(super) use candidate::{Compiled, Pair};
use ranking::{Standing, standings};
pub(super) use stored::StoredId;
pub(super) use survival::select;

use crate::random::Stream;

/// Members are in order of id.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(from = "Vec<Candidate>", into = "Vec<Candidate>")]
pub struct Population {
    members: Vec<Candidate>,
    standings: Vec<Standing>,
    /// The places of the non-dominated members.
    leaders: Vec<usize>,
    fittest: usize,
}

impl From<Vec<Candidate>> for Population {
    fn from(mut members: Vec<Candidate>) -> Self {
        members.sort_by_key(|member| member.id);
        let scores = scores(&members);
        let standings = standings(&scores);
        let places = 0..members.len();
        let leaders = places.clone().filter(|&place| standings[place].rank == 0).collect();
        let fittest = places.min_by_key(|&place| scores[place].key()).unwrap_or(0);
        Self { members, standings, leaders, fittest }
    }
}

impl From<Population> for Vec<Candidate> {
    fn from(population: Population) -> Self {
        population.members
    }
}

pub(in crate::search) fn scores(candidates: &[Candidate]) -> Vec<Score> {
    candidates.iter().map(|candidate| candidate.score).collect()
}

impl Population {
    pub fn members(&self) -> &[Candidate] {
        &self.members
    }

    pub fn standings(&self) -> &[Standing] {
        &self.standings
    }

    pub fn ids(&self) -> Vec<Id> {
        self.members.iter().map(|member| member.id).collect()
    }

    pub fn find(&self, id: Id) -> Option<&Candidate> {
        self.members.binary_search_by_key(&id, |member| member.id).ok().map(|place| &self.members[place])
    }

    /// The member with the lowest loss, and the smallest such.
    pub fn fittest(&self) -> &Candidate {
        &self.members[self.fittest]
    }

    /// The non-dominated members from small to large, with only the oldest of equal ones.
    pub fn front(&self) -> Vec<Candidate> {
        let mut front: Vec<_> = self.leaders.iter().map(|&place| &self.members[place]).collect();
        front.sort_by_key(|member| member.score.size);
        front.dedup_by_key(|member| member.score.size);
        front.into_iter().cloned().collect()
    }

    /// Whichever place wins the crowded comparison, or the first.
    fn better(&self, first: usize, second: usize) -> usize {
        if self.standings[second].order(&self.standings[first]).is_lt() { second } else { first }
    }

    /// The place of the winner of a binary tournament.
    pub fn tournament(&self, stream: &mut Stream) -> usize {
        let [first, second] = [(); 2].map(|()| stream.random_range(0..self.members.len()));
        self.better(first, second)
    }

    /// The place of the winner of a binary tournament within the front, or within all if every score failed.
    pub fn leader(&self, stream: &mut Stream) -> usize {
        let leaders = &self.leaders;
        if leaders.is_empty() {
            return self.tournament(stream);
        }
        let [first, second] = [(); 2].map(|()| leaders[stream.random_range(0..leaders.len())]);
        self.better(first, second)
    }
}
