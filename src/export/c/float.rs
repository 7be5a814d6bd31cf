//! The header that computes in single precision.

use super::{
    row::{self, DAYS},
    source::{Source, float_literal, line},
    wide::{DATE_UNIT, DATES, FIXED, FixedPoint},
};
use crate::{
    Model,
    data::{Bulk, Feature, Formula, Reading, Target, UNLISTED},
    export::{
        columns::{GAP_CODE, Passed, codes},
        layers,
    },
    kernel::Ensemble,
};

const OPENING: &str = r#"/* A model found by bohta. It needs C99, computes in single precision, allocates nothing and keeps no state.
 * Fill in a @_row and call @_predict. A gap is NAN, or NULL or "" for text. Do not build with -ffast-math. */
#ifndef @_MODEL_H
#define @_MODEL_H

#include <math.h>
#include <stddef.h>
#include <stdint.h>
"#;

/// `@_predict` does not pass through the probabilities, so that it links no exponential.
const CLASSIFY: &str = r#"
static inline int @_top(const float *outputs) {
    int best = 0;
    for (int at = 1; at < @_CLASSES; at++) best = outputs[at] > outputs[best] ? at : best;
    return best;
}

/* The index of the predicted class. `probabilities` is NULL, or has room for @_CLASSES values. */
static inline int @_classify(const @_row *row, float *probabilities) {
    float outputs[@_CLASSES], sum = 0.0f;
    @_outputs(row, outputs);
    const int best = @_top(outputs);
    if (probabilities) {
        for (int at = 0; at < @_CLASSES; at++) outputs[at] -= @_logit_offset(at);
        const float top = outputs[@_top(outputs)];
        for (int at = 0; at < @_CLASSES; at++) sum += probabilities[at] = expf(outputs[at] - top);
        for (int at = 0; at < @_CLASSES; at++) probabilities[at] /= sum;
    }
    return best;
}

static inline const char *@_predict(const @_row *row) {
    float outputs[@_CLASSES];
    @_outputs(row, outputs);
    return @_label(@_top(outputs));
}
"#;

/// `model` has one member.
pub fn header(model: &Model, name: &str) -> String {
    let encoding = &model.encoding;
    let mut header = Source::default();
    let source = &mut header;
    let fields = row::declare(source, encoding, "float");
    let read = model.front[0].read_inputs();
    let member: Ensemble = model.front[0].renumbered(&(0..read.len() as u32).collect::<Vec<_>>(), read.len());
    layers::to_c(source, &member);

    line!(source, "\nstatic inline void @_outputs(const @_row *row, float *outputs) {{");
    line!(source, "    float inputs[{}];", read.len());
    let mut places = (0..).map(|input| read.binary_search(&input).ok());
    for (feature, field) in encoding.features.iter().zip(&fields) {
        line!(source, "    {{");
        let value = Value::read(source, feature, field, encoding.keep_case);
        for (formula, place) in feature.formulas().zip(&mut places) {
            if let Some(place) = place {
                line!(source, "    inputs[{place}] = {};", value.input(&formula));
            }
        }
        line!(source, "    }}");
    }
    line!(source, "    @_member(inputs, outputs);\n}}");

    match encoding.target {
        Target::Classes { .. } => {
            row::logit_offsets(source, &model.logit_offsets[0]);
            source.push(CLASSIFY);
        }
        Target::Number { offset, scale, .. } => predict_number(source, Bulk { centre: offset, spread: scale }, &member),
    }
    header.finish(OPENING, name)
}

fn predict_number(source: &mut Source, target: Bulk, member: &Ensemble) {
    let kind = if target.fits_a_float() { "float" } else { "double" };
    line!(source, "\nstatic inline {kind} @_predict(const @_row *row) {{");
    line!(source, "    float output;\n    @_outputs(row, &output);");
    if target.fits_a_float() {
        line!(source, "    output = {} + {} * output;", single(target.centre), single(target.spread));
        // Rounding must not take an answer of zero over to the other side.
        let in_units = |scaled: f32| target.centre + target.spread * f64::from(scaled);
        if member.networks().all(|network| network.link.is_some_and(|link| in_units(link.low) >= 0.0)) {
            line!(source, "    if (output < 0.0f) output = 0.0f;");
        }
        line!(source, "    return output;\n}}");
    } else {
        // An answer within a thousand spreads of the centre fits 32 bits.
        let point = FixedPoint::new(Bulk { spread: 32.0 * target.spread, ..target });
        source.needs(FIXED);
        source.needs(super::HELD);
        let steps = single(target.spread / point.step());
        line!(source, "    const int32_t steps = (int32_t)@_held({steps} * output, -2e9f, 2e9f);");
        line!(source, "    return @_unfixed(INT64_C({}) + steps, {});\n}}", point.of(target.centre), point.unit);
    }
}

