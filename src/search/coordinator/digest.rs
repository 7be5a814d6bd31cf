//! A hash of where a search stands. It follows ids, genes and scores, and not how any of them is stored.

use xxhash_rust::xxh3::Xxh3;

use super::Coordinator;
use crate::search::{Breeder, Candidate};

struct Digest(Xxh3);

impl Digest {
    fn numbers(&mut self, numbers: impl ExactSizeIterator<Item = u64>) {
        self.0.update(&(numbers.len() as u64).to_le_bytes());
        numbers.for_each(|number| self.0.update(&number.to_le_bytes()));
    }

    fn candidate(&mut self, Candidate { id, genome, score, .. }: &Candidate) {
        let numbers = [id.generation, id.maker.into(), id.slot.into(), score.loss.to_bits().into(), score.size.into()];
        self.numbers(numbers.into_iter());
        self.numbers(genome.layout.widths.iter().map(|&width| width as u64));
        self.0.update(bytemuck::cast_slice(genome.genes.as_slice()));
    }
}

impl Coordinator {
    /// Equal digests mean equal searches.
    pub fn digest(&self, breeders: &[Breeder]) -> String {
        let mut digest = Digest(Xxh3::new());
        let counts = self.counts;
        digest.numbers([counts.generations, counts.evaluations, counts.rows_scored, counts.non_finite].into_iter());
        digest.numbers(self.budgets.iter().map(|&budget| budget as u64));
        self.population.members().iter().for_each(|member| digest.candidate(member));
        for breeder in breeders {
            digest.0.update(breeder.name().as_bytes());
            breeder.remembered().iter().for_each(|candidate| digest.candidate(candidate));
        }
        if let Some(search) = &self.recipes {
            for member in search.selection.iter().flat_map(|selection| &selection.members) {
                digest.candidate(&member.fit.candidate);
                digest.0.update(&member.weight.to_le_bytes());
            }
            digest.numbers(search.students.iter().map(|student| student.divergence.to_bits().into()));
        }
        format!("{:032x}", digest.0.digest128())
    }
}
