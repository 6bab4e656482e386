//! `printf` and `DebugPrintf`: the text that each conversion makes of its argument.

use spirel_core::scalar::number::{sign_extend, truncate};
use spirel_reflect::printf::{Conversion, Piece, pieces};

use super::subgroup::Subgroup;
use super::{Faulty, Machine, fault};
use crate::code::{Numbers, PrintFormat, Slot};
use crate::types::Scalar;
use crate::{Cause, Cell, ErrorBound, Printed, Stage};

/// What printing a byte counts for, so that the limit on steps also bounds the text.
const STEPS_PER_BYTE: u64 = 4;

fn pad(conversion: &Conversion<'_>, prefix: &str, body: &str, may_use_zeros: bool) -> String {
    let room = conversion.width.saturating_sub(prefix.len());
    if conversion.flags.contains('-') {
        format!("{prefix}{body:<room$}")
    } else if conversion.flags.contains('0') && may_use_zeros {
        format!("{prefix}{body:0>room$}")
    } else {
        format!("{:>1$}", prefix.to_owned() + body, conversion.width)
    }
}

pub(crate) fn show_string(conversion: &Conversion<'_>, string: &str) -> String {
    let kept: String = string.chars().take(conversion.precision.unwrap_or(usize::MAX)).collect();
    pad(conversion, "", &kept, false)
}

