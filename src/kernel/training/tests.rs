//! Networks with curves, lookups and a link, on their way forward and back.

use nalgebra::DMatrix;
use rand::RngExt;

use super::*;
use crate::{
    kernel::{
        Activation, Blocks, Curve, Ensemble, Exponential, Isa, Kernel, Link, Lookup, Loss, Network, Weighted, plain,
    },
    random::{Stream, stream},
};

const ROWS: usize = 90;
const PLAIN: Extras = Extras {
    weight_decay: 0.0,
    dropout: 0.0,
    curves: CurveSettings { basis: Basis::Steps, rate: 1.0, spread: 0.5, starts_rising: true },
    lookups: LookupSettings { learnt: 1, rate: 1.0, dropout: 0.0, l2: 0.0 },
    scales: ScaleSettings { rate: 1.0, l1: 0.0 },
    tweedie_power: 1.0,
};

fn uniform(random: &mut Stream, count: usize) -> Vec<f32> {
    (0..count).map(|_| random.random_range(-1.0..1.0)).collect()
}

/// It passes input 0, has curves on inputs 0 and 1, and looks input 2 up.
fn network(curve_width: usize, link: Option<Link>, random: &mut Stream) -> Network {
    let mut network = Network::default();
    network.selection = Some([0].into());
    network.input_limit = Some(1.5);
    let knots = vec![-1.0, -0.2, 0.0, 0.5, 1.2];
    network.curves =
        [0, 1].map(|input| Curve { input, knots: knots.clone(), values: uniform(random, 5 * curve_width) }).into();
    network.lookups = vec![Lookup { input: 2, width: 3, values: uniform(random, 4 * 3) }];
    network.link = link;
    let inputs = 1 + 2 * curve_width + 3;
    network.push(inputs, 20, Activation::HardSwish, |values| values.extend(uniform(random, (inputs + 1) * 20)), []);
    network.push(20, 1, Activation::Linear, |values| values.extend(uniform(random, 21).iter().map(|w| 0.2 * w)), []);
    network
}

fn features(random: &mut Stream) -> DMatrix<f32> {
    DMatrix::from_fn(3, ROWS, |input, row| if input == 2 { (row % 4) as f32 } else { random.random_range(-2.0..2.0) })
}

fn target(features: &DMatrix<f32>, row: usize) -> f32 {
    1.0 + f32::from(features[(1, row)] > 0.5) + 0.5 * f32::from(row % 4 == 1)
}

const GROWING: Link = Link { exponential: Some(Exponential { floor: -0.5, unit: 2.0 }), low: 0.0, high: 9.0 };

#[test]
fn an_ensemble_of_such_networks_gives_the_weighted_sum_of_their_plain_outputs() {
    let random = &mut stream(1, 0, 0, "test");
    let features = features(random);
    let links = [None, Some(GROWING), Some(Link { exponential: None, low: -0.1, high: 0.1 })];
    let networks = Curve::WIDTHS.into_iter().zip(links).map(|(width, link)| network(width, link, random));
    let parts = networks.zip([0.5, 0.3, 0.2]).map(|(network, weight)| Weighted { weight, network: network.into() });
    let ensemble = Ensemble { parts: parts.collect() };
    let expected: DMatrix<f32> =
        ensemble.parts.iter().map(|part| plain::outputs(&part.network, &features) * part.weight).sum();
    assert!((Kernel::new(Isa::default()).apply(&ensemble, &features) - expected).amax() < 1e-4);
    assert_eq!(serde_json::from_str::<Ensemble>(&serde_json::to_string(&ensemble).unwrap()).unwrap(), ensemble);
}

/// A step of plain descent at a small rate lowers the loss by the rate times the squared gradient, so the loss must fall
/// by as much as the step's squared length over its rate. Each part is given its turn to move alone.
#[test]
fn the_lookups_and_the_scales_move_down_their_true_gradient() {
    const RATE: f32 = 1e-2;
    let random = &mut stream(2, 0, 0, "test");
    let features = features(random);
    let rows = Blocks::new(&features, |row| (target(&features, row), 1.0));
    let loss = |network: &Network| {
        plain::loss(plain::outputs(network, &features), Loss::SquaredError, |row| (target(&features, row), 1.0))
    };
    // The dense layers crawl, and the part under test makes up for that.
    const CRAWL: f32 = 1e-6;
    for [lookup_rate, scale_rate] in [[RATE / CRAWL, 0.0], [0.0, RATE / CRAWL]] {
        let extras = Extras {
            curves: CurveSettings { rate: 0.0, ..PLAIN.curves },
            lookups: LookupSettings { rate: lookup_rate, ..PLAIN.lookups },
            scales: ScaleSettings { rate: scale_rate, l1: 0.0 },
            ..PLAIN
        };
        let mut descent = Descent::new(Isa::default());
        descent.begin_with(network(2, None, random), 0.0, &extras, random);
        let before = descent.network();
        descent.step(rows.all(), Loss::SquaredError, Rule::Nesterov { momentum: 0.0 }, CRAWL);
        let after = descent.network();

        let lookups = before.lookups[0].values.iter().zip(&after.lookups[0].values).map(|(old, new)| new - old);
        let [old, new] = [&before, &after].map(|network| network.layers().next().unwrap().weights());
        // The first value of each input, after the biases.
        let scales = [1, 4, 6].map(|value| new.row(value).norm() / old.row(value).norm() - 1.0);
        let squared_length: f32 = lookups.chain(scales).map(|moved| moved * moved).sum();
        let ratio = (loss(&before) - loss(&after)) / f64::from(squared_length / RATE);
        assert!((ratio - 1.0).abs() < 0.05, "{ratio}");
    }
}

