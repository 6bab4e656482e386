//! Formats what `printf` has left in its buffer: a count of words, and for each call the id of a format and its arguments.

use spirel_core::grammar::ClspvReflection as Reflect;
use spirel_reflect::KernelInput;

use crate::machine::format_string;
use crate::types::Scalar;
use crate::{Contents, Printed, debug_printf};

/// The calls, up to the first that is cut short. The buffer does not tell their invocations.
pub(super) fn decode(inputs: &[KernelInput], buffer: &Contents) -> Vec<Printed> {
    let string =
        |id: u32| inputs.iter().find(|it| it.kind == Reflect::PrintfInfo && it.numbers.first() == Some(&id));
    let mut rest = &buffer.bytes[..];
    let length = word(&mut rest).map_or(0, |words| 4 * words as usize);
    rest = &rest[..length.min(rest.len())];
    let mut call = || {
        let info = string(word(&mut rest)?)?;
        let (mut text, mut format, mut sizes) =
            (String::new(), info.text.as_deref()?, info.numbers[1..].iter());
        while let Some(start) = format.find('%') {
            let end = start + 2 + format[start + 1..].find(|it| "%diouxXfFeEgGaAcsp".contains(it))?;
            let conversion = &format[start..end];
            text += &format[..start];
            format = &format[end..];
            if conversion.ends_with('%') {
                text.push('%');
                continue;
            }
            let mut bytes = rest.split_off(..*sizes.next()? as usize)?;
            match conversion.ends_with('s') {
                true => text += &format_string(conversion, string(word(&mut bytes)?)?.text.as_deref()?)?,
                false => text += &show(conversion, bytes)?,
            }
        }
        Some(Printed { invocation: 0, text: text + format, exact: false })
    };
    std::iter::from_fn(&mut call).collect()
}

fn word(bytes: &mut &[u8]) -> Option<u32> {
    Some(u32::from_le_bytes(bytes.split_off(..4)?.try_into().ok()?))
}

/// The lanes of a vector fill its size, unless it is padded to a word.
fn show(conversion: &str, bytes: &[u8]) -> Option<String> {
    let digits = |rest: &str| rest.trim_end_matches(|it: char| !it.is_ascii_digit()).parse().ok();
    let lanes: usize = conversion.split_once('v').map_or(Some(1), |(_, rest)| digits(rest))?;
    let size = if lanes > 1 && conversion.contains("hh") {
        1
    } else {
        bytes.len() / lanes.checked_next_power_of_two()?
    };
    let width = [1, 2, 4, 8].contains(&size).then(|| 8 * size as u8)?;
    let is_float = conversion.ends_with(|it| "fFeEgGaA".contains(it));
    let scalar = if is_float { Scalar::Float(width.max(16)) } else { Scalar::Unsigned(width) };
    let lane = |bytes: &[u8]| {
        let bits = bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
        debug_printf(conversion, &[(scalar, vec![bits])])
    };
    Some(bytes.chunks(size).take(lanes).map(lane).collect::<Option<Vec<_>>>()?.join(","))
}
