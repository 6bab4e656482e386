//! `spirel devices`

use std::path::Path;

use spirel::{Device, Isolation};

use crate::failure::Failure;
use crate::{host, output};

#[derive(clap::Args)]
pub struct Args {
    /// Be the child process in which a driver runs
    #[arg(long, hide = true)]
    serve: bool,
}

/// An API with no device is no failure: its line says what to install.
pub fn run(args: Args) -> Result<(), Failure> {
    if args.serve {
        return Device::serve().map_err(|error| Failure::io("read", Path::new("-"), "<stdin>", &error));
    }
    let mut text = String::new();
    for (api, devices) in Device::list(&Isolation::spirel(host::own_path()?)) {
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
