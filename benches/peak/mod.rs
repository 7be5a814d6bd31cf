//! The most arithmetic that a core can do.

use std::{hint::black_box, time::Instant};

use bohta::kernel::{Isa, Network};
use fearless_simd::{dispatch, prelude::*};

const PEAK_CHAINS: usize = 12;
const PEAK_STEPS: usize = 10_000;

/// Independent multiply-adds on registers alone. Returns how many floating-point operations that was.
#[inline(always)]
fn multiply_adds<S: Simd>(simd: S) -> usize {
    let mut chains = black_box([S::f32s::splat(simd, 1.0); PEAK_CHAINS]);
    let [factor, term] = black_box([S::f32s::splat(simd, 0.5); 2]);
    for _ in 0..PEAK_STEPS {
        for chain in &mut chains {
            *chain = chain.mul_add_precise(factor, term);
        }
    }
    black_box(chains);
    2 * PEAK_STEPS * PEAK_CHAINS * S::f32s::LEN
}

/// The seconds that one network's multiply-adds on `rows` would take at that peak, and the peak in operations a second.
pub fn least_seconds(isa: Isa, network: &Network, rows: usize) -> (f64, f64) {
    let rate = |_| {
        let began = Instant::now();
        dispatch!(isa.level(), simd => multiply_adds(simd)) as f64 / began.elapsed().as_secs_f64()
    };
    let peak = (0..500).map(rate).fold(0.0, f64::max);
    let operations = 2 * rows * network.layers().map(|layer| layer.inputs * layer.outputs).sum::<usize>();
    (operations as f64 / peak, peak)
}
