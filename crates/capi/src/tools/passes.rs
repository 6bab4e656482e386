//! What a pass token holds.

use std::collections::BTreeSet;
use std::ffi::{CString, c_char, c_void};

use spirel::passes::{Behavior, Pass};
use spirel::{Error, Result};

use super::reply::{INVALID_DATA, run, spirel_tools_reply};
use crate::boundary::{bad_argument, c_string, guard, reference, slice, string};

/// One item in an optimiser's list. If its arguments are wrong, running it gives that error.
pub struct spirel_tools_pass {
    name: CString,
    pub(super) action: Result<Action>,
    /// Whether it must keep the entry points' lists of variables, if that matters to it.
    pub(super) preserves_interface: Option<bool>,
}

pub(super) enum Action {
    Nothing,
    Run(Pass),
    SetPeelingThreshold(u32),
    /// The sets are the client's locations and built-ins. They are used as the optimiser runs, and not before.
    AnalyzeLiveInputs([spirel_tools_set; 2]),
    RemoveDeadOutputStores([spirel_tools_set; 2]),
}

/// A client's set of numbers, behind functions that do not throw.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct spirel_tools_set {
    /// The set.
    pub set: *mut c_void,
    /// Returns its size, and copies up to `room` of its numbers.
    pub read: unsafe extern "C" fn(set: *mut c_void, numbers: *mut u32, room: usize) -> usize,
    /// Adds a number.
    pub insert: unsafe extern "C" fn(set: *mut c_void, number: u32),
}

impl spirel_tools_set {
    pub(super) unsafe fn numbers(&self) -> BTreeSet<u32> {
        // SAFETY: the client keeps the set alive, and `numbers` has the room that is claimed.
        unsafe {
            let mut numbers = vec![0; (self.read)(self.set, std::ptr::null_mut(), 0)];
            (self.read)(self.set, numbers.as_mut_ptr(), numbers.len());
            numbers.into_iter().collect()
        }
    }

    pub(super) unsafe fn extend(&self, numbers: &BTreeSet<u32>) {
        // SAFETY: the client keeps the set alive.
        numbers.iter().for_each(|&number| unsafe { (self.insert)(self.set, number) });
    }
}

fn create(name: &str, preserves_interface: bool, action: Result<Action>) -> *mut spirel_tools_pass {
    let preserves_interface = match &action {
        Ok(Action::Run(
            Pass::Optimize(_)
            | Pass::LegalizeHlsl
            | Pass::EliminateDeadCodeAggressive
            | Pass::EliminateDeadCodeAndOutputs,
        )) => Some(preserves_interface),
        Ok(Action::Run(pass)) => matches!(pass.info().behavior, Behavior::Changes(_)).then_some(false),
        _ => None,
    };
    Box::into_raw(Box::new(spirel_tools_pass { name: c_string(name), action, preserves_interface }))
}

fn check_form(flag: &str) -> Result<()> {
    let message = || format!("`{flag}` is not a flag: the forms are --name, --name=argument, -O and -Os");
    (flag.starts_with("--") || ["-O", "-Os"].contains(&flag))
        .then_some(())
        .ok_or_else(|| bad_argument(message()))
}

fn parse(flag: &str) -> Result<Action> {
    check_form(flag)?;
    if let Some(count) = flag.strip_prefix("--loop-peeling-threshold=") {
        let bad =
            |_| bad_argument(format!("--loop-peeling-threshold needs a whole number, and `{count}` is none"));
        return count.parse().map(Action::SetPeelingThreshold).map_err(bad);
    }
    match flag.parse()? {
        Pass::NextStage(_) => Err(bad_argument("the library reads no file for --next-stage")),
        pass => Ok(Action::Run(pass)),
    }
}

/// The pass that `flag` names.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirel_tools_pass_from_flag(
    flag: *const c_char,
    preserves_interface: bool,
) -> *mut spirel_tools_pass {
    // SAFETY: the crate's contract.
    let flag = unsafe { string("flag", flag) };
    let name = flag.as_ref().map_or("", |flag| flag.trim_start_matches('-'));
    create(name, preserves_interface, guard(|| parse(flag.clone()?)))
}