/// What the variable `x` holds once a field has been read.
#[derive(Clone, Copy)]
enum Value {
    Float,
    Fixed(FixedPoint),
    Code,
}

impl Value {
    fn read(source: &mut Source, feature: &Feature, field: &str, keep_case: bool) -> Self {
        let point = match Passed::of(feature) {
            Passed::Text => {
                let words = codes(feature, keep_case).into_iter().map(|(text, code)| (text, code.to_string()));
                let code = row::code_of(source, field, &words.collect::<Vec<_>>(), UNLISTED as i32);
                line!(source, "    const int32_t x = {code};");
                return Self::Code;
            }
            Passed::Float => {
                line!(source, "    float x = row->{field};");
                for &code in &feature.gap_codes {
                    line!(source, "    if (x == {}) x = NAN;", float_literal(code));
                }
                return Self::Float;
            }
            Passed::Double => {
                source.needs(FIXED);
                FixedPoint::new(feature.formula(0).bulk())
            }
            Passed::Date => {
                [FIXED, DAYS, DATES].into_iter().for_each(|helper| source.needs(helper));
                FixedPoint { unit: DATE_UNIT }
            }
        };
        line!(source, "    int64_t x = @_fixed(row->{field}, {});", point.unit);
        for &code in &feature.gap_codes {
            // All the values that round to it in single precision.
            let [low, high] =
                [code.next_down(), code.next_up()].map(|next| point.of(f64::from(code).midpoint(next.into())));
            line!(source, "    if (x >= INT64_C({low}) && x <= INT64_C({high})) x = @_NO_NUMBER;");
        }
        Self::Fixed(point)
    }

    /// An expression for one input.
    fn input(self, formula: &Formula) -> String {
        let of_reading = |reading: f64| float_literal(formula.scaled(reading));
        let present = match formula.reading {
            Reading::Equals(code) => return format!("x == {code} ? {} : {}", of_reading(1.0), of_reading(0.0)),
            Reading::Zero => of_reading(0.0),
            Reading::Plus(addend) => {
                let bulk = formula.bulk();
                bent(formula, &self.standardised(Bulk { centre: bulk.centre - addend, ..bulk }))
            }
            Reading::Month => bent(formula, &standardised("@_month(x)", formula.bulk())),
            Reading::Weekday => bent(formula, &standardised("@_weekday(x)", formula.bulk())),
            Reading::Hour => bent(formula, &standardised("@_hour(x)", formula.bulk())),
        };
        let is_gap = match self {
            Self::Float => "x != x".into(),
            Self::Fixed(_) => "x == @_NO_NUMBER".into(),
            Self::Code => format!("x == {GAP_CODE}"),
        };
        format!("{is_gap} ? {} : {present}", of_reading(formula.gap))
    }

    fn standardised(self, bulk: Bulk) -> String {
        match self {
            Self::Float => standardised("x", bulk),
            Self::Code => standardised("(float)x", bulk),
            Self::Fixed(point) => {
                format!("@_narrowed(x - INT64_C({})) * {}", point.of(bulk.centre), single(point.step() / bulk.spread))
            }
        }
    }
}

/// An expression for `(value - centre) / spread`. What a float lacks of the centre is taken off afterwards.
fn standardised(value: &str, bulk: Bulk) -> String {
    let rounded = f64::from(bulk.centre as f32);
    let rest = single((rounded - bulk.centre) / bulk.spread);
    format!("({value} - {}) * {} + {rest}", single(rounded), single(bulk.spread.recip()))
}

/// The input for a reading that has been standardised by its bulk.
fn bent(formula: &Formula, reading: &str) -> String {
    match formula.bend {
        None => reading.into(),
        Some(_) => standardised(&format!("asinhf({reading})"), Bulk { centre: formula.offset, spread: formula.scale }),
    }
}

fn single(value: f64) -> String {
    float_literal(value as f32)
}
