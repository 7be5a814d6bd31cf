//! Populations and lines of descent as the journal has them. Nothing is recomputed, so answers come at once.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::{
    Result,
    search::{
        Candidate, Id, Score,
        messages::{Entry, Lineage, Purpose, Transcript},
        ranking::standings,
        recipes::Recipe,
    },
    store::{Folder, JournalIndex},
};

/// A network as a point: where it was made, and its two objectives.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(into = "(u64, u16, u32, f32, u32, bool)")]
pub struct Dot {
    pub id: Id,
    pub score: Score,
    /// Whether no other member of its population dominates it.
    pub leads: bool,
}

/// A report holds many thousands.
impl From<Dot> for (u64, u16, u32, f32, u32, bool) {
    fn from(Dot { id, score, leads }: Dot) -> Self {
        (id.generation, id.maker, id.slot, score.loss, score.size, leads)
    }
}

impl Dot {
    pub(super) fn all(members: impl IntoIterator<Item = (Id, Score)>) -> Vec<Self> {
        let (ids, scores): (Vec<_>, Vec<_>) = members.into_iter().unzip();
        let ranked = ids.into_iter().zip(&scores).zip(standings(&scores));
        ranked.map(|((id, &score), standing)| Self { id, score, leads: standing.rank == 0 }).collect()
    }
}

pub struct Records(JournalIndex);

/// The scores that were taken on the generation's own subset.
fn on_subset(transcript: &Transcript) -> impl Iterator<Item = &Entry> {
    let counts = |purpose| matches!(purpose, Purpose::Start | Purpose::Breed | Purpose::Rescore | Purpose::Refine);
    transcript.exchanges.iter().filter(move |exchange| counts(exchange.purpose)).flat_map(|exchange| &exchange.entries)
}

impl Records {
    pub fn new(folder: Folder) -> Self {
        Self(JournalIndex::new(folder))
    }

    /// Nothing for a generation that is thinned or not yet written.
    pub fn transcript(&mut self, generation: u64) -> Result<Option<&Transcript>> {
        self.0.transcript(generation)
    }

    /// The recipes that were tried in `generation`.
    pub fn recipes(&mut self, generation: u64) -> Result<Vec<Candidate>> {
        let layout = Recipe::layout();
        let entries = self.0.transcript(generation)?.into_iter().flat_map(on_subset);
        let recipe = |entry: &Entry| {
            let genome = entry.genome.clone().filter(|genome| *genome.layout == layout)?;
            Some(Candidate::new(entry.id, genome, entry.score))
        };
        Ok(entries.filter_map(recipe).collect())
    }

    /// Nothing if `id` is a network's, or its birth is thinned.
    pub fn recipe(&mut self, id: Id) -> Result<Option<Candidate>> {
        Ok(self.recipes(id.generation)?.into_iter().find(|recipe| recipe.id == id))
    }

    /// The survivors of `generation`, which were all scored again in generation `stage_start`.
    /// Nothing if a part of the journal that it needs is thinned.
    pub fn population(&mut self, generation: u64, stage_start: u64) -> Result<Option<Vec<Dot>>> {
        let Some(transcript) = self.0.transcript(generation)? else { return Ok(None) };
        let mut scores: BTreeMap<_, _> = transcript.survivors.iter().map(|&id| (id, None)).collect();
        // A member that was not scored in this generation was scored at birth, or when the subset last grew.
        let mut wanted = Some(generation);
        while let Some(looked_at) = wanted {
            let Some(transcript) = self.0.transcript(looked_at)? else { return Ok(None) };
            for entry in on_subset(transcript) {
                scores.entry(entry.id).and_modify(|score| *score = score.or(Some(entry.score)));
            }
            let unknown = scores.iter().filter(|(_, score)| score.is_none());
            wanted = unknown.map(|(id, _)| id.generation.max(stage_start)).filter(|&at| at < looked_at).max();
        }
        Ok(scores.into_iter().map(|(id, score)| Some((id, score?))).collect::<Option<Vec<_>>>().map(Dot::all))
    }

    /// At most the `most` youngest of the line that ends in `id`, oldest first and scored as at birth,
    /// and whether that is the whole line.
    pub fn ancestry(&mut self, id: Id, most: usize) -> Result<(Vec<Dot>, bool)> {
        let mut line = Vec::new();
        let mut wanted = Some(id);
        while let Some(id) = wanted.filter(|_| line.len() < most) {
            let birth = self.0.transcript(id.generation)?.into_iter().flat_map(on_subset).find_map(|entry| {
                let Lineage::Bred(parents) = &entry.lineage else { return None };
                (entry.id == id).then(|| (entry.score, parents.first().copied()))
            });
            let Some((score, parent)) = birth else { break };
            line.push(Dot { id, score, leads: false });
            wanted = parent;
        }
        line.reverse();
        Ok((line, wanted.is_none()))
    }
}
