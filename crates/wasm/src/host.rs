//! The library's host, made of what the caller passed and JavaScript's clock.

use std::io;
use std::path::Path;
use std::time::Duration;

use js_sys::Function;
use serde::Serialize;
use spirel::Stage;
use wasm_bindgen::prelude::*;

use crate::boundary::{File, to_js};

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = performance)]
    fn now() -> f64;
}

#[derive(Default)]
pub struct Host {
    pub files: Vec<File>,
    pub on_stage: Option<Function>,
}

impl spirel::Host for Host {
    fn read_file(&self, path: &Path) -> io::Result<Vec<u8>> {
        let file = self.files.iter().find(|file| Path::new(&file.name) == path);
        let missing = || io::Error::new(io::ErrorKind::NotFound, "the option `files` has no such file");
        file.map(|file| file.data.to_vec()).ok_or_else(missing)
    }

    fn now(&self) -> Option<Duration> {
        Some(Duration::from_secs_f64(now() / 1e3))
    }

    fn show(&self, stage: &Stage<'_>) {
        #[derive(Serialize)]
        struct Shown {
            name: &'static str,
            function: Option<String>,
            instructions: usize,
            text: String,
        }

        let Some(on_stage) = &self.on_stage else { return };
        let text = stage.disassemble().unwrap_or_else(|error| format!("; {error}\n"));
        let shown = Shown {
            name: stage.name(),
            function: stage.function(),
            instructions: stage.instructions(),
            text,
        };
        // The package's wrapper keeps what the user's function throws, and throws it when the job has returned.
        let _ = on_stage.call1(&JsValue::UNDEFINED, &to_js(&shown));
    }
}
