//! The shader's losses against the CPU kernel's, and what may not change their bits.

use std::sync::Arc;

use bohta::{
    kernel::{
        Activation::{self, *},
        Blocks, Isa, Kernel, Loss, Network,
        gpu::{Gpu, Portions, Rows, Scorer, check_widths},
    },
    network::{Layout, Space, Start},
    random::{Stream, stream},
};
use nalgebra::DMatrix;
use rand::RngExt;

use crate::support::{assert_says, gpu};

const ENDS: [(Loss, usize, Activation); 6] = [
    (Loss::MaeOverF1, 3, Linear),
    (Loss::MaeOverF1, 30, Linear),
    (Loss::CrossEntropy, 2, Linear),
    (Loss::CrossEntropy, 11, Linear),
    (Loss::SquaredError, 1, Linear),
    (Loss::SquaredError, 1, Sigmoid),
];

struct Case {
    features: DMatrix<f32>,
    labels: Vec<(f32, f32)>,
    end: (Loss, usize, Activation),
    random: Stream,
}

impl Case {
    fn new(inputs: usize, rows: usize, end: (Loss, usize, Activation)) -> Self {
        let mut random = stream(inputs as u64, rows as u64, end.1 as u64, "gpu test");
        let features = DMatrix::from_fn(inputs, rows, |_, _| random.random_range(-1.0..1.0));
        let label = |_| {
            let target = if end.1 == 1 { random.random() } else { random.random_range(0..end.1) as f32 };
            (target, random.random_range(0.5..1.5))
        };
        Self { features, labels: (0..rows).map(label).collect(), end, random }
    }

    fn network(&mut self, hidden: &[usize], activation: Activation, switchable: bool, selects: bool) -> Network {
        let all = self.features.nrows() as u32;
        let selection: Option<Arc<[u32]>> =
            selects.then(|| (0..all).filter(|&at| at == 1 || self.random.random()).collect());
        let inputs = selection.as_ref().map_or(all as usize, |selection| selection.len());
        let widths = [&[inputs], hidden, &[self.end.1]].concat();
        let layout = Layout { widths, slopes_per_neuron: activation.free_slopes(), switchable, selection }.into();
        let slopes = bohta::Scenario::named("bohta", &[""; 0]).unwrap().network.slopes;
        let space = Space { layout, activation, output: self.end.2, start: Start::He, slopes, bound: f32::INFINITY };
        space.compile(&space.random(&mut self.random))
    }

    /// Each activation at each depth: of fixed shapes, with neurons and whole layers off, and on some of the inputs.
    fn networks(&mut self) -> Vec<Network> {
        let mut networks = Vec::new();
        for activation in [Linear, TwoSlope, Prelu, Relu, Sigmoid, Tanh] {
            for depth in 0..5 {
                let hidden: Vec<_> = (0..depth).map(|_| self.random.random_range(1..=20)).collect();
                networks.extend([false, true].map(|selects| self.network(&hidden, activation, false, selects)));
                networks.extend([2, 9].map(|width| self.network(&vec![width; depth], activation, true, false)));
            }
        }
        networks
    }

    fn scorer(&self, gpu: &Gpu) -> Scorer {
        let rows = self.features.as_slice().chunks(self.features.nrows()).zip(self.labels.iter().copied());
        Scorer::new(gpu, self.features.nrows(), self.end.1, self.end.0, rows).unwrap()
    }

    /// One range that begins and ends within blocks, one row, and a list with repeats.
    fn subsets(&mut self) -> [Rows; 4] {
        let rows = self.labels.len();
        let list = (0..rows / 2).map(|_| self.random.random_range(0..rows as u32)).collect();
        [Rows::Range(0..rows), Rows::Range(257..rows - 3), Rows::Range(5..6), Rows::List(list)]
    }

    #[track_caller]
    fn assert_agrees(&self, scorer: &mut Scorer, networks: &[Network], rows: &Rows) {
        let places: Vec<_> = match rows {
            Rows::Range(range) => range.clone().collect(),
            Rows::List(list) => list.iter().map(|&row| row as usize).collect(),
        };
        let mut blocks = Blocks::default();
        blocks.gather(&self.features, places.into_iter(), |row| self.labels[row]);
        let expected = Kernel::new(Isa::default()).score(networks, blocks.all(), self.end.0);
        let losses = scorer.score(networks, rows).unwrap();
        assert_eq!(losses.len(), networks.len());
        for (place, (loss, expected)) in losses.into_iter().zip(expected).enumerate() {
            let is_close = expected.is_finite() && (loss - expected).abs() <= 1e-4 * expected.max(1.0);
            assert!(loss == expected || is_close, "{:?}, network {place}: {loss} is not {expected}", self.end);
        }
    }
}

#[test]
fn losses_agree_with_the_cpu_kernel_on_random_genomes_of_every_kind() {
    let gpu = gpu();
    for (end, inputs) in ENDS.into_iter().zip([4, 9, 2, 16, 13, 7]) {
        let mut case = Case::new(inputs, 700, end);
        let mut scorer = case.scorer(&gpu);
        let networks = case.networks();
        case.subsets().iter().for_each(|rows| case.assert_agrees(&mut scorer, &networks, rows));
    }
}

