//! What a job file says of one resource.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use spirel_core::Result;
use toml::{Table, Value};

use super::files::Files;
use super::{axes, members, refuse, spelling};
use crate::job::png::Picture;
use crate::job::{Format, Image, Link, Sampler, bounded};
use crate::types::{ImageType, Minifloat, Scalar, TypeId, Types};
use crate::{Cell, Data, Interface, Key, Resource, Role};

/// A saved resource that has more bytes than this is written as hex.
const MAX_READABLE_BYTES: usize = 4096;

/// The fields of [`Given`], as a file spells them.
const FIELDS: [&str; 17] = [
    "key",
    "type",
    "length",
    "format",
    "size",
    "layers",
    "levels",
    "samples",
    "tolerance",
    "values",
    "hex",
    "file",
    "png",
    "sampler",
    "links",
    "order",
    "members",
];

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Given {
    /// Names the resource, in place of the name of this table.
    pub key: Option<String>,
    #[serde(rename = "type")]
    scalar: Option<String>,
    length: Option<usize>,
    format: Option<String>,
    size: Option<Value>,
    layers: Option<u32>,
    levels: Option<u32>,
    samples: Option<u32>,
    pub tolerance: Option<f64>,
    values: Option<Value>,
    hex: Option<String>,
    file: Option<PathBuf>,
    png: Option<PathBuf>,
    pub sampler: Option<Sampler>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub links: BTreeMap<String, String>,
    /// The path of each member, as they are declared.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    order: Vec<String>,
    /// Members whose names may be those of fields, and members whose names are not.
    #[serde(skip_serializing_if = "Table::is_empty")]
    members: Table,
    #[serde(flatten)]
    rest: Table,
    /// Whether a number that is out of range is taken as its type or format converts it, as in version 1.
    #[serde(skip)]
    pub saturates: bool,
}

/// The byte offset and type of a scalar.
pub(super) type ScalarLocation = (usize, Scalar);

/// A resource's type.
pub(super) type Typed<'a> = (&'a Types, TypeId);

/// The first `count` scalars of a resource, or fewer if it has none. After its end, the type repeats.
pub(super) fn locations((types, ty): Typed<'_>, count: usize) -> Result<Vec<ScalarLocation>> {
    let size = types[ty].size as usize;
    let room = types.runtime_array(ty).map(|(elements, offset)| {
        offset as usize + elements.stride as usize * count.div_ceil(types[elements.ty].cells.max(1) as usize)
    });
    bounded(room.unwrap_or(size))?;
    if count == 0 {
        return Ok(Vec::new());
    }
    let leaves = types.leaves(ty, room.unwrap_or(0));
    let records = if room.is_some() { 1 } else { count.div_ceil(leaves.len().max(1)) };
    let locations = (0..records).flat_map(|record| {
        let scalar = |leaf: &crate::types::Leaf| {
            types.scalar(leaf.ty).unwrap_or(Scalar::Unsigned(8 * leaf.size as u8))
        };
        leaves.iter().map(move |leaf| (record * size + leaf.offset as usize, scalar(leaf)))
    });
    Ok(locations.take(count).collect())
}

/// The scalars of `value`, however they are nested.
pub(super) fn flat_values(value: &Value) -> Vec<String> {
    let (mut flat, mut pending) = (Vec::new(), vec![value]);
    while let Some(value) = pending.pop() {
        match value {
            Value::Array(parts) => pending.extend(parts.iter().rev()),
            _ => flat.push(spelling(value)),
        }
    }
    flat
}

fn read(files: &Files, path: &Path) -> Result<Vec<u8>> {
    let bytes =
        files.read(path).map_err(|error| refuse(format!("cannot read {}: {error}", path.display())))?;
    bounded(bytes.len()).map(|_| bytes)
}

fn to_hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

