//! Whether two declarations of one resource agree.
//!
//! Two blocks agree if all members that share a byte have the same offset and agreeing types. So a stage may leave out
//! members, or the end of an array. Names do not count. Types may be cyclic, so the check is coinductive: a pair that
//! has been reached before is taken to agree.

use rustc_hash::FxHashSet;
use spirel_core::grammar::ImageFormat;

use crate::types::{Image, Length, Member, Struct, Type, TypeId, Types};

/// For each side, whether it declares something that the other leaves out.
pub(super) type Surplus = [bool; 2];

/// Where two types disagree: in these members, or else as a whole.
pub(super) type Mismatch<'a> = Option<[&'a Member; 2]>;

pub(super) struct Comparer<'a> {
    pub types: &'a Types,
    /// The members and types that have been visited, over all comparisons.
    pub steps: usize,
}

impl<'a> Comparer<'a> {
    pub fn compare(&mut self, first: TypeId, second: TypeId) -> Result<Surplus, Mismatch<'a>> {
        let (mut surplus, mut seen) = ([false; 2], FxHashSet::default());
        let mut pending = vec![(first, second, None)];
        while let Some((first, second, holders)) = pending.pop() {
            self.steps += 1;
            if first == second || !seen.insert((first, second)) {
                continue;
            }
            let agree = match (&self.types[first], &self.types[second]) {
                (Type::Struct(first), Type::Struct(second)) => {
                    self.steps += first.members.len() + second.members.len();
                    let pairs = pair_members(self.types, first, second, &mut surplus)?;
                    pending.extend(pairs.into_iter().rev().map(|[a, b]| (a.ty, b.ty, Some([a, b]))));
                    true
                }
                (
                    &Type::Array { element, length, stride },
                    &Type::Array { element: other, length: other_length, stride: other_stride },
                ) => {
                    let [own, others] = [length, other_length].map(|it| it.get().unwrap_or(u64::MAX));
                    surplus = [surplus[0] || own > others, surplus[1] || others > own];
                    pending.push((element, other, holders));
                    stride == other_stride
                }
                (Type::Pointer { pointee, .. }, Type::Pointer { pointee: other, .. }) => {
                    pending.extend(pointee.zip(*other).map(|(a, b)| (a, b, holders)));
                    true
                }
                (Type::Image(first), Type::Image(second)) => images_agree(first, second),
                // Either may be a half of a combined image sampler.
                (Type::Image(_), Type::Sampler) | (Type::Sampler, Type::Image(_)) => true,
                // An untyped variable says nothing of its contents.
                (Type::Opaque, _) | (_, Type::Opaque) => {
                    surplus = [true; 2];
                    true
                }
                (first, second) => first == second,
            };
            if !agree {
                return Err(holders);
            }
        }
        Ok(surplus)
    }
}

/// Whether one image view can serve both. Vulkan ignores `depth`.
fn images_agree(first: &Image, second: &Image) -> bool {
    let view = |image: &Image| (image.texel, image.dim, image.arrayed, image.multisampled);
    let formats = [first.format, second.format];
    view(first) == view(second) && (formats[0] == formats[1] || formats.contains(&ImageFormat::Unknown))
}

/// The members of two structs that lie at the same offsets.
fn pair_members<'a>(
    types: &Types,
    first: &'a Struct,
    second: &'a Struct,
    surplus: &mut Surplus,
) -> Result<Vec<[&'a Member; 2]>, Mismatch<'a>> {
    let end = |member: &Member| match types[member.ty] {
        Type::Array { length: Length::Runtime, .. } => u64::MAX,
        _ => member.offset.saturating_add(member.unpadded_size),
    };
    let [mut firsts, mut seconds] = [first, second].map(|it| it.by_offset().into_iter().peekable());
    let mut pairs = Vec::new();
    while let (Some(&(_, a)), Some(&(_, b))) = (firsts.peek(), seconds.peek()) {
        if a.offset == b.offset && a.matrix == b.matrix {
            pairs.push([a, b]);
            _ = (firsts.next(), seconds.next());
        } else if end(a) <= b.offset {
            surplus[0] = firsts.next().is_some();
        } else if end(b) <= a.offset {
            surplus[1] = seconds.next().is_some();
        } else {
            return Err(Some([a, b]));
        }
    }
    *surplus = [surplus[0] || firsts.next().is_some(), surplus[1] || seconds.next().is_some()];
    Ok(pairs)
}
