//! The sub-algorithms that scenarios can name, behind one object-safe face.

use std::sync::Arc;

use crate::search::{
    Candidate, Population, Request, Scenario, Scored, SubAlgorithm, Turn, methods::*, scenario::parse_table,
};
use crate::{Error, Result, codec};

#[derive(Clone)]
pub struct Registry(Vec<Entry>);

impl Default for Registry {
    fn default() -> Self {
        Self(Vec::new())
            .with::<nsga2::Nsga2>()
            .with::<nsde::Nsde>()
            .with::<omopso::Omopso>()
            .with::<perturb::Perturb>()
            .with::<perturb::Enlarge>()
            .with::<perturb::Random>()
            .with::<pso::Pso>()
            .with::<firefly::Firefly>()
            .with::<cuckoo::Cuckoo>()
            .with::<cma::Cma>()
            .with::<gradient::Gradient<gradient::Sgd>>()
            .with::<gradient::Gradient<gradient::RmsProp>>()
            .with::<gradient::Gradient<gradient::Adam>>()
    }
}

impl Registry {
    /// Adds a sub-algorithm, in place of any other of its name.
    pub fn with<A: SubAlgorithm>(mut self) -> Self {
        self.0.retain(|entry| entry.name != A::NAME);
        self.0.push(Entry {
            name: A::NAME,
            revision: A::REVISION,
            genomes_per_member: A::GENOMES_PER_MEMBER,
            resolve: resolve::<A>,
            build: build::<A>,
        });
        self
    }

    pub fn names(&self) -> Vec<&'static str> {
        self.0.iter().map(|entry| entry.name).collect()
    }

    /// Nothing if this program has no such sub-algorithm.
    pub fn revision(&self, name: &str) -> Option<u32> {
        self.get(name).ok().map(|entry| entry.revision)
    }

    pub(in crate::search) fn get(&self, name: &str) -> Result<&Entry> {
        self.0.iter().find(|entry| entry.name == name).ok_or_else(|| {
            Error::input(
                format!("portfolio.members names \"{name}\", which is not a sub-algorithm of this program"),
                format!("Choose from {}.", self.names().join(", ")),
            )
        })
    }
}

/// A saved state and the version that saved it.
pub(in crate::search) type Saved<'a> = (u32, &'a [u8]);
type Build = fn(&Scenario, Option<Saved<'_>>) -> Result<Box<dyn Method>>;

#[derive(Clone)]
pub(in crate::search) struct Entry {
    name: &'static str,
    revision: u32,
    pub genomes_per_member: usize,
    /// Checks the scenario's table for it, and returns that table with every default written out.
    pub resolve: fn(&Scenario) -> Result<toml::Table>,
    pub build: Build,
}

fn settings<A: SubAlgorithm>(scenario: &Scenario) -> Result<A::Settings> {
    let table = scenario.methods.get(A::NAME).cloned().unwrap_or_else(|| toml::Table::new().into());
    parse_table(table, A::NAME)
}

fn resolve<A: SubAlgorithm>(scenario: &Scenario) -> Result<toml::Table> {
    let settings = settings::<A>(scenario)?;
    if scenario.portfolio.members.iter().any(|member| member == A::NAME) {
        A::check(&settings, scenario)?;
    }
    toml::Table::try_from(settings).map_err(|error| {
        Error::failure(format!("the settings of {} are no TOML table: {error}", A::NAME), "Make them a struct.")
    })
}

fn build<A: SubAlgorithm>(scenario: &Scenario, saved: Option<Saved<'_>>) -> Result<Box<dyn Method>> {
    let state = match saved {
        None => Some(A::default()),
        Some((version, bytes)) if version == A::VERSION => codec::decode(bytes).ok(),
        Some((version, bytes)) => A::migrate(version, bytes),
    };
    let state = state.ok_or_else(|| {
        let cause = format!("version {} of {} cannot read the state that the run saved for it", A::VERSION, A::NAME);
        Error::failure(cause, "Use the program that made the run, or a later one.")
    })?;
    Ok(Box::new(Configured { state, settings: Arc::new(settings::<A>(scenario)?) }))
}

pub(in crate::search) trait Method: Send + Sync {
    fn name(&self) -> &'static str;
    fn begin(&mut self, parents: &Population);
    fn remembered(&mut self) -> Vec<&mut Candidate>;
    fn ask(&mut self, turn: &Turn<'_>) -> Vec<Request>;
    fn tell(&mut self, turn: &Turn<'_>, scored: Vec<Scored>) -> Vec<Candidate>;
    fn save(&self) -> (u32, Vec<u8>);
    fn copy(&self) -> Box<dyn Method>;
}

struct Configured<A: SubAlgorithm> {
    state: A,
    settings: Arc<A::Settings>,
}

impl<A: SubAlgorithm> Method for Configured<A> {
    fn name(&self) -> &'static str {
        A::NAME
    }

    fn begin(&mut self, parents: &Population) {
        self.state.begin(parents);
    }

    fn remembered(&mut self) -> Vec<&mut Candidate> {
        self.state.remembered()
    }

    fn ask(&mut self, turn: &Turn<'_>) -> Vec<Request> {
        self.state.ask(&self.settings, turn)
    }

    fn tell(&mut self, turn: &Turn<'_>, scored: Vec<Scored>) -> Vec<Candidate> {
        self.state.tell(&self.settings, turn, scored)
    }

    fn save(&self) -> (u32, Vec<u8>) {
        (A::VERSION, codec::encode(&self.state))
    }

    fn copy(&self) -> Box<dyn Method> {
        Box::new(Self { state: self.state.clone(), settings: self.settings.clone() })
    }
}
