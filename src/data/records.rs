//! Delimited text as records that know their row in a spreadsheet.

use csv::StringRecord;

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

pub struct Records<'a> {
    text: &'a [u8],
    reader: csv::Reader<&'a [u8]>,
    record: Record,
}

impl<'a> Records<'a> {
    /// A space as `delimiter` stands for any run of spaces.
    pub fn new(text: &'a str, delimiter: u8) -> Self {
        let text = text.as_bytes();
        let reader = csv::ReaderBuilder::new().has_headers(false).flexible(true).delimiter(delimiter).from_reader(text);
        Self { text, reader, record: Record { aligned: delimiter == b' ', ..Record::default() } }
    }

    pub fn bytes_read(&self) -> usize {
        self.reader.position().byte() as usize
    }

    pub fn advance(&mut self) -> Option<&Record> {
        let start = self.bytes_read();
        let read = self.reader.read_record(&mut self.record.fields);
        if !read.expect("text in memory that is cut at ASCII bytes is always readable") {
            return None;
        }
        let raw = &self.text[start..self.bytes_read()];
        let skipped = raw.iter().take_while(|byte| b"\r\n".contains(byte)).count();
        let ends_a_line = |&at: &usize| self.text[at] == b'\r' || !self.text[..at].ends_with(b"\r");
        self.record.row += 1 + (start..start + skipped).filter(ends_a_line).count() as u32;
        self.record.unclosed_quote = raw.contains(&b'"')
            && self.record.fields.as_slice().contains(['\r', '\n'])
            && raw.iter().filter(|&&byte| byte == b'"').count() % 2 == 1;
        Some(&self.record)
    }
}
