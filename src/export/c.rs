//! A model as one C99 header. The user's text appears only in escaped string literals and in names made of it.

use std::{collections::BTreeSet, fmt::Write};

use unicode_normalization::UnicodeNormalization;

use crate::{
    Model,
    data::{Asinh, Encoding, Feature, Kind, Measure, Target, UNLISTED},
    kernel::{Activation, Network},
};

// In these pieces, `@` stands for the model's name. Literals hold it only as an escape.
const OPENING: &str = r#"/* A network found by bohta. It needs C99 and libm, allocates nothing and keeps no state.
 * Fill in a @_row and call @_predict. A gap is NAN, or NULL or "" for text. Do not build with -ffast-math. */
#ifndef @_MODEL_H
#define @_MODEL_H

#include <math.h>
#include <stddef.h>

/* Each neuron has its bias, and then a weight for each input. */
static inline void @_dense(const float *weights, const float *in, long inputs, float *out, long outputs) {
    for (long neuron = 0; neuron < outputs; neuron++) {
        float sum = *weights++;
        for (long input = 0; input < inputs; input++) sum += *weights++ * in[input];
        out[neuron] = sum;
    }
}
"#;

const CATEGORIES: &str = r#"
typedef struct { const char *text; int code; } @_word;

/* `words` are sorted by their bytes. */
static inline int @_code(const char *text, const @_word *words, long count, int unlisted) {
    long low = 0, high = count;
    while (low < high) {
        const long middle = low + (high - low) / 2;
        const unsigned char *a = (const unsigned char *)(text ? text : "");
        const unsigned char *b = (const unsigned char *)words[middle].text;
        while (*a && *a == *b) a++, b++;
        if (*a == *b) return words[middle].code;
        if (*a < *b) high = middle; else low = middle + 1;
    }
    return unlisted;
}
"#;

const DATES: &str = r#"
/* A moment in UTC as a row holds it: in days since the start of 1970. */
static inline double @_date(int year, int month, int day, int hour, int minute, double second) {
    const long years = year - (month < 3), months = (month + 9) % 12;
    const long days = 365 * years + years / 4 - years / 100 + years / 400 + (153 * months + 2) / 5 + day - 719469L;
    return (double)days + ((hour * 60.0 + minute) * 60.0 + second) / 86400.0;
}

static inline double @_month(double date) {
    const long day = ((long)floor(date) + 719468L) % 146097L;
    const long year = (day - day / 1460 + day / 36524L - day / 146096L) / 365;
    return (double)(((5 * (day - 365 * year - year / 4 + year / 100) + 2) / 153 + 2) % 12 + 1);
}
"#;

const CLASSIFY: &str = r#"
/* The index of the predicted class. `probabilities` is NULL, or has room for @_CLASSES values. */
static inline int @_classify(const @_row *row, float *probabilities) {
    static const float skews[] = {SKEWS};
    float outputs[@_CLASSES], top = -INFINITY, sum = 0.0f;
    int best = 0;
    @_outputs(row, outputs);
    for (int at = 1; at < @_CLASSES; at++) best = outputs[at] > outputs[best] ? at : best;
    if (probabilities) {
        for (int at = 0; at < @_CLASSES; at++) top = fmaxf(top, outputs[at] -= skews[at]);
        for (int at = 0; at < @_CLASSES; at++) sum += probabilities[at] = expf(outputs[at] - top);
        for (int at = 0; at < @_CLASSES; at++) probabilities[at] /= sum;
    }
    return best;
}

static inline const char *@_predict(const @_row *row) {
    return @_label(@_classify(row, NULL));
}
"#;

const GAP_CODE: i32 = UNLISTED as i32 - 1;

macro_rules! line {
    ($code:expr, $($part:tt)*) => { writeln!($code, $($part)*).expect("a String takes any text") };
}

