//! The only use of bincode, which is no longer maintained and may one day have to be replaced.

use bincode::config::{Configuration, Limit, LittleEndian, Varint};
use serde::{Deserialize, Serialize};

/// bincode aborts the process on an absurd length unless it has a limit. Stored types borrow their
/// text and bytes, so below the limit nothing is allocated that the input does not hold.
const MOST_BYTES: usize = usize::MAX >> (usize::BITS / 2 - 4);
const CONFIG: Configuration<LittleEndian, Varint, Limit<MOST_BYTES>> = bincode::config::standard().with_limit();

pub fn encode(value: &impl Serialize) -> Vec<u8> {
    let mut bytes = Vec::new();
    append(value, &mut bytes);
    bytes
}

pub fn append(value: &impl Serialize, bytes: &mut Vec<u8>) {
    bincode::serde::encode_into_std_write(value, bytes, CONFIG).expect("stored types have a known length");
}

/// Decodes a value from the front of `bytes`, and moves past it.
pub fn take<'a, T: Deserialize<'a>>(bytes: &mut &'a [u8]) -> Result<T, String> {
    let (value, used) = bincode::serde::borrow_decode_from_slice(bytes, CONFIG).map_err(|error| error.to_string())?;
    *bytes = &bytes[used..];
    Ok(value)
}

pub fn decode<'a, T: Deserialize<'a>>(mut bytes: &'a [u8]) -> Result<T, String> {
    let value = take(&mut bytes)?;
    if bytes.is_empty() { Ok(value) } else { Err(format!("{} bytes are left over", bytes.len())) }
}
