//! Weka's ARFF, dense or sparse. Messages count its rows as lines.

use std::{
    borrow::Cow,
    io::{BufRead, BufReader},
};

use chrono::format::{Parsed, StrftimeItems};
use foldhash::HashSet;

use super::{
    ReadOptions, Reader, RowSource,
    text::{self, BUFFER_BYTES, Stream},
    unreadable,
};
use crate::{
    Error, Result,
    data::{DecimalMark, Table, counted, quoted, table::Stated},
};

/// Java's letters for the parts of a date, and chrono's.
const DATE_PARTS: [(&str, &str); 9] = [
    ("yyyy", "%Y"),
    ("yy", "%y"),
    ("MMM", "%b"),
    ("MM", "%m"),
    ("dd", "%d"),
    ("HH", "%H"),
    ("mm", "%M"),
    ("ss", "%S"),
    ("'", ""),
];

enum Attribute {
    Numeric,
    /// A sparse row leaves out the `first` value.
    Nominal {
        first: String,
        values: HashSet<String>,
    },
    Text,
    /// With its format in chrono's letters.
    Date(String),
}

struct Lines<'a> {
    source: BufReader<Stream<'a>>,
    row: u32,
}

struct Arff<'a> {
    lines: Lines<'a>,
    attributes: Vec<Attribute>,
}

/// A name or a value.
#[derive(Clone)]
struct Token<'a> {
    text: Cow<'a, str>,
    is_quoted: bool,
}

pub fn begins(head: &str) -> bool {
    head.lines().map(str::trim).find(|line| has_content(line)).is_some_and(|line| after("@relation", line).is_some())
}

fn has_content(line: &str) -> bool {
    !line.is_empty() && !line.starts_with('%')
}

fn after<'a>(keyword: &str, line: &'a str) -> Option<&'a str> {
    let (start, rest) = line.split_at_checked(keyword.len())?;
    start.eq_ignore_ascii_case(keyword).then(|| rest.trim_start())
}

pub fn open<'a>(name: &str, text: Stream<'a>, options: &ReadOptions) -> Result<Reader<'a>> {
    let mut lines = Lines { source: BufReader::with_capacity(BUFFER_BYTES, text), row: 0 };
    let mut names = Vec::new();
    let mut attributes = Vec::new();
    let mut bytes = Vec::new();
    loop {
        let line = lines
            .next(name, &mut bytes)?
            .ok_or_else(|| Error::input(format!("{name} has no line @data"), "Put one above the rows."))?;
        if after("@data", line).is_some() && !names.is_empty() {
            break;
        }
        if after("@relation", line).is_none() {
            let (column, attribute) = after("@attribute", line).and_then(declaration).ok_or_else(|| {
                let cause = format!("{name}, row {}: {} is no attribute that is read", lines.row, quoted(line));
                Error::input(cause, "Write @attribute, a name, and numeric, string, date or a list such as {a,b}.")
            })?;
            names.push(column);
            attributes.push(attribute);
        }
    }
    let mut heading = Table::with_names(name, names)?;
    heading.given = options.notation();
    heading.given.decimal = Some(DecimalMark::Point);
    heading.stated = attributes.iter().map(Attribute::stated).collect();
    Ok(Reader::with_rows(heading, Arff { lines, attributes }, options))
}

fn declaration(mut line: &str) -> Option<(String, Attribute)> {
    let name = token(&mut line, |letter| letter.is_whitespace() || letter == '{')?.text.into_owned();
    let attribute = if let Some(mut list) = line.strip_prefix('{') {
        let values: Vec<String> = tokens(&mut list, '}')?.into_iter().map(|value| value.text.into()).collect();
        list.starts_with('}').then_some(())?;
        Attribute::Nominal { first: values.first()?.clone(), values: values.into_iter().collect() }
    } else if let Some(mut format) = after("date", line) {
        let format = token(&mut format, |letter| letter == '%')?.text.into_owned();
        Attribute::Date(DATE_PARTS.iter().fold(format, |format, (java, chrono)| format.replace(java, chrono)))
    } else if after("string", line).is_some() {
        Attribute::Text
    } else {
        ["numeric", "real", "integer"].iter().find_map(|word| after(word, line)).map(|_| Attribute::Numeric)?
    };
    Some((name, attribute))
}

/// Takes a token off the front of `line`, with the spaces around it. Nothing if its quote does not close.
fn token<'a>(line: &mut &'a str, ends_it: impl Fn(char) -> bool) -> Option<Token<'a>> {
    let start = line.trim_start();
    let Some(quote @ ('\'' | '"')) = start.chars().next() else {
        let (text, rest) = start.split_at(start.find(ends_it).unwrap_or(start.len()));
        *line = rest.trim_start();
        return Some(Token { text: text.trim_end().into(), is_quoted: false });
    };
    let mut letters = start[1..].chars();
    let mut text = String::new();
    loop {
        match letters.next()? {
            letter if letter == quote => break,
            '\\' => text.push(match letters.next()? {
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                other => other,
            }),
            letter => text.push(letter),
        }
    }
    *line = letters.as_str().trim_start();
    Some(Token { text: text.trim().to_owned().into(), is_quoted: true })
}

