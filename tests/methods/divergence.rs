//! Infinity and NaN are counted, and never win.

use bohta::breeding::*;
use serde::{Deserialize, Serialize};

use crate::{common::plan, quadrants, saddle, search, search_with, summary};

/// Spoils the weights of a parent, and switches off all its neurons, so that nothing is smaller.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Wrecker {}

impl SubAlgorithm for Wrecker {
    const NAME: &'static str = "wrecker";
    type Settings = Self;

    fn ask(&mut self, _: &Self, turn: &Turn<'_>) -> Vec<Request> {
        let wreck = |(parent, &value): (&Candidate, &f32)| {
            let mut genome = Genome::clone(&parent.genome);
            genome.vector_mut(Vector::Weights).fill(value);
            genome.vector_mut(Vector::Structure).fill(0.0);
            Request::new(genome, [parent.id])
        };
        let values = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, f32::MAX].iter().cycle();
        turn.parents.members().iter().zip(values).take(turn.budget).map(wreck).collect()
    }
}

#[test]
fn failed_offspring_are_counted_and_neither_survive_nor_earn_credit() {
    for table in [quadrants(200), saddle(200)] {
        for rule in ["portfolio.survival=crowding", "portfolio.survival=spea2", "portfolio.credit=hypervolume"] {
            let changes = ["portfolio.members=[nsga2,wrecker]", "objective.loss=cross-entropy", "data.batch=0", rule];
            let mut search = search_with(Registry::default().with::<Wrecker>(), &table, "bohta", &changes).0;
            let wrecked: Vec<_> = (0..20).map(|_| search.advance().1.shares[1]).collect();
            let made: u32 = wrecked.iter().map(|share| share.offspring).sum();
            assert_eq!(search.coordinator.counts().non_finite, u64::from(made), "{rule}");
            assert!(wrecked.iter().all(|share| share.survivors == 0) && wrecked[19].offspring == 9, "{wrecked:?}");
        }
    }
}

#[test]
fn a_descent_that_diverges_hands_over_its_start() {
    let table = saddle(200);
    let [start, end] = [0, 10].map(|generations| summary(&plan(&table, "sgd", &["sgd.rate=1e6"], generations)));
    assert_eq!((start.non_finite, end.non_finite), (0, 10));
    assert_eq!(start.front, end.front);
}

#[test]
fn a_refinement_that_diverges_leaves_the_front_as_it_was() {
    let changes = ["refine.rate=1e6", "network.hidden=[8, 8, 8, 8, 8, 8]", "data.batch=0"];
    let mut search = search(&saddle(200), "bohta-i", &changes);
    let losses: Vec<_> = (0..10).map(|_| search.advance().1.best_loss).collect();
    assert!(search.coordinator.counts().non_finite >= 9);
    assert!(losses.is_sorted_by(|a, b| a >= b), "{losses:?}");
}
