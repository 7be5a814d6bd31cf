//! Delimited text as records that know their row in a spreadsheet.
//!
//! A line without quotes is only cut at its delimiters, which is several times quicker than parsing it.

use std::io::{self, BufRead, BufReader, Read};

use csv_core::ReadFieldResult;

use super::text::{BUFFER_BYTES, blank_out};
use crate::data::parse::cell;

#[derive(Clone, Copy)]
pub enum Fault {
    /// A quote opened and ran over the line's end without closing.
    UnclosedQuote,
    NotUtf8,
}

#[derive(Clone, Default)]
pub struct Record {
    text: String,
    /// Of each field in `text`.
    ends: Vec<usize>,
    /// Whether a delimiter stands between the fields in `text`.
    has_delimiters: bool,
    /// For each field, unless the record has no quotes.
    are_quoted: Vec<bool>,
    aligned: bool,
    /// As a spreadsheet counts: blank lines are rows, and line breaks inside quotes are not.
    pub row: u32,
    pub has_line_breaks: bool,
    pub fault: Option<Fault>,
}

impl Record {
    #[inline]
    fn fields(&self) -> impl Iterator<Item = &str> {
        let mut start = 0;
        self.ends
            .iter()
            .map(move |&end| &self.text[std::mem::replace(&mut start, end + usize::from(self.has_delimiters))..end])
    }

    /// Each field that is a cell, and its place among the fields.
    #[inline]
    fn kept_fields(&self) -> impl Iterator<Item = (usize, &str)> {
        self.fields().enumerate().filter(|&(place, field)| !(self.aligned && field.is_empty()) || self.is_quoted(place))
    }

    fn is_quoted(&self, place: usize) -> bool {
        self.are_quoted.get(place) == Some(&true)
    }

    pub fn has_quotes(&self) -> bool {
        !self.has_delimiters
    }

    /// The columns with a cell such as `"NA"`. R quotes text and never a gap, so the quotes make it a value, unless
    /// every cell has them.
    #[inline]
    pub fn quoted_gap_words(&self) -> impl Iterator<Item = usize> {
        let tell_something =
            self.has_quotes() && self.kept_fields().any(|(place, field)| !field.is_empty() && !self.is_quoted(place));
        let fields = self.kept_fields().take(if tell_something { usize::MAX } else { 0 }).enumerate();
        let words = fields.filter(|&(_, (place, field))| self.is_quoted(place) && cell::is_gap_word(field));
        words.map(|(column, _)| column)
    }

    /// The fields with `delimiter` between them, as the file would be without its quotes.
    pub fn unquoted(&self, delimiter: u8) -> String {
        self.fields().collect::<Vec<_>>().join(&char::from(delimiter).to_string())
    }

    #[inline]
    pub fn cells(&self) -> impl Iterator<Item = &str> {
        self.kept_fields().map(|(_, field)| {
            let is_bare = |end: Option<&u8>| end.is_some_and(u8::is_ascii_graphic);
            if is_bare(field.as_bytes().first()) && is_bare(field.as_bytes().last()) { field } else { trimmed(field) }
        })
    }

    pub fn width(&self) -> usize {
        if self.aligned { self.cells().count() } else { self.ends.len() }
    }

    pub fn is_blank(&self) -> bool {
        self.cells().all(str::is_empty)
    }

    /// Whether this is a line such as "# exported today" in a table of that width.
    pub fn is_comment(&self, width: usize) -> bool {
        let first = self.fields().find(|field| !field.is_empty()).unwrap_or("");
        first.starts_with('#')
            && (self.width() != width
                || self.aligned && first == "#"
                || width > 1 && self.cells().skip(1).all(str::is_empty))
    }
}

#[inline(never)]
fn trimmed(field: &str) -> &str {
    // After a space, the parser takes quotes for part of the cell.
    let cell = field.trim();
    let unquoted = cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    unquoted.filter(|_| field.starts_with(' ')).map_or(cell, str::trim)
}

/// Text in which, if it is `aligned`, a tab counts as a space.
struct Spaced<R> {
    text: R,
    aligned: bool,
}

impl<R: Read> Read for Spaced<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = self.text.read(out)?;
        if self.aligned {
            blank_out(b'\t', &mut out[..count]);
        }
        Ok(count)
    }
}

pub struct Records<R> {
    source: BufReader<Spaced<R>>,
    parser: csv_core::Reader,
    delimiter: u8,
    record: Record,
    /// Where the delimiters of a line are found.
    ends: Vec<usize>,
    bytes_read: usize,
    last_byte: u8,
}

impl<R: Read> Records<R> {
    /// A space as `delimiter` stands for any run of spaces and tabs.
    pub fn new(text: R, delimiter: u8) -> Self {
        let aligned = delimiter == b' ';
        Self {
            source: BufReader::with_capacity(BUFFER_BYTES, Spaced { text, aligned }),
            parser: csv_core::ReaderBuilder::new().delimiter(delimiter).build(),
            delimiter,
            record: Record { aligned, ..Record::default() },
            ends: vec![0; 256],
            bytes_read: 0,
            last_byte: 0,
        }
    }

