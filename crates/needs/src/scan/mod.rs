//! One pass over a module that collects its needs.
//!
//! This file collects the needs that the grammar states. Each other file applies one family of [`Rule`]s.

mod built_ins;
mod descriptors;
mod images;
mod numbers;
mod operations;
mod pointers;

use std::collections::BTreeSet;

use spirel_core::binary::{Binary, Inst, Operand};
use spirel_core::grammar::{
    AddressingModel, BuiltIn, Capability, Category, Class, GroupOperation, ImageOperands, Kind, MemoryModel,
    MemorySemantics, Op, Scope,
};
use spirel_core::view::View;
use spirel_core::{Result, Version};

pub(crate) use self::built_ins::is_free_until_used;
pub(crate) use self::images::Image;
use crate::{Feature, Force, Need, Needs, Requirement, Rule, Site, Subject};

/// What is known of the type or value that an instruction defines.
#[derive(Clone, Copy, Default)]
struct Marks {
    /// For a type, what it holds. For a value, what its type does.
    contents: numbers::Contents,
    /// Whether it is a variable that is a built-in, or a type that holds one.
    has_built_in: bool,
    /// Whether it is a pointer type that `OpTypeForwardPointer` announces.
    is_forward: bool,
    /// For a type, the pointer type in it that asks most of a variable that holds it.
    held_pointer: Option<u32>,
    /// The variable that a pointer leads into.
    root: Option<u32>,
    /// The kind of descriptor array from which a variable index took it.
    indexed: Option<descriptors::Descriptor>,
}

struct Scan<'a, 'b> {
    view: &'b View<'a, 'b>,
    /// The current instruction.
    inst: Inst<'a>,
    /// By the position of the instruction.
    marks: Vec<Marks>,
    addressing: AddressingModel,
    model: MemoryModel,
    needs: Needs,
    seen: BTreeSet<(Subject, Force)>,
}

pub(crate) fn run(binary: &Binary<'_>) -> Result<Needs> {
    let needs = Needs { list: Vec::new(), opaque: None };
    let Some(first) = binary.insts().next() else { return Ok(needs) };
    let mut scan = Scan {
        view: &View::new(binary),
        inst: first,
        marks: vec![Marks::default(); binary.insts().len()],
        addressing: AddressingModel::Logical,
        model: MemoryModel::GLSL450,
        needs,
        seen: BTreeSet::new(),
    };
    for inst in binary.insts() {
        scan.inst = inst;
        scan.instruction()?;
    }
    scan.needs.list.sort_unstable();
    Ok(scan.needs)
}

impl Scan<'_, '_> {
    fn is_kernel(&self) -> bool {
        self.model == MemoryModel::OpenCL
    }

    fn marks(&self, id: u32) -> Marks {
        self.view.binary.definition_index(id).map(|index| self.marks[index as usize]).unwrap_or_default()
    }

    fn own_marks(&mut self) -> &mut Marks {
        &mut self.marks[self.inst.index as usize]
    }

    fn add(&mut self, subject: Subject, requirement: Requirement, force: Force) {
        self.needs.list.push(Need { subject, requirement, force, site: self.inst.into() });
    }

    fn rule(&mut self, rule: Rule) {
        self.rule_with(rule, rule.row().force);
    }

    fn rule_with(&mut self, rule: Rule, force: Force) {
        if self.seen.insert((rule.into(), force)) {
            self.add(rule.into(), rule.row().requirement, force);
        }
    }

    fn rule_if(&mut self, applies: bool, rule: Rule) {
        if applies {
            self.rule(rule);
        }
    }

    fn feature(&mut self, feature: Feature) {
        let requirement = feature.requirement();
        if requirement == Requirement::NONE || !self.seen.insert((feature.into(), Force::Enforced)) {
            return;
        }
        self.add(feature.into(), requirement, Force::Enforced);
        // In these extensions, two capabilities in the grammar mean that both are needed.
        let is_pair = |capability: &Capability| {
            matches!(
                *capability,
                Capability::RayTracingMotionBlurNV | Capability::SubgroupAvcMotionEstimationINTEL
            )
        };
        if requirement.capabilities.len() == 2 && requirement.capabilities.iter().any(is_pair) {
            for capabilities in requirement.capabilities.chunks(1) {
                self.add(feature.into(), Requirement { capabilities, ..requirement }, Force::Stated);
            }
        }
    }

    /// An enumerant, or each flag of a mask.
    fn enumerants(&mut self, kind: Kind, word: u32) {
        if kind.category() == Category::BitEnum {
            kind.flags(word).flatten().for_each(|flag| self.feature(Feature::Enumerant(kind, flag.value())));
        } else {
            self.feature(Feature::Enumerant(kind, word));
        }
    }

