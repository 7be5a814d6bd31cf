//! The one trait behind every way of breeding networks.

use nalgebra::DVector;
use rand::RngExt;
use serde::{Serialize, de::DeserializeOwned};

use crate::search::{
    Candidate, Population, Request, Scenario, Scored, Setup,
    messages::{Order, candidates_of},
    scenario::Switching,
};
use crate::{
    network::{Genome, Space, Vector},
    random::Stream,
};

/// A way to breed networks. It proposes and learns; it never scores a network or finds its own
/// randomness. The value itself is what it remembers between generations, and is saved with the run.
///
/// A copy is kept after each generation in case the next one panics, so hold large parts in an `Arc`.
pub trait SubAlgorithm: Clone + Default + Serialize + DeserializeOwned + Send + Sync + 'static {
    /// Its name in `portfolio.members`, and that of its table in a scenario.
    const NAME: &'static str;
    /// Raise this when the saved state changes its layout, and read the older ones in [`Self::migrate`].
    const VERSION: u32 = 1;
    /// Raise this when it breeds other offspring from the same state. Older generations are then read, not recomputed.
    const REVISION: u32 = 1;
    /// How many vectors of genes it holds for each member of the population, for the memory estimate.
    const GENOMES_PER_MEMBER: usize = 0;

    /// Its table in a scenario.
    type Settings: Default + Serialize + DeserializeOwned + Send + Sync + 'static;

    /// Refuses settings that make no sense, before the run starts.
    fn check(_settings: &Self::Settings, _scenario: &Scenario) -> crate::Result<()> {
        Ok(())
    }

    /// The state that an older [`Self::VERSION`] saved with bincode's standard configuration.
    fn migrate(_version: u32, _bytes: &[u8]) -> Option<Self> {
        None
    }

    /// Called first in each generation, with the networks that survived the last.
    fn begin(&mut self, _parents: &Population) {}

    /// The networks whose scores it keeps. They are scored again whenever the subset changes.
    fn remembered(&mut self) -> Vec<&mut Candidate> {
        Vec::new()
    }

    /// The next round of offspring: at least one, and at most [`Turn::budget`]. It is called until
    /// the budget is spent.
    fn ask(&mut self, settings: &Self::Settings, turn: &Turn<'_>) -> Vec<Request>;

    /// Learns from the last round, whose answers come in the order asked. Returns the offspring that
    /// should compete for a place in the population.
    fn tell(&mut self, _settings: &Self::Settings, _turn: &Turn<'_>, scored: Vec<Scored>) -> Vec<Candidate> {
        candidates_of(scored)
    }
}

/// What a sub-algorithm may know in one round of one generation.
pub struct Turn<'a> {
    pub parents: &'a Population,
    pub space: &'a Space,
    /// The offspring still to be made in this generation.
    pub budget: usize,
    pub round: usize,
    pub(in crate::search) name: &'static str,
    pub(in crate::search) order: &'a Order,
    pub(in crate::search) setup: &'a Setup,
}

impl Turn<'_> {
    pub fn generation(&self) -> u64 {
        self.order.generation
    }

    /// How much of the run's horizon is behind, from 0 to 1. Anything on a schedule must follow this.
    pub fn progress(&self) -> f64 {
        self.order.progress
    }

    /// The training rows that the continuation stage has.
    pub fn stage_rows(&self) -> usize {
        self.order.subset.stage_rows
    }

    /// A recipe of the ensemble, each as likely as its weight. Without an ensemble, the winner of a tournament.
    pub fn contributor(&self, stream: &mut Stream) -> &Candidate {
        let Some(ensemble) = self.order.race.as_ref().and_then(|race| race.ensemble.as_ref()) else {
            return &self.parents.members()[self.parents.tournament(stream)];
        };
        let mut left: f32 = stream.random();
        let drawn = ensemble.members.iter().find(|member| {
            left -= member.weight;
            left < 0.0
        });
        &drawn.unwrap_or(&ensemble.members[0]).fit.candidate
    }

    /// Whether the portfolio has no other member.
    pub fn is_alone(&self) -> bool {
        self.setup.scenario.portfolio.members.len() == 1
    }

    /// The randomness for one slot of this round. No offspring has slot [`Self::budget`], so that one can
    /// serve for what a generation's offspring share.
    pub fn stream(&self, slot: usize) -> Stream {
        self.setup.stream(self.generation(), self.order.budget - self.budget + slot, self.name)
    }

    /// What `breed` makes for each slot of the budget, in order. Large genomes are bred several at a time.
    pub fn each_slot<T: Send>(&self, breed: impl Fn(usize) -> T + Sync) -> Vec<T> {
        self.order.helpers.each(self.budget, breed)
    }

    /// The place of the parent to work on: each in turn for a lone method, and else a tournament's winner.
    pub fn parent(&self, slot: usize, stream: &mut Stream) -> usize {
        if self.is_alone() { slot % self.parents.members().len() } else { self.parents.tournament(stream) }
    }

    /// Runs loops over genes on the machine's widest vectors. Mark the closure `#[inline(always)]`, and
    /// `move` slices and numbers into it, since the compiler will not vectorise through references to them.
    #[inline(always)]
    pub fn vectorise<T>(&self, work: impl FnOnce() -> T) -> T {
        self.setup.isa.vectorise(work)
    }

    /// Turns a switch that arithmetic has made real back into 0 or 1 (thesis eq. 6.11 and 6.12).
    pub fn switch(&self, value: f32, stream: &mut Stream) -> f32 {
        let odds = match self.setup.scenario.portfolio.switching {
            Switching::Published => value,
            Switching::Centred => 10.0 * (value - 0.5),
        };
        f32::from(stream.random::<f32>() * (1.0 + libm::expf(-odds)) < 1.0)
    }

    /// A valid genome from real-valued `genes` in the layout of `base`.
    pub fn genome(&self, base: &Genome, genes: DVector<f32>, stream: &mut Stream) -> Genome {
        let mut genome = base.with_genes(genes);
        genome.vector_mut(Vector::Structure).iter_mut().for_each(|switch| *switch = self.switch(*switch, stream));
        self.settle(&mut genome, stream);
        genome
    }

    /// Draws weights for newly woken neurons and applies the bound. Switches must be 0 or 1.
    pub fn settle(&self, genome: &mut Genome, stream: &mut Stream) {
        self.vectorise(
            #[inline(always)]
            || self.space.settle(genome, stream),
        );
    }
}
