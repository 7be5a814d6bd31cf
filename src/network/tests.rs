use std::sync::Arc;

use nalgebra::{DMatrix, DVector};
use rand::RngExt;

use super::*;
use crate::{
    kernel::{Activation, Blocks, Ensemble, Isa, Kernel, Loss, plain},
    random::{Draw, Stream, stream},
};

fn space(widths: &[usize]) -> Space {
    Space {
        layout: Arc::new(Layout { widths: widths.to_vec(), slopes_per_neuron: 2, switchable: true, selection: None }),
        activation: Activation::TwoSlope,
        output: Activation::Linear,
        start: Start::He,
        slopes: Draw::Between([-1.0, 1.0]),
        bound: f32::INFINITY,
    }
}

/// A random genome in which hidden layer `f` is empty if bit `f − 1` of `empty` is set.
fn genome(space: &Space, empty: usize, random: &mut Stream) -> Genome {
    let mut genome = space.random(random);
    for layer in 1..=space.layout.hidden().len() {
        let switches = &mut genome.genes.as_mut_slice()[space.layout.of_layer(Vector::Structure, layer)];
        switches[random.random_range(0..switches.len())] = 1.0;
        if empty >> (layer - 1) & 1 == 1 {
            switches.fill(0.0);
        }
    }
    space.settle(&mut genome, random);
    genome
}

/// Eq. 5.8 to 5.11 for one row, term by term.
fn thesis_output(genome: &Genome, row: DVector<f32>) -> DVector<f32> {
    let net =
        |matrix: usize, values: &DVector<f32>| genome.matrix(matrix).transpose() * values.clone().insert_row(0, 1.0);
    let genes = |vector, layer| &genome.genes.as_slice()[genome.layout.of_layer(vector, layer)];
    let switches = |layer| DVector::from_column_slice(genes(Vector::Structure, layer));
    let gated = |layer, net: &DVector<f32>| {
        let slope = |neuron: usize| genes(Vector::Slopes, layer)[2 * neuron + usize::from(net[neuron] >= 0.0)];
        switches(layer).component_mul(&DVector::from_fn(net.len(), |neuron, _| slope(neuron) * net[neuron]))
    };
    let on = |layer| switches(layer).mean().ceil();
    let off = |layer| (1.0 - switches(layer).mean()).floor();

    let mut b = gated(1, &net(0, &row)) * on(1) + net(0, &row) * off(1);
    let depth = genome.layout.hidden().len();
    for f in 2..=depth {
        b = gated(f, &net(f - 1, &b)) * on(f) * on(f - 1)
            + gated(f, &b) * on(f) * off(f - 1)
            + net(f - 1, &b) * off(f) * on(f - 1)
            + &b * off(f) * off(f - 1);
    }
    net(depth, &b)
}

#[test]
fn the_kernel_computes_the_thesis_network_with_every_pattern_of_empty_layers() {
    let random = &mut stream(3, 0, 0, "test");
    for widths in [&[3, 4, 2][..], &[5, 10, 10, 10, 3], &[2, 7, 7, 7, 7, 4]] {
        let space = space(widths);
        for empty in (0..1 << (widths.len() - 2)).flat_map(|empty| [empty; 5]) {
            let genome = genome(&space, empty, random);
            let rows = DMatrix::from_fn(widths[0], 70, |_, _| random.random_range(-2.0..2.0));
            let columns: Vec<_> = rows.column_iter().map(|row| thesis_output(&genome, row.into())).collect();
            let expected = DMatrix::from_columns(&columns);
            assert!(expected.column(0) != expected.column(1), "the path through an empty layer must be alive");

            let label = |row: usize| ((row % expected.nrows()) as f32, 1.0);
            for (isa, network) in Isa::available().into_iter().zip([space.compile(&genome), space.unfolded(&genome)]) {
                let mut kernel = Kernel::new(isa);
                let mut outputs = kernel.apply(&network.clone().into(), &rows);
                assert!((&outputs - &expected).amax() < 1e-4, "{widths:?}, empty layers {empty:b}");

                // Eq. 5.12, and the first objective that rests on it.
                let exponentials = expected.column(0).map(libm::expf);
                plain::softmax(outputs.column_mut(0).as_mut_slice());
                assert!((outputs.column(0) - &exponentials / exponentials.sum()).amax() < 1e-4);
                let loss = kernel.score(&[network], Blocks::new(&rows, label).all(), Loss::MaeOverF1)[0];
                assert!((f64::from(loss) / plain::loss(expected.clone(), Loss::MaeOverF1, label) - 1.0).abs() < 1e-4);
            }
        }
    }
}

