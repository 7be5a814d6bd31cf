//! bohta's side of the scoring comparison: `score CASE ROWS` prints, as JSON, each network's loss, the median
//! time, and the time that the multiply-adds alone would take at the core's peak.
//!
//! `CASE` is a JSON file of [`Case`]. `ROWS` has little-endian floats: all the targets, then each row's inputs.

#[path = "../peak/mod.rs"]
mod peak;

use std::{
    error::Error,
    fs,
    hint::black_box,
    time::{Duration, Instant},
};

use bohta::kernel::{Blocks, Ensemble, Isa, Kernel, Loss};
use nalgebra::DMatrix;
use serde::Deserialize;

#[derive(Deserialize)]
struct Case {
    /// As in a model file.
    networks: Vec<Ensemble>,
    loss: Loss,
    /// By default the widest.
    simd: Option<String>,
    least_seconds: f64,
}

fn main() -> Result<(), Box<dyn Error>> {
    let words: Vec<_> = std::env::args().skip(1).collect();
    let [case, rows] = &words[..] else {
        println!("This benchmark takes its work from `benches/peers/run scoring`.");
        return Ok(());
    };
    let case: Case = serde_json::from_slice(&fs::read(case)?)?;
    let values: Vec<_> = fs::read(rows)?.as_chunks().0.iter().map(|bytes| f32::from_le_bytes(*bytes)).collect();
    let networks: Vec<_> = case.networks.iter().map(|member| member.leader().clone()).collect();
    let inputs = networks[0].inputs();
    let (targets, features) = values.split_at(values.len() / (inputs + 1));
    let blocks = Blocks::new(&DMatrix::from_column_slice(inputs, targets.len(), features), |row| (targets[row], 1.0));
    let isa = case.simd.map_or_else(|| Ok(Isa::default()), |name| name.parse())?;

    let mut kernel = Kernel::new(isa);
    let losses = kernel.score(&networks, blocks.all(), case.loss);
    let began = Instant::now();
    let mut times = Vec::<Duration>::new();
    while times.is_empty() || began.elapsed().as_secs_f64() < case.least_seconds {
        let start = Instant::now();
        black_box(kernel.score(black_box(&networks), blocks.all(), case.loss));
        times.push(start.elapsed());
    }
    times.sort();
    let seconds = times[times.len() / 2].as_secs_f64();
    let (least, _) = peak::least_seconds(isa, &networks[0], targets.len());
    println!("{}", serde_json::json!({ "losses": losses, "seconds": seconds, "at_peak": least * losses.len() as f64 }));
    Ok(())
}