#[test]
fn no_bit_depends_on_the_company_or_on_the_portions() {
    // The second has two blocks in a piece, and the third one block in a submission.
    let portions = [Portions::default(), Portions { binding: 48 << 10, ..Portions::default() }];
    let gpus =
        [portions[0], portions[1], Portions { submission: 1, ..portions[0] }].map(|size| Gpu::open(0, size).unwrap());
    let mut case = Case::new(21, 1500, ENDS[0]);
    let networks: Vec<_> = case.networks().into_iter().step_by(3).collect();
    let mut scorers = gpus.each_ref().map(|gpu| case.scorer(gpu));
    assert_eq!(gpus.each_ref().map(Gpu::submissions), [1, 3, 1], "each piece is uploaded by itself");
    for (rows, blocks) in case.subsets().iter().chain(&case.subsets()[3..]).zip([6, 5, 1, 3, 3]) {
        let before = gpus.each_ref().map(Gpu::submissions);
        let [whole, in_pieces, in_slices] = scorers.each_mut().map(|scorer| scorer.score(&networks, rows).unwrap());
        assert_eq!((&in_pieces, &in_slices), (&whole, &whole));
        assert_eq!([0, 2].map(|at| gpus[at].submissions() - before[at]), [1, blocks * networks.len() as u64]);
        let reversed: Vec<_> = networks.iter().rev().cloned().collect();
        assert!(scorers[0].score(&reversed, rows).unwrap().iter().rev().eq(&whole));
        case.assert_agrees(&mut scorers[1], &networks, rows);
    }
}

#[test]
fn a_list_longer_than_a_piece_and_more_blocks_than_lanes_are_summed() {
    let mut case = Case::new(3, 40_000, ENDS[4]);
    let mut scorer = case.scorer(&Gpu::open(0, Portions { binding: 200 << 10, ..Portions::default() }).unwrap());
    let networks = [case.network(&[5], Tanh, false, false)];
    case.subsets().iter().for_each(|rows| case.assert_agrees(&mut scorer, &networks, rows));
}

#[test]
fn an_overflow_is_an_infinite_loss_and_spoils_no_other() {
    let gpu = gpu();
    for end in [ENDS[0], ENDS[2], ENDS[4]] {
        let mut case = Case::new(2, 300, end);
        let mut wild = Network::default();
        for outputs in [2, 2, end.1] {
            wild.push(2, outputs, Linear, |values| values.extend(vec![1e30; 3 * outputs]), []);
        }
        let networks = [case.network(&[3, 3], Relu, false, false), wild, case.network(&[3, 3], Tanh, false, false)];
        let mut scorer = case.scorer(&gpu);
        let rows = Rows::Range(0..300);
        assert_eq!(scorer.score(&networks, &rows).unwrap()[1], f32::INFINITY);
        case.assert_agrees(&mut scorer, &networks, &rows);
    }
}

#[test]
fn an_overflow_that_a_later_layer_would_hide_is_an_infinite_loss_too() {
    let case = Case::new(2, 300, ENDS[4]);
    let mut wild = Network::default();
    for activation in [Relu, Tanh] {
        wild.push(2, 2, activation, |values| values.extend([1e30; 6]), []);
    }
    wild.push(2, 1, Linear, |values| values.extend([0.1; 3]), []);
    assert_eq!(case.scorer(&gpu()).score(&[wild], &Rows::Range(0..300)).unwrap(), [f32::INFINITY]);
}

#[test]
fn rows_and_columns_that_are_left_out_count_for_nothing() {
    let mut case = Case::new(3, 300, ENDS[0]);
    case.features.row_mut(0).fill(f32::NAN);
    [0, 299].into_iter().for_each(|row| case.features.column_mut(row).fill(f32::NAN));
    let mut networks = case.networks();
    networks.retain(|network| !network.read_inputs().contains(&0));
    let mut scorer = case.scorer(&gpu());
    let rows = Rows::Range(1..299);
    assert!(networks.len() > 5 && scorer.score(&networks, &rows).unwrap().iter().all(|loss| loss.is_finite()));
    case.assert_agrees(&mut scorer, &networks, &rows);
}

#[test]
fn the_largest_networks_are_scored_right_and_larger_ones_are_refused() {
    let gpu = gpu();
    for (end, depth) in [(ENDS[4], 3), ((Loss::CrossEntropy, 2048, Linear), 1)] {
        let mut case = Case::new(4, 40, end);
        let widths = |width| [&[4], &vec![width; depth][..], &[end.1]].concat();
        let widest = (1..).take_while(|&width| check_widths(&widths(width)).is_ok()).last().unwrap();
        let [largest, larger] =
            [widest, widest + 1].map(|width| [case.network(&vec![width; depth], Tanh, false, false)]);
        let mut scorer = case.scorer(&gpu);
        let rows = Rows::Range(0..40);
        case.assert_agrees(&mut scorer, &largest, &rows);
        assert_says(scorer.score(&larger, &rows).unwrap_err(), "too large for the GPU's shader");
    }
    assert_says(check_widths(&[4, 2049]).unwrap_err(), "2049 classes");
    assert_says(check_widths(&[60_001, 2]).unwrap_err(), "60001 inputs");
}
