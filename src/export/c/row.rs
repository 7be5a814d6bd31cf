//! What every header has: the row, the names of its columns and classes, and the reading of categories and dates.

use std::collections::BTreeSet;

use super::source::{Source, identifier, line, text_literal};
use crate::{
    data::{Encoding, Kind},
    export::columns::Passed,
};

const WORDS: &str = r#"
typedef struct { const char *text; int32_t code; } @_word;

/* `words` are sorted by their bytes. */
static inline int32_t @_code(const char *text, const @_word *words, long count, int32_t unlisted) {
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

pub const DAYS: &str = r#"
/* Whole days since the start of 1970. */
static inline int32_t @_days(int year, int month, int day) {
    const int32_t years = year - (month < 3), months = (month + 9) % 12;
    return 365 * years + years / 4 - years / 100 + years / 400 + (153 * months + 2) / 5 + day - 719469;
}
"#;

/// Declares the row and any classes, and returns the row's fields. `float` is the type of a number that fits one.
pub fn declare(source: &mut Source, encoding: &Encoding, float: &str) -> Vec<String> {
    let mut fields = Vec::new();
    let mut taken = BTreeSet::new();
    line!(source, "\ntypedef struct {{");
    for feature in &encoding.features {
        // The prefix keeps a column from being a keyword or a macro.
        let stem = format!("in_{}", identifier(&feature.column));
        let mut numbered = [stem.clone()].into_iter().chain((2..).map(|number| format!("{stem}_{number}")));
        let field = numbered.find(|field| taken.insert(field.clone())).expect("some number is free");
        let remark = match &feature.kind {
            Kind::Date { .. } => " /* from @_date */",
            Kind::Number { unit: Some(unit), .. } if unit == "%" => " /* 12% is 0.12 */",
            _ => "",
        };
        match Passed::of(feature) {
            Passed::Text => line!(source, "    const char *{field};"),
            Passed::Float => line!(source, "    {float} {field};{remark}"),
            Passed::Double | Passed::Date => line!(source, "    double {field};{remark}"),
        }
        fields.push(field);
    }
    line!(source, "}} @_row;\n\n#define @_COLUMNS {}", fields.len());
    names(source, "column", encoding.features.iter().map(|feature| &feature.column));
    let labels = encoding.target.labels();
    if !labels.is_empty() {
        line!(source, "\n#define @_CLASSES {}", labels.len());
        names(source, "label", labels.iter());
    }
    fields
}

fn names<'a>(source: &mut Source, what: &str, texts: impl Iterator<Item = &'a String>) {
    line!(source, "\nstatic inline const char *@_{what}(long index) {{");
    source.table("char *const", "names", texts.map(|text| text_literal(text)));
    line!(source, "    return names[index];\n}}");
}

pub fn logit_offsets(source: &mut Source, offsets: &[f32]) {
    line!(source, "\n/* How far a class's output leans from its log-probability, in favour of rare classes. */");
    line!(source, "static inline float @_logit_offset(int index) {{");
    let table = source.floats(offsets);
    line!(source, "    return {table}[index];\n}}");
}

/// An expression for the code of the text in `field`. `words` are in the order of their bytes.
pub fn code_of(source: &mut Source, field: &str, words: &[(String, String)], unlisted: i32) -> String {
    source.needs(WORDS);
    let table =
        source.new_table("@_word", words.iter().map(|(text, code)| format!("{{{}, {code}}}", text_literal(text))));
    format!("@_code(row->{field}, {table}, {}, {unlisted})", words.len())
}
