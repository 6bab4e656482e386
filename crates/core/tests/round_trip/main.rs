//! Seeded properties of the assembler, the disassembler and the flat view.

mod generate;

use rand_xoshiro::Xoshiro256PlusPlus;
use rand_xoshiro::rand_core::{RngCore, SeedableRng};
use spirel_core::Location;
use spirel_core::binary::{Binary, DEFAULT_MAX_ID_BOUND, Header};
use spirel_core::grammar::Op;
use spirel_core::text::{
    AssembleOptions, DisassembleOptions, Input, assemble, assemble_bytes, disassemble, disassemble_bytes,
};

use self::generate::{Module, number_types};

struct Rng(Xoshiro256PlusPlus);

impl Rng {
    fn new(seed: u64) -> Rng {
        Rng(Xoshiro256PlusPlus::seed_from_u64(seed))
    }

    /// Often with long runs of equal bits, where the edge cases are.
    fn word(&mut self) -> u32 {
        let (word, run) = (self.0.next_u32(), u32::MAX >> self.below(32));
        *self.pick(&[word, word & run, word | run, word & !run, word | !run])
    }

    fn below(&mut self, limit: usize) -> usize {
        self.0.next_u32() as usize % limit
    }

    fn pick<'a, T>(&mut self, items: &'a [T]) -> &'a T {
        &items[self.below(items.len())]
    }

    /// Any options that keep the text readable by the assembler, and in order.
    fn layout(&mut self) -> DisassembleOptions {
        let [no_header, no_indent, nested_indent, offsets, comment] = [(); 5].map(|()| self.below(2) == 0);
        DisassembleOptions { no_header, no_indent, nested_indent, offsets, comment, ..Default::default() }
    }
}

fn preserving() -> AssembleOptions {
    AssembleOptions { preserve_numeric_ids: true, ..Default::default() }
}

fn text_of(words: &[u32], options: &DisassembleOptions) -> Vec<u8> {
    disassemble_bytes(&Binary::parse(words).unwrap(), options).unwrap()
}

#[track_caller]
fn assert_lossless(words: &[u32], layout: DisassembleOptions) -> String {
    let text = text_of(words, &DisassembleOptions { raw_id: true, ..layout });
    let (again, text) = (assemble_bytes(&text, &preserving()), String::from_utf8_lossy(&text).into_owned());
    let again = again.unwrap_or_else(|error| panic!("{error} in\n{text}"));
    assert!(again[Header::LEN..] == words[Header::LEN..], "the words changed in\n{text}");
    text
}

#[test]
fn every_opcode_survives_raw_text() {
    for seed in 0..20 {
        let mut rng = Rng::new(seed);
        let words = Module::with_ops(&mut rng, Op::all());
        assert_lossless(&words, rng.layout());
    }
}

#[test]
fn enumerants_and_extended_instructions_survive_raw_text() {
    let ops = [Op::ExtInst, Op::ExtInst, Op::Decorate, Op::ExecutionMode, Op::Switch, Op::SpecConstantOp];
    let mut rng = Rng::new(1);
    let words = Module::with_ops(&mut rng, ops.into_iter().cycle().take(20_000));
    assert_lossless(&words, rng.layout());
}

#[test]
fn friendly_names_stand_for_the_same_ids() {
    for seed in 0..10 {
        let mut rng = Rng::new(seed);
        let ops = Op::all().chain([Op::Name; 200]);
        let words = Module::with_ops(&mut rng, ops);
        let renumbered = |raw_id| {
            let text = text_of(&words, &DisassembleOptions { raw_id, ..Default::default() });
            assemble_bytes(&text, &AssembleOptions::default()).unwrap()
        };
        assert!(renumbered(false) == renumbered(true), "seed {seed}");
    }
}

#[test]
fn every_float_has_a_literal() {
    let mut rng = Rng::new(2);
    for (op, declaration) in number_types().filter(|&(op, _)| op == Op::TypeFloat) {
        let mut module = Module::default();
        let ty = module.define(op, None, &declaration);
        for count in 0..1 << declaration[0].min(16) {
            let value = match declaration[0] {
                64 => vec![rng.word(), rng.word()],
                32 => vec![rng.word()],
                _ => vec![count],
            };
            module.define(Op::Constant, Some(ty), &value);
        }
        let text = assert_lossless(&module.finish(), DisassembleOptions::default());
        assert!(!text.contains('!'), "{declaration:?} needed raw words");
    }
}

