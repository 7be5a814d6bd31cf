//! The slow half of a viewer: fronts and networks, which may have to be recomputed.

use std::{path::Path, time::Duration};

use serde::Serialize;

use crate::{
    Error, Result,
    engine::{
        Options,
        replay::{Dot, Frames, Portrait, Records, Scene},
        summary::{Member, Scores},
    },
    search::Id,
    store::Folder,
};

/// A long run's lines have thousands. `bohta replay --ancestry` prints them all.
const MOST_ANCESTORS: usize = 100;

pub struct Studio {
    pub frames: Frames,
    records: Records,
    /// The last one asked for, since its members are asked for next.
    scene: Option<Scene>,
}

#[derive(Clone, Copy)]
pub enum Pick {
    Front(usize),
    Population(Id),
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Front {
    Ready {
        generation: u64,
        /// Whether the run stopped here, so that this is its result.
        is_final: bool,
        members: Vec<Member>,
        chosen: usize,
        best: usize,
        baseline: Scores,
        /// For a generation whose journal is thinned.
        population: Option<Vec<Dot>>,
    },
    /// Recomputed up to this generation so far.
    Underway { reached: u64 },
}

#[derive(Serialize)]
pub struct Profile {
    #[serde(flatten)]
    portrait: Portrait,
    ancestry: Vec<Dot>,
    is_whole_line: bool,
}

impl Front {
    fn of(scene: &Scene) -> Self {
        let summary = &scene.summary;
        Self::Ready {
            generation: summary.generations,
            is_final: summary.stop_reason.is_some(),
            members: summary.front.clone(),
            chosen: summary.chosen,
            best: summary.best,
            baseline: summary.baseline,
            population: scene.population(),
        }
    }
}

impl Studio {
    pub fn open(root: &Path, options: &Options) -> Result<Self> {
        let records = Records::new(Folder::open(root, options.disk.clone())?);
        Ok(Self { frames: Frames::open(root, options)?, records, scene: None })
    }

    /// The front of the newest snapshot, which costs no recomputing.
    pub fn saved_front(&mut self) -> Result<Option<Front>> {
        Ok(self.frames.saved()?.map(|scene| Front::of(self.scene.insert(scene))))
    }

    pub fn front(&mut self, generation: u64, patience: Duration) -> Result<Front> {
        Ok(match self.frames.scene(generation, patience)? {
            Ok(scene) => Front::of(self.scene.insert(scene)),
            Err(reached) => Front::Underway { reached },
        })
    }

    pub fn member(&mut self, generation: u64, pick: Pick) -> Result<Profile> {
        let find = |scene: &Option<Scene>| {
            let scene = scene.as_ref().filter(|scene| scene.summary.generations == generation)?;
            match pick {
                Pick::Front(place) => Some((scene.summary.front.get(place)?.id, scene.networks.get(place)?.clone())),
                Pick::Population(id) => Some((id, scene.network_of(id)?)),
            }
        };
        if find(&self.scene).is_none() {
            self.front(generation, Duration::MAX)?;
        }
        let (id, network) = find(&self.scene).ok_or_else(|| {
            Error::input(format!("generation {generation} has no such network"), "Pick one of its members.")
        })?;
        let (ancestry, is_whole_line) = self.records.ancestry(id, MOST_ANCESTORS)?;
        Ok(Profile { portrait: self.frames.portrait(&network)?, ancestry, is_whole_line })
    }
}