    pub fn bytes_read(&self) -> usize {
        self.bytes_read
    }

    pub fn advance(&mut self) -> io::Result<Option<&Record>> {
        while let Some(&byte @ (b'\r' | b'\n')) = self.source.fill_buf()?.first() {
            self.record.row += u32::from(byte == b'\r' || self.last_byte != b'\r');
            self.consume(1);
        }
        if self.source.fill_buf()?.is_empty() {
            return Ok(None);
        }
        let mut bytes = std::mem::take(&mut self.record.text).into_bytes();
        bytes.clear();
        self.record.ends.clear();
        self.record.are_quoted.clear();
        self.record.row += 1;
        self.record.has_line_breaks = false;
        self.record.fault = None;
        self.record.has_delimiters = self.read_plain_line(&mut bytes)?;
        if self.record.has_delimiters {
            self.cut(&bytes);
        } else {
            self.parse(&mut bytes)?;
        }
        let record = &mut self.record;
        // Without the delimiters between them, two stray bytes could pass for one letter.
        let is_whole =
            |text: &String| record.has_delimiters || record.ends.iter().all(|&end| text.is_char_boundary(end));
        match String::from_utf8(bytes).ok().filter(is_whole) {
            Some(text) => record.text = text,
            None => {
                record.ends.clear();
                record.fault = Some(Fault::NotUtf8);
            }
        }
        Ok(Some(&self.record))
    }

    fn consume(&mut self, count: usize) {
        self.last_byte = self.source.buffer()[..count].last().copied().unwrap_or(self.last_byte);
        self.bytes_read += count;
        self.source.consume(count);
    }

    /// Reads past the line's end, or else up to a quote. Says whether it reached the end.
    fn read_plain_line(&mut self, line: &mut Vec<u8>) -> io::Result<bool> {
        loop {
            let buffer = self.source.fill_buf()?;
            let count = memchr::memchr3(b'\n', b'\r', b'"', buffer).unwrap_or(buffer.len());
            let stop = buffer.get(count).copied();
            let is_all = buffer.is_empty();
            line.extend_from_slice(&buffer[..count]);
            self.consume(count + usize::from(matches!(stop, Some(b'\n' | b'\r'))));
            if stop.is_some() || is_all {
                return Ok(stop != Some(b'"'));
            }
        }
    }

    fn cut(&mut self, line: &[u8]) {
        for (first, part) in (0..).step_by(self.ends.len()).zip(line.chunks(self.ends.len())) {
            // A branch on each delimiter would often be mispredicted.
            let mut count = 0;
            for (at, &byte) in part.iter().enumerate() {
                self.ends[count] = first + at;
                count += usize::from(byte == self.delimiter);
            }
            self.record.ends.extend_from_slice(&self.ends[..count]);
        }
        self.record.ends.push(line.len());
    }

    /// Replaces `bytes`, the start of a record up to its first quote, with the fields of the whole record.
    fn parse(&mut self, bytes: &mut Vec<u8>) -> io::Result<()> {
        let mut start = 0..bytes.len();
        let mut room = [0; 512];
        let mut quotes = 0;
        let fields_from = bytes.len();
        loop {
            let input = if start.is_empty() { self.source.fill_buf()? } else { &bytes[start.clone()] };
            if self.record.are_quoted.len() == self.record.ends.len() {
                self.record.are_quoted.push(input.first() == Some(&b'"'));
            }
            let (result, read, written) = self.parser.read_field(input, &mut room);
            quotes += input[..read].iter().filter(|&&byte| byte == b'"').count();
            if start.is_empty() {
                self.consume(read);
            } else {
                start.start += read;
            }
            bytes.extend_from_slice(&room[..written]);
            if let ReadFieldResult::Field { .. } = result {
                self.record.ends.push(bytes.len() - fields_from);
            }
            if let ReadFieldResult::Field { record_end: true } | ReadFieldResult::End = result {
                break;
            }
        }
        bytes.drain(..fields_from);
        self.record.has_line_breaks = memchr::memchr2(b'\r', b'\n', bytes).is_some();
        self.record.fault = (quotes % 2 == 1 && self.record.has_line_breaks).then_some(Fault::UnclosedQuote);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn fields_are_those_of_the_csv_crate(text in "([a1é \",,\r\n\n]|a{300}|,{300}){0,30}", split: usize) {
            let mut reader = csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(text.as_bytes());
            let (first, second) = text.as_bytes().split_at(split % (text.len() + 1));
            let mut records = Records::new(first.chain(second), b',');
            for expected in reader.records() {
                let record = records.advance().unwrap().unwrap();
                let expected = expected.unwrap();
                prop_assert_eq!(record.fields().collect::<Vec<_>>(), expected.iter().collect::<Vec<_>>());
            }
            prop_assert!(records.advance().unwrap().is_none());
        }
    }
}