#[test]
fn every_form_of_a_binary_reads_alike() {
    let words = Module::with_ops(&mut Rng::new(3), Op::all().take(60));
    let little: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    let big: Vec<u8> = words.iter().flat_map(|word| word.to_be_bytes()).collect();
    let mut forms: Vec<String> = vec![words.iter().map(|word| format!("{word:#x},\n")).collect()];
    for bytes in [&little, &big] {
        forms.push(bytes.iter().map(|byte| format!("{byte:02X}")).collect());
        forms.push(bytes.iter().map(|byte| format!("x{byte:x} ")).collect());
    }
    for form in forms.into_iter().map(String::into_bytes).chain([little, big]) {
        assert!(Input::new(form).binary().unwrap().unwrap()[..] == words);
    }
}

#[test]
fn a_damaged_binary_is_refused_or_shown() {
    let all: Vec<Op> = Op::all().collect();
    let flow = [Op::Label, Op::Label, Op::Branch, Op::LoopMerge, Op::Switch, Op::FunctionEnd, Op::Constant];
    let mut shown = 0;
    for seed in 0..3000 {
        let mut rng = Rng::new(seed);
        let ops: Vec<Op> = (0..30).map(|at| *rng.pick(if at % 3 == 0 { &all } else { &flow[..] })).collect();
        let mut words = Module::with_ops(&mut rng, ops.into_iter());
        for _ in 0..=rng.below(3) {
            let at = rng.below(words.len());
            match rng.below(8) {
                0 => words.truncate(at + 1),
                1 => words[at] = rng.word(),
                2 => words[at] = rng.below(60) as u32,
                _ => words[at] ^= 1 << rng.below(32),
            }
        }
        let Ok(binary) = Binary::parse(&words) else { continue };
        assert!(binary.header().bound <= DEFAULT_MAX_ID_BOUND);
        let options =
            DisassembleOptions { reorder_blocks: true, handle_unknown_opcodes: true, ..rng.layout() };
        match disassemble(&binary, &options) {
            Ok(text) => shown += usize::from(text.matches("Op").count() >= binary.insts().len()),
            Err(error) => assert!(matches!(*error.location(), Location::Word(at) if at < words.len())),
        }
    }
    assert!(shown > 500, "only {shown} were shown whole");
}

#[test]
fn an_error_in_damaged_text_points_into_it() {
    let all: Vec<Op> = Op::all().collect();
    let scraps =
        ["", "\"", "\\", "!", "!1", "%", " = ", "|", ";", "(", "OpUnknown(", "-", "0x1p", "\u{e9}", "\0"];
    for seed in 0..1500 {
        let mut rng = Rng::new(seed);
        let ops = [*rng.pick(&all), Op::Constant, Op::Switch, Op::ExtInst, Op::Decorate, Op::SpecConstantOp];
        let mut text = text_of(&Module::with_ops(&mut rng, ops.into_iter()), &rng.layout());
        let at = text.len() - 1 - rng.below(300);
        text.splice(at..(at + rng.below(6)).min(text.len()), rng.pick(&scraps).bytes());
        if let Err(error) = assemble_bytes(&text, &preserving()) {
            let inside =
                matches!(error.location(), Location::Text(range) if text.get(range.clone()).is_some());
            assert!(inside, "seed {seed}: {error}");
        }
    }
}

/// A search for a free suffix that started afresh each time would take hours here.
#[test]
fn many_equal_names_are_told_apart() {
    let source: String = (0..100_000).map(|id| format!("OpName %{id} \"x\"\n")).collect();
    let words = assemble(&source, &AssembleOptions::default()).unwrap();
    assert!(text_of(&words, &DisassembleOptions::default()).ends_with(b"OpName %x_99998 \"x\"\n"));
}

#[test]
fn names_cannot_grow_exponentially() {
    let source: String = (2..200).map(|id| format!("%{id} = OpTypeArray %{0} %{0}\n", id - 1)).collect();
    let words = assemble(&source, &preserving()).unwrap();
    assert!(text_of(&words, &DisassembleOptions::default()).len() < 4 << 20);
}

#[test]
fn an_instruction_cannot_outgrow_its_word_count() {
    let members = |count| format!("%s = OpTypeStruct{}", " %m".repeat(count));
    assert_eq!(assemble(&members(65533), &preserving()).unwrap()[Header::LEN] >> 16, 65535);
    assert_eq!(assemble(&members(65534), &preserving()).unwrap_err().code(), "instruction-too-long");
}
