//! Any bytes as a segment of the journal: the frame decoder, and the unpacking behind it.
#![no_main]

use bohta::{
    engine::replay::Message,
    store::{
        frame::{self, Frames},
        unpack_frame,
    },
};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // Whatever the decoder accepts is exactly what the encoder would have written.
    let mut frames = Frames::new(bytes);
    let mut again = Vec::new();
    for payload in frames.by_ref() {
        frame::append(&mut again, |bytes| bytes.extend(payload));
    }
    assert_eq!(again, bytes[..frames.offset]);

    // A checksum would stop nearly every mutation, so the first payload is also unpacked unchecked.
    let claimed = frame::claimed_length(bytes).map_or(0, |length| length as usize);
    let rest = bytes.get(frame::HEADER..).unwrap_or_default();
    let payload = &rest[..claimed.min(rest.len())];
    let roster = ["nsga2".to_owned()];
    for first in [0, 12, u64::MAX] {
        for transcript in unpack_frame(payload, first).unwrap_or_default() {
            assert!(transcript.generation >= first);
            // A line of text for each order and parent, and both counts come from the input.
            if first == 12 && transcript.allotments.len() * transcript.parents.len() < 10_000 {
                assert_eq!(
                    Message::all_of(&transcript, &roster).len(),
                    2 * (transcript.allotments.len() + transcript.exchanges.len()) + 1
                );
            }
        }
    }
});