/// `model` has one member.
pub fn header(model: &Model, name: &str) -> String {
    let encoding = &model.encoding;
    let mut code = OPENING.to_owned();
    if encoding.features.iter().any(|feature| matches!(feature.kind, Kind::Category { .. })) {
        code += CATEGORIES;
    }
    if encoding.features.iter().any(|feature| matches!(feature.kind, Kind::Date { .. })) {
        code += DATES;
    }
    let fields = row(&mut code, encoding);
    line!(code, "\nstatic inline void @_outputs(const @_row *row, float *outputs) {{");
    let read = model.front[0].leader().read_inputs();
    line!(code, "    float layer0[{}];", read.len());
    let mut places = (0..).map(|place| read.binary_search(&place).ok());
    for (feature, field) in encoding.features.iter().zip(&fields) {
        encode(&mut code, feature, field, encoding.keep_case, places.by_ref());
    }
    layers(&mut code, model.front[0].leader());
    line!(code, "}}");
    match &encoding.target {
        Target::Classes { labels, .. } => {
            line!(code, "\n#define @_CLASSES {}", labels.len());
            names(&mut code, "label", labels.iter());
            code += &CLASSIFY.replace("SKEWS", &floats(model.logit_offsets[0].iter()));
        }
        Target::Number { offset, scale, .. } => {
            line!(code, "\nstatic inline double @_predict(const @_row *row) {{\n    float output;");
            line!(code, "    @_outputs(row, &output);\n    return {offset:?} + {scale:?} * (double)output;\n}}");
        }
    }
    let name = identifier(name);
    let name = if name.starts_with(char::is_alphabetic) { name } else { format!("model{name}") };
    (code + "\n#endif\n").replace('@', &name)
}

/// Declares the row, and returns its fields.
fn row(code: &mut String, encoding: &Encoding) -> Vec<String> {
    let mut fields = Vec::new();
    let mut taken = BTreeSet::new();
    line!(code, "\ntypedef struct {{");
    for feature in &encoding.features {
        // The prefix keeps a column from being a keyword or a macro.
        let stem = format!("in_{}", identifier(&feature.column));
        let mut numbered = [stem.clone()].into_iter().chain((2..).map(|number| format!("{stem}_{number}")));
        let field = numbered.find(|field| taken.insert(field.clone())).expect("some number is free");
        match &feature.kind {
            Kind::Category { .. } => line!(code, "    const char *{field};"),
            Kind::Date { .. } => line!(code, "    double {field}; /* from @_date */"),
            Kind::Number { unit: Some(unit), .. } if unit == "%" => {
                line!(code, "    double {field}; /* 12% is 0.12 */")
            }
            Kind::Number { .. } => line!(code, "    double {field};"),
        }
        fields.push(field);
    }
    line!(code, "}} @_row;\n\n#define @_COLUMNS {}", fields.len());
    names(code, "column", encoding.features.iter().map(|feature| &feature.column));
    fields
}

fn names<'a>(code: &mut String, what: &str, texts: impl Iterator<Item = &'a String>) {
    line!(code, "\nstatic inline const char *@_{what}(long index) {{");
    line!(code, "    static const char *const names[] = {{{}}};", list(texts.map(|text| literal(text)), 4));
    line!(code, "    return names[index];\n}}");
}

