//! The header that computes in integers. Only the calls that take a row use floating point, to convert it.

use super::{
    row::{self, DAYS},
    source::{Source, float_literal, line, text_literal},
};
use crate::{
    Model,
    data::{Feature, Kind, Measure, UNLISTED},
    export::columns::{GAP_CODE, Passed, codes},
    int8::{Column, LOGIT_STEPS, Quantised, ROUTINES, Unit},
};

const OPENING: &str = r#"/* A model found by bohta, in integers. It needs C99 and no library, allocates nothing and keeps no state.
 * @_answer takes one integer for each column, and links no floating-point code.
 * @_predict takes a @_row, in which a gap is NAN, or NULL or "" for text. */
#ifndef @_MODEL_H
#define @_MODEL_H

#include <stddef.h>
#include <stdint.h>
#if __STDC_HOSTED__
#include <math.h> /* for the caller's NAN */
#endif

#define @_GAP INT32_MIN
"#;

const INTEGER: &str = r#"
static inline int32_t @_integer(double value, double origin, double factor) {
    const double exact = (value - origin) * factor;
    const double raised = exact + 0.5;
    if (value != value) return @_GAP;
    if (raised >= 2147483647.0 || raised <= -2147483647.0) return raised > 0 ? INT32_MAX : -INT32_MAX;
    return (int32_t)raised - ((int32_t)raised > raised);
}
"#;

const DATES: &str = r#"
/* A moment in UTC as a row holds it: in days since the start of 1970. */
static inline double @_date(int year, int month, int day, int hour, int minute, double second) {
    return @_days(year, month, day) + ((hour * 60.0 + minute) * 60.0 + second) / 86400.0;
}
"#;

const CLASSIFY: &str = r#"
/* e to the power of x, for x up to 0. */
static inline float @_exp(float x) {
    float power = x < -32.0f ? -0.5f : x / 64.0f;
    power *= 1.0f + power / 2 * (1.0f + power / 3 * (1.0f + power / 4 * (1.0f + power / 5)));
    for (int squarings = 6; squarings; squarings--) power *= 2.0f + power;
    return 1.0f + power;
}

/* The index of the predicted class. `probabilities` is NULL, or has room for @_CLASSES values. */
static inline int @_classify(const @_row *row, float *probabilities) {
    int32_t inputs[@_COLUMNS], values[@_VALUES];
    @_inputs(row, inputs);
    if (probabilities) {
        const int32_t *outputs = @_outputs(inputs, values);
        float top = -3e38f, sum = 0.0f;
        for (int at = 0; at < @_CLASSES; at++) {
            /* The first of two classes has no output. */
            const int output = at - (@_CLASSES - @_OUTPUTS);
            probabilities[at] = (output < 0 ? 0.0f : (float)outputs[output] / @_LOGIT_STEPS) - @_logit_offset(at);
            if (probabilities[at] > top) top = probabilities[at];
        }
        for (int at = 0; at < @_CLASSES; at++) sum += probabilities[at] = @_exp(probabilities[at] - top);
        for (int at = 0; at < @_CLASSES; at++) probabilities[at] /= sum;
    }
    return (int)@_answer(inputs);
}

static inline const char *@_predict(const @_row *row) { return @_label(@_classify(row, NULL)); }
"#;

const PREDICT_NUMBER: &str = r#"
static inline double @_predict(const @_row *row) {
    int32_t inputs[@_COLUMNS];
    @_inputs(row, inputs);
    return @_ANSWER_ORIGIN + @_answer(inputs) / @_ANSWER_FACTOR;
}
"#;

/// `model` has one member, which `quantised` stands for.
pub fn header(model: &Model, quantised: &Quantised, name: &str) -> String {
    let encoding = &model.encoding;
    let mut source = Source::default();
    let fields = row::declare(&mut source, encoding, "double");
    state_units(&mut source, model, quantised, &fields);
    define_answer(&mut source, quantised);

    line!(source, "\n/* The integers that @_answer takes for a row. */");
    line!(source, "static inline void @_inputs(const @_row *row, int32_t *inputs) {{");
    for ((feature, column), field) in encoding.features.iter().zip(&quantised.columns).zip(&fields) {
        let integer = integer_of(&mut source, feature, column, field, encoding.keep_case);
        line!(source, "    inputs[@_{field}] = {integer};");
    }
    line!(source, "}}");
    if quantised.answer.is_some() {
        source.push(PREDICT_NUMBER);
    } else {
        line!(source, "\n#define @_LOGIT_STEPS {LOGIT_STEPS}");
        row::logit_offsets(&mut source, &model.logit_offsets[0]);
        source.push(CLASSIFY);
    }
    source.finish(OPENING, name)
}

