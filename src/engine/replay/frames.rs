//! The networks of any generation, recomputed a little at a time from the nearest state at hand.

use std::{
    collections::BTreeMap,
    path::Path,
    time::{Duration, Instant},
};

use xxhash_rust::xxh3::xxh3_64;

use super::{Dot, Portrait, Replay};
use crate::{
    Result,
    engine::{
        Options, Outcome, Summary,
        actors::{Goal, Nowhere, drive},
        run::State,
    },
    kernel::Ensemble,
    network::Model,
    search::{
        Id, finish,
        inline::{OnTheSpot, at_once},
        recipes::{Chosen, Selection},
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
    /// One for each member of that front.
    pub networks: Vec<Ensemble>,
    /// Nothing if the front was read from the saved model.
    state: Option<State>,
}

impl Scene {
    pub fn population(&self) -> Option<Vec<Dot>> {
        let members = self.state.as_ref()?.coordinator.population().members();
        Some(Dot::all(members.iter().map(|member| (member.id, member.score))))
    }

    /// The network of any member of the population. Of a recipe, only the ensemble keeps any.
    pub fn network_of(&self, id: Id) -> Option<Ensemble> {
        let State { coordinator, setup, .. } = self.state.as_ref()?;
        let Some(search) = coordinator.recipes() else {
            return Some(setup.problem.space.compile(&coordinator.population().find(id)?.genome).into());
        };
        let member = search.selection.as_ref()?.members.iter().find(|member| member.fit.candidate.id == id)?;
        Some(Selection::ensemble_of(&[Chosen { weight: 1.0, ..member.clone() }], |_| true))
    }
}

impl Frames {
    pub fn open(root: &Path, options: &Options) -> Result<Self> {
        Ok(Self { replay: Replay::open(root, None, options)?, states: BTreeMap::new() })
    }

    /// The front of the newest snapshot, as saved. Nothing while a live run is replacing it.
    pub fn saved(&self) -> Result<Option<Scene>> {
        let newest = self.replay.folder.snapshot_generations()?.pop();
        let scene = |(summary, networks)| Scene { summary, networks, state: None };
        Ok(newest.and_then(|generation| self.stored_front(generation)).map(scene))
    }

    /// Computes towards `generation` for about `patience`. If that is too short, the error is how far
    /// it has got, and the next call goes on from there.
    pub fn scene(&mut self, generation: u64, patience: Duration) -> Result<Result<Scene, u64>> {
        super::check_reached(&self.replay.folder, generation, "a generation from")?;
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
        let (summary, networks) = self.stored_front(generation).map_or_else(|| self.unpolished_front(&state), Ok)?;
        Ok(Ok(Scene { summary, networks, state: Some(state) }))
    }

    pub fn portrait(&self, network: &Ensemble) -> Result<Portrait> {
        Ok(Portrait::new(network, self.replay.run()?))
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
    fn stored_front(&self, generation: u64) -> Option<(Summary, Vec<Ensemble>)> {
        let header = self.replay.folder.snapshot_header(generation).ok()?;
        let json = std::fs::read(Folder::model_path(self.replay.folder.root())).ok()?;
        let model: Model =
            serde_json::from_slice(Some(&json).filter(|json| xxh3_64(json) == header.model_hash)?).ok()?;
        Some((serde_json::from_value(header.summary).ok()?, model.front))
    }

    fn unpolished_front(&self, state: &State) -> Result<(Summary, Vec<Ensemble>)> {
        let finished = at_once(finish(&state.coordinator, &state.setup, &OnTheSpot::new(state.setup.clone()), false));
        let Outcome { summary, model } = Outcome::new(self.replay.run()?, state, finished, String::new());
        Ok((summary, model.front))
    }
}
