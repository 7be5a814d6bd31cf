//! Tests of normality, and tests that assume it. Each gives nothing for values that do not vary.

use statrs::distribution::{ContinuousCDF, StudentsT};

use super::{Test, mean, normal_below, sorted, variance};

/// The p-value is D'Agostino and Stephens's (1986), which needs at least eight values.
pub fn anderson_darling(values: &[f64]) -> Option<Test> {
    let count = values.len() as f64;
    let mean = mean(values);
    let deviation = variance(values).sqrt();
    let sorted = sorted(values);
    let log_below = |gap: f64| libm::log(normal_below(gap / deviation).max(f64::MIN_POSITIVE));
    let terms = sorted.iter().zip(sorted.iter().rev()).enumerate();
    let terms =
        terms.map(|(rank, (low, high))| (2 * rank + 1) as f64 * (log_below(low - mean) + log_below(mean - high)));
    let statistic = -count - terms.sum::<f64>() / count;
    let adjusted = statistic * (1.0 + 0.75 / count + 2.25 / (count * count));
    let curve = |a: f64, b: f64, c: f64| libm::exp(a + b * adjusted + c * adjusted * adjusted);
    let p = match adjusted {
        ..0.2 => 1.0 - curve(-13.436, 101.14, -223.73),
        0.2..0.34 => 1.0 - curve(-8.318, 42.796, -59.938),
        0.34..0.6 => curve(0.9177, -4.279, -1.38),
        0.6..=13.0 => curve(1.2937, -5.709, 0.0186),
        _ => 0.0,
    };
    (values.len() >= 8 && deviation > 0.0).then_some(Test { statistic, p })
}

fn t_test(statistic: f64, freedom: f64) -> Option<Test> {
    let distribution = StudentsT::new(0.0, 1.0, freedom).ok().filter(|_| statistic.is_finite())?;
    Some(Test { statistic, p: 2.0 * distribution.sf(statistic.abs()) })
}

pub fn paired_t(differences: &[f64]) -> Option<Test> {
    let count = differences.len();
    t_test(mean(differences) / (variance(differences) / count as f64).sqrt(), count.checked_sub(1)? as f64)
}

/// For two independent samples of one size, as in the continuation paper.
pub fn student_t(first: &[f64], second: &[f64]) -> Option<Test> {
    let error = ((variance(first) + variance(second)) / first.len() as f64).sqrt();
    t_test((mean(first) - mean(second)) / error, 2.0 * first.len().checked_sub(1)? as f64)
}

/// For two independent samples of any sizes and spreads.
pub fn welch_t(first: &[f64], second: &[f64]) -> Option<Test> {
    let squared_error = |sample: &[f64]| variance(sample) / sample.len() as f64;
    let both = squared_error(first) + squared_error(second);
    let part = |sample: &[f64]| squared_error(sample) * squared_error(sample) / (sample.len() as f64 - 1.0);
    t_test((mean(first) - mean(second)) / both.sqrt(), both * both / (part(first) + part(second)))
}
