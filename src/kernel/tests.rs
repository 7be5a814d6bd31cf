use nalgebra::DMatrix;
use rand::RngExt;

use super::*;
use crate::random::{Stream, stream};

const HIDDEN: [Activation; 6] = [
    Activation::TwoSlope,
    Activation::Prelu,
    Activation::Relu,
    Activation::Sigmoid,
    Activation::Tanh,
    Activation::HardSwish,
];
const ENDS: [(Loss, usize, Activation); 4] = [
    (Loss::MaeOverF1, 3, Activation::Linear),
    (Loss::CrossEntropy, 5, Activation::Linear),
    (Loss::SquaredError, 1, Activation::Linear),
    (Loss::SquaredError, 1, Activation::Sigmoid),
];

struct Case {
    network: Network,
    loss: Loss,
    features: DMatrix<f32>,
    labels: Vec<(f32, f32)>,
}

impl Case {
    fn blocks(&self) -> Blocks {
        Blocks::new(&self.features, |row| self.labels[row])
    }

    fn gradient(&self, isa: Isa) -> Vec<f32> {
        let mut descent = Descent::new(isa);
        descent.begin(self.network.clone(), Moments::default(), 0.0);
        descent.gradient(self.blocks().all(), self.loss).to_vec()
    }
}

fn uniform(random: &mut Stream, count: usize) -> Vec<f32> {
    (0..count).map(|_| random.random_range(-1.0..1.0)).collect()
}

/// Every activation with every loss, on random depths and widths, for each count of rows.
fn cases(row_counts: &[usize], widest: usize) -> Vec<Case> {
    let random = &mut stream(7, 0, 0, "kernel test");
    let mut cases = Vec::new();
    for (hidden, (loss, outputs, last)) in HIDDEN.into_iter().flat_map(|hidden| ENDS.map(|end| (hidden, end))) {
        for &rows in row_counts {
            let mut widths: Vec<_> = (0..random.random_range(1..5)).map(|_| random.random_range(1..=widest)).collect();
            widths.push(outputs);
            let mut network = Network::default();
            for (depth, pair) in widths.windows(2).enumerate() {
                let activation = if depth + 2 == widths.len() { last } else { hidden };
                let weights = uniform(random, (pair[0] + 1) * pair[1]);
                let slopes = uniform(random, 2 * pair[1]);
                network.push(pair[0], pair[1], activation, |values| values.extend(weights), slopes);
            }
            let features = DMatrix::from_vec(widths[0], rows, uniform(random, widths[0] * rows));
            let labels = (0..rows).map(|row| ((row % outputs) as f32, random.random_range(0.5..1.5))).collect();
            cases.push(Case { network, loss, features, labels });
        }
    }
    cases
}

#[test]
fn outputs_and_losses_match_plain_nalgebra() {
    let mut kernel = Kernel::new(Isa::default());
    for case in cases(&[1, 31, 32, 33, 64, 65, 1100], 20) {
        let expected = plain::outputs(&case.network, &case.features);
        assert!((kernel.apply(&case.network.clone().into(), &case.features) - &expected).amax() < 1e-4);
        let loss = kernel.score(std::slice::from_ref(&case.network), case.blocks().all(), case.loss)[0];
        let (loss, expected) = (f64::from(loss), plain::loss(expected, case.loss, |row| case.labels[row]));
        assert!(loss == expected || (loss - expected).abs() < 1e-5 * (1.0 + expected), "{loss} is not {expected}");
    }
}

#[test]
fn every_instruction_set_gives_the_same_bits() {
    for case in cases(&[5, 32, 100, 1100], 20).into_iter().chain(cases(&[90], 150)) {
        let results = Isa::available().into_iter().map(|isa| {
            let mut descent = Descent::new(isa);
            descent.begin(case.network.clone(), Moments::default(), 0.01);
            descent.step(case.blocks().all(), case.loss, Rule::Adam { beta1: 0.9, beta2: 0.99 }, 0.01);
            descent.step(case.blocks().all(), case.loss, Rule::Muon { beta1: 0.9, beta2: 0.99 }, 0.01);
            let networks = [case.network.clone(), descent.network()];
            (Kernel::new(isa).score(&networks, case.blocks().all(), case.loss), networks, case.gradient(isa))
        });
        assert!(results.collect::<Vec<_>>().windows(2).all(|pair| pair[0] == pair[1]));
    }
}

