//! Answers a ray stage's traces, calls and reports from what its job scripts, as the interpreter does.
//!
//! A script is a list of values, which are taken in turn or by ray. Its length depends on the job, and the shader is
//! compiled only once. So a table at [`log::END`] gives the number of values of each script, and the word where they start.

use std::collections::BTreeMap;

use spirel_core::binary::Inst;
use spirel_core::grammar::{BuiltIn, Op};
use spirel_run::{Data, Interface, Job, Key, Port, Role, RunError, Stage};

use super::editor::Editor;
use super::log;
use super::packing::Packing;

const T_MIN: Key = Key::Input(Port::BuiltIn(BuiltIn::RayTminKHR));
const T_MAX: Key = Key::Input(Port::BuiltIn(BuiltIn::RayTmaxKHR));

/// The bits of a NaN, which is never the distance of an accepted hit.
const NO_HIT: u32 = u32::MAX;

/// The scripts that every ray stage has, by position. Those of its replies follow.
#[derive(Clone, Copy)]
enum Fixed {
    Accepted,
    TMin,
    TMax,
}

const FIRST_REPLY: u32 = Fixed::TMax as u32 + 1;

fn replies(interface: &Interface) -> impl Iterator<Item = Packing<'_>> {
    let resources = interface.resources.iter().filter(|resource| resource.role == Role::Reply);
    resources.map(|reply| Packing::new(interface, reply))
}

/// The first word of the buffer after the table.
pub(super) fn table_end(interface: &Interface) -> u32 {
    log::END + 2 * (FIRST_REPLY + replies(interface).count() as u32)
}

/// Appends each script of `job` to the `words` of the whole buffer, and enters it in the table.
pub(super) fn write(interface: &Interface, job: &Job, words: &mut Vec<u32>) {
    let bytes = |key| job.resources.get(&key).map_or(&[][..], Data::bytes);
    let floats = |key| Vec::from_iter(bytes(key).chunks_exact(4).map(bytemuck::pod_read_unaligned::<u32>));
    let fixed = [
        (job.hits.iter().map(|hit| hit.accepted.into()).collect(), 1),
        (floats(T_MIN), f32::NEG_INFINITY.to_bits()),
        (floats(T_MAX), f32::INFINITY.to_bits()),
    ];
    let fixed = fixed.map(|(given, default)| if given.is_empty() { vec![default] } else { given });
    let replies = replies(interface).map(|reply| {
        let (values, mut packed) = (bytes(reply.resource.key).chunks_exact(reply.size.max(1)), Vec::new());
        values.clone().for_each(|value| reply.pack(value, &mut packed));
        (values.len(), packed)
    });
    let all = fixed.into_iter().map(|values| (values.len(), values)).chain(replies);
    for (row, (count, values)) in (log::END as usize..).step_by(2).zip(all) {
        (words[row], words[row + 1]) = (count as u32, words.len() as u32);
        words.extend(values);
    }
}

/// The variables and functions by which a shader reads its scripts.
pub(super) struct Scripts<'a> {
    interface: &'a Interface,
    buffer: u32,
    /// The function that gives each variable its next reply.
    repliers: BTreeMap<u32, u32>,
    /// In an intersection shader, the variables that count its reports and that hold the closest accepted distance.
    reports: Option<[u32; 2]>,
}

impl<'a> Scripts<'a> {
    pub fn new(editor: &mut Editor<'_, '_>, buffer: u32, interface: &'a Interface) -> Result<Self, RunError> {
        let reports = (interface.stage == Stage::Intersection)
            .then(|| [0, NO_HIT].map(|first| editor.private_word(first)));
        let mut scripts = Scripts { interface, buffer, repliers: BTreeMap::new(), reports };
        let mut turns = BTreeMap::new();
        for (script, reply) in (FIRST_REPLY..).zip(replies(interface)) {
            let turn = *turns.entry(reply.resource.key).or_insert_with(|| editor.private_word(0));
            scripts.repliers.insert(reply.resource.id, editor.begin_function());
            let ([count, _], zero) = (scripts.row(editor, script), editor.constant(0));
            let has_replies = editor.test(Op::INotEqual, &[count, zero]);
            let open = editor.begin_if(has_replies);
            let turn = take_turn(editor, turn);
            let start = scripts.find(editor, script, turn, reply.length());
            reply.fill(editor, None, buffer, start)?;
            editor.end_loop(open);
            editor.end_function();
        }
        Ok(scripts)
    }

