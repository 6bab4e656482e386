//! Runs the case files of `tests/cases/`, whose sources are short ones: see [`spirel_testing::source`].
//!
//! A request is `trim`, `infer` or `retarget ENV`, and then any of `avoid=CAPABILITY`, `allow=EXTENSION`,
//! `env=ENV` and `free`, which leaves the version open. Its answer is the version and the declarations of the
//! result, or the violations. spirv-val must accept every result, and trimming it again must change nothing.
//!
//! The request `vulkan` gives what a device must have, short of its limits. `limits` gives those, or with a word after
//! it the ones whose names have that word.

use spirel_core::binary::Binary;
use spirel_needs::vulkan::{self, Demand, Item, Plan, Setting};
use spirel_needs::{
    Declarations, Needs, Target, Violations, infer, parse_capability, parse_extensions, retarget, trim,
};
use spirel_testing::source::Source;
use spirel_testing::{cases, peer};

fn main() {
    cases::run("tests/cases", answer)
}

fn answer(short: &str, request: &str) -> String {
    let source = Source::new(short);
    let binary = Binary::parse(&source.words).unwrap();
    let mut target = Target { version: Some(binary.header().version), ..Target::new(source.env) };
    let mut words = request.split_whitespace();
    let verb = words.next().unwrap();
    if verb == "limits" {
        return limits(&binary, &target, words.next().unwrap_or_default());
    }
    for word in words {
        match word.split_once('=') {
            Some(("avoid", name)) => target.avoided.insert(parse_capability(name).unwrap()),
            Some(("allow", name)) => target.allowed = parse_extensions(name).unwrap(),
            Some(("env", name)) => target.env = name.parse().unwrap(),
            None if word == "free" => target.version = None,
            _ => target = Target::new(word.parse().unwrap()),
        }
    }
    let result = match verb {
        "trim" => Needs::of(&binary).map(|needs| trim(&binary, &needs, &target)).map_err(Violations::from),
        "infer" => infer(&binary, &target),
        "retarget" => retarget(&binary, &target),
        "vulkan" => return device(&binary, &target),
        _ => panic!("unknown request: {verb}"),
    };
    let words = match result {
        Ok(words) => words,
        Err(Violations(errors)) => return errors.into_iter().map(|error| source.show_error(error)).collect(),
    };
    peer::assert_valid(&words, target.env, "the result");
    let result = Binary::parse(&words).unwrap();
    assert!(
        trim(&result, &Needs::of(&result).unwrap(), &target) == words,
        "the result can be trimmed further"
    );
    let declared = Declarations::of(&result);
    let capabilities = declared.capabilities.iter().map(|(capability, _)| format!(" {capability}"));
    let extensions = declared.extensions.iter().map(|(name, _)| format!(" {name}"));
    format!("{}{}\n", declared.enabled.version, capabilities.chain(extensions).collect::<String>())
}

fn demands(binary: &Binary<'_>, target: &Target) -> Vec<Demand> {
    let resolution = Needs::of(binary).unwrap().resolve(target, &Declarations::of(binary));
    vulkan::demands(binary, &resolution).unwrap()
}

fn limits(binary: &Binary<'_>, target: &Target, word: &str) -> String {
    let line = |demand: Demand| match demand.ways.first()?.setting? {
        Setting::Limit(bound) if bound.limit.name().contains(word) => {
            Some(format!("{}{bound}\n", if bound.limit.is_of_nv_mesh() { "NV: " } else { "" }))
        }
        _ => None,
    };
    demands(binary, target).into_iter().filter_map(line).collect()
}

fn device(binary: &Binary<'_>, target: &Target) -> String {
    let demands = demands(binary, target);
    let plan = Plan::new(&demands, target.env.api_version);
    assert!(plan.unmet.is_empty(), "the registry has no way to enable {}", demands[plan.unmet[0]].cause);
    let line = |item: &Item| match item {
        Item::Setting(Setting::Limit(_)) => String::new(),
        Item::Setting(setting) => format!("{setting}\n"),
        Item::DeviceExtension(name) | Item::InstanceExtension(name) => format!("{name}\n"),
    };
    plan.items.keys().map(line).collect()
}
