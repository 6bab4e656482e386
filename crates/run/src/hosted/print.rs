//! Formats what `printf` has left in its buffer: a count of words, and for each call the id of a format and its arguments.

use spirel_core::grammar::ClspvReflection as Reflect;
use spirel_reflect::KernelInput;
use spirel_reflect::printf::Conversion;

use crate::machine::print::{expand, show, show_string};
use crate::types::Scalar;
use crate::{Cell, Contents, Printed};

/// The calls, up to the first that is cut short. The buffer does not tell their invocations.
pub(super) fn decode(inputs: &[KernelInput], buffer: &Contents) -> Vec<Printed> {
    let string =
        |id: u32| inputs.iter().find(|it| it.kind == Reflect::PrintfInfo && it.numbers.first() == Some(&id));
    let mut rest = &buffer.bytes[..];
    let length = word(&mut rest).map_or(0, |words| 4 * words as usize);
    rest = &rest[..length.min(rest.len())];
    let mut call = || {
        let info = string(word(&mut rest)?)?;
        let text = expand(info.text.as_deref()?, info.numbers[1..].iter(), |next| {
            let shown = next.and_then(|(conversion, &size)| {
                let mut bytes = rest.split_off(..size as usize)?;
                match conversion.is_string() {
                    true => Some(show_string(&conversion, string(word(&mut bytes)?)?.text.as_deref()?)),
                    false => show_lanes(&conversion, bytes),
                }
            });
            shown.ok_or(())
        });
        Some(Printed { invocation: 0, text: text.ok()?, exact: false })
    };
    std::iter::from_fn(&mut call).collect()
}

fn word(bytes: &mut &[u8]) -> Option<u32> {
    Some(u32::from_le_bytes(bytes.split_off(..4)?.try_into().ok()?))
}

/// The lanes of a vector fill its size, unless it is padded to a word.
fn show_lanes(conversion: &Conversion<'_>, bytes: &[u8]) -> Option<String> {
    let lanes = conversion.lanes;
    let size = if lanes > 1 && conversion.length == 8 { 1 } else { bytes.len() / lanes.next_power_of_two() };
    let width = [1, 2, 4, 8].contains(&size).then(|| 8 * size as u8)?;
    let scalar = if conversion.is_float() { Scalar::Float(width.max(16)) } else { Scalar::Unsigned(width) };
    let lane = |bytes: &[u8]| {
        let bits = bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
        show(conversion, Cell::exact(bits), scalar)
    };
    Some(bytes.chunks(size).take(lanes).map(lane).collect::<Option<Vec<_>>>()?.join(","))
}