/// The pass that is asked to do nothing.
#[unsafe(no_mangle)]
pub extern "C" fn spirel_tools_null_pass() -> *mut spirel_tools_pass {
    create("null", false, Ok(Action::Nothing))
}

/// Stands for a pass that a client wrote against the internals of SPIRV-Tools.
#[unsafe(no_mangle)]
pub extern "C" fn spirel_tools_foreign_pass() -> *mut spirel_tools_pass {
    create(
        "foreign",
        false,
        Err(bad_argument("Spirel cannot run a pass that is derived from spvtools::opt::Pass")),
    )
}

/// The pass that fills these sets with the live inputs, or else the one that removes the stores to all other outputs.
#[unsafe(no_mangle)]
pub extern "C" fn spirel_tools_pass_on_sets(
    fills: bool,
    locations: spirel_tools_set,
    built_ins: spirel_tools_set,
) -> *mut spirel_tools_pass {
    let (name, action): (_, fn(_) -> _) = match fills {
        true => ("analyze-live-input", Action::AnalyzeLiveInputs),
        false => ("eliminate-dead-output-stores", Action::RemoveDeadOutputStores),
    };
    let sets = Some([locations, built_ins]).filter(|sets| sets.iter().all(|it| !it.set.is_null()));
    create(name, false, sets.map(action).ok_or_else(|| bad_argument(format!("a set for {name} is null"))))
}

/// A default for one specialisation constant.
#[repr(C)]
pub struct spirel_tools_default {
    /// Its `SpecId`.
    pub id: u32,
    /// The value as text, or null to go by `words`.
    pub text: *const c_char,
    /// The bits of the value, with the low word first. With none, the constant stays as it is.
    pub words: *const u32,
    /// How many there are.
    pub count: usize,
}

/// The pass that gives constants these defaults.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirel_tools_pass_on_defaults(
    defaults: *const spirel_tools_default,
    count: usize,
) -> *mut spirel_tools_pass {
    // SAFETY: the crate's contract.
    let action = guard(|| unsafe {
        let mut values = spirel::passes::SpecValues::new();
        for default in slice("defaults", defaults, count)? {
            let text = match slice("words", default.words, default.count)? {
                _ if !default.text.is_null() => string("a default", default.text)?.trim().into(),
                [] => continue,
                [word] => format!("!{word:#x}"),
                [low, high, ..] => format!("!{high:#x}{low:08x}"),
            };
            values.insert(default.id.to_string(), text);
        }
        Ok(Action::Run(Pass::SetSpecConstDefaultValue(values)))
    });
    create("set-spec-const-default-value", false, action)
}

/// Fails unless `flag` has the form of a flag, whatever it names.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirel_tools_check_form(flag: *const c_char) -> spirel_tools_reply {
    // SAFETY: the crate's contract.
    run(INVALID_DATA, |_| check_form(unsafe { string("flag", flag) }?))
}

/// Fails if the arguments of `pass` were wrong.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirel_tools_check_pass(pass: *const spirel_tools_pass) -> spirel_tools_reply {
    // SAFETY: the crate's contract.
    run(INVALID_DATA, |_| unsafe { reference("pass", pass) }?.action.as_ref().map(drop).map_err(Error::clone))
}

/// Its flag without the dashes, which lasts as long as it does.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirel_tools_pass_name(pass: *const spirel_tools_pass) -> *const c_char {
    // SAFETY: the crate's contract.
    unsafe { pass.as_ref() }.map_or(c"".as_ptr(), |pass| pass.name.as_ptr())
}

/// Frees a pass, which must not be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirel_tools_pass_free(pass: *mut spirel_tools_pass) {
    // SAFETY: `create` made it, and the C++ half frees it once.
    drop(unsafe { Box::from_raw(pass) });
}