#[test]
fn rows_past_a_span_count_for_nothing() {
    for case in cases(&[100], 8) {
        let mut alone = Blocks::default();
        alone.gather(&case.features, 0..70, |row| case.labels[row]);
        let [part, alone] = [case.blocks().all().part(0, 70), alone.all()].map(|rows| {
            let mut descent = Descent::new(Isa::default());
            descent.begin(case.network.clone(), Moments::default(), 0.0);
            let scores = Kernel::new(Isa::default()).score(std::slice::from_ref(&case.network), rows, case.loss);
            (scores, descent.gradient(rows, case.loss).to_vec())
        });
        assert_eq!(part, alone);
    }
}

#[test]
fn a_nan_anywhere_gives_an_infinite_loss() {
    for mut case in cases(&[40], 4) {
        case.network.values[0] = f32::NAN;
        for isa in Isa::available() {
            let measures = Kernel::new(isa).score(std::slice::from_ref(&case.network), case.blocks().all(), case.loss);
            assert_eq!(measures, [f32::INFINITY]);
        }
    }
}

#[test]
fn macro_f1_leaves_out_classes_that_never_occur() {
    let counts = [(2, 3, 2), (0, 0, 0), (2, 1, 1)];
    let classes = counts.map(|(actual, predicted, correct)| ClassCounts { actual, predicted, correct });
    assert!((macro_f1(&classes) - (4.0 / 5.0 + 2.0 / 3.0) / 2.0).abs() < 1e-12);
}

/// The loss in double precision, and without the F1 divisor, so that tiny differences are meaningful.
fn precise_loss(case: &Case, values: &[f64]) -> f64 {
    let row_loss = |(row, &(target, weight)): (usize, &(f32, f32))| {
        let mut signal: Vec<f64> = case.features.column(row).iter().map(|&value| value.into()).collect();
        for layer in case.network.layers() {
            let (weights, slopes) = values[layer.start..].split_at(layer.weights.len());
            let outputs = weights.chunks(layer.inputs + 1).enumerate().map(|(neuron, weights)| {
                let net = weights[0] + weights[1..].iter().zip(&signal).map(|(w, x)| w * x).sum::<f64>();
                match layer.activation {
                    Activation::Linear => net,
                    Activation::Sigmoid => 1.0 / (1.0 + libm::exp(-net)),
                    Activation::Tanh => libm::tanh(net),
                    Activation::HardSwish => net * (net / 4.0 + 0.5).clamp(0.0, 1.0),
                    Activation::Relu => net.max(0.0),
                    Activation::Prelu if net >= 0.0 => net,
                    _ => net * slopes[2 * neuron + usize::from(net >= 0.0)],
                }
            });
            signal = outputs.collect();
        }
        let probability = libm::exp(signal[target as usize]) / signal.iter().map(|&z| libm::exp(z)).sum::<f64>();
        f64::from(weight)
            * match case.loss {
                Loss::SquaredError => libm::pow(signal[0] - f64::from(target), 2.0),
                Loss::CrossEntropy => -libm::log(probability),
                Loss::MaeOverF1 => 2.0 * (1.0 - probability),
            }
    };
    case.labels.iter().enumerate().map(row_loss).sum::<f64>() / case.labels.len() as f64
}