#[test]
fn a_compiled_network_holds_only_what_is_active() {
    let space = space(&[5, 10, 10, 10, 3]);
    let random = &mut stream(4, 0, 0, "test");
    assert_eq!(space.compile(&genome(&space, 0b111, random)).parameters(), 6 * 3);
    let genome = genome(&space, 0b101, random);
    let network = space.compile(&genome);
    let neurons = genome.neurons();
    assert_eq!(network.hidden_widths(), [neurons]);
    assert_eq!(network.parameters(), (6 + 2) * neurons + (neurons + 1) * 3);
}

#[test]
fn a_new_genome_has_a_third_or_more_of_its_neurons_and_no_weights_for_the_rest() {
    let space = space(&[5, 10, 10, 10, 3]);
    let random = &mut stream(5, 0, 0, "test");
    let genomes: Vec<_> = (0..300).map(|_| space.random(random)).collect();
    let sizes = || genomes.iter().map(Genome::neurons);
    assert_eq!((sizes().min(), sizes().max()), (Some(10), Some(30)));
    for genome in &genomes {
        let drawn = genome.vector(Vector::Weights).iter().filter(|&&weight| weight != 0.0).count();
        assert_eq!(drawn, space.unfolded(genome).layers().map(|layer| layer.weights().len()).sum::<usize>());
    }
}

#[test]
fn a_genome_absorbs_a_network_of_its_own_shape() {
    let space = space(&[3, 5, 5, 5, 2]);
    let random = &mut stream(6, 0, 0, "test");
    for empty in 0..8 {
        let donor = genome(&space, empty, random);
        let mut taker = Genome::zeros(space.layout.clone());
        taker.vector_mut(Vector::Structure).copy_from_slice(donor.vector(Vector::Structure));
        taker.absorb(&space.unfolded(&donor));
        assert_eq!(space.compile(&taker), space.compile(&donor));
    }
}

#[test]
fn conforming_keeps_shared_genes_and_fills_the_rest_from_the_base() {
    let random = &mut stream(7, 0, 0, "test");
    let narrow = space(&[3, 2, 2]).random(random);
    let wide = space(&[3, 4, 2]).random(random);
    let mixed = wide.with_genes(narrow.conformed(&wide).into_owned());
    assert_eq!(mixed.matrix(0).columns(0, 2), narrow.matrix(0));
    assert_eq!(mixed.matrix(0).columns(2, 2), wide.matrix(0).columns(2, 2));
    assert_eq!(*mixed.conformed(&narrow), narrow.genes);
}

#[test]
fn a_network_survives_json_exactly_and_a_misshapen_one_is_refused() {
    let space = space(&[3, 5, 5, 2]);
    let network = Ensemble::from(space.compile(&space.random(&mut stream(8, 0, 0, "test"))));
    assert_eq!(serde_json::from_str::<Ensemble>(&serde_json::to_string(&network).unwrap()).unwrap(), network);
    let ragged = r#"{"layers": [{"activation": "relu", "biases": [0, 0], "weights": [[1, 2], [3]]}]}"#;
    assert!(serde_json::from_str::<Ensemble>(ragged).unwrap_err().to_string().contains("layer 0"));
}