/// `places` says, for each input in turn, where the network reads it, if it does.
fn encode(
    code: &mut String,
    feature: &Feature,
    field: &str,
    keep_case: bool,
    places: impl Iterator<Item = Option<usize>>,
) {
    line!(code, "    {{");
    let inputs = feature.inputs.iter().enumerate().zip(places).filter_map(|(input, place)| Some((input, place?)));
    if let Kind::Category { .. } = feature.kind {
        let words = feature.vocabulary(keep_case);
        let word = |(text, code): (&String, &f64)| {
            format!("{{{}, {}}}", literal(text), if code.is_nan() { GAP_CODE } else { *code as i32 })
        };
        line!(code, "        static const @_word words[] = {{{}}};", list(words.iter().map(word), 6));
        line!(code, "        const int code = @_code(row->{field}, words, {}, {UNLISTED});", words.len());
        for ((position, input), place) in inputs {
            let wanted = match input.measure {
                Measure::Gap => GAP_CODE,
                Measure::Other => UNLISTED as i32,
                _ => position as i32,
            };
            let on = input.scaled(1.0);
            let off = input.scaled(0.0);
            line!(code, "        layer0[{place}] = code == {wanted} ? {on:?}f : {off:?}f;");
        }
    } else {
        line!(code, "        double x = row->{field};");
        for gap_code in &feature.gap_codes {
            line!(code, "        if ((float)x == {gap_code:?}f) x = (double)NAN;");
        }
        for ((position, input), place) in inputs {
            let present = match input.measure {
                Measure::Gap => "0.0",
                Measure::Month => "@_month(x)",
                Measure::Weekday => "fmod(fmod(floor(x), 7.0) + 10.0, 7.0)",
                Measure::Hour => "round((x - floor(x)) * 86400.0) / 3600.0",
                _ => "x",
            };
            let mut measure = format!("(isnan(x) ? {:?} : {present})", feature.measure(position, f64::NAN));
            if let Some(Asinh { centre, width }) = input.bend {
                measure = format!("asinh(({measure} - {centre:?}) / {width:?})");
            }
            line!(code, "        layer0[{place}] = (float)(({measure} - {:?}) / {:?});", input.offset, input.scale);
        }
    }
    line!(code, "    }}");
}

fn layers(code: &mut String, network: &Network) {
    for (depth, layer) in network.layers().enumerate() {
        let inputs = layer.inputs;
        let outputs = layer.outputs;
        let is_last = depth + 1 == network.layers().len();
        let out = if is_last { "outputs".into() } else { format!("layer{}", depth + 1) };
        if !is_last {
            line!(code, "    float {out}[{outputs}];");
        }
        line!(code, "    static const float weights{depth}[] = {{{}}};", floats(layer.weights().iter()));
        line!(code, "    @_dense(weights{depth}, layer{depth}, {inputs}, {out}, {outputs});");
        let change = match layer.activation {
            Activation::Linear | Activation::HardSwish => continue,
            Activation::Relu => format!("= {out}[at] < 0.0f ? 0.0f : {out}[at]"),
            Activation::Sigmoid => format!("= 1.0f / (1.0f + expf(-{out}[at]))"),
            Activation::Tanh => format!("= tanhf({out}[at])"),
            Activation::Prelu | Activation::TwoSlope => {
                line!(code, "    static const float slopes{depth}[] = {{{}}};", floats(layer.slopes().iter()));
                format!("*= slopes{depth}[2 * at + ({out}[at] >= 0.0f)]")
            }
        };
        line!(code, "    for (long at = 0; at < {outputs}; at++) {out}[at] {change};");
    }
}

fn floats<'a>(values: impl Iterator<Item = &'a f32>) -> String {
    list(values.map(|value| format!("{value:?}f")), 8)
}

fn list(items: impl Iterator<Item = String>, in_a_line: usize) -> String {
    let items: Vec<_> = items.collect();
    items.chunks(in_a_line).map(|line| line.join(", ")).collect::<Vec<_>>().join(",\n            ")
}

/// Lower-case ASCII letters and digits, with `_` for any run of other signs.
fn identifier(text: &str) -> String {
    let ascii: String = text.nfkd().filter(char::is_ascii).collect();
    let words = ascii.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("_").to_ascii_lowercase()
}

/// Octal escapes end after three digits, and leave no quote, trigraph or encoding to go wrong.
fn literal(text: &str) -> String {
    let spelled = text.bytes().map(|byte| match byte {
        b' '..=b'~' if !b"\"\\?@*".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    });
    format!("\"{}\"", spelled.collect::<String>())
}