/// Takes tokens off `line` up to `end`. Commas part them, or in a line without any, spaces do.
fn tokens<'a>(line: &mut &'a str, end: char) -> Option<Vec<Token<'a>>> {
    let is_spaced = !line.contains(',');
    let mut tokens = Vec::new();
    while !line.is_empty() && !line.starts_with(end) {
        tokens.push(token(line, |letter| letter == ',' || letter == end || is_spaced && letter.is_whitespace())?);
        *line = line.strip_prefix(',').unwrap_or(line).trim_start();
    }
    Some(tokens)
}

impl Lines<'_> {
    /// The next line that is neither empty nor a comment, by way of `bytes`.
    fn next<'b>(&mut self, name: &str, bytes: &'b mut Vec<u8>) -> Result<Option<&'b str>> {
        loop {
            bytes.clear();
            if self.source.read_until(b'\n', bytes).map_err(|error| unreadable(name, &error))? == 0 {
                return Ok(None);
            }
            self.row += 1;
            // The comments of old files have names in old encodings.
            if has_content(String::from_utf8_lossy(bytes).trim()) {
                return str::from_utf8(bytes).map(|line| Some(line.trim())).map_err(|_| text::not_utf8(name, self.row));
            }
        }
    }
}

impl Attribute {
    fn stated(&self) -> Stated {
        match self {
            Self::Numeric => Stated::Numbers,
            Self::Nominal { .. } => Stated::Categories,
            Self::Text => Stated::Text,
            Self::Date(_) => Stated::Nothing,
        }
    }

    /// What a sparse row means by leaving it out.
    fn omitted(&self) -> Token<'_> {
        let text = match self {
            Self::Numeric => "0",
            Self::Nominal { first, .. } => first,
            Self::Text | Self::Date(_) => "",
        };
        Token { text: text.into(), is_quoted: true }
    }

    /// The cell, with a gap as empty text, or else what it should have been.
    fn cell<'a>(&self, token: Token<'a>) -> Result<Cow<'a, str>, &'static str> {
        let text = token.text;
        match self {
            _ if text.is_empty() || text == "?" && !token.is_quoted => Ok("".into()),
            Self::Numeric if text.parse::<f64>().is_err() => Err("a number"),
            Self::Nominal { values, .. } if !values.contains(&*text) => Err("one of the values"),
            Self::Date(format) => Ok(iso_date(&text, format).map_or(text, Cow::Owned)),
            _ => Ok(text),
        }
    }
}

/// Nothing for a format with other parts, whose dates are then read as those of any file.
fn iso_date(text: &str, format: &str) -> Option<String> {
    let mut parsed = Parsed::new();
    chrono::format::parse(&mut parsed, text, StrftimeItems::new(format)).ok()?;
    let day = parsed.to_naive_date().ok()?;
    Some(parsed.to_naive_time().map_or_else(|_| day.to_string(), |time| format!("{day} {time}")))
}

impl Arff<'_> {
    /// Takes a row such as `{1 2.5, 7 yes}` off `line`, after its brace.
    fn sparse_row<'a>(&'a self, line: &mut &'a str) -> Option<Vec<Token<'a>>> {
        let mut row: Vec<_> = self.attributes.iter().map(Attribute::omitted).collect();
        *line = line.trim_start();
        while !line.starts_with('}') {
            let column: usize = token(line, char::is_whitespace)?.text.parse().ok()?;
            *row.get_mut(column)? = token(line, |letter| letter == ',' || letter == '}')?;
            *line = line.strip_prefix(',').unwrap_or(line).trim_start();
        }
        *line = line[1..].trim_start();
        Some(row)
    }
}

impl RowSource for Arff<'_> {
    fn read(&mut self, table: &mut Table, wanted: usize) -> Result<()> {
        let width = self.attributes.len();
        let mut bytes = Vec::new();
        while table.rows() < wanted
            && let Some(mut line) = self.lines.next(table.name(), &mut bytes)?
        {
            let row = self.lines.row;
            let fault = |fault: String, mend| Error::input(format!("{}, row {row}{fault}", table.name()), mend);
            let values = match line.strip_prefix('{') {
                Some(rest) => {
                    line = rest;
                    self.sparse_row(&mut line).filter(|_| !has_content(line))
                }
                None => tokens(&mut line, '%'),
            };
            let mend = "Correct the row. A weight in braces has to become a column of its own.";
            let values = values.ok_or_else(|| fault(": a quote, a brace or an index is out of place".into(), mend))?;
            if values.len() != width {
                let found = counted(values.len(), "value");
                return Err(fault(format!(": {found} for {}", counted(width, "attribute")), mend));
            }
            let cells = values.into_iter().zip(&self.attributes).enumerate().map(|(column, (value, attribute))| {
                let text = value.text.clone();
                attribute.cell(value).map_err(|expected| {
                    let name = quoted(table.column_name(column));
                    let cause = format!(", column {name}: {} is not {expected} as declared", quoted(&text));
                    fault(cause, "Correct the value or its @attribute line, or write ? for a gap.")
                })
            });
            let cells = cells.collect::<Result<Vec<_>>>()?;
            table.push_row(row, cells.iter().map(|cell| &**cell))?;
            let nominal = (0..width).filter(|&column| matches!(self.attributes[column], Attribute::Nominal { .. }));
            nominal.for_each(|column| table.take_literally(column));
        }
        Ok(())
    }
}
