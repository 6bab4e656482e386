//! The tables that say which devices each input is for, in the two formats of `spirv-link`.

use spirel_core::{Diagnostic, Location, Result};

/// Which devices each input is for. An input is named as in [`Input`](crate::Input).
#[derive(Clone, Debug, Default)]
pub struct Devices {
    /// A target and its features. Any row of an input may hold.
    pub(super) targets: Vec<DeviceRecord>,
    /// A category, a family, a comparison and an architecture. All rows of any one family must hold.
    pub(super) architectures: Vec<DeviceRecord>,
    /// Whether a device must also have the capabilities of the input.
    pub by_capabilities: bool,
}

#[derive(Clone, Debug)]
pub(super) struct DeviceRecord {
    pub input: String,
    pub numbers: Vec<u32>,
}

impl Devices {
    /// Reads the text of `--fnvar-targets`.
    pub fn read_targets(&mut self, text: &str) -> Result<()> {
        rows(text, "module,target,features").map(|rows| self.targets = rows)
    }

    /// Reads the text of `--fnvar-architectures`.
    pub fn read_architectures(&mut self, text: &str) -> Result<()> {
        rows(text, "module,category,family,op,architecture").map(|rows| self.architectures = rows)
    }
}

fn rows(text: &str, header: &str) -> Result<Vec<DeviceRecord>> {
    let (mut rows, mut has_header) = (Vec::new(), false);
    let columns: Vec<&str> = header.split(',').collect();
    let mut reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .trim(csv::Trim::All)
        .from_reader(text.as_bytes());
    let mut record = csv::StringRecord::new();
    loop {
        let start = reader.position().byte() as usize;
        if !reader
            .read_record(&mut record)
            .map_err(|error| Diagnostic::new("bad-table", error.to_string()))?
        {
            return Ok(rows);
        }
        let line = &text[start..reader.position().byte() as usize];
        let place =
            Location::Text(start + line.len() - line.trim_start().len()..start + line.trim_end().len());
        let refuse = |problem: String| Diagnostic::new("bad-table", problem).at(place.clone());
        // A quote after a space is no quote to a CSV reader, but people type it.
        let cells: Vec<&str> = record.iter().map(|cell| cell.trim_matches('"')).collect();
        if cells.iter().all(|cell| cell.is_empty()) {
            continue;
        }
        if cells.len() != columns.len() || !has_header && cells != columns {
            return Err(refuse(format!("the columns must be `{header}`, with that as the first line")));
        }
        if !std::mem::replace(&mut has_header, true) {
            continue;
        }
        let mut numbers = Vec::new();
        for (cell, &column) in cells.iter().zip(&columns).skip(1) {
            let parts = if column == "features" { cell.split_terminator('/').collect() } else { vec![*cell] };
            for part in parts {
                numbers.push(
                    part.parse().map_err(|_| refuse(format!("`{part}` under `{column}` is no number")))?,
                );
            }
        }
        rows.push(DeviceRecord { input: cells[0].into(), numbers });
    }
}
