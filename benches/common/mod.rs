//! Criterion measurements that also hand back their time, so that a benchmark can print ratios.

use std::time::{Duration, Instant};

use criterion::Criterion;

pub fn criterion() -> Criterion {
    Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(100))
        .measurement_time(Duration::from_millis(500))
        .configure_from_args()
}

/// The median seconds for one call of `work`, or NaN if the command line filtered it out.
pub fn seconds<T>(criterion: &mut Criterion, name: &str, mut work: impl FnMut() -> T) -> f64 {
    let mut samples = Vec::new();
    criterion.bench_function(name, |bencher| {
        bencher.iter_custom(|calls| {
            let start = Instant::now();
            (0..calls).for_each(|_| drop(std::hint::black_box(work())));
            let taken = start.elapsed();
            samples.push(taken.as_secs_f64() / calls as f64);
            taken
        });
    });
    samples.sort_by(f64::total_cmp);
    samples.get(samples.len() / 2).copied().unwrap_or(f64::NAN)
}
