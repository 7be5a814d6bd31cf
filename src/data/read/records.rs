//! Delimited text as records that know their row in a spreadsheet.
//!
//! A line without quotes is only cut at its delimiters, which is several times quicker than parsing it.

use std::io::{self, BufRead, BufReader, Read};

use csv_core::ReadRecordResult;

use super::text::BUFFER_BYTES;

#[derive(Clone, Default)]
pub struct Record {
    text: String,
    /// Of each field in `text`.
    ends: Vec<usize>,
    /// Whether a delimiter stands between the fields in `text`.
    has_delimiters: bool,
    aligned: bool,
    /// As a spreadsheet counts: blank lines are rows, and line breaks inside quotes are not.
    pub row: u32,
    /// A quote opened here and ran over the line's end without closing.
    pub unclosed_quote: bool,
}

impl Record {
    #[inline]
    fn fields(&self) -> impl Iterator<Item = &str> {
        let mut start = 0;
        self.ends
            .iter()
            .map(move |&end| &self.text[std::mem::replace(&mut start, end + usize::from(self.has_delimiters))..end])
    }

    #[inline]
    pub fn cells(&self) -> impl Iterator<Item = &str> {
        self.fields().filter(|field| !(self.aligned && field.is_empty())).map(|field| {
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
        self.fields().find(|field| !field.is_empty()).is_some_and(|field| field.starts_with('#'))
            && (self.width() != width || width > 1 && self.cells().skip(1).all(str::is_empty))
    }
}

#[inline(never)]
fn trimmed(field: &str) -> &str {
    // After a space, the parser takes quotes for part of the cell.
    let cell = field.trim();
    let unquoted = cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    unquoted.filter(|_| field.starts_with(' ')).map_or(cell, str::trim)
}

pub struct Records<R> {
    source: BufReader<R>,
    parser: csv_core::Reader,
    delimiter: u8,
    record: Record,
    /// Where the delimiters of a line are found, or the parser writes.
    ends: Vec<usize>,
    bytes_read: usize,
    last_byte: u8,
}

impl<R: Read> Records<R> {
    /// `source` gives UTF-8. A space as `delimiter` stands for any run of spaces.
    pub fn new(source: R, delimiter: u8) -> Self {
        Self {
            source: BufReader::with_capacity(BUFFER_BYTES, source),
            parser: csv_core::ReaderBuilder::new().delimiter(delimiter).build(),
            delimiter,
            record: Record { aligned: delimiter == b' ', ..Record::default() },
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
        self.record.row = self.record.row + 1;
        self.record.unclosed_quote = false;
        self.record.has_delimiters = self.read_plain_line(&mut bytes)?;
        if self.record.has_delimiters {
            self.cut(&bytes);
        } else {
            self.parse(&mut bytes)?;
        }
        self.record.text = String::from_utf8(bytes).map_err(|_| io::ErrorKind::InvalidData)?;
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
            let (result, read, written, ended) = self.parser.read_record(input, &mut room, &mut self.ends);
            quotes += input[..read].iter().filter(|&&byte| byte == b'"').count();
            if start.is_empty() {
                self.consume(read);
            } else {
                start.start += read;
            }
            bytes.extend_from_slice(&room[..written]);
            self.record.ends.extend_from_slice(&self.ends[..ended]);
            if matches!(result, ReadRecordResult::Record | ReadRecordResult::End) {
                break;
            }
        }
        bytes.drain(..fields_from);
        self.record.unclosed_quote = quotes % 2 == 1 && memchr::memchr2(b'\r', b'\n', bytes).is_some();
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