    fn instruction(&mut self) -> Result<()> {
        let (inst, binary) = (self.inst, self.view.binary);
        match inst.op() {
            Op::Capability | Op::Extension => return Ok(()),
            Op::ConditionalCapabilityINTEL | Op::ConditionalExtensionINTEL => {
                self.needs.opaque.get_or_insert(Site::from(inst));
            }
            _ => {}
        }
        self.feature(Feature::Opcode(inst.op()));
        match binary.walk(inst, |operand| self.operand(operand)) {
            Ok(()) => {}
            Err(fault) if fault.is_unknown() => _ = self.needs.opaque.get_or_insert(Site::from(inst)),
            Err(fault) => return Err(fault.diagnose(inst)),
        }
        self.preamble();
        self.numbers();
        self.images();
        self.pointers();
        self.descriptors();
        self.built_ins();
        self.operations();
        Ok(())
    }

    fn preamble(&mut self) {
        match (self.inst.op(), self.inst.operands()) {
            (Op::MemoryModel, &[addressing, model]) => {
                (self.addressing, self.model) = (AddressingModel(addressing), MemoryModel(model));
                let has_graph = || self.view.binary.insts().any(|inst| inst.op() == Op::GraphEntryPointARM);
                self.rule_if(self.view.entry_points.is_empty() && !has_graph(), Rule::Library);
                self.rule_if(self.model == MemoryModel::Vulkan, Rule::VulkanModel);
                self.rule(Rule::Provisional);
            }
            (Op::ExtInstImport, _) => {
                let Some(import) = self.view.binary.import(self.inst.words[1]) else { return };
                self.rule_if(import.non_semantic, Rule::NonSemantic);
                // The sets that an extension adds bear its name, and may not be imported without it.
                if let Some(set) = import.set.filter(|set| set.import_name().starts_with("SPV_")) {
                    self.feature(Feature::Extended(set, set.table().entries()[0].value()));
                }
            }
            _ => {}
        }
    }

    fn operand(&mut self, Operand { kind, words }: Operand<'_>) {
        let word = words[0];
        match kind {
            Kind::IdRef => {
                self.number_operand(word);
                self.built_in_operand(word);
            }
            Kind::IdScope => self.scope(word),
            Kind::IdMemorySemantics => {
                let Some(semantics) = self.view.constant(word) else {
                    return self.rule(Rule::SpecializedScope);
                };
                // Compilers name counters in every full barrier, also for Vulkan, which has none.
                let counters = MemorySemantics::AtomicCounterMemory.0;
                self.rule_if(semantics & counters != 0, Rule::CounterMemory);
                let shaders_only = if self.is_kernel() { MemorySemantics::UniformMemory.0 } else { 0 };
                self.enumerants(Kind::MemorySemantics, semantics & !counters & !shaders_only);
            }
            Kind::LiteralExtInstInteger => {
                let import = self.view.binary.import(self.inst.operands()[0]);
                if let Some(set) = import.and_then(|import| import.set) {
                    self.feature(Feature::Extended(set, word));
                }
            }
            Kind::LiteralSpecConstantOpInteger => self.feature(Feature::Opcode(Op(word as u16))),
            Kind::BuiltIn if is_free_until_used(BuiltIn(word)) => {}
            Kind::GroupOperation if word <= GroupOperation::ExclusiveScan.0 => {
                self.rule(Rule::GroupScan);
                let alternatives = Feature::Opcode(self.inst.op()).requirement().capabilities;
                let is_subgroup = self.inst.op().class() == Some(Class::NonUniform);
                self.rule_if(is_subgroup && alternatives.len() > 1, Rule::GroupArithmetic);
            }
            Kind::ImageOperands => {
                self.enumerants(kind, word);
                self.image_operands(ImageOperands(word));
            }
            _ if matches!(kind.category(), Category::ValueEnum | Category::BitEnum) => {
                self.enumerants(kind, word)
            }
            _ => {}
        }
    }

    fn scope(&mut self, id: u32) {
        let is_vulkan_memory = self.model == MemoryModel::Vulkan && self.inst.op() != Op::ReadClockKHR;
        match self.view.constant(id) {
            Some(scope) => {
                self.enumerants(Kind::Scope, scope);
                let is_old = self.view.binary.header().version < Version::V1_3;
                self.rule_if(is_old && Scope(scope) == Scope::Subgroup, Rule::OldSubgroupScope);
                self.rule_if(is_vulkan_memory && Scope(scope) == Scope::Device, Rule::DeviceScope);
            }
            None => {
                self.rule(Rule::SpecializedScope);
                self.rule_if(is_vulkan_memory, Rule::SomeScope);
            }
        }
    }
}
