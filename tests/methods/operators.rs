//! What the operators do to genes.

use std::sync::Arc;

use bohta::{
    breeding::*,
    search::{inline::Inline, messages::Lineage},
};

use crate::{quadrants, search};

const FIXED: &str = "network.hidden=[5]";

/// The genome of each offspring of the first generation, with those of its parents.
fn first_offspring(scenario: &str, changes: &[&str]) -> Vec<(Arc<Genome>, Vec<Candidate>)> {
    let mut search: Inline =
        search(&quadrants(200), scenario, &[changes, &["journal.genomes=true", "data.batch=0"]].concat());
    search.advance();
    let parents = search.coordinator.population().clone();
    let entries = search.advance().0.exchanges.into_iter().flat_map(|exchange| exchange.entries);
    let families = entries.filter_map(|entry| match entry.lineage {
        Lineage::Bred(ids) => Some((entry.genome?, ids.iter().filter_map(|&id| parents.find(id).cloned()).collect())),
        Lineage::Known => None,
    });
    let families: Vec<_> = families.collect();
    assert_eq!(families.len(), parents.members().len());
    families
}

/// For each vector, the most genes in which any offspring differs from its first parent.
fn most_changed(scenario: &str, changes: &[&str]) -> [usize; 3] {
    let families = first_offspring(scenario, changes);
    Vector::ALL.map(|vector| {
        let changed = |(child, parents): &(Arc<Genome>, Vec<Candidate>)| {
            // A weight of zero is drawn when its neuron wakes, whatever the operator.
            child
                .vector(vector)
                .iter()
                .zip(parents[0].genome.vector(vector))
                .filter(|(new, old)| new != old && **old != 0.0)
                .count()
        };
        families.iter().map(changed).max().unwrap()
    })
}

#[test]
fn a_rate_for_one_vector_moves_only_that_vector() {
    for (place, rates) in [
        "weights = 1, slopes = 0, structure = 0",
        "weights = 0, slopes = 1, structure = 0",
        "weights = 0, slopes = 0, structure = 1",
    ]
    .into_iter()
    .enumerate()
    {
        let settings = [
            ("nsga2", format!("nsga2={{ crossover = 0, mutation = {{ {rates} }} }}")),
            ("nsga2", format!("nsga2={{ mutation = 0, crossover = {{ {rates} }} }}")),
            ("nsde", format!("nsde.crossover={{ {rates} }}")),
        ];
        for (scenario, setting) in settings {
            // NSDE always takes one gene from its donor.
            let forced = usize::from(scenario == "nsde");
            let moved = most_changed(scenario, &[&setting]).map(|genes| genes > forced);
            assert_eq!(moved, [0, 1, 2].map(|vector| vector == place), "{setting}");
        }
    }
    let pull = "omopso={ mutation = 0, leader_pull = { weights = 0, slopes = 1, structure = 0 } }";
    assert_eq!(most_changed("omopso", &[FIXED, pull]), [0, 10, 0]);
}

#[test]
fn crossover_makes_twins_that_share_out_their_parents_genes() {
    for twins in first_offspring("nsga2", &[FIXED, "nsga2.mutation=0"]).chunks(2) {
        assert_eq!(&twins[0].0.genes + &twins[1].0.genes, &twins[0].1[0].genome.genes + &twins[0].1[1].genome.genes);
    }
}

#[test]
fn donors_follow_their_equations() {
    let equations: [(&str, &[f32]); 6] = [
        ("thesis", &[1.4, -0.4, -0.4]),
        ("rand1", &[1.0, 0.8, -0.8]),
        ("rand2", &[1.0, 0.8, -0.8, 0.8, -0.8]),
        ("best1", &[1.0, 0.8, -0.8]),
        ("best2", &[1.0, 0.8, -0.8, 0.8, -0.8]),
        ("target-to-best1", &[1.0, 0.8, -0.8, 0.8, -0.8]),
    ];
    for (donor, factors) in equations {
        let setting = format!("nsde={{ donor = '{donor}', crossover = 1, amplification = 0.8 }}");
        let families = first_offspring("nsde", &[FIXED, &setting]);
        let lowest = families.iter().map(|family| family.1[0].score.loss).fold(f32::INFINITY, f32::min);
        for (child, parents) in families {
            let (target, terms) = parents.split_first().unwrap();
            assert_eq!(terms.len(), factors.len());
            let expected: DVector<f32> =
                terms.iter().zip(factors).map(|(term, &factor)| &term.genome.genes * factor).sum();
            assert!((&child.genes - expected).amax() < 1e-5, "{donor}");
            assert!(match donor {
                "thesis" => terms.iter().all(|term| terms[0].score.loss <= term.score.loss),
                "best1" | "best2" => terms[0].score.loss == lowest,
                "target-to-best1" => terms[1].score.loss == lowest && [terms[0].id, terms[2].id] == [target.id; 2],
                _ => terms.iter().all(|term| term.id != target.id),
            });
        }
    }
}

#[test]
fn a_particle_at_rest_moves_towards_the_best_within_its_top_speed() {
    for (child, parents) in first_offspring("pso", &["pso.global_pull=1", "pso.top_speed=0.25"]) {
        let step = &child.genes - &parents[0].genome.genes;
        let gap = &parents[1].genome.genes - &parents[0].genome.genes;
        assert!(step.iter().zip(&gap).all(|(step, gap)| step * gap >= 0.0 && step.abs() <= gap.abs().min(0.25) + 1e-6));
        assert_eq!(step.amax() > 0.0, parents[0].id != parents[1].id);
    }
}

#[test]
fn under_a_full_pull_every_firefly_lands_on_the_brightest() {
    let families = first_offspring("firefly", &["firefly={ attraction = 1, absorption = 0, step = 0 }"]);
    let parents = families.iter().flat_map(|family| &family.1);
    let brightest = parents.min_by(|a, b| a.score.loss.total_cmp(&b.score.loss)).unwrap();
    assert!(families.iter().all(|(child, _)| (&child.genes - &brightest.genome.genes).amax() < 1e-6));
}

#[test]
fn centred_switches_keep_a_structure_that_published_ones_scramble() {
    let flipped = |switching| {
        let families = first_offspring("omopso", &["omopso={ leader_pull = 0, mutation = 0 }", switching]);
        let switches = families.iter().flat_map(|(child, parents)| {
            child.vector(Vector::Structure).iter().zip(parents[0].genome.vector(Vector::Structure))
        });
        switches.clone().filter(|(new, old)| new != old).count() as f64 / switches.count() as f64
    };
    assert!(flipped("portfolio.switching=published") > 0.25 && flipped("portfolio.switching=centred") < 0.03);
}
