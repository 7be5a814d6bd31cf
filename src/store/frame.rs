//! Checksummed frames: 8 bytes of length, 4 of CRC-32 over the length and the payload, then the payload.

pub const HEADER: usize = 12;

fn checksum(length: &[u8], payload: &[&[u8]]) -> [u8; 4] {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(length);
    payload.iter().for_each(|piece| hasher.update(piece));
    hasher.finalize().to_le_bytes()
}

/// What goes before `payload` in its frame.
pub fn header(payload: &[u8]) -> [u8; HEADER] {
    header_of_pieces(&[payload])
}

pub fn header_of_pieces(payload: &[&[u8]]) -> [u8; HEADER] {
    let mut header = [0; HEADER];
    let length = payload.iter().map(|piece| piece.len() as u64).sum::<u64>().to_le_bytes();
    header[..8].copy_from_slice(&length);
    header[8..].copy_from_slice(&checksum(&length, payload));
    header
}

/// Appends a frame whose payload is whatever `payload` appends.
pub fn append(bytes: &mut Vec<u8>, payload: impl FnOnce(&mut Vec<u8>)) {
    let start = bytes.len();
    bytes.extend([0; HEADER]);
    payload(bytes);
    let (room, payload) = bytes[start..].split_at_mut(HEADER);
    room.copy_from_slice(&header(payload));
}

/// The length that the first frame claims for its payload.
pub fn claimed_length(bytes: &[u8]) -> Option<u64> {
    bytes.first_chunk().map(|length| u64::from_le_bytes(*length))
}

/// The payloads up to the first frame that is torn or damaged.
pub struct Frames<'a> {
    bytes: &'a [u8],
    /// The end of the last sound frame.
    pub offset: usize,
}

impl<'a> Frames<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, offset: 0 }
    }
}

impl<'a> Iterator for Frames<'a> {
    type Item = &'a [u8];

    fn next(&mut self) -> Option<&'a [u8]> {
        let (header, rest) = self.bytes[self.offset..].split_at_checked(HEADER)?;
        let payload = rest.get(..usize::try_from(claimed_length(header)?).ok()?)?;
        (checksum(&header[..8], &[payload]) == header[8..]).then(|| {
            self.offset += HEADER + payload.len();
            payload
        })
    }
}
