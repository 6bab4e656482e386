//! Completes a short source to all the lines of a module.

use std::collections::{BTreeMap, HashSet};

use spirel_core::effects::is_terminator;
use spirel_core::grammar::Op;
use spirel_core::{TargetEnv, Version};

use super::line::{Line, Section};
use super::prelude;

#[derive(Default)]
struct Draft {
    sections: BTreeMap<Section, Vec<Line>>,
    /// The supplied code, which goes at the start of `%main`.
    prologue: Vec<Line>,
    /// The ids that the source defines.
    written: HashSet<String>,
    supplied: HashSet<String>,
    outputs: u32,
}

/// The lines, and the ids whose definitions were supplied.
pub(super) fn module(short: &str, env: TargetEnv, stage: &str) -> (Vec<Line>, HashSet<String>) {
    let lines = Line::all(short);
    let has = |op| lines.iter().any(|line| line.op() == op);
    let written = lines.iter().filter_map(Line::result).map(Into::into).collect();
    let mut draft = Draft { written, ..Draft::default() };
    let wraps_main = !draft.written.contains("%main")
        && (!has(Op::EntryPoint) || lines.iter().flat_map(Line::ids).any(|id| id == "%main"));
    if wraps_main {
        draft.supplied.extend(["%main", "%entry"].map(Into::into));
    }
    if !has(Op::MemoryModel) {
        draft.add("OpCapability Shader\nOpMemoryModel Logical GLSL450");
    }

    // Only declarations depend on their order. They come first, so that what is supplied can use them.
    let mut placed = sort(&lines);
    placed.sort_by_key(|&(section, _)| section != Section::Globals);
    for (section, line) in placed {
        draft.supply_for(line);
        draft.section(section).push(line.clone());
    }
    if wraps_main {
        draft.wrap_main();
    }
    assert!(draft.prologue.is_empty(), "`{}` is supplied only in a bare %main", draft.prologue[0]);
    if !has(Op::EntryPoint) {
        draft.add_entry_point(env, stage);
    }
    (draft.sections.into_values().flatten().collect(), draft.supplied)
}

fn sort(lines: &[Line]) -> Vec<(Section, &Line)> {
    let (mut in_function, mut latest) = (false, Section::Globals);
    let mut place = |line: &Line| {
        let section = if in_function { Section::Functions } else { line.section().unwrap_or(latest) };
        in_function = (in_function || line.op() == Op::Function) && line.op() != Op::FunctionEnd;
        if section >= Section::Functions {
            latest = section;
        }
        section
    };
    lines.iter().map(|line| (place(line), line)).collect()
}

impl Draft {
    fn section(&mut self, section: Section) -> &mut Vec<Line> {
        self.sections.entry(section).or_default()
    }

    fn add(&mut self, text: &str) {
        Line::all(text).into_iter().for_each(|line| self.add_line(line));
    }

    fn add_line(&mut self, line: Line) {
        match line.section().unwrap_or(Section::Globals) {
            Section::Main => self.prologue.push(line),
            section => self.section(section).push(line),
        }
    }

    /// Defines the ids that `user` lacks, each after those that it needs in turn. One that the prelude does
    /// not know stays undefined, which a test of bad input may intend.
    fn supply_for(&mut self, user: &Line) {
        let mut pending = vec![vec![user.clone()]];
        while let Some(top) = pending.last() {
            let is_lacking = |&id: &&str| !self.written.contains(id) && !self.supplied.contains(id);
            let found = top[0].ids().filter(is_lacking).find_map(prelude::define);
            if let Some(lines) = found {
                self.supplied.extend(lines[0].result().map(Into::into));
                pending.push(lines);
            } else if let Some(lines) = pending.pop().filter(|_| !pending.is_empty()) {
                if lines[0].storage_class() == Some("Output") {
                    self.add(&format!("OpDecorate {} Location {}", lines[0].0[0], self.outputs));
                    self.outputs += 1;
                }
                lines.into_iter().for_each(|line| self.add_line(line));
            }
        }
    }

    fn wrap_main(&mut self) {
        let mut main = Line::all("%main = OpFunction %void None %fn_void\n%entry = OpLabel");
        self.supply_for(&main[0]);
        let mut body = std::mem::take(self.section(Section::Main));
        body.retain(|line| *line != main[1]);
        let variables = body.iter().rposition(|line| line.storage_class().is_some()).map_or(0, |at| at + 1);
        body.splice(variables..variables, self.prologue.drain(..));
        if !body.last().is_some_and(|line| is_terminator(line.op())) {
            body.push(Line::new("OpReturn"));
        }
        main.extend(body.into_iter().chain([Line::new("OpFunctionEnd")]));
        *self.section(Section::Main) = main;
    }

    fn add_entry_point(&mut self, env: TargetEnv, stage: &str) {
        let is_listed = |class| env.spirv >= Version::V1_4 || matches!(class, "Input" | "Output");
        let globals = self.section(Section::Globals).iter();
        let listed = globals.filter(|line| line.storage_class().is_some_and(is_listed));
        let interface: Vec<String> = listed.filter_map(Line::result).map(Into::into).collect();
        self.add(&format!("OpEntryPoint {stage} %main \"main\" {}", interface.join(" ")));
        self.add(match stage {
            "Fragment" => "OpExecutionMode %main OriginUpperLeft",
            "GLCompute" => "OpExecutionMode %main LocalSize 4 1 1",
            _ => "",
        });
    }
}
