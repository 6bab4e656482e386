//! Deletes instructions from the binary itself, and so works on any module that parses.

use std::ops::Range;

use spirel_core::binary::{Binary, Header};
use spirel_core::grammar::{Class, Op};

use crate::candidate::Offer;

/// Whether `op` is a debug instruction or an annotation, of which many can usually be removed at once.
pub(crate) fn is_annotation(op: Op) -> bool {
    matches!(op.class(), Some(Class::Debug | Class::Annotation))
}

pub(crate) fn offer(binary: &Binary<'_>, function: Option<u32>, is_wanted: fn(Op) -> bool) -> Offer {
    let (mut spans, mut start, mut current) = (Vec::new(), Header::LEN, None);
    for inst in binary.insts() {
        if inst.op() == Op::Function {
            current = inst.result();
        }
        if is_wanted(inst.op()) && (function.is_none() || function == current) {
            spans.push(start..start + inst.words.len());
        }
        start += inst.words.len();
    }
    // Users come after what they use, so the last go first.
    spans.reverse();
    let (count, words) = (spans.len(), binary.words().to_vec());
    let build = move |chunk: Range<usize>| {
        let mut words = words.clone();
        spans[chunk].iter().for_each(|span| drop(words.drain(span.clone())));
        Some(words)
    };
    Offer { count, build: Box::new(build) }
}
