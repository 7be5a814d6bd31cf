//! A `metrics` recorder that keeps the newest value of everything.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, PoisonError, atomic::Ordering::Relaxed},
};

use metrics::{
    Counter, Gauge, Histogram, HistogramFn, Key, KeyName, Metadata, Recorder, SharedString, Unit, atomics::AtomicU64,
};
use serde::{Deserialize, Serialize};

#[derive(Clone, Default)]
pub struct Board {
    counters: Shelf<AtomicU64>,
    gauges: Shelf<AtomicU64>,
    durations: Shelf<Durations>,
}

/// How long something took, in seconds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Timing {
    pub count: u64,
    pub sum: f64,
    pub p50: f64,
    pub p90: f64,
    pub p99: f64,
    pub max: f64,
}

type Shelf<T> = Arc<Mutex<BTreeMap<Key, Arc<T>>>>;

fn slot<T: Default>(shelf: &Shelf<T>, key: &Key) -> Arc<T> {
    shelf.lock().unwrap_or_else(PoisonError::into_inner).entry(key.clone()).or_default().clone()
}

/// Seconds, kept as nanoseconds to two digits in memory that does not grow with their number, and their sum.
struct Durations(Mutex<(hdrhistogram::Histogram<u64>, f64)>);

impl Default for Durations {
    fn default() -> Self {
        Self((hdrhistogram::Histogram::new(2).expect("two digits is a valid precision"), 0.0).into())
    }
}

impl HistogramFn for Durations {
    fn record(&self, seconds: f64) {
        let (durations, sum) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        _ = durations.record((seconds * 1e9) as u64);
        *sum += seconds;
    }
}

impl Board {
    pub fn count(&self, name: &'static str) -> u64 {
        slot(&self.counters, &Key::from_static_name(name)).load(Relaxed)
    }

    pub fn level(&self, name: &'static str) -> f64 {
        f64::from_bits(slot(&self.gauges, &Key::from_static_name(name)).load(Relaxed))
    }

    /// The gauges of one name, each with the value of its label.
    pub fn levels(&self, name: &str) -> Vec<(String, f64)> {
        let gauges = self.gauges.lock().unwrap_or_else(PoisonError::into_inner);
        let named = gauges.iter().filter(|(key, _)| key.name() == name);
        let level = |(key, bits): (&Key, &Arc<AtomicU64>)| {
            Some((key.labels().next()?.value().into(), f64::from_bits(bits.load(Relaxed))))
        };
        named.filter_map(level).collect()
    }

    /// Nothing until the first is recorded.
    pub fn timing(&self, name: &'static str) -> Option<Timing> {
        // The search records into it, so it waits only for a copy.
        let (durations, sum) = slot(&self.durations, &Key::from_static_name(name)).0.lock().ok()?.clone();
        let [p50, p90, p99, max] = [0.5, 0.9, 0.99, 1.0].map(|share| durations.value_at_quantile(share) as f64 / 1e9);
        (!durations.is_empty()).then_some(Timing { count: durations.len(), sum, p50, p90, p99, max })
    }
}

impl Recorder for Board {
    fn describe_counter(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}

    fn describe_gauge(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}

    fn describe_histogram(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}

    fn register_counter(&self, key: &Key, _: &Metadata<'_>) -> Counter {
        Counter::from_arc(slot::<AtomicU64>(&self.counters, key))
    }

    fn register_gauge(&self, key: &Key, _: &Metadata<'_>) -> Gauge {
        Gauge::from_arc(slot::<AtomicU64>(&self.gauges, key))
    }

    fn register_histogram(&self, key: &Key, _: &Metadata<'_>) -> Histogram {
        Histogram::from_arc(slot::<Durations>(&self.durations, key))
    }
}
