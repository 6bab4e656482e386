//! `spirel devices`

use std::path::Path;

use spirel_device::Api;

use crate::failure::Failure;
use crate::output;

#[derive(clap::Args)]
pub struct Args {}

/// An API with no device is no failure: its line says what to install.
pub fn run(_: Args) -> Result<(), Failure> {
    let mut text = String::new();
    for api in Api::ALL {
        let word = api.word();
        match api.devices() {
            Ok(devices) => {
                text.extend(
                    devices.iter().enumerate().map(|(index, device)| format!("{word}:{index}  {device}\n")),
                );
            }
            Err(error) => {
                let help = error.help().map_or(String::new(), |help| format!("; {help}"));
                text += &format!("{word}    {}{help}\n", error.message());
            }
        }
    }
    output::write(Path::new("-"), text.as_bytes())
}
