//! Each member of a buffer, an input or an output as a strided view of its bytes.
//!
//! Every array, matrix and vector on the way to a scalar is one axis with a stride, which covers all padding and
//! row-major matrices too. Axes are in the order in which the shader indexes them.

use std::collections::BTreeSet;

use spirel_core::{Diagnostic, Result};

use super::{Array, GivenMember, Member, refuse, show_shape};
use crate::job::bounded;
use crate::types::{Kind, Scalar, TypeId, Types};
use crate::{Contents, Interface, Job, Resource, Role, Stage};

/// The most names and axes that the members of a result may have in all. Nested structures can double them at each level.
const MAX_STEPS: usize = 1 << 20;

#[derive(Clone, Copy)]
struct Axis {
    /// That of a runtime array, or of vertices or pixels, depends on the job.
    count: Option<usize>,
    stride: usize,
}

/// Where all values of one part of a resource lie.
#[derive(Clone)]
struct Field {
    ty: TypeId,
    offset: usize,
    axes: Vec<Axis>,
}

impl Field {
    /// A whole resource, less the blocks that only wrap one member, and the names of those members.
    fn root<'a>(types: &'a Types, resource: &Resource) -> (Field, Vec<&'a str>) {
        let (mut root, mut names) = (Field { ty: resource.ty, offset: 0, axes: Vec::new() }, Vec::new());
        if matches!(resource.role, Role::Input { .. } | Role::Output | Role::Reply) {
            root.axes.push(Axis { count: None, stride: types[resource.ty].size as usize });
        }
        while let Kind::Struct(members) = &types[root.ty].kind
            && let [only] = &members[..]
        {
            (root.ty, root.offset) = (only.ty, root.offset.saturating_add(only.offset as usize));
            names.push(&only.name[..]);
        }
        (root, names)
    }

    /// Enters arrays, matrices and vectors, down to a structure or a scalar.
    fn through_elements(mut self, types: &Types) -> Field {
        while let Some(elements) = types[self.ty].elements() {
            let count = elements.count.map(|count| count as usize);
            self.axes.push(Axis { count, stride: elements.stride as usize });
            self.ty = elements.ty;
        }
        self
    }

    /// The scalars that `path` leads to. It names each member, or gives its position.
    fn find(mut self, types: &Types, path: &[String]) -> Result<Field> {
        let mut path = path.iter();
        loop {
            self = self.through_elements(types);
            let (members, name) = match (&types[self.ty].kind, path.next()) {
                (Kind::Struct(members), name) => (members, name),
                (_, None) => return Ok(self),
                (_, Some(name)) => {
                    return Err(refuse(format!("there is no member `{name}`, as it holds numbers")));
                }
            };
            let found = name.and_then(|name| {
                let by_position = || members.get(name.parse::<usize>().ok()?);
                members.iter().find(|member| member.name == *name).or_else(by_position)
            });
            let member = found.ok_or_else(|| {
                let names: Vec<_> = members.iter().map(|member| format!("`{}`", member.name)).collect();
                refuse(match name {
                    Some(name) => format!("`{name}` is not among the members {}", names.join(", ")),
                    None => format!("it is a structure, so give an array for each of {}", names.join(", ")),
                })
            })?;
            (self.ty, self.offset) = (member.ty, self.offset.saturating_add(member.offset as usize));
        }
    }

    /// A pointer counts as an integer.
    fn scalar(&self, types: &Types) -> Result<Scalar> {
        match types[self.ty].kind {
            Kind::Scalar(scalar) => Ok(scalar),
            Kind::Pointer { .. } => Ok(Scalar::Unsigned(8 * types[self.ty].size as u8)),
            _ => Err(refuse("it holds no numbers")),
        }
    }

    /// The axis whose length depends on the job. Only the first can.
    fn open_axis(&self) -> Option<Axis> {
        self.axes.first().copied().filter(|axis| axis.count.is_none())
    }

    /// The length that `shape` gives the open axis, for which any number of axes may stand.
    fn fit(&self, shape: &[usize], needs_axis: bool) -> Result<Option<usize>> {
        let fixed: Vec<usize> = self.axes.iter().filter_map(|axis| axis.count).collect();
        match (shape.strip_suffix(&fixed[..]), self.open_axis()) {
            (Some([]), None) => Ok(None),
            (Some(outer), Some(_)) if !(needs_axis && outer.is_empty()) => {
                Ok(Some(outer.iter().fold(1, |all, &axis| axis.saturating_mul(all))))
            }
            _ => {
                let wanted = self.axes.iter().map(|axis| axis.count.map_or("n".into(), |it| it.to_string()));
                let (wanted, given) = (show_shape(wanted), show_shape(shape.iter()));
                Err(refuse(format!("it has the shape {wanted}, and the array has {given}")))
            }
        }
    }

    fn shape(&self, length: usize) -> impl Iterator<Item = usize> {
        self.axes.iter().map(move |axis| axis.count.unwrap_or(length))
    }

    /// The offset of each scalar in an array's order, if the open axis has `length`.
    fn offsets(&self, length: usize) -> impl Iterator<Item = usize> {
        (0..self.shape(length).fold(1, usize::saturating_mul)).map(move |mut index| {
            self.axes.iter().rev().fold(self.offset, |offset, axis| {
                let count = axis.count.unwrap_or(length);
                let step = (index % count).saturating_mul(axis.stride);
                index /= count;
                offset.saturating_add(step)
            })
        })
    }
}

