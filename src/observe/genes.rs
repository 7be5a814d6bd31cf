//! What a search of recipes has learnt: where each gene has moved, and which genes went with a lower loss.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::{
    Result,
    data::evenly,
    engine::replay::Records,
    search::{Candidate, Id, recipes::Recipe},
    study::stats::{Spread, holm, normal_below, ranks},
};

const MOST_POINTS: usize = 64;
const LEVEL: f64 = 0.05;

/// Reads a run's recipes from its journal, a generation at a time.
#[derive(Default)]
pub struct GeneLog {
    next: u64,
    alive: BTreeMap<Id, Vec<f64>>,
    /// For each generation, each gene over the population.
    populations: Vec<(u64, Vec<Spread>)>,
    /// One for each gene.
    moments: Vec<Moments>,
    tried: usize,
}

/// Sums over the generations, of ranks that are taken within each. Later recipes may take more work and so do better,
/// and ranking them among the earlier ones would credit that to any gene that had drifted.
#[derive(Clone, Copy, Default)]
struct Moments {
    products: f64,
    gene_squares: f64,
    loss_squares: f64,
    /// Of `products`, if each generation's losses were dealt out at random.
    variance: f64,
}

#[derive(Clone, Debug, Serialize)]
pub struct Genes {
    /// How many recipes were tried.
    pub recipes: usize,
    /// Where each gene's path has its points.
    pub generations: Vec<u64>,
    /// Those most clearly tied to the loss come first.
    pub genes: Vec<Gene>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Gene {
    pub name: &'static str,
    /// The lowest, the median and the highest value in the population.
    pub path: Vec<[f64; 3]>,
    /// Spearman's, with the loss among recipes of one generation. Nothing if the gene never varied.
    pub correlation: Option<f64>,
    /// With Holm's correction for the number of genes.
    pub p: f64,
    pub is_clear: bool,
}

fn centred_ranks(values: &[f64]) -> Vec<f64> {
    let middle = (values.len() as f64 + 1.0) / 2.0;
    ranks(values).0.into_iter().map(|rank| rank - middle).collect()
}

impl Moments {
    fn add(&mut self, genes: &[f64], losses: &[f64]) {
        let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        self.products += dot(genes, losses);
        self.gene_squares += dot(genes, genes);
        self.loss_squares += dot(losses, losses);
        self.variance += dot(genes, genes) * dot(losses, losses) / (genes.len() as f64 - 1.0).max(1.0);
    }

    fn correlation(&self) -> Option<f64> {
        (self.variance > 0.0).then(|| self.products / (self.gene_squares * self.loss_squares).sqrt())
    }

    /// How many standard deviations the correlation lies from none.
    fn distance(&self) -> f64 {
        if self.variance > 0.0 { self.products.abs() / self.variance.sqrt() } else { 0.0 }
    }
}

impl GeneLog {
    /// Takes in the generations up to `last`. Thinned ones are passed over.
    pub fn read(&mut self, records: &mut Records, last: u64) -> Result<()> {
        for generation in self.next..=last {
            let survivors = records.transcript(generation)?.map(|transcript| transcript.survivors.clone());
            self.add(generation, &records.recipes(generation)?, &survivors.unwrap_or_default());
            self.next = generation + 1;
        }
        Ok(())
    }

    fn add(&mut self, generation: u64, tried: &[Candidate], survivors: &[Id]) {
        let values: Vec<_> = tried.iter().map(|recipe| Recipe::of(&recipe.genome).values()).collect();
        let losses = centred_ranks(&tried.iter().map(|recipe| recipe.score.loss.into()).collect::<Vec<_>>());
        self.moments.resize(Recipe::NAMES.len(), Moments::default());
        for (gene, moments) in self.moments.iter_mut().enumerate() {
            moments.add(&centred_ranks(&values.iter().map(|values| values[gene]).collect::<Vec<_>>()), &losses);
        }
        self.tried += tried.len();
        self.alive.extend(tried.iter().map(|recipe| recipe.id).zip(values));
        self.alive.retain(|id, _| survivors.contains(id));
        let spread = |gene: usize| Spread::of(&self.alive.values().map(|values| values[gene]).collect::<Vec<_>>());
        let spreads: Option<Vec<_>> = (0..Recipe::NAMES.len()).map(spread).collect();
        self.populations.extend(spreads.map(|spreads| (generation, spreads)));
    }

    /// Nothing if the run has no recipes.
    pub fn genes(&self) -> Option<Genes> {
        let (newest, earlier) = self.populations.split_last()?;
        let points: Vec<_> =
            evenly(earlier.len(), MOST_POINTS - 1).map(|place| &earlier[place]).chain([newest]).collect();
        let p = holm(&self.moments.iter().map(|own| 2.0 * normal_below(-own.distance())).collect::<Vec<_>>());
        let mut order: Vec<_> = (0..self.moments.len()).collect();
        order.sort_by(|&a, &b| self.moments[b].distance().total_cmp(&self.moments[a].distance()));
        let gene = |gene: usize| Gene {
            name: Recipe::NAMES[gene],
            path: points.iter().map(|(_, all)| [all[gene].min, all[gene].median, all[gene].max]).collect(),
            correlation: self.moments[gene].correlation(),
            p: p[gene],
            is_clear: p[gene] < LEVEL,
        };
        let generations = points.iter().map(|(generation, _)| *generation).collect();
        Some(Genes { recipes: self.tried, generations, genes: order.into_iter().map(gene).collect() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        random::{stream, uniforms},
        search::Score,
    };

    #[test]
    fn a_gene_that_lowers_the_loss_is_found_and_one_that_only_drifts_is_not() {
        let mut log = GeneLog::default();
        for generation in 0..20 {
            let recipe = |slot: u32| {
                let draws = uniforms(&mut stream(0, generation, slot.into(), "test"), 3);
                let dropout = 0.5 * f64::from(draws[0]);
                let epochs = 10.0 + 10.0 * generation as f64 + 5.0 * f64::from(draws[1]);
                let genome = Recipe { dropout, epochs, ..Recipe::default() }.genome();
                let loss = 100.0 - 3.0 * generation as f32 - draws[0] + 0.3 * draws[2];
                Candidate::new(Id { generation, maker: 1, slot }, genome.into(), Score { loss, size: 1 })
            };
            let tried: Vec<_> = (0..8).map(recipe).collect();
            log.add(generation, &tried, &tried.iter().map(|recipe| recipe.id).collect::<Vec<_>>());
        }
        let Genes { recipes, genes, .. } = log.genes().unwrap();
        assert_eq!(recipes, 160);
        assert_eq!(genes.iter().filter(|gene| gene.is_clear).map(|gene| gene.name).collect::<Vec<_>>(), ["dropout"]);
        assert!(genes[0].correlation.unwrap() < -0.8);
        assert_eq!(genes[1].name, "epochs");
        assert!(genes[1].path[0][1] < 16.0 && genes[1].path[19][1] > 199.0);
    }
}
