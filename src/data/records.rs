//! Delimited text as records that know their row in a spreadsheet.

use std::io::{self, Read};

use csv::StringRecord;

use super::text::BUFFER_BYTES;

#[derive(Clone, Default)]
pub struct Record {
    fields: StringRecord,
    aligned: bool,
    /// As a spreadsheet counts: blank lines are rows, and line breaks inside quotes are not.
    pub row: u32,
    /// A quote opened here and ran over the line's end without closing.
    pub unclosed_quote: bool,
}

impl Record {
    pub fn cells(&self) -> impl Iterator<Item = &str> {
        self.fields.iter().filter(|field| !(self.aligned && field.is_empty())).map(|field| {
            let is_bare = |end: Option<&u8>| end.is_some_and(u8::is_ascii_graphic);
            if is_bare(field.as_bytes().first()) && is_bare(field.as_bytes().last()) {
                return field;
            }
            // After a space, the csv crate takes quotes for part of the cell.
            let cell = field.trim();
            let unquoted = cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
            unquoted.filter(|_| field.starts_with(' ')).map_or(cell, str::trim)
        })
    }

    pub fn width(&self) -> usize {
        if self.aligned { self.cells().count() } else { self.fields.len() }
    }

    pub fn is_blank(&self) -> bool {
        self.cells().all(str::is_empty)
    }

    /// Whether this is a line such as "# exported today" in a table of that width.
    pub fn is_comment(&self, width: usize) -> bool {
        self.fields.as_slice().starts_with('#')
            && (self.width() != width || width > 1 && self.cells().skip(1).all(str::is_empty))
    }
}

/// Keeps the text that the csv crate has read, which hides empty lines and quotes.
struct Recent<R> {
    source: R,
    text: Vec<u8>,
    /// How many bytes came before `text`.
    dropped: usize,
}

impl<R: Read> Read for Recent<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read(out)?;
        self.text.extend_from_slice(&out[..count]);
        Ok(count)
    }
}

pub struct Records<R> {
    reader: csv::Reader<Recent<R>>,
    record: Record,
}

impl<R: Read> Records<R> {
    /// `source` gives UTF-8. A space as `delimiter` stands for any run of spaces.
    pub fn new(source: R, delimiter: u8) -> Self {
        let reader = csv::ReaderBuilder::new()
            .has_headers(false)
            .flexible(true)
            .delimiter(delimiter)
            .buffer_capacity(BUFFER_BYTES)
            .from_reader(Recent { source, text: Vec::new(), dropped: 0 });
        Self { reader, record: Record { aligned: delimiter == b' ', ..Record::default() } }
    }

    pub fn bytes_read(&self) -> usize {
        self.reader.position().byte() as usize
    }

    pub fn advance(&mut self) -> io::Result<Option<&Record>> {
        let start = self.bytes_read();
        match self.reader.read_record(&mut self.record.fields).map_err(csv::Error::into_kind) {
            Ok(true) => {}
            Ok(false) => return Ok(None),
            Err(csv::ErrorKind::Io(error)) => return Err(error),
            Err(_) => return Err(io::ErrorKind::InvalidData.into()),
        }
        let (end, Recent { text, dropped, .. }) = (self.bytes_read(), self.reader.get_mut());
        let (start, end) = (start - *dropped, end - *dropped);
        let raw = &text[start..end];
        let skipped = raw.iter().take_while(|byte| b"\r\n".contains(byte)).count();
        let ends_a_line = |&at: &usize| text[at] == b'\r' || !text[..at].ends_with(b"\r");
        self.record.row += 1 + (start..start + skipped).filter(ends_a_line).count() as u32;
        self.record.unclosed_quote = raw.contains(&b'"')
            && self.record.fields.as_slice().contains(['\r', '\n'])
            && raw.iter().filter(|&&byte| byte == b'"').count() % 2 == 1;
        if start > BUFFER_BYTES {
            text.drain(..start);
            *dropped += start;
        }
        Ok(Some(&self.record))
    }
}