#[test]
fn curves_alone_learn_a_threshold_under_either_basis_and_either_link() {
    for (basis, link) in [(Basis::Steps, None), (Basis::Cosines { fading: 0.5 }, Some(GROWING))] {
        let random = &mut stream(3, 0, 0, "test");
        let mut features = features(random);
        features.row_mut(1).apply(|value| *value = [-1.0, -0.2, 0.0, 0.5, 1.2][(value.abs() * 2.49) as usize]);
        let wanted = |row: usize| 1.0 + f32::from(features[(1, row)] == 0.0);
        let rows = Blocks::new(&features, |row| (wanted(row), 1.0));
        let mut network = Network::default();
        network.selection = Some([].into());
        network.curves = vec![Curve { input: 1, knots: vec![-1.0, -0.2, 0.0, 0.5, 1.2], values: vec![0.0; 5] }];
        network.link = link;
        network.push(1, 1, Activation::Linear, |values| values.extend([0.0, 0.5]), []);
        let extras = Extras {
            curves: CurveSettings { basis, ..PLAIN.curves },
            lookups: LookupSettings { learnt: 0, ..PLAIN.lookups },
            ..PLAIN
        };
        let mut descent = Descent::new(Isa::default());
        descent.begin_with(network, 0.0, &extras, random);
        for step in 0..1000 {
            let rate = 0.03 * (1.0 - step as f32 / 1000.0);
            descent.step(rows.all(), Loss::SquaredError, Rule::Adam { beta1: 0.9, beta2: 0.99 }, rate);
        }
        let outputs = plain::outputs(&descent.network(), &features);
        assert!((0..ROWS).all(|row| (outputs[row] - wanted(row)).abs() < 0.01), "{basis:?}");
    }
}

#[test]
fn a_whole_recipe_gives_the_same_bits_on_every_instruction_set() {
    for (width, link) in Curve::WIDTHS.into_iter().zip([None, Some(GROWING), None]) {
        let results = Isa::available().into_iter().map(|isa| {
            let random = &mut stream(4, 0, 0, "test");
            let features = features(random);
            let rows = Blocks::new(&features, |row| (target(&features, row), 1.0));
            let lookups = LookupSettings { dropout: 0.3, ..PLAIN.lookups };
            let extras = Extras { weight_decay: 0.5, dropout: 0.2, lookups, tweedie_power: 1.5, ..PLAIN };
            let mut descent = Descent::new(isa);
            descent.begin_with(network(width, link, random), 0.01, &extras, random);
            (0..9).for_each(|_| {
                descent.step(rows.all(), Loss::SquaredError, Rule::Muon { beta1: 0.9, beta2: 0.99 }, 0.01)
            });
            (Kernel::new(isa).apply(&descent.network().into(), &features), descent.network())
        });
        assert!(results.collect::<Vec<_>>().windows(2).all(|pair| pair[0] == pair[1]));
    }
}

#[test]
fn blocks_that_are_worked_out_apart_and_backwards_give_the_same_step() {
    const RULE: Rule = Rule::Muon { beta1: 0.9, beta2: 0.99 };
    let features = features(&mut stream(5, 0, 0, "test"));
    let label = |row| (target(&features, row), 1.0);
    let [mut whole, mut apart] = [(); 2].map(|()| {
        let random = &mut stream(6, 0, 0, "test");
        let extras = Extras { dropout: 0.2, lookups: LookupSettings { dropout: 0.3, ..PLAIN.lookups }, ..PLAIN };
        let mut descent = Descent::new(Isa::default());
        descent.begin_with(network(2, None, random), 0.01, &extras, random);
        descent
    });
    let before = whole.network();
    let mut blocks = [0..64, 64..ROWS].map(|rows| {
        let mut block = BlockGradient::default();
        block.rows.gather(&features, rows, label);
        block
    });
    for _ in 0..5 {
        whole.step(Blocks::new(&features, label).all(), Loss::SquaredError, RULE, 0.01);
        let learner = apart.begin_step(&mut blocks);
        for block in blocks.iter_mut().rev() {
            block.work_out(Isa::default(), &learner, Loss::SquaredError, ROWS, &mut Tape::default());
        }
        apart.end_step(learner, &blocks, RULE, 0.01);
    }
    assert_ne!(whole.network(), before);
    assert_eq!(whole.network(), apart.network());
}

#[test]
fn soft_targets_pull_the_outputs_to_their_probabilities() {
    let features = DMatrix::from_element(1, 40, 0.0);
    let probabilities = DMatrix::from_fn(3, 40, |class, _| [0.6, 0.3, 0.1][class]);
    let mut rows = Blocks::default();
    rows.gather_taught(&features, Some(&probabilities), 0..40, |_| (2.0, 1.0));
    let mut network = Network::default();
    network.push(1, 3, Activation::Linear, |values| values.extend([0.0; 6]), []);
    let mut descent = Descent::new(Isa::default());
    descent.begin(network, Moments::default(), 0.0);
    let biases = descent.gradient(rows.all(), Loss::CrossEntropy).iter().step_by(2);
    assert!(biases.zip([0.6, 0.3, 0.1]).all(|(gradient, wanted)| (gradient - (1.0 / 3.0 - wanted)).abs() < 1e-6));
}
