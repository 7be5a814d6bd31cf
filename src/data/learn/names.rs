//! What a column's name suggests that it holds.

const IDENTIFIER: [&str; 9] = ["id", "index", "idx", "key", "no", "nr", "number", "row", "unnamed"];
const CODE: [&str; 12] =
    ["id", "code", "zip", "zipcode", "postcode", "postal", "plz", "sku", "fips", "type", "category", "cd"];
const LABEL: [&str; 6] = ["class", "classes", "label", "digit", "cluster", "group"];
const COUNT: [&str; 10] = ["count", "counts", "num", "n", "qty", "quantity", "total", "age", "years", "days"];
const CALENDAR: [&str; 8] = ["year", "month", "week", "day", "date", "hour", "minute", "time"];
const SUBJECT: [&str; 12] = [
    "patient",
    "subject",
    "participant",
    "person",
    "respondent",
    "speaker",
    "user",
    "customer",
    "client",
    "student",
    "donor",
    "animal",
];

/// In lower case, from `StoreID`, `store_id` or `Store id 2`.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for letter in name.chars() {
        if letter.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(letter);
    }
    spaced
        .split(|letter: char| !letter.is_alphabetic())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}

fn ends_with(name: &str, wanted: &[&str]) -> bool {
    words(name).last().is_some_and(|word| wanted.contains(&word.as_str()))
}

fn has(name: &str, wanted: &[&str]) -> bool {
    words(name).iter().any(|word| wanted.contains(&word.as_str()))
}

/// A "price index" or a "Reynolds number" is a measurement, but then its values are seldom whole and all different.
pub fn is_identifier(name: &str) -> bool {
    ends_with(name, &IDENTIFIER)
}

/// Such as `patient` or `SubjectID`, but not `patient_age`.
pub fn is_subject(name: &str) -> bool {
    match &words(name)[..] {
        [noun] => SUBJECT.contains(&noun.as_str()),
        [noun, last] => {
            SUBJECT.contains(&noun.as_str()) && (is_identifier(last) || ["code", "name"].contains(&last.as_str()))
        }
        _ => false,
    }
}

pub fn is_code(name: &str) -> bool {
    ends_with(name, &CODE) && !is_count(name) && !has(name, &["of", "per", "by", "in"])
}

pub fn is_label(name: &str) -> bool {
    ends_with(name, &LABEL) || is_code(name)
}

pub fn is_count(name: &str) -> bool {
    has(name, &COUNT) || words(name).starts_with(&["number".into(), "of".into()])
}

pub fn is_of_calendar(name: &str) -> bool {
    has(name, &CALENDAR)
}

pub fn suggests_dates(name: &str) -> bool {
    ["date", "day", "time"].iter().any(|word| name.to_lowercase().contains(word))
}