    /// The number of a script's values, and where they start.
    fn row(&self, editor: &mut Editor<'_, '_>, script: u32) -> [u32; 2] {
        let row = editor.constant(log::END + 2 * script);
        [0, 1].map(|column| editor.load_word(self.buffer, row, column))
    }

    /// Where the value of this `turn` starts, if each has `length` words. After the last comes the first.
    fn find(&self, editor: &mut Editor<'_, '_>, script: u32, turn: u32, length: u32) -> u32 {
        let ([count, start], length) = (self.row(editor, script), editor.constant(length));
        let position = editor.word(Op::UMod, &[turn, count]);
        editor.multiply_add(position, length, start)
    }

    fn word(&self, editor: &mut Editor<'_, '_>, script: Fixed, turn: u32) -> u32 {
        let start = self.find(editor, script as u32, turn, 1);
        editor.load_word(self.buffer, start, 0)
    }

    /// Writes the code that stands for a trace or a call which passes `variable`.
    pub fn reply(&self, editor: &mut Editor<'_, '_>, variable: u32) {
        editor.call(self.repliers[&variable]);
    }

    /// Writes the code that stands for an `OpReportIntersectionKHR`. `ray` is the number of the ray in the job.
    pub fn accept(&self, editor: &mut Editor<'_, '_>, report: Inst<'_>, ray: u32) {
        let ([turn, closest], t) = (self.reports.expect("only that stage reports"), report.operands()[0]);
        let (float, [zero, no_hit]) =
            (editor.ty(Op::TypeFloat, &[32]), [0, NO_HIT].map(|number| editor.constant(number)));
        let [least, greatest] = [Fixed::TMin, Fixed::TMax].map(|script| self.word(editor, script, ray));
        let before = editor.word(Op::Load, &[closest]);
        let is_first = editor.test(Op::IEqual, &[before, no_hit]);
        let greatest = editor.word(Op::Select, &[is_first, greatest, before]);
        let [least, greatest] = [least, greatest].map(|bits| editor.compute(Op::Bitcast, float, &[bits]));

        let turn = take_turn(editor, turn);
        let allowed = self.word(editor, Fixed::Accepted, turn);
        let mut is_accepted = editor.test(Op::INotEqual, &[allowed, zero]);
        for pair in [[least, t], [t, greatest]] {
            let is_in_order = editor.test(Op::FOrdLessThanEqual, &pair);
            is_accepted = editor.test(Op::LogicalAnd, &[is_accepted, is_in_order]);
        }
        editor.perform(Op::CopyObject, &[report.words[1], report.words[2], is_accepted]);

        let end = editor.compute(Op::Select, float, &[is_accepted, t, greatest]);
        let bits = editor.word(Op::Bitcast, &[end]);
        editor.perform(Op::Store, &[closest, bits]);
        for input in self.interface.resources.iter().filter(|resource| resource.key == T_MAX) {
            editor.perform(Op::Store, &[input.id, end]);
        }
    }
}

/// Gives the value of a counter, and adds one to it.
fn take_turn(editor: &mut Editor<'_, '_>, counter: u32) -> u32 {
    let (turn, one) = (editor.word(Op::Load, &[counter]), editor.constant(1));
    let next = editor.word(Op::IAdd, &[turn, one]);
    editor.perform(Op::Store, &[counter, next]);
    turn
}
