//! A run in memory: what stays the same throughout, and the state between two generations.

use std::sync::{Arc, Mutex};

use super::{Options, device::GpuSession};
use crate::{
    Error, Result,
    data::{Dataset, Encoding, Rows, Sampling},
    helpers::Helpers,
    kernel::gpu::Scorer,
    search::{Breeder, Coordinator, Problem, Scenario, Setup},
    store::{Era, Manifest, Part, Snapshot},
};

const COORDINATOR: &str = "coordinator";

pub struct Run {
    pub manifest: Manifest,
    pub encoding: Encoding,
    pub sampling: Sampling,
    /// Apart from the problem, so that no search can see them.
    pub test: Rows,
    /// One for each of the manifest's eras.
    setups: Vec<Arc<Setup>>,
    /// One for each adapter that the eras name and that is at hand.
    sessions: Vec<GpuSession>,
}

#[derive(Clone)]
pub struct State {
    /// The era that computed the last generation.
    pub setup: Arc<Setup>,
    pub coordinator: Coordinator,
    pub breeders: Vec<Breeder>,
    /// The time that it took to get here, over all resumes.
    pub seconds: f64,
    /// The same up to the generation in which the ensemble last improved.
    pub improved_after: f64,
}

impl Run {
    pub fn new(manifest: Manifest, dataset: Dataset, options: &Options) -> Result<Arc<Self>> {
        let scenarios = manifest.scenarios(&options.registry)?;
        let Dataset { encoding, sampling, training, validation, test } = dataset;
        let helpers = Helpers::new(options.threads);
        let problem = Arc::new(Problem::new(&scenarios[0], &encoding, training, validation, &helpers));
        let setup = |(scenario, era): (Scenario, &Era)| {
            let seed = era.seed.unwrap_or(manifest.seed);
            // A migrated era names today's sub-algorithms, which have not bred in it.
            let absent = scenario.portfolio.members.iter().filter(|member| !manifest.roster.contains(member));
            let roster = manifest.roster.iter().chain(absent).cloned().collect();
            let registry = options.registry.clone();
            Arc::new(Setup {
                seed,
                scenario,
                problem: problem.clone(),
                roster,
                registry,
                isa: options.isa,
                helpers: helpers.clone(),
            })
        };
        let setups = scenarios.into_iter().zip(&manifest.eras).map(setup).collect();
        let mut sessions: Vec<GpuSession> = Vec::new();
        for adapter in manifest.eras.iter().filter_map(|era| era.adapter.as_ref()) {
            if sessions.iter().all(|session| session.adapter != *adapter) {
                sessions.extend(GpuSession::on(adapter, options));
            }
        }
        Ok(Arc::new(Self { manifest, encoding, sampling, test, setups, sessions }))
    }

    /// Opens and names each GPU that the generations from `first` on need, so that it fails before the run starts.
    pub fn open_gpus(&self, first: u64, options: &Options) -> Result<()> {
        let eras = &self.manifest.eras[self.manifest.era_of(first)..];
        for session in self.sessions.iter().filter(|session| eras.iter().any(|era| session.serves(era))) {
            session.scorer(&self.setups[0].problem)?;
            (options.notify)(&session.notice());
        }
        Ok(())
    }

    /// The GPU of the era of `setup`. An era whose adapter is not at hand is never recomputed, but the
    /// front of one of its snapshots may be summed up on the CPU.
    pub fn scorer_of(&self, setup: &Arc<Setup>) -> Result<Option<Arc<Mutex<Scorer>>>> {
        let era = self.setups.iter().zip(&self.manifest.eras).find(|(known, _)| Arc::ptr_eq(known, setup));
        let session = era.and_then(|(_, era)| self.sessions.iter().find(|session| session.serves(era)));
        session.map(|session| session.scorer(&setup.problem)).transpose()
    }

    pub fn setup_of(&self, generation: u64) -> &Arc<Setup> {
        &self.setups[self.manifest.era_of(generation)]
    }

    /// The newest settings, whose limits and journal settings are the ones in force.
    pub fn scenario(&self) -> &Scenario {
        &self.setup_of(u64::MAX).scenario
    }

    /// The state in `snapshot`, or the one before generation 0.
    pub fn state(&self, snapshot: Option<&Snapshot>) -> Result<State> {
        let setup = self.setup_of(snapshot.map_or(0, |snapshot| snapshot.header.generation)).clone();
        let parts = snapshot.map_or(&[][..], |snapshot| &snapshot.parts);
        let coordinator = snapshot.map(coordinator_in).transpose()?.unwrap_or_default();
        let saved = |name: &str| parts.iter().skip(1).find(|part| part.name == name);
        let breeders = Breeder::portfolio(&setup, |name| saved(name).map(|part| (part.version, &part.bytes[..])))?;
        let summary = snapshot.map_or(&serde_json::Value::Null, |snapshot| &snapshot.header.summary);
        let seconds = summary["seconds"].as_f64().unwrap_or(0.0);
        let improved_after = summary["last_improved"]["seconds"].as_f64().unwrap_or(0.0);
        Ok(State { setup, coordinator, breeders, seconds, improved_after })
    }
}

/// This part of a snapshot can be read without the run's data or its sub-algorithms.
pub fn coordinator_in(snapshot: &Snapshot) -> Result<Coordinator> {
    snapshot.parts.first().and_then(|part| Coordinator::load(part.version, &part.bytes)).ok_or_else(|| {
        let generation = snapshot.header.generation;
        let cause = format!("the snapshot of generation {generation} holds an unknown version of the search's state");
        Error::input(cause, "Upgrade bohta to open it.")
    })
}

impl State {
    /// The last generation computed.
    pub fn generation(&self) -> Option<u64> {
        self.coordinator.has_started().then(|| self.coordinator.counts().generations)
    }

    pub fn next_generation(&self) -> u64 {
        self.generation().map_or(0, |last| last + 1)
    }

    /// The same state under other settings. A sub-algorithm that stays keeps what it remembers.
    pub fn entering(&self, setup: &Arc<Setup>) -> Result<Self> {
        let saved: Vec<_> = self.breeders.iter().map(|breeder| (breeder.name(), breeder.save())).collect();
        let find = |name: &str| saved.iter().find(|saved| saved.0 == name);
        let breeders =
            Breeder::portfolio(setup, |name| find(name).map(|(_, (version, bytes))| (*version, &bytes[..])))?;
        let old = &self.setup.scenario;
        let new = &setup.scenario;
        let mut coordinator = self.coordinator.clone();
        if self.setup.seed != setup.seed {
            coordinator.reseed();
        }
        let same_members = old.portfolio.members == new.portfolio.members;
        if !same_members || old.floors() != new.floors() {
            coordinator.reallot(setup, same_members);
        }
        Ok(Self { setup: setup.clone(), coordinator, breeders, ..*self })
    }

    pub fn parts(&self) -> Vec<Part> {
        let own = (COORDINATOR, self.coordinator.save());
        let all = [own].into_iter().chain(self.breeders.iter().map(|breeder| (breeder.name(), breeder.save())));
        all.map(|(name, (version, bytes))| Part { name: name.into(), version, bytes }).collect()
    }

    pub fn digest(&self) -> String {
        self.coordinator.digest(&self.breeders)
    }
}
