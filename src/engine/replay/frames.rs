//! The networks of any generation, recomputed a little at a time from the nearest state at hand.

use std::{
    collections::BTreeMap,
    path::Path,
    time::{Duration, Instant},
};

use xxhash_rust::xxh3::xxh3_64;

use super::{Block, Dot, Portrait, Replay, Subject, portrait::held_out_rows};
use crate::{
    Error, Result,
    engine::{
        Options, Outcome, Summary,
        actors::{Goal, Nowhere, drive},
        run::State,
    },
    explain::{Explainer, Explanation},
    network::{Choice, Model},
    search::{
        Id, finish,
        inline::{OnTheSpot, at_once},
    },
    store::Folder,
};

/// States near the one last asked for, so that a step back need not start from a snapshot.
const MOST_STATES: usize = 8;
/// How far apart those states lie, in computing time.
const STRIDE: Duration = Duration::from_millis(100);

pub struct Frames {
    replay: Replay,
    states: BTreeMap<u64, State>,
}

/// A run at one generation, with its networks.
pub struct Scene {
    /// The front that the run would have saved then. Only where it stopped is that front polished.
    pub summary: Summary,
    model: Model,
    /// Nothing if the front was read from the saved model.
    state: Option<State>,
}

impl Scene {
    pub fn population(&self) -> Option<Vec<Dot>> {
        let members = self.state.as_ref()?.coordinator.population().members();
        Some(Dot::all(members.iter().map(|member| (member.id, member.score))))
    }

    pub fn member(&self, place: usize) -> Option<Subject> {
        Some(Subject {
            ensemble: self.model.front.get(place)?.clone(),
            logit_offsets: self.model.logit_offsets[place].clone(),
            int8: self.model.int8(Choice::Index(place)).ok()?.cloned(),
        })
    }

    /// Any member of a population of networks.
    pub fn network_of(&self, id: Id) -> Option<Subject> {
        let State { coordinator, setup, .. } = self.state.as_ref().filter(|_| !self.summary.out_of_fold)?;
        let network = setup.problem.space.compile(&coordinator.population().find(id)?.genome);
        Some(Subject { ensemble: network.into(), logit_offsets: self.model.logit_offsets[0].clone(), int8: None })
    }
}

impl Frames {
    pub fn open(root: &Path, options: &Options) -> Result<Self> {
        Ok(Self { replay: Replay::open(root, None, options)?, states: BTreeMap::new() })
    }

    pub fn replay(&self) -> &Replay {
        &self.replay
    }

    /// The front of `generation`, if it is the one that the folder's model holds.
    pub fn saved(&self, generation: u64) -> Option<Scene> {
        self.stored_front(generation).map(|Outcome { summary, model }| Scene { summary, model, state: None })
    }

    /// Computes towards `generation` for about `patience`. If that is too short, the error is how far
    /// it has got, and the next call goes on from there. Recipes are never trained again.
    pub fn scene(&mut self, generation: u64, patience: Duration) -> Result<Result<Scene, u64>> {
        super::check_reached(&self.replay.folder, generation, "a generation from")?;
        if let Some(saved) = self.replay.saved_summary(generation)?
            && saved.out_of_fold
            && saved.generations != generation
        {
            let mend = format!("Look at generation {}, or train again with `bohta replay --to`.", saved.generations);
            return Err(Error::input(format!("generation {generation} has no snapshot"), mend));
        }
        let began = Instant::now();
        let mut state = self.nearest_state(generation)?;
        let mut stride = 1;
        while state.generation() != Some(generation) {
            let last = generation.min(state.next_generation() + stride - 1);
            let started = Instant::now();
            let goal = Goal::Generation { last, outcome: false };
            state = drive(self.replay.run()?, state, goal, Box::new(Nowhere), &self.replay.options)?.state;
            stride <<= u32::from(started.elapsed() < STRIDE);
            self.keep(last, state.clone());
            if last < generation && began.elapsed() >= patience {
                return Ok(Err(last));
            }
        }
        let Outcome { summary, model } =
            self.stored_front(generation).map_or_else(|| self.unpolished_front(&state), Ok)?;
        Ok(Ok(Scene { summary, model, state: Some(state) }))
    }

    pub fn portrait(&self, subject: &Subject, scene: &Scene) -> Result<Portrait> {
        Ok(Portrait::new(subject, self.replay.run()?, &scene.summary))
    }

    pub fn numbers(&self, subject: &Subject) -> Result<Vec<Block>> {
        Ok(Block::all(&subject.ensemble, &self.replay.run()?.encoding))
    }

    /// Of the chosen member, on held-out rows alone. Nothing without two of those.
    pub fn explanation(&self, scene: &Scene) -> Result<Option<Explanation>> {
        let rows = held_out_rows(self.replay.run()?, &scene.summary).filter(|(_, rows)| rows.len() > 1);
        rows.map(|(name, rows)| Explainer::new(&scene.model, Choice::Chosen)?.explain_encoded(name, rows, rows))
            .transpose()
    }

    /// `count` generations from 0 to `last`, evenly spaced. One moves by up to a quarter of the spacing
    /// if that puts it on a snapshot, which spares recomputing it.
    pub fn spread(&self, last: u64, count: u64) -> Result<Vec<u64>> {
        let gaps = count.saturating_sub(1).min(last);
        let snapshots = self.replay.folder.snapshot_generations()?;
        let place = |frame: u64| {
            let even = (u128::from(last) * u128::from(frame) / u128::from(gaps)) as u64;
            let near = snapshots.iter().copied().filter(|snapshot| snapshot.abs_diff(even) <= last / gaps / 4);
            near.min_by_key(|snapshot| snapshot.abs_diff(even)).unwrap_or(even)
        };
        Ok((0..gaps).map(place).chain([last]).collect())
    }

    fn nearest_state(&mut self, generation: u64) -> Result<State> {
        let snapshot = self.replay.folder.snapshot_generations()?.into_iter().rfind(|&saved| saved <= generation);
        match self.states.range(snapshot.unwrap_or(0)..=generation).next_back() {
            Some((&kept, state))
                if self.replay.manifest.is_reproducible(kept + 1, generation, &self.replay.options.registry) =>
            {
                Ok(state.clone())
            }
            _ => self.replay.state_before(generation + 1, generation),
        }
    }

    fn keep(&mut self, generation: u64, state: State) {
        self.states.insert(generation, state);
        let farthest = self.states.keys().copied().max_by_key(|kept| kept.abs_diff(generation));
        if let Some(farthest) = farthest.filter(|_| self.states.len() > MOST_STATES) {
            self.states.remove(&farthest);
        }
    }

    /// The folder holds the networks of one front only, which is that of its newest snapshot.
    fn stored_front(&self, generation: u64) -> Option<Outcome> {
        let header = self.replay.folder.snapshot_header(generation).ok()?;
        let json = std::fs::read(Folder::model_path(self.replay.folder.root())).ok()?;
        let model: Model =
            serde_json::from_slice(Some(&json).filter(|json| xxh3_64(json) == header.model_hash)?).ok()?;
        Some(Outcome { summary: serde_json::from_value(header.summary).ok()?, model })
    }

    fn unpolished_front(&self, state: &State) -> Result<Outcome> {
        let finished = at_once(finish(&state.coordinator, &state.setup, &OnTheSpot::new(state.setup.clone()), false));
        Ok(Outcome::new(self.replay.run()?, state, finished, String::new()))
    }
}