fn sign(conversion: &Conversion<'_>, is_negative: bool) -> &'static str {
    if is_negative {
        "-"
    } else {
        ["+", " "].into_iter().find(|flag| conversion.flags.contains(flag)).unwrap_or("")
    }
}

pub(crate) fn show(conversion: &Conversion<'_>, cell: Cell, scalar: Scalar) -> Option<String> {
    let width = scalar.lane().width().min(conversion.length);
    let (unsigned, signed, digits) =
        (truncate(cell.bits, width), sign_extend(cell.bits, width), conversion.precision.unwrap_or(1));
    let marked = |mark| if conversion.flags.contains('#') && unsigned != 0 { mark } else { "" };
    let (prefix, body) = match (conversion.letter.to_ascii_lowercase(), scalar) {
        ('f' | 'e' | 'g', Scalar::Float(width)) => {
            let x = cell.float(width);
            let text = pad(
                conversion,
                sign(conversion, x.is_sign_negative()),
                &magnitude(conversion, x.abs()),
                x.is_finite(),
            );
            return Some(if conversion.letter.is_uppercase() { text.to_uppercase() } else { text });
        }
        (_, Scalar::Float(_)) => return None,
        ('d' | 'i', _) => (sign(conversion, signed < 0), format!("{:0digits$}", signed.unsigned_abs())),
        ('u', _) => ("", format!("{unsigned:0digits$}")),
        ('o', _) => (marked("0"), format!("{unsigned:0digits$o}")),
        ('x', _) if conversion.letter == 'X' => (marked("0X"), format!("{unsigned:0digits$X}")),
        ('x', _) => (marked("0x"), format!("{unsigned:0digits$x}")),
        ('p', _) => ("0x", format!("{unsigned:x}")),
        ('c', _) => ("", char::from(unsigned as u8).into()),
        _ => return None,
    };
    Some(pad(conversion, prefix, &body, conversion.precision.is_none()))
}

fn magnitude(conversion: &Conversion<'_>, x: f64) -> String {
    if !x.is_finite() {
        return x.to_string().to_lowercase();
    }
    let scientific = |digits: usize| {
        let text = format!("{x:.digits$e}");
        let (mantissa, exponent) = text.split_once('e').expect("it has an exponent");
        (mantissa.to_owned(), exponent.parse::<i32>().expect("the exponent is a number"))
    };
    let digits = conversion.precision.unwrap_or(6);
    let (mantissa, exponent) = match conversion.letter.to_ascii_lowercase() {
        'f' => return format!("{x:.digits$}"),
        'e' => {
            let (mantissa, exponent) = scientific(digits);
            (mantissa, Some(exponent))
        }
        _ => {
            let last = digits.max(1) - 1;
            let (mut mantissa, exponent) = scientific(last);
            let is_plain = (-4..=last as i32).contains(&exponent);
            if is_plain {
                mantissa = format!("{x:.*}", (last as i32 - exponent) as usize);
            }
            if mantissa.contains('.') && !conversion.flags.contains('#') {
                mantissa = mantissa.trim_end_matches('0').trim_end_matches('.').into();
            }
            (mantissa, (!is_plain).then_some(exponent))
        }
    };
    mantissa + &exponent.map(|exponent| format!("e{exponent:+03}")).unwrap_or_default()
}

/// Replaces each conversion of `format` by what `convert` makes of it and the next argument. It is given `None` if
/// the conversion is cut short, or has no argument.
pub(crate) fn expand<'a, A, E>(
    format: &'a str,
    mut arguments: impl Iterator<Item = A>,
    mut convert: impl FnMut(Option<(Conversion<'a>, A)>) -> Result<String, E>,
) -> Result<String, E> {
    let mut text = String::new();
    for piece in pieces(format) {
        match piece {
            Piece::Text(plain) => text += plain,
            Piece::Conversion(conversion) => text += &convert(conversion.zip(arguments.next()))?,
        }
    }
    Ok(text)
}

/// The text of a `DebugPrintf`, given the type and the components of each argument, unless they do not match `format`.
pub fn debug_printf(format: &str, arguments: &[(Scalar, Vec<u64>)]) -> Option<String> {
    let text = expand(format, arguments.iter(), |next| {
        let (conversion, (scalar, components)) = next.ok_or(())?;
        let parts: Option<Vec<_>> =
            components.iter().map(|&bits| show(&conversion, Cell::exact(bits), *scalar)).collect();
        parts.map(|parts| parts.join(", ")).ok_or(())
    });
    text.ok()
}

impl Machine<'_> {
    pub(super) fn print(
        &mut self,
        subgroup: &Subgroup,
        format: &PrintFormat,
        arguments: &[Numbers],
    ) -> Faulty {
        for lane in subgroup.active.without(subgroup.helpers) {
            let format = match *format {
                PrintFormat::Text(ref text) => text.clone(),
                PrintFormat::Pointer(slot) => self.string(subgroup, slot, lane)?,
            };
            let text = self.format(subgroup, lane, &format, arguments)?;
            let exact = arguments
                .iter()
                .flat_map(|argument| argument.span.slots())
                .all(|slot| subgroup[(slot, lane)].error_bound == ErrorBound::EXACT);
            self.track_result(subgroup, Cell::default(), 0);
            self.outcome.steps += STEPS_PER_BYTE * text.len() as u64;
            self.outcome.printed.push(Printed {
                invocation: self.grid.number(self.group, subgroup.first + lane),
                text,
                exact,
            });
        }
        Ok(())
    }

    fn format(
        &mut self,
        subgroup: &Subgroup,
        lane: usize,
        format: &str,
        arguments: &[Numbers],
    ) -> Faulty<String> {
        let separator = if self.program.interface().stage == Stage::Kernel { "," } else { ", " };
        expand(format, arguments.iter(), |next| {
            let Some((conversion, &Numbers { span, scalar })) = next else {
                return fault(Cause::UndefinedBehavior, lane, "the format does not match its arguments");
            };
            if conversion.is_string() {
                return Ok(show_string(&conversion, &self.string(subgroup, span.slot, lane)?));
            }
            let parts: Option<Vec<_>> =
                span.slots().map(|slot| show(&conversion, subgroup[(slot, lane)], scalar)).collect();
            let Some(parts) = parts else {
                return fault(
                    Cause::Unsupported,
                    lane,
                    format!("printing {scalar} as %{} is not modelled", conversion.letter),
                );
            };
            Ok(parts.join(separator))
        })
    }

    /// The string that a pointer points at.
    fn string(&mut self, subgroup: &Subgroup, pointer: Slot, lane: usize) -> Faulty<String> {
        let place = self.resolve(subgroup, pointer, lane, 1)?;
        let bytes = self.regions[place.region].bytes[place.offset..].split(|&byte| byte == 0).next();
        Ok(String::from_utf8_lossy(bytes.unwrap_or_default()).into_owned())
    }
}
