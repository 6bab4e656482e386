//! Vulkan's rules for the outputs that transform feedback captures. They apply only under `--strict`.

use rustc_hash::FxHashMap;

use super::Shader;
use crate::module::NONE;
use crate::prelude::*;

const CODE: &str = "bad-feedback";

/// What the outputs so far say of one buffer.
struct Buffer {
    stride: u32,
    stream: u32,
    /// The offset and size of each output, and the position of its variable.
    ranges: Vec<(u64, u64, u32)>,
}

pub fn check(shader: &Shader<'_>, report: &mut Report) {
    if shader.mode(ExecutionMode::Xfb).is_none() {
        return;
    }
    let mut buffers = FxHashMap::default();
    for variable in shader.interface().filter(|variable| variable.class() == StorageClass::Output) {
        report.record(variable, capture(variable, &mut buffers));
    }
    for (number, mut buffer) in buffers {
        buffer.ranges.sort_unstable();
        buffer.ranges.dedup();
        for (&(start, size, _), &(next, _, variable)) in buffer.ranges.iter().zip(&buffer.ranges[1..]) {
            if start.saturating_add(size) > next {
                let error =
                    fault!(vuid "XfbBuffer-04696", "two outputs overlap at offset {next} of buffer {number}");
                report.record(shader.module.at(variable), Err(error));
            }
        }
    }
}

fn capture(variable: Node<'_>, buffers: &mut FxHashMap<u32, Buffer>) -> Check {
    let (data, mut block_buffer) = (variable.data_type(), None);
    let block = data.without_arrays();
    let members = block.members().zip(0..NONE).map(|(ty, at)| (block, at, ty));
    for (owner, at, ty) in [(variable, NONE, data)].into_iter().chain(members) {
        let own = |kind| owner.member_decoration(at, kind).map(|applied| applied.value());
        let inherited = |kind| own(kind).or(variable.decoration(kind));
        let Some(offset) = own(Decoration::Offset) else { continue };
        let (Some(number), Some(stride)) =
            (inherited(Decoration::XfbBuffer), inherited(Decoration::XfbStride))
        else {
            fail!(vuid "Offset-04716", "an output with an Offset needs XfbBuffer and XfbStride")
        };
        ensure!(*block_buffer.get_or_insert(number) == number, vuid "XfbBuffer-04697", "the members of {variable} must go to one buffer");
        ensure!(!ty.holds(TypeFlags::BITS_8 | TypeFlags::BITS_16), vuid "Offset-04692", "only numbers of 32 and 64 bits can be captured, unlike {ty}");
        ensure!(ty.shape().largest < 8 || offset % 8 == 0, vuid "Offset-04687", "the Offset {offset} of {ty} is not a multiple of 8");
        ensure!(offset % 4 == 0, vuid "Offset-04691", "the Offset {offset} of {ty} is not a multiple of 4");
        ensure!(at != 0 || block.shape().largest < 8 || offset % 8 == 0, vuid "Offset-04690", "a block with 64-bit numbers starts at a multiple of 8, not {offset}");
        let stream = inherited(Decoration::Stream).unwrap_or(0);
        let buffer = buffers.entry(number).or_insert(Buffer { stride, stream, ranges: Vec::new() });
        ensure!(buffer.stride == stride, vuid "XfbBuffer-04693", "buffer {number} has the strides {} and {stride}", buffer.stride);
        ensure!(buffer.stream == stream, vuid "Stream-04694", "buffer {number} has the streams {} and {stream}", buffer.stream);
        buffer.ranges.push((offset.into(), least_size(ty), variable.index));
        // An offset on the variable captures all of it.
        if at == NONE {
            break;
        }
    }
    Ok(())
}

/// The bytes that a type takes. A structure counts as its largest scalar.
fn least_size(mut ty: Node<'_>) -> u64 {
    let mut count = 1u64;
    while ty.element().exists() {
        count = count.saturating_mul(ty.count().unwrap_or(1));
        ty = ty.element();
    }
    count.saturating_mul(ty.shape().largest.into())
}
