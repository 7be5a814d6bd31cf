//! The line of descent of one network, back to the first population.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Replay, message::maker_name, name_of};
use crate::{
    Result,
    search::{
        Id,
        messages::{Lineage, Purpose},
    },
};

#[derive(Clone, Debug, Serialize)]
pub struct Ancestor {
    pub id: String,
    pub generation: u64,
    /// A sub-algorithm, `start` for the first population, or `refine`.
    pub made_by: String,
    /// On the subset of its own generation.
    pub loss: f32,
    pub size: u32,
    /// The line follows the first, which it most resembles.
    pub parents: Vec<String>,
}

impl Replay {
    /// From the first population down to `id`.
    pub fn ancestry(&self, id: Id) -> Result<Vec<Ancestor>> {
        let roster = &self.manifest.roster;
        let mut line = Vec::new();
        let mut wanted = Some(id);
        // One stretch at a time, since the whole journal need not fit in memory.
        let mut unread = Some(id.generation);
        while let Some(last) = wanted.zip(unread).map(|(id, unread)| id.generation.min(unread)) {
            let first = *self.folder.stretch(last)?.generations.start();
            unread = first.checked_sub(1);
            let mut births = BTreeMap::new();
            self.transcripts(first..=last, |transcript| -> Result<()> {
                for exchange in transcript.exchanges {
                    for entry in exchange.entries {
                        if let Lineage::Bred(parents) = entry.lineage {
                            births.insert(entry.id, (exchange.purpose, entry.score, parents));
                        }
                    }
                }
                Ok(())
            })?;
            while let Some((id, (purpose, score, parents))) = wanted.and_then(|id| births.remove_entry(&id)) {
                let made_by = match purpose {
                    Purpose::Start => "start",
                    Purpose::Refine => "refine",
                    _ => maker_name(id.maker, roster),
                };
                line.push(Ancestor {
                    id: name_of(id, roster),
                    generation: id.generation,
                    made_by: made_by.into(),
                    loss: score.loss,
                    size: score.size,
                    parents: parents.iter().map(|&parent| name_of(parent, roster)).collect(),
                });
                wanted = parents.first().copied();
            }
        }
        line.reverse();
        Ok(line)
    }
}