#[test]
fn gradients_match_finite_differences() {
    for case in cases(&[7, 64, 90], 9).into_iter().chain(cases(&[20, 70], 24)) {
        for (index, gradient) in case.gradient(Isa::default()).into_iter().enumerate() {
            let [below, above] = [-1e-7, 1e-7].map(|nudge| {
                let mut values: Vec<f64> = case.network.values.iter().map(|&value| value.into()).collect();
                values[index] += nudge;
                precise_loss(&case, &values)
            });
            let expected = (above - below) / 2e-7;
            assert!((f64::from(gradient) - expected).abs() < 1e-5 * (1.0 + expected.abs()), "{gradient}, {expected}");
        }
    }
}

/// y = b + w·x from b = 0.5 and w = 1, on the row x = 2, y = 1, with L2 of 0.1 and a rate of 0.1.
/// The first gradient is (3, 6.1). The values after each of two steps come from the thesis's
/// Algorithms 3.1 to 3.3 in double precision.
#[test]
fn each_rule_takes_the_steps_worked_out_independently() {
    let rules = [
        (Rule::Nesterov { momentum: 0.9 }, [[-0.07, -0.159], [0.21444, 0.4048]]),
        (Rule::RmsProp { decay: 0.9 }, [[0.18377, 0.68377], [0.06953, 0.56813]]),
        (Rule::Adam { beta1: 0.9, beta2: 0.99 }, [[0.4, 0.9], [0.30114, 0.80112]]),
    ];
    let row = Blocks::new(&DMatrix::from_element(1, 1, 2.0), |_| (1.0, 1.0));
    for (rule, steps) in rules {
        let mut state = (Network::default(), Moments::default());
        state.0.push(1, 1, Activation::Linear, |values| values.extend([0.5, 1.0]), []);
        for expected in steps {
            let mut descent = Descent::new(Isa::default());
            descent.begin(state.0, state.1, 0.1);
            descent.step(row.all(), Loss::SquaredError, rule, 0.1);
            state = (descent.network(), descent.end());
            let close = state.0.values.iter().zip(expected).all(|(value, expected)| (value - expected).abs() < 1e-5);
            assert!(close, "{rule:?}: {:?} is not {expected:?}", state.0.values);
        }
    }
}

#[test]
fn orthogonalising_applies_the_polynomial_to_each_singular_value() {
    let random = &mut stream(3, 0, 0, "test");
    for (rows, columns) in [(1, 5), (40, 7), (7, 40), (90, 83), (3, 3)] {
        let mut orthogonaliser = training::orthogonal::Orthogonaliser::default();
        let mut values = uniform(random, rows * columns);
        let mut svd = DMatrix::from_row_slice(rows, columns, &values).normalize().svd(true, true);
        for _ in 0..3 {
            svd.singular_values.apply(|s| *s *= 3.4445 + *s * *s * (-4.775 + 2.0315 * *s * *s));
        }
        let expected = svd.recompose().unwrap() * 0.2 * (rows.max(columns) as f32).sqrt();
        dispatch!(Isa::default().level(), simd => orthogonaliser.apply(simd, &mut values, columns));
        assert!((DMatrix::from_row_slice(rows, columns, &values) - expected).amax() < 2e-3, "{rows} by {columns}");
    }
}

#[test]
fn a_selection_of_inputs_acts_like_a_table_of_only_those() {
    for narrow in cases(&[70], 20) {
        let inputs = narrow.network.inputs();
        let mut network = narrow.network.clone();
        network.selection = Some((0..inputs as u32).map(|input| 2 * input + 1).collect());
        let value = |input: usize, row| if input % 2 == 1 { narrow.features[(input / 2, row)] } else { f32::NAN };
        let features = DMatrix::from_fn(2 * inputs + 1, 70, value);
        let wide = Case { network, features, labels: narrow.labels.clone(), ..narrow };
        let outputs = |case: &Case| Kernel::new(Isa::default()).apply(&case.network.clone().into(), &case.features);
        assert_eq!(
            (outputs(&wide), wide.gradient(Isa::default())),
            (outputs(&narrow), narrow.gradient(Isa::default()))
        );
    }
}
