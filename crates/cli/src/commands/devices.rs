//! `spirel devices`

use std::path::Path;

use spirel::Device;

use crate::failure::Failure;
use crate::output;

#[derive(clap::Args)]
pub struct Args {}

/// An API with no device is no failure: its line says what to install.
pub fn run(_: Args) -> Result<(), Failure> {
    let mut text = String::new();
    for (api, devices) in Device::list() {
        match devices {
            Ok(devices) => {
                text.extend(
                    devices.iter().enumerate().map(|(index, device)| format!("{api}:{index}  {device}\n")),
                );
            }
            Err(error) => {
                let reason = &error.diagnostics()[0];
                let help = reason.help().map_or(String::new(), |help| format!("; {help}"));
                text += &format!("{api}    {}{help}\n", reason.message());
            }
        }
    }
    output::write(Path::new("-"), text.as_bytes())
}
