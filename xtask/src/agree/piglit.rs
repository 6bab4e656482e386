//! Reads the inputs of piglit's OpenCL tests, from the comment that opens each file.
//!
//! The comment has a `[config]` section, which each `[test]` section extends, of lines such as
//! `arg_in: 1 buffer float4[2] repeat 0.5 1`. The expected values are not used: the device is the judge.

use anyhow::{Context, Result, bail};
use spirel_run::job::{Format, Image, Sampler, Wrap};
use spirel_run::types::Scalar;
use spirel_run::{Data, Interface, Job, Key, Role};

/// Some tests reach a little past the end of their buffers.
const PADDING: usize = 256;
/// What an output holds at first, so that a missing store shows.
const JUNK: u8 = 0xcd;

/// The keys and values of a test, after those that all share.
pub struct Test(Vec<(String, String)>);

pub fn tests(source: &str) -> Vec<Test> {
    let header = source.split_once("/*!").and_then(|(_, rest)| rest.split_once("!*/")).unwrap_or_default().0;
    let lines = header.lines().map(|line| line.split('#').next().unwrap_or_default().trim());
    let text = lines.collect::<Vec<_>>().join("\n").replace("\\\n", " ");
    let mut sections = text.split("[test]");
    let config = sections.next().unwrap_or_default();
    let pair = |line: &str| line.split_once(':').map(|(key, value)| (key.trim().into(), value.trim().into()));
    sections.map(|section| Test(config.lines().chain(section.lines()).filter_map(pair).collect())).collect()
}

impl Test {
    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.iter().rfind(|(known, _)| known == key).map(|(_, value)| value.as_str())
    }

    /// Where a test leaves the size of a workgroup open, it is 1.
    pub fn job(&self, interface: &Interface) -> Result<Job> {
        let dimensions: u32 = self.get("dimensions").unwrap_or("1").parse()?;
        let axes = |key, default| {
            let mut words = self.get(key).unwrap_or_default().split_whitespace().take(dimensions as usize);
            [(); 3].map(|()| words.next().and_then(|word| word.parse().ok()).unwrap_or(default))
        };
        let (global, local_size) =
            (axes("global_size", 1), interface.local_size.unwrap_or(axes("local_size", 1)));
        let size = [0, 1, 2].map(|axis| global[axis] / local_size[axis].max(1));
        let mut job =
            Job { size, local_size, dimensions, global_offset: axes("global_offset", 0), ..Job::default() };
        for (direction, text) in self.0.iter().filter(|(key, _)| key == "arg_in" || key == "arg_out") {
            let words: Vec<&str> = text.split_whitespace().collect();
            let (position, words) = words.split_first().context("an argument is empty")?;
            let key = Key::Argument(position.parse()?);
            let Some(resource) = interface.resource(key) else { continue };
            let mut data = argument(words, resource.role).with_context(|| text.clone())?;
            if direction == "arg_in" {
                job.resources.insert(key, data);
            } else if let Data::Bytes(bytes) | Data::Image(Image { texels: bytes, .. }) = &mut data {
                bytes.fill(JUNK);
                job.resources.entry(key).or_insert(data);
            }
        }
        Ok(job)
    }
}

fn argument(words: &[&str], role: Role) -> Result<Data> {
    let option = |name| words.iter().skip_while(|&&word| word != name).nth(1).copied().unwrap_or_default();
    Ok(match words {
        ["sampler", ..] => Data::Sampler(Sampler {
            linear: option("filter_mode") == "LINEAR",
            wrap: Wrap::Edge,
            unnormalized: option("normalized_coords") == "0",
            ..Sampler::default()
        }),
        ["image", ty, given @ ..] => {
            let (name, ty) = match option("image_channel_data_type") {
                "SIGNED_INT8" => ("Rgba8i", "char4"),
                "UNSIGNED_INT8" => ("Rgba8ui", "uchar4"),
                _ => ("Rgba32f", *ty),
            };
            let size = [option("image_width").parse()?, option("image_height").parse()?, 1];
            let texels = values(&format!("{ty}[{}]", size[0] * size[1]), given)?;
            let format = Format::named(name).context("the format is unknown")?;
            Data::Image(Image { format, size, layers: 1, levels: 1, samples: 1, texels })
        }
        ["buffer", _, "NULL", ..] if role != Role::Local => Data::Bytes(Vec::new()),
        ["buffer", ty, given @ ..] => Data::Bytes([values(ty, given)?, vec![0; PADDING]].concat()),
        [ty, given @ ..] => Data::Bytes(values(ty, given)?),
        [] => bail!("it has no type"),
    })
}

