//! The optimiser and its passes.

use js_sys::Function;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use spirel::passes::{Argument, Behavior, FAMILIES, PassInfo};
use spirel::{CommandLine, OptimizeOptions, Optimized, Optimizer, Result, Warning};
use wasm_bindgen::prelude::*;

use crate::boundary::{File, Reply, bad_argument, binary, call, to_js};
use crate::host::Host;

/// The flags of `spirel opt`.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Flags {
    /// Flags in one text, as in a file for `-Oconfig=`.
    line: Option<File>,
    flags: Vec<String>,
    /// The options, as flags. They come first, so that the others win.
    settings: Vec<String>,
}

impl Flags {
    /// `host` has the files that they name.
    pub fn parse(self, host: &mut Host) -> Result<OptimizeOptions> {
        let line = self.line.as_ref().map(|line| format!("{}{}", CommandLine::CONFIG, line.name));
        host.files.splice(..0, self.line);
        OptimizeOptions::from_args(self.settings.into_iter().chain(line).chain(self.flags), host)
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ReadFlags {
    command: Flags,
    files: Vec<File>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Settings {
    target_env: Option<String>,
    strict_float: bool,
    fast_math: bool,
    skip_validation: bool,
}

#[wasm_bindgen(js_name = readFlags)]
pub fn read_flags(arguments: JsValue) -> Reply {
    call(arguments, |it: ReadFlags| {
        let OptimizeOptions { target_env, strict_float, fast_math, skip_validation, .. } =
            it.command.parse(&mut Host { files: it.files, on_stage: None })?;
        let target_env = target_env.map(|env| env.to_string());
        Ok(Settings { target_env, strict_float, fast_math, skip_validation })
    })
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Optimize {
    module: File,
    command: Flags,
    rules: Vec<File>,
    files: Vec<File>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    binary: ByteBuf,
    warnings: Vec<String>,
    remarks: Vec<String>,
    live_inputs: Option<String>,
    instructions_before: usize,
    instructions_after: usize,
    bytes_before: usize,
    bytes_after: usize,
    changes: Vec<(&'static str, usize)>,
    rule_firings: Vec<(String, usize)>,
    timings: Vec<(&'static str, f64)>,
}

impl Report {
    fn new(
        Optimized { words, warnings, remarks, live_inputs, statistics, timings, .. }: Optimized,
    ) -> Report {
        let sentences = |warnings: Vec<Warning>| warnings.iter().map(Warning::to_string).collect();
        Report {
            binary: binary(&words),
            warnings: sentences(warnings),
            remarks: sentences(remarks),
            live_inputs: live_inputs.map(|live| live.to_string()),
            instructions_before: statistics.instructions_before,
            instructions_after: statistics.instructions_after,
            bytes_before: statistics.bytes_before,
            bytes_after: statistics.bytes_after,
            changes: statistics.changes().collect(),
            rule_firings: statistics.rule_firings().clone().into_iter().collect(),
            timings: timings
                .stages()
                .iter()
                .map(|&(stage, time)| (stage, time.as_secs_f64() * 1e3))
                .collect(),
        }
    }
}

#[wasm_bindgen]
pub fn optimize(arguments: JsValue, on_stage: Option<Function>) -> Reply {
    call(arguments, |it: Optimize| {
        let mut host = Host { files: it.files, on_stage };
        let mut options = it.command.parse(&mut host)?;
        if options.print_all && host.on_stage.is_none() {
            return Err(
                bad_argument("--print-all has nowhere to print").with_help("give the option `onStage`")
            );
        }
        options.print_all = host.on_stage.is_some();
        let warnings = options.warnings();
        let source = it.module.module(options.reader());
        let optimizer = Optimizer::with_options(options, host)?;
        let optimizer = it.rules.into_iter().try_fold(optimizer, |all, file| all.rule_file(file.text()?))?;
        let mut optimized = source.process(|words| optimizer.optimize(words))?;
        optimized.warnings.splice(..0, warnings);
        Ok(Report::new(optimized))
    })
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Pass {
    flag: &'static str,
    family: &'static str,
    help: &'static str,
    argument: Option<&'static str>,
    needs_argument: bool,
    changes: Option<&'static str>,
}

#[wasm_bindgen]
pub fn passes() -> JsValue {
    let describe = |family, pass: &PassInfo| Pass {
        flag: pass.name,
        family,
        help: pass.help,
        argument: match pass.argument {
            Argument::None => None,
            Argument::Optional(name) | Argument::Required(name) => Some(name),
        },
        needs_argument: matches!(pass.argument, Argument::Required(_)),
        changes: if let Behavior::Changes(what) = pass.behavior { Some(what) } else { None },
    };
    let all = FAMILIES.iter().flat_map(|family| family.flags.iter().map(|pass| describe(family.title, pass)));
    to_js(&all.collect::<Vec<_>>())
}
