//! `printf`: appends a number for the format, and then the arguments, to a buffer that the host formats.
//!
//! The first word of the buffer counts the words after it that are taken. A call that does not fit writes nothing.

use spirel_core::Result;
use spirel_core::grammar::{ClspvReflection, ExtSet, Op, OpenCl, Scope as Reach};
use spirel_ir::Id;
use spirel_reflect::printf::{Piece, pieces};

use super::bindings::{ModuleBuffer, element, storage_buffer};
use super::memory::{constant_offset, string_at};
use super::reflection::{MAX_TEXT, Record};
use super::shader::{Scope, Shader};
use crate::builder::Builder;

/// The size that OpenCL promises.
const BUFFER_BYTES: u32 = 1 << 20;

/// How deep the choices between literals may nest.
const MAX_CHOICES: u32 = 8;

pub fn run(b: &mut Builder, shader: &mut Shader) -> Result<()> {
    let mut printer = Printer { buffer: Id::NONE, strings: 1 };
    shader.each_kernel(b, |b, scope| {
        b.replace_in_function(|b, id| match b.extended(id) {
            Some((ExtSet::OpenCl, number)) if number == OpenCl::printf.0 => {
                printer.call(b, scope, id).map(Some)
            }
            _ => Ok(None),
        })
    })
}

struct Printer {
    buffer: Id,
    /// The number of the next string. None is 0, which is what a call that does not fit leaves behind.
    strings: u32,
}

impl Printer {
    fn call(&mut self, b: &mut Builder, scope: &mut Scope<'_>, id: Id) -> Result<Id> {
        let format = text(b, scope, b.arg(id, 2))?;
        let (mut words, mut sizes) = (Vec::new(), Vec::new());
        let conversions = pieces(&format).filter_map(|piece| match piece {
            Piece::Text(_) => None,
            Piece::Conversion(conversion) => conversion,
        });
        for (arg, conversion) in b.arg_list(id).into_iter().skip(2).zip(conversions) {
            let before = words.len();
            if conversion.is_string() {
                words.push(self.string(b, scope, arg, MAX_CHOICES)?);
            } else {
                pack(b, arg, &mut words);
            }
            sizes.push(4 * (words.len() - before) as u32);
        }
        words.insert(0, self.describe(b, scope, format, &sizes));
        Ok(self.append(b, scope, &words))
    }

    fn describe(&mut self, b: &mut Builder, scope: &mut Scope<'_>, text: String, sizes: &[u32]) -> Id {
        let numbers = [&[self.strings], sizes].concat();
        scope.module.records.push(Record::new(ClspvReflection::PrintfInfo, &numbers).with_text(text));
        self.strings += 1;
        b.u32_constant(numbers[0])
    }

    /// The number of a literal, or of the one that is chosen by at most `depth` selections.
    fn string(&mut self, b: &mut Builder, scope: &mut Scope<'_>, pointer: Id, depth: u32) -> Result<Id> {
        match constant_offset(b, pointer) {
            Some((choice, 0)) if b.op(choice) == Op::Select && depth > 0 => {
                let yes = self.string(b, scope, b.arg(choice, 1), depth - 1)?;
                let no = self.string(b, scope, b.arg(choice, 2), depth - 1)?;
                Ok(b.select(b.arg(choice, 0), yes, no))
            }
            _ => {
                let text = text(b, scope, pointer)?;
                Ok(self.describe(b, scope, text, &[]))
            }
        }
    }

    fn append(&mut self, b: &mut Builder, scope: &mut Scope<'_>, words: &[Id]) -> Id {
        if !self.buffer.is_some() {
            let slot = scope.module.slot(ModuleBuffer::Printf);
            self.buffer = storage_buffer(b, slot, 4);
            scope
                .module
                .describe_once(ClspvReflection::PrintfBufferStorageBuffer, &[slot[0], slot[1], BUFFER_BYTES]);
        }
        scope.kernel.prints = true;
        let [zero, device, count] = [0, Reach::Device.0, words.len() as u32].map(|it| b.u32_constant(it));
        let word = b.ty(zero);
        let counter = element(b, self.buffer, word, &[zero, zero]);
        let start = b.apply(Op::AtomicIAdd, word, &[counter, device, zero, count]);
        let fits = b.compare(Op::ULessThan, start, (BUFFER_BYTES / 4).saturating_sub(words.len() as u32));
        let failure = b.all_ones(word);
        b.when(fits, failure, |b| {
            for (&value, position) in words.iter().zip(1..) {
                let index = b.add(start, position);
                let place = element(b, self.buffer, word, &[zero, index]);
                b.apply(Op::Store, Id::NONE, &[place, value]);
            }
            zero
        })
    }
}

fn text(b: &mut Builder, scope: &Scope<'_>, pointer: Id) -> Result<String> {
    let text = string_at(b, pointer).filter(|text| text.len() <= MAX_TEXT);
    text.ok_or_else(|| scope.origins.refuse(b, "a `printf` of a string that is not a literal"))
}

/// Appends the words of a value, as it would lie in memory.
fn pack(b: &mut Builder, value: Id, words: &mut Vec<Id>) {
    let value = if b.is_pointer(b.ty(value)) { b.address(value) } else { value };
    let (ty, word, first) = (b.ty(value), b.int_type(32), words.len());
    let (size, width) = (b.layout(ty).size as usize, b.width(ty));
    words.resize(first + size.div_ceil(4), b.u32_constant(0));
    for (lane, index) in b.lanes(value).into_iter().zip(0..) {
        let bits = b.bits_of(lane);
        for low in (0..width).step_by(32) {
            let (piece, at) = (b.lshr(bits, low), index * width + low);
            let piece = b.resize(piece, word);
            let piece = b.shl(piece, at % 32);
            let slot = &mut words[first + at as usize / 32];
            *slot = b.or(*slot, piece);
        }
    }
}
