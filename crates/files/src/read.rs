//! Reads files that strangers wrote, which may be huge or endless.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

const MAX_BYTES: u64 = 1 << 30;

/// The bytes of a file, unless there are too many.
pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    // On Windows, a device has no metadata.
    read_sized(&file, file.metadata().map_or(0, |metadata| metadata.len()))
}

/// The same for what has no path.
pub fn read_stream(reader: impl Read) -> io::Result<Vec<u8>> {
    read_sized(reader, 0)
}

/// A pipe or a device has no `size` to go by, and may never end.
fn read_sized(reader: impl Read, size: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if size <= MAX_BYTES {
        bytes.try_reserve_exact(size as usize)?;
        if reader.take(MAX_BYTES + 1).read_to_end(&mut bytes)? as u64 <= MAX_BYTES {
            return Ok(bytes);
        }
    }
    Err(io::Error::other("it is larger than 1 GiB"))
}
