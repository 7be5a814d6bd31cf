//! Separable CMA-ES (Ros and Hansen, 2008): an evolution strategy with a diagonal covariance.
//!
//! It moves the weights and slopes of one structure, that of the fittest parent when it starts. In a
//! portfolio it starts again from there whenever it has long been behind the others.

use std::sync::Arc;

use nalgebra::DVector;
use serde::{Deserialize, Serialize};

use crate::{
    Result,
    kernel::flushed,
    network::{Genome, Vector},
    random::normal,
    search::{
        Candidate, Id, Request, Scenario, Scored, SubAlgorithm, Turn,
        messages::candidates_of,
        scenario::{require_within, settings},
    },
};

settings!(Settings {
    /// The first standard deviation of every gene.
    step: f64 = 0.3,
    /// Updates in a row spent behind another sub-algorithm before starting again.
    patience: usize = 30,
});

/// Well clear of subnormal numbers, which many cores handle a hundred times slower.
const LEAST_VARIANCE: f32 = 1e-30;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Cma {
    distribution: Option<Arc<Distribution>>,
    /// A small budget takes several generations to make enough samples for one update.
    samples: Vec<Candidate>,
    updates_behind: usize,
}

#[derive(Clone, Serialize, Deserialize)]
struct Distribution {
    /// The last update's best sample, which stands as the parent of the next ones.
    parent: Id,
    mean: Genome,
    step: f32,
    variances: DVector<f32>,
    step_path: DVector<f32>,
    variance_path: DVector<f32>,
    updates: u32,
}

impl SubAlgorithm for Cma {
    const NAME: &'static str = "cma";
    const GENOMES_PER_MEMBER: usize = 1;
    type Settings = Settings;

    fn check(settings: &Settings, _: &Scenario) -> Result<()> {
        require_within("cma.step", [settings.step], 1e-9..=1e6)?;
        require_within("cma.patience", [settings.patience], 1..)
    }

    fn remembered(&mut self) -> Vec<&mut Candidate> {
        self.samples.iter_mut().collect()
    }

    fn ask(&mut self, settings: &Settings, turn: &Turn<'_>) -> Vec<Request> {
        let start = || Arc::new(Distribution::around(turn.parents.fittest(), settings.step as f32));
        let distribution = self.distribution.get_or_insert_with(start);
        let deviations = distribution.variances.map(|variance| distribution.step * variance.sqrt());
        let sample = |slot: usize| {
            let stream = &mut turn.stream(slot);
            let mut genome = distribution.mean.clone();
            let noise = deviations.map(|deviation| deviation * normal(stream));
            genome.genes.rows_mut(0, noise.len()).axpy(1.0, &noise, 1.0);
            turn.settle(&mut genome, stream);
            Request::new(genome, [distribution.parent])
        };
        (0..turn.budget).map(sample).collect()
    }

    fn tell(&mut self, settings: &Settings, turn: &Turn<'_>, scored: Vec<Scored>) -> Vec<Candidate> {
        let offspring = candidates_of(scored);
        self.samples.extend(offspring.iter().cloned());
        let distribution = self.distribution.as_mut().expect("ask comes before tell");
        if self.samples.len() >= 4 + (3.0 * libm::logf(distribution.variances.len() as f32)) as usize {
            let mut samples = std::mem::take(&mut self.samples);
            samples.sort_by(|a, b| a.score.loss.total_cmp(&b.score.loss));
            Arc::make_mut(distribution).update(&samples[..samples.len() / 2]);

            let fittest = turn.parents.fittest();
            let behind = !turn.is_alone()
                && fittest.id.maker != samples[0].id.maker
                && fittest.score.loss < samples[0].score.loss;
            self.updates_behind = if behind { self.updates_behind + 1 } else { 0 };
            if self.updates_behind >= settings.patience || !distribution.is_sound() {
                self.distribution = None;
                self.updates_behind = 0;
            }
        }
        offspring
    }
}

impl Distribution {
    fn around(start: &Candidate, step: f32) -> Self {
        let genes = start.genome.layout.range(Vector::Slopes).end;
        let [variances, step_path, variance_path] = [1.0, 0.0, 0.0].map(|value| DVector::repeat(genes, value));
        Self {
            parent: start.id,
            mean: Genome::clone(&start.genome),
            step,
            variances,
            step_path,
            variance_path,
            updates: 0,
        }
    }