fn state_units(source: &mut Source, model: &Model, quantised: &Quantised, fields: &[String]) {
    line!(source, "\n/* Each column's place among the inputs of @_answer, and its units. A gap is @_GAP.");
    line!(source, " * A number goes in as (value - ORIGIN) * FACTOR, rounded to the nearest integer. */");
    for (place, (feature, field)) in model.encoding.features.iter().zip(fields).enumerate() {
        let Unit { origin, factor } = quantised.columns[place].unit;
        let meaning = match &feature.kind {
            Kind::Number { .. } => format!("{} * {factor}", less("the value", origin)),
            Kind::Date { .. } => "whole minutes since the start of 1970, in UTC".into(),
            Kind::Category { baseline } => {
                let listed = feature
                    .inputs
                    .iter()
                    .zip(Measure::FIRST_LISTED_CODE..)
                    .flat_map(|(input, first)| (first..).zip(input.measure.categories()));
                let all = [(Measure::FIRST_LISTED_CODE - 1, baseline)].into_iter().chain(listed);
                let lines = all.map(|(code, category)| format!("{code} for {},\n        ", text_literal(category)));
                format!("{}{} for any other category", lines.collect::<String>(), Measure::UNLISTED_CODE)
            }
        };
        line!(source, "#define @_{field} {place} /* {meaning} */");
        if let Kind::Number { .. } = feature.kind {
            line!(source, "#define @_ORIGIN_{field} ({origin:?})\n#define @_FACTOR_{field} {factor:?}");
        }
    }
    if let Some(Unit { origin, factor }) = quantised.answer {
        line!(source, "\n/* The answer is {} * {factor}. */", less("the predicted number", origin));
        line!(source, "#define @_ANSWER_ORIGIN ({origin:?})\n#define @_ANSWER_FACTOR {factor:?}");
    }
}

fn less(value: &str, origin: f64) -> String {
    if origin == 0.0 { value.into() } else { format!("({value} - {origin})") }
}

fn define_answer(source: &mut Source, quantised: &Quantised) {
    let footprint = quantised.footprint();
    line!(source, "\n/* The most that a program which only calls @_answer takes on a Cortex-M0+. */");
    line!(source, "#define @_FLASH_BYTES {}\n#define @_STACK_BYTES {}\n", footprint.flash, footprint.stack);
    line!(source, "#define @_NETWORKS {}", quantised.networks.len());
    line!(source, "#define @_OUTPUTS {}", quantised.outputs());
    line!(source, "#define @_VALUES {}", quantised.values());
    line!(source, "#define @_IS_REGRESSION {}", u8::from(quantised.answer.is_some()));
    for routine in quantised.needs().routines() {
        line!(source, "#define @_HAS_{} {}", routine.name, u8::from(routine.is_needed));
    }
    source.table("int8_t", "@_table", quantised.table());
    source.push(ROUTINES);
}

fn integer_of(source: &mut Source, feature: &Feature, column: &Column, field: &str, keep_case: bool) -> String {
    let Unit { origin, factor } = column.unit;
    match Passed::of(feature) {
        Passed::Text => {
            let integer = |code: i32| match code {
                GAP_CODE => "@_GAP".into(),
                _ => column.unit.integer(code.into()).to_string(),
            };
            let words: Vec<_> =
                codes(feature, keep_case).into_iter().map(|(text, code)| (text, integer(code))).collect();
            return row::code_of(source, field, &words, column.unit.integer(UNLISTED));
        }
        Passed::Date => [DAYS, DATES].into_iter().for_each(|helper| source.needs(helper)),
        Passed::Float | Passed::Double => {}
    }
    source.needs(INTEGER);
    let gap = |&code: &f32| format!("(float)row->{field} == {} ? @_GAP : ", float_literal(code));
    feature.gap_codes.iter().map(gap).collect::<String>() + &format!("@_integer(row->{field}, {origin:?}, {factor:?})")
}