/// The bytes of a type such as `float4[2]`. The words repeat until it is full.
fn values(ty: &str, words: &[&str]) -> Result<Vec<u8>> {
    let (element, length) = ty.trim_end_matches(']').split_once('[').unwrap_or((ty, "1"));
    let name = element.trim_end_matches(char::is_numeric);
    let (lanes, length): (usize, usize) = (element[name.len()..].parse().unwrap_or(1), length.parse()?);
    let scalar = match name.trim_start_matches('u') {
        "char" => Scalar::Unsigned(8),
        "short" => Scalar::Unsigned(16),
        "int" => Scalar::Unsigned(32),
        "long" => Scalar::Unsigned(64),
        "half" => Scalar::Float(16),
        "float" => Scalar::Float(32),
        "double" => Scalar::Float(64),
        _ => bail!("the type is unknown"),
    };
    let is_value = |word: &&&str| **word != "tolerance" && !word.starts_with("image_");
    let given = words.iter().take_while(is_value).filter(|&&word| word != "repeat" && word != "NULL");
    let numbers: Vec<u64> = given.map(|word| number(word, scalar)).collect::<Result<_>>()?;
    let (mut numbers, mut bytes) = (numbers.into_iter().cycle(), Vec::new());
    // A vector of three has the room of four.
    for lane in (0..length).flat_map(|_| 0..lanes.next_power_of_two()) {
        let bits = if lane < lanes { numbers.next().unwrap_or(0) } else { 0 };
        bytes.extend(&bits.to_le_bytes()[..scalar.size() as usize]);
    }
    Ok(bytes)
}

/// A number as C writes it.
fn number(word: &str, scalar: Scalar) -> Result<u64> {
    let word = word.to_lowercase();
    let (sign, magnitude) =
        word.strip_prefix('-').map_or((1, word.trim_start_matches('+')), |rest| (-1, rest));
    Ok(match (scalar, magnitude.strip_prefix("0x")) {
        (Scalar::Float(_), Some(hex)) => {
            let (digits, exponent) = hex.split_once('p').unwrap_or((hex, "0"));
            let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
            let significand = u128::from_str_radix(&format!("{whole}{fraction}"), 16)? as f64;
            let scaled = significand / 16f64.powi(fraction.len() as i32) * f64::exp2(exponent.parse()?);
            scalar.encode(f64::from(sign) * scaled)
        }
        (Scalar::Float(_), None) => scalar.encode(word.parse()?),
        (_, Some(hex)) => (i128::from(sign) * i128::from_str_radix(hex, 16)?) as u64,
        (_, None) => word.parse::<i128>()? as u64,
    })
}

#[test]
fn a_test_extends_the_configuration() {
    let source =
        "/*!\n[config]\nname: all\nglobal_size: 2 0 0\n[test]\nname: first # why\narg_in: 0 int \\\n 7\n!*/";
    let [test] = &tests(source)[..] else { panic!("there is one test") };
    assert_eq!([test.get("name"), test.get("global_size")], [Some("first"), Some("2 0 0")]);
    assert_eq!(test.get("arg_in"), Some("0 int  7"));
    assert_eq!(values("uchar3[2]", &["repeat", "1", "-0x2"]).unwrap(), [1, 254, 1, 0, 254, 1, 254, 0]);
    assert_eq!(values("float", &["-0x1.8p1", "tolerance", "2"]).unwrap(), (-3f32).to_le_bytes());
}