    /// Whether samples still differ from the mean, and are still finite.
    fn is_sound(&self) -> bool {
        (1e-7..1e6).contains(&(self.step * self.variances.mean().sqrt()))
    }

    /// Learns from the better half of the samples, best first, with the paper's default rates.
    fn update(&mut self, elite: &[Candidate]) {
        let genes = self.variances.len();
        let n = self.variances.len() as f32;
        let weights =
            DVector::from_fn(elite.len(), |rank, _| libm::logf((elite.len() as f32 + 1.0) / (rank as f32 + 1.0)));
        let weights = &weights / weights.sum();
        let squared_norm = |vector: &DVector<f32>| vector.iter().map(|value| value * value).sum::<f32>();
        let effective = 1.0 / squared_norm(&weights);
        let step_rate = (effective + 2.0) / (n + effective + 3.0);
        let damping = 1.0 + step_rate + 2.0 * (((effective - 1.0) / (n + 1.0)).sqrt() - 1.0).max(0.0);
        let path_rate = 4.0 / (n + 4.0);
        let rank_one = 2.0 / ((n + std::f32::consts::SQRT_2) * (n + std::f32::consts::SQRT_2));
        let rank_many = ((2.0 * effective - 1.0) / ((n + 2.0) * (n + 2.0) + effective)).min(1.0);
        let variance_rate = ((n + 2.0) / 3.0 * (rank_one / effective + (1.0 - 1.0 / effective) * rank_many)).min(1.0);

        let mut shift = DVector::zeros(genes);
        let mut spread = DVector::zeros(genes);
        for (sample, &weight) in elite.iter().zip(weights.iter()) {
            let offset = (sample.genome.genes.rows(0, genes) - self.mean.genes.rows(0, genes)) / self.step;
            shift.axpy(weight, &offset, 1.0);
            spread.cmpy(weight, &offset, &offset, 1.0);
        }
        self.mean.genes.rows_mut(0, genes).axpy(self.step, &shift, 1.0);
        self.parent = elite[0].id;
        self.updates = self.updates.saturating_add(1);

        let gain = |rate: f32| (rate * (2.0 - rate) * effective).sqrt();
        self.step_path.axpy(gain(step_rate), &shift.component_div(&self.variances.map(f32::sqrt)), 1.0 - step_rate);
        let expected = n.sqrt() * (1.0 - 1.0 / (4.0 * n) + 1.0 / (21.0 * n * n));
        let length = squared_norm(&self.step_path).sqrt() / expected;
        let settled = (1.0 - libm::powf(1.0 - step_rate, 2.0 * self.updates as f32)).sqrt();
        let steady = length / settled < 1.4 + 2.0 / (n + 1.0);
        self.variance_path.axpy(if steady { gain(path_rate) } else { 0.0 }, &shift, 1.0 - path_rate);
        self.variances.axpy(variance_rate * (1.0 - 1.0 / effective), &spread, 1.0 - variance_rate);
        self.variances.cmpy(variance_rate / effective, &self.variance_path, &self.variance_path, 1.0);
        // These shrink for ever in a gene that no sample moves, such as one at the bound.
        self.variances.apply(|variance| *variance = variance.max(LEAST_VARIANCE));
        self.step_path.iter_mut().chain(&mut self.variance_path).for_each(|path| *path = flushed(*path));
        self.step *= libm::expf((step_rate / damping * (length - 1.0)).min(1.0));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{network::Layout, search::Score};

    #[test]
    fn a_gene_that_has_stopped_moving_never_turns_subnormal() {
        let layout = Layout { widths: vec![3, 1], slopes_per_neuron: 0, switchable: false, selection: None };
        let genome = Arc::new(Genome::zeros(layout.into()));
        let score = Score { loss: 1.0, size: 0 };
        let start = Candidate { id: Id::default(), genome, score, compiled: Default::default() };
        let mut distribution = Distribution::around(&start, 0.3);
        for update in 0..5000 {
            let mut genome = distribution.mean.clone();
            genome.genes[usize::from(update > 0)] += 0.1;
            distribution.step = 0.3;
            distribution.update(&[Candidate { genome: genome.into(), ..start.clone() }]);
            let values = [&distribution.variances, &distribution.step_path, &distribution.variance_path];
            assert!(!values.into_iter().flatten().any(|value| value.is_subnormal()), "update {update}");
        }
        assert_eq!((distribution.variances[0], distribution.step_path[0]), (LEAST_VARIANCE, 0.0));
    }
}