fn about(path: &[String]) -> impl Fn(Diagnostic) -> Diagnostic {
    move |error| match path {
        [] => error,
        _ => refuse(format!("in `{}`: {}", path.join("."), error.message())),
    }
}

pub(super) fn scatter(
    interface: &Interface,
    resource: &Resource,
    members: &[GivenMember],
) -> Result<Vec<u8>> {
    let types = &interface.types;
    let ((root, wrappers), runtime) = (Field::root(types, resource), types.runtime_array(resource.ty));
    let (mut fields, mut offsets, mut length) = (Vec::new(), BTreeSet::new(), None);
    for (path, array) in members {
        let skipped = path.iter().zip(&wrappers).take_while(|(name, wrapper)| name == wrapper).count();
        let field = root.clone().find(types, path).or_else(|_| root.clone().find(types, &path[skipped..]));
        let field = field.map_err(about(path))?;
        if let Some(own) = field.fit(&array.shape, runtime.is_some()).map_err(about(path))?
            && let Some(other) = length.replace(own).filter(|&other| other != own)
        {
            return Err(about(path)(refuse(format!(
                "it has {own} elements, and another member has {other}"
            ))));
        }
        if !offsets.insert(field.offset) {
            return Err(about(path)(refuse("it is given under another name too")));
        }
        fields.push(field);
    }
    let (start, stride, length) = match runtime {
        Some((elements, start)) => (start, elements.stride, length.unwrap_or(0)),
        None => (0, types[resource.ty].size, length.unwrap_or(1)),
    };
    let mut bytes = vec![0; bounded(length.saturating_mul(stride as usize).saturating_add(start as usize))?];
    for (field, (path, array)) in fields.iter().zip(members) {
        write(interface, field, array, length, &mut bytes).map_err(about(path))?;
    }
    Ok(bytes)
}

fn write(interface: &Interface, field: &Field, array: &Array, length: usize, bytes: &mut [u8]) -> Result<()> {
    let (scalar, is_kernel) = (field.scalar(&interface.types)?, interface.stage == Stage::Kernel);
    let size = scalar.size() as usize;
    // A pointer to bytes is also what a compiler writes if it does not know the type, so converting could be wrong.
    if is_kernel && field.open_axis().is_some() && size == 1 && array.element.size() > 1 {
        let given = array.element.scalar();
        return Err(refuse(format!("it holds bytes, and the array holds {given}: give it as bytes")));
    }
    // A kernel's integers have no sign, whatever they had in its source.
    for (offset, bits) in field.offsets(length).zip(array.converted(scalar, is_kernel)) {
        let place = bytes.get_mut(offset..offset.saturating_add(size));
        place
            .ok_or_else(|| refuse("its layout overlaps the end"))?
            .copy_from_slice(&bits?.to_le_bytes()[..size]);
    }
    Ok(())
}

pub(super) fn gather(
    interface: &Interface,
    resource: &Resource,
    job: &Job,
    contents: &Contents,
    discarded: &[bool],
) -> Result<Vec<Member>> {
    let (types, is_output) = (&interface.types, resource.role == Role::Output);
    let (start, stride) = match types.runtime_array(resource.ty) {
        Some((elements, start)) => (start as usize, elements.stride as usize),
        None => (0, types[resource.ty].size as usize),
    };
    bounded(start + stride)?;
    let length = contents.bytes.len().saturating_sub(start).checked_div(stride).unwrap_or(0);
    let is_frame = is_output && interface.stage == Stage::Fragment && length == job.units();
    let (mut pending, mut members, mut steps) =
        (vec![(Vec::new(), Field::root(types, resource).0)], Vec::new(), 0);
    while let Some((path, field)) = pending.pop() {
        let field = field.through_elements(types);
        if let Kind::Struct(parts) = &types[field.ty].kind {
            steps += parts.len() * (path.len() + field.axes.len() + 1);
            if steps > MAX_STEPS {
                return Err(refuse("it has too many members to be given as arrays"));
            }
            pending.extend(parts.iter().rev().map(|part| {
                let offset = field.offset.saturating_add(part.offset as usize);
                let path = path.iter().chain([&part.name]).cloned().collect();
                (path, Field { ty: part.ty, offset, axes: field.axes.clone() })
            }));
            continue;
        }
        let (scalar, mut shape) =
            (field.scalar(types).map_err(about(&path))?, Vec::from_iter(field.shape(length)));
        if is_frame {
            shape.splice(..1, [job.size[1], job.size[0]].map(|axis| axis as usize));
        }
        let is_kept = |offset: &usize| !is_output || discarded.get(offset / stride) != Some(&true);
        let cell = |offset| contents.cell(Some(offset).filter(is_kept)?, scalar.size() as usize);
        members.push(Member::of(path, scalar, shape, field.offsets(length).map(cell)));
    }
    Ok(members)
}
