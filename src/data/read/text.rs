//! Bytes in any usual encoding as a stream of UTF-8.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs_io::DecodeReaderBytesBuilder;

pub const BUFFER_BYTES: usize = 1 << 16;
/// The detector is slow on anything but ASCII, and has seen enough long before the end of a large file.
const DETECTED_BYTES: u64 = 1 << 18;

pub type Stream<'a> = Box<dyn Read + 'a>;

/// ASCII is the same in every encoding that needs detecting, so the choice waits for the first other byte.
pub struct Text<'a> {
    source: BufReader<Stream<'a>>,
    is_decoded: bool,
}

impl<'a> Text<'a> {
    pub fn new(bytes: Stream<'a>) -> Self {
        Self { source: BufReader::with_capacity(BUFFER_BYTES, bytes), is_decoded: false }
    }

    fn decode_the_rest(&mut self) -> io::Result<()> {
        let mut rest = std::mem::replace(&mut self.source, BufReader::new(Box::new(io::empty())));
        let mut seen = vec![];
        let is_all = rest.by_ref().take(DETECTED_BYTES).read_to_end(&mut seen)? < DETECTED_BYTES as usize;
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        detector.feed(&seen, is_all);
        let decoded = DecodeReaderBytesBuilder::new()
            .encoding(Some(detector.guess(None, Utf8Detection::Allow)))
            .bom_override(true)
            .strip_bom(true)
            .build(Cursor::new(seen).chain(rest));
        *self = Self { is_decoded: true, ..Self::new(Box::new(decoded)) };
        Ok(())
    }
}

impl Read for Text<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if !self.is_decoded && !self.source.fill_buf()?.is_ascii() {
            self.decode_the_rest()?;
        }
        let count = self.source.read(out)?;
        if out[..count].contains(&0) {
            return Err(io::ErrorKind::InvalidData.into());
        }
        // Old DOS programs end a file with Ctrl-Z.
        out[..count].iter_mut().for_each(|byte| *byte = if *byte == 0x1a { b' ' } else { *byte });
        Ok(count)
    }
}
