//! Bytes as a stream of UTF-8. Whoever splits it into rows checks them, and so can name the row at fault.

use std::io::{self, Cursor, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::{TextEncoding, layout};
use crate::Error;

pub const BUFFER_BYTES: usize = 1 << 16;

pub type Stream<'a> = Box<dyn Read + 'a>;

/// A byte-order mark wins over `encoding`.
pub fn decoded<'a>(bytes: Stream<'a>, encoding: Option<TextEncoding>) -> Stream<'a> {
    let encoding = encoding.map(|given| given.0).filter(|&given| given != encoding_rs::UTF_8);
    let mut builder = DecodeReaderBytesBuilder::new();
    builder.encoding(encoding).utf8_passthru(encoding.is_none()).bom_override(true).strip_bom(true);
    Box::new(Plain(builder.build(bytes)))
}

/// Text without the control characters that no table has.
struct Plain<R>(R);

impl<R: Read> Read for Plain<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(out)?;
        if out[..count].contains(&0) {
            return Err(io::ErrorKind::InvalidData.into());
        }
        // Old DOS programs end a file with Ctrl-Z.
        blank_out(0x1a, &mut out[..count]);
        Ok(count)
    }
}

pub fn blank_out(unwanted: u8, text: &mut [u8]) {
    text.iter_mut().for_each(|byte| *byte = if *byte == unwanted { b' ' } else { *byte });
}

/// Enough whole lines to find the layout, and all of the text again.
pub fn peek(mut text: Stream<'_>) -> io::Result<(String, Stream<'_>)> {
    let mut head = Vec::new();
    let step = 2 * layout::SAMPLE_BYTES;
    let whole_lines = loop {
        if text.by_ref().take(step as u64).read_to_end(&mut head)? < step {
            break head.len();
        }
        let mut line_ends = (0..head.len()).rev().filter(|&at| matches!(head[at], b'\r' | b'\n'));
        if let Some(last) = line_ends.next().filter(|_| line_ends.nth(2 * layout::LEAST_SAMPLE_ROWS).is_some()) {
            break last;
        }
    };
    let lines = String::from_utf8_lossy(&head[..whole_lines]).into_owned();
    Ok((lines, Box::new(Cursor::new(head).chain(text))))
}

/// The same bytes are "£" in one encoding and "ł" in another, so none is guessed.
pub fn not_utf8(name: &str, row: u32) -> Error {
    Error::input(
        format!("{name}, row {row}: the text is not UTF-8"),
        "Name the file's encoding: --encoding windows-1252 is the likely one. If the rest is UTF-8, correct this row.",
    )
}