impl Given {
    /// Members or values, if they are few and give back the very bytes, and otherwise hex.
    pub fn of<'a>(
        interface: &Interface,
        key: Key,
        data: &Data,
        links: impl Iterator<Item = &'a Link>,
    ) -> Given {
        let hex = Some(to_hex(data.bytes()));
        let links = links.map(|link| (link.offset.to_string(), link.to.to_string())).collect();
        match data {
            &Data::Sampler(sampler) => Given { sampler: Some(sampler), ..Given::default() },
            Data::Image(image) => Given {
                format: Some(image.format.name().to_string()),
                size: Some(Vec::from(image.size).into()),
                layers: Some(image.layers),
                levels: Some(image.levels),
                samples: Some(image.samples),
                hex,
                ..Given::default()
            },
            Data::Bytes(bytes) => {
                let typed = interface.resource(key).map(|resource| (&interface.types, resource.ty));
                let readable = typed
                    .filter(|_| bytes.len() <= MAX_READABLE_BYTES)
                    .and_then(|typed| Given::readable(typed, bytes));
                Given { links, ..readable.unwrap_or(Given { hex, ..Given::default() }) }
            }
        }
    }

    fn readable(typed: Typed<'_>, bytes: &[u8]) -> Option<Given> {
        let locations = locations(typed, bytes.len())
            .ok()?
            .into_iter()
            .take_while(|&(offset, scalar)| offset + scalar.size() as usize <= bytes.len());
        let value = |(offset, scalar): ScalarLocation| {
            let text = scalar.show(Cell::read(bytes, &[], offset, scalar.size() as usize).bits);
            text.parse().unwrap_or(Value::String(text))
        };
        let scalars: Vec<_> = locations.map(value).collect();
        let named = members::by_name(typed, &scalars).map(|(all, order)| {
            let (members, rest) = all.into_iter().partition(|(name, _)| FIELDS.contains(&name.as_str()));
            Given { members, rest, order, ..Given::default() }
        });
        let listed = Given { values: Some(Value::Array(scalars)), ..Given::default() };
        named
            .into_iter()
            .chain([listed])
            .find(|given| given.bytes(Some(typed), &Files::default()).is_ok_and(|back| back == bytes))
    }

    /// Fails on a field that means nothing for these resources.
    pub fn check_use(&self, resources: &[&Resource]) -> Result<()> {
        let has = |test: fn(Role) -> bool| {
            resources.is_empty() || resources.iter().any(|resource| test(resource.role))
        };
        let has_members = has(|role| !matches!(role, Role::Image { .. } | Role::Sampler { .. }));
        let image_fields =
            self.format.is_some() || self.png.is_some() || !has_members && !self.members().is_empty();
        if let Some(name) = self.first_member().filter(|_| !has_members) {
            return Err(refuse(format!("`{name}` is not a field of an image or a sampler")));
        }
        let rules = [
            (
                self.source_count() > 0 && !has(|role| !matches!(role, Role::Sampler { .. })),
                "it is a sampler, and has no contents",
            ),
            (image_fields && !has(|role| matches!(role, Role::Image { .. })), "it is not an image"),
            (
                self.sampler.is_some() && !has(|role| matches!(role, Role::Sampler { .. })),
                "it has no sampler",
            ),
            (
                (self.length.is_some() || self.scalar.is_some()) && !has_members,
                "only a buffer has a `length` or a `type`",
            ),
            (self.tolerance.is_some(), "only an expected result has a `tolerance`"),
        ];
        rules.iter().find(|rule| rule.0).map_or(Ok(()), |rule| Err(refuse(rule.1)))
    }

    /// The first name in it that is not that of a field.
    pub fn first_member(&self) -> Option<&String> {
        self.rest.keys().chain(self.members.keys()).next()
    }

    /// One of its scalars.
    pub fn parse(&self, scalar: Scalar, text: &str) -> Result<Cell> {
        let text = if self.saturates { scalar.saturated(text) } else { text };
        scalar.parse(text).map(Cell::exact).ok_or_else(|| match scalar.overflows(text) {
            true => refuse(format!("it holds {scalar}, and {text} is out of that range")),
            false => refuse(format!("{text} is no {scalar}")),
        })
    }

    fn source_count(&self) -> usize {
        let sources = [self.values.is_some(), self.hex.is_some(), self.file.is_some(), self.png.is_some()];
        sources.iter().filter(|&&given| given).count()
    }

    fn flat_values(&self) -> Vec<String> {
        self.values.as_ref().map(flat_values).unwrap_or_default()
    }

    /// The members that it sets. A buffer has no use for an image's fields, so those name members too.
    fn members(&self) -> Table {
        let mut members = self.members.clone();
        members.extend(self.rest.clone());
        let numbers = [("layers", self.layers), ("levels", self.levels), ("samples", self.samples)];
        members.extend(numbers.into_iter().filter_map(|(name, number)| Some((name.into(), number?.into()))));
        members.extend(self.size.clone().map(|size| ("size".into(), size)));
        members
    }

    /// The place and the text of each scalar that its values give, and then of each that its members give.
    pub fn scalars(&self, typed: Option<Typed<'_>>) -> Result<Vec<(ScalarLocation, String)>> {
        let (mut values, members) = (self.flat_values(), self.members());
        let named = match typed.map(|typed| members::assignments(typed, &members)).transpose() {
            Ok(named) => named.unwrap_or_default(),
            Err(error) => {
                let is_stripped = typed.is_some_and(members::are_unnamed) && !self.order.is_empty();
                values = members::in_order(&members, &self.order).filter(|_| is_stripped).ok_or(error)?;
                Vec::new()
            }
        };
        Ok(self.layout(typed, values.len())?.into_iter().zip(values).chain(named).collect())
    }

    /// Its bytes, if they are given as such. It then has no `values` to be written over them.
    pub fn raw(&self, files: &Files) -> Result<Option<Vec<u8>>> {
        if self.source_count() > 1 {
            return Err(refuse("give only one of `values`, `hex`, `file` and `png`"));
        }
        let Some(hex) = &self.hex else {
            return self.file.as_ref().map(|path| read(files, path)).transpose();
        };
        let digits: Option<Vec<_>> =
            hex.chars().filter(|letter| !letter.is_whitespace()).map(|letter| letter.to_digit(16)).collect();
        let digits = digits
            .filter(|digits| digits.len() % 2 == 0)
            .ok_or_else(|| refuse("`hex` needs two digits for each byte"))?;
        Ok(Some(digits.chunks(2).map(|pair| (pair[0] << 4 | pair[1]) as u8).collect()))
    }

    fn packed_type(&self) -> Result<Option<Scalar>> {
        let mut all = [8, 16, 32, 64]
            .into_iter()
            .flat_map(|width| [Scalar::Signed(width), Scalar::Unsigned(width), Scalar::Float(width.max(16))])
            .chain([Minifloat::BFloat16, Minifloat::E4M3, Minifloat::E5M2].map(Scalar::Minifloat));
        let find = |name: &String| {
            all.find(|scalar| scalar.to_string() == *name)
                .ok_or_else(|| refuse(format!("`{name}` is not a type such as u8, i32 or f16")))
        };
        self.scalar.as_ref().map(find).transpose()
    }

    /// Where its first `count` values go.
    fn layout(&self, typed: Option<Typed<'_>>, count: usize) -> Result<Vec<ScalarLocation>> {
        match (self.packed_type()?, typed) {
            (Some(scalar), _) => Ok((0..count).map(|at| (at * scalar.size() as usize, scalar)).collect()),
            (None, Some(typed)) => locations(typed, count),
            (None, None) => Ok(Vec::new()),
        }
    }

    pub fn bytes(&self, typed: Option<Typed<'_>>, files: &Files) -> Result<Vec<u8>> {
        let (start, stride) = match (self.packed_type()?, typed) {
            (Some(scalar), _) => (0, scalar.size()),
            (None, Some((types, ty))) => types
                .runtime_array(ty)
                .map_or((0, types[ty].size), |(elements, start)| (start, elements.stride)),
            (None, None) => (0, 1),
        };
        let (start, stride, values) = (start as usize, stride.max(1) as usize, self.flat_values());
        let scalars = self.scalars(typed)?;
        let end =
            scalars.iter().map(|&((offset, scalar), _)| offset.saturating_add(scalar.size() as usize)).max();
        end.map(bounded).transpose()?;
        let is_array =
            self.scalar.is_some() || typed.is_none_or(|(types, ty)| types.runtime_array(ty).is_some());
        if let Some(cells) = typed
            .map(|(types, ty)| types[ty].cells as usize)
            .filter(|&cells| !is_array && !values.len().is_multiple_of(cells))
        {
            return Err(refuse(format!("it has {cells} scalars, and {} are given", values.len())));
        }
        let raw = self.raw(files)?;
        let natural = match (&raw, end) {
            (Some(raw), end) => raw.len().max(end.unwrap_or(0)),
            (None, Some(end)) => start + end.saturating_sub(start).next_multiple_of(stride),
            (None, None) => start + if is_array { 0 } else { stride },
        };
        let length =
            self.length.map_or(natural, |length| length.saturating_mul(stride).saturating_add(start));
        if length < natural {
            return Err(refuse("more is given than its `length` holds"));
        }
        let mut bytes = raw.unwrap_or_default();
        bytes.resize(bounded(length)?, 0);
        for ((offset, scalar), ref text) in scalars {
            self.parse(scalar, text)?.write(&mut bytes, &mut Vec::new(), offset, scalar.size() as usize);
        }
        Ok(bytes)
    }

    /// The channels of each texel that its PNG or its values give, and the PNG's size.
    pub fn channels(&self, format: Format, files: &Files) -> Result<(Vec<Cell>, Option<[u32; 2]>)> {
        let scalar = format.scalar();
        let Some(path) = &self.png else {
            return Ok((
                self.flat_values().iter().map(|text| self.parse(scalar, text)).collect::<Result<_>>()?,
                None,
            ));
        };
        let Picture { size, pixels } = Picture::decode(&read(files, path)?)?;
        let unit = if matches!(scalar, Scalar::Float(_)) { 255.0 } else { 1.0 };
        let channels = pixels.iter().flat_map(|pixel| &pixel[..format.channels()]);
        Ok((channels.map(|&byte| Cell::exact(scalar.encode(f64::from(byte) / unit))).collect(), Some(size)))
    }

    pub fn image(&self, ty: Option<ImageType>, files: &Files) -> Result<Image> {
        let texel = ty.and_then(|ty| ty.texel).unwrap_or(Scalar::Float(32));
        let format = match &self.format {
            Some(name) => Format::named(name)
                .ok_or_else(|| refuse(format!("`{name}` is not a format such as Rgba8 or R32f")))?,
            None => ty.and_then(|ty| Format::new(ty.format)).unwrap_or(Format::widest(texel)),
        };
        let (channels, png_size) = self.channels(format, files)?;
        let size = self.size.clone().map(Value::try_into::<Vec<u32>>).transpose();
        let size = size
            .map_err(|_| refuse("an image's `size` is a list of whole numbers"))?
            .or(png_size.map(Vec::from))
            .ok_or_else(|| refuse("an image needs a `size` or a `png`"))?;
        let [layers, levels, samples] =
            [self.layers, self.levels, self.samples].map(|count| count.unwrap_or(1));
        let mut image = Image {
            format,
            size: axes("size", &Some(size), 1)?,
            layers,
            levels,
            samples,
            texels: Vec::new(),
        };
        let length = bounded(image.level_offset(levels.min(32)))?;
        image.texels = self.raw(files)?.unwrap_or_else(|| vec![0; length]);
        let needed = length / format.size() * format.channels();
        if !channels.is_empty() && channels.len() != needed {
            return Err(refuse(format!(
                "its texels have {needed} channels in all, and {} are given",
                channels.len()
            )));
        }
        match format.write_all(&channels, &mut image.texels) {
            Err(error) if !self.saturates => Err(error),
            _ => Ok(image),
        }
    }

    /// For a resource whose type is not known.
    pub fn untyped(&self, key: Key, files: &Files) -> Result<Data> {
        Ok(match (key, self.sampler) {
            (_, Some(sampler)) if self.size.is_none() => Data::Sampler(sampler),
            (Key::Image(_), _) => Data::Image(self.image(None, files)?),
            _ => Data::Bytes(self.bytes(None, files)?),
        })
    }
}
