//! The ids that a source may use without defining them.

use std::sync::LazyLock;

use super::line::Line;

static LISTED: LazyLock<Vec<Line>> = LazyLock::new(|| Line::all(include_str!("prelude.spvasm")));

const NUMBERS: [&str; 9] = ["int", "uint", "float", "long", "ulong", "double", "short", "ushort", "half"];

/// The definition of `id`, and then the lines that go with it.
pub(super) fn define(id: &str) -> Option<Vec<Line>> {
    let Some(at) = LISTED.iter().position(|line| line.result() == Some(id)) else {
        return Some(vec![Line::new(&format!("{id} = {}", spelled_by(&id[1..])?))]);
    };
    let companions = LISTED[at + 1..].iter().take_while(|line| line.result().is_none());
    Some([&LISTED[at]].into_iter().chain(companions).cloned().collect())
}

fn spelled_by(name: &str) -> Option<String> {
    let is_count = |digits: &str| digits.parse::<u32>().is_ok();
    let Some((head, rest)) = name.split_once('_') else {
        let (count, lane) = name.strip_prefix('v')?.split_at_checked(1)?;
        return is_count(count).then(|| format!("OpTypeVector %{lane} {count}"));
    };
    Some(match head {
        "undef" => format!("OpUndef %{rest}"),
        "null" => format!("OpConstantNull %{rest}"),
        "ptr" => format!("OpTypePointer {}", rest.replacen('_', " %", 1)),
        "fn" => format!("OpTypeFunction %{}", rest.replace('_', " %")),
        "out" => format!("OpVariable %ptr_Output_{rest} Output"),
        _ if NUMBERS.contains(&head) => {
            format!("OpConstant %{head} {}", rest.replace('n', "-").replace('_', "."))
        }
        _ => format!(
            "OpTypeArray %{rest} %uint_{}",
            head.strip_prefix("arr").filter(|&count| is_count(count))?
        ),
    })
}

/// The id whose definition is the type or constant `body`, if a source could use it without defining it.
pub(super) fn name_of(body: &[String]) -> Option<String> {
    let bare: Vec<&str> = body.iter().map(|token| token.trim_start_matches('%')).collect();
    let id = match bare[..] {
        ["OpUndef", ty] => format!("%undef_{ty}"),
        ["OpConstantNull", ty] => format!("%null_{ty}"),
        ["OpTypeVector", lane, count] => format!("%v{count}{lane}"),
        ["OpTypePointer", class, ty] => format!("%ptr_{class}_{ty}"),
        ["OpTypeFunction", ..] => format!("%fn_{}", bare[1..].join("_")),
        ["OpConstant", ty, value] if !value.contains(['e', 'x']) => {
            format!("%{ty}_{}", value.replace('-', "n").replace('.', "_"))
        }
        [
            "OpTypeVoid" | "OpTypeBool" | "OpTypeInt" | "OpTypeFloat" | "OpConstantTrue" | "OpConstantFalse",
            ..,
        ] => LISTED.iter().find(|line| line.body() == body)?.result()?.into(),
        _ => return None,
    };
    (define(&id)?[0].body() == body).then_some(id)
}
