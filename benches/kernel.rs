//! The kernel on one core, against that core's multiply-add peak and against plain nalgebra.

mod common;
mod peak;

use bohta::{
    kernel::{Activation, Blocks, Isa, Kernel, Loss, Network, plain},
    random::{Stream, stream},
};
use nalgebra::DMatrix;
use rand::RngExt;

const SHAPES: [(&[usize], Activation, usize); 7] = [
    (&[8, 17, 1], Activation::Sigmoid, 1_030),
    (&[11, 14, 1], Activation::Sigmoid, 4_898),
    (&[4, 14, 1], Activation::Sigmoid, 9_568),
    (&[16, 45, 1], Activation::Sigmoid, 43_824),
    (&[30, 16, 10, 15, 2], Activation::TwoSlope, 341),
    (&[19, 10, 13, 5], Activation::TwoSlope, 7_776),
    (&[97, 37, 100, 2], Activation::TwoSlope, 18_097),
];
const NETWORKS: usize = 40;

fn network(widths: &[usize], hidden: Activation, random: &mut Stream) -> Network {
    let mut network = Network::default();
    for (depth, pair) in widths.windows(2).enumerate() {
        let activation = if hidden.is_piecewise() && depth + 2 == widths.len() { Activation::Linear } else { hidden };
        let mut draw = |count| (0..count).map(|_| random.random_range(-0.5..0.5)).collect::<Vec<f32>>();
        let weights = draw((pair[0] + 1) * pair[1]);
        let slopes = draw(2 * pair[1]);
        network.push(pair[0], pair[1], activation, |values| values.extend(weights), slopes);
    }
    network
}

fn main() {
    let criterion = &mut common::criterion();
    let random = &mut stream(0, 0, 0, "benchmark");
    let mut table = vec![
        "| Instructions | Layers | Rows | µs per network | Share of peak | Times plain nalgebra |".to_owned(),
        "| --- | --- | --- | --- | --- | --- |".to_owned(),
    ];
    // Older sets have no fused multiply-add, and so no peak to compare with.
    for isa in Isa::available().into_iter().filter(|isa| ["avx512", "avx2", "neon"].contains(&&*isa.to_string())) {
        for (widths, hidden, rows) in SHAPES {
            let layers = widths.iter().map(usize::to_string).collect::<Vec<_>>().join("-");
            let loss = if hidden.is_piecewise() { Loss::MaeOverF1 } else { Loss::SquaredError };
            let networks: Vec<_> = (0..NETWORKS).map(|_| network(widths, hidden, random)).collect();
            let features = DMatrix::from_fn(widths[0], rows, |_, _| random.random_range(-1.0..1.0));
            let label = |row| ((row % networks[0].outputs()) as f32, 1.0);
            let blocks = Blocks::new(&features, label);
            let mut kernel = Kernel::new(isa);

            let score = || kernel.score(&networks, blocks.all(), loss);
            let ours = common::seconds(criterion, &format!("{isa}/{layers}/kernel"), score) / NETWORKS as f64;
            let score = || plain::loss(plain::outputs(&networks[0], &features), loss, label);
            let theirs = common::seconds(criterion, &format!("{isa}/{layers}/nalgebra"), score);

            let (least, peak) = peak::least_seconds(isa, &networks[0], rows);
            let micros = ours * 1e6;
            let share = 100.0 * least / ours;
            let peak = peak / 1e9;
            let ratio = theirs / ours;
            table.push(format!(
                "| {isa}, {peak:.0} GFLOP/s | {layers}, {hidden:?} | {rows} | {micros:.1} | {share:.0}% | {ratio:.1} |"
            ));
        }
    }
    println!("{}", table.join("\n"));
}
