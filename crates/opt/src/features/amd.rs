//! Replaces three of AMD's extensions by what Khronos has since standardised.

use spirel_core::Result;
use spirel_core::grammar::{
    AmdGcnShader as Gcn, AmdShaderBallot as Ballot, AmdTrinaryMinMax as Trinary, BuiltIn, Capability, Class,
    Decoration, ExecutionModel, ExtSet, Extension, Glsl, Op, Scope, StorageClass,
};
use spirel_core::scalar::ScalarType;
use spirel_ir::{Id, Module, Operands};

use crate::edit::{self, Builder};
use crate::pass_context::PassContext;

const GROUP_OPERATIONS: [(Op, Op); 8] = [
    (Op::GroupIAddNonUniformAMD, Op::GroupNonUniformIAdd),
    (Op::GroupFAddNonUniformAMD, Op::GroupNonUniformFAdd),
    (Op::GroupUMinNonUniformAMD, Op::GroupNonUniformUMin),
    (Op::GroupSMinNonUniformAMD, Op::GroupNonUniformSMin),
    (Op::GroupFMinNonUniformAMD, Op::GroupNonUniformFMin),
    (Op::GroupUMaxNonUniformAMD, Op::GroupNonUniformUMax),
    (Op::GroupSMaxNonUniformAMD, Op::GroupNonUniformSMax),
    (Op::GroupFMaxNonUniformAMD, Op::GroupNonUniformFMax),
];

/// For floats, unsigned and signed integers, which is the order within each three of the trinary set.
const MIN_MAX_CLAMP: [[Glsl; 3]; 3] = [
    [Glsl::FMin, Glsl::FMax, Glsl::FClamp],
    [Glsl::UMin, Glsl::UMax, Glsl::UClamp],
    [Glsl::SMin, Glsl::SMax, Glsl::SClamp],
];

/// What the new code needs declared.
#[derive(Default)]
struct Needs {
    capabilities: Vec<Capability>,
    inputs: Vec<Id>,
}

pub(crate) fn to_khronos(pcx: &mut PassContext<'_>) -> Result<bool> {
    let (module, mut needs) = (&mut *pcx.module, Needs::default());
    edit::rewrite_code(module, |code, id| {
        let args: Vec<Id> = code.arena.args(id).skip(1).collect();
        let ty = code.arena.ty(id);
        match (code.arena.extended(id), &args[..]) {
            (Some((ExtSet::AmdTrinaryMinMax, number)), &[a, b, c]) => trinary(code, number, ty, [a, b, c]),
            (Some((ExtSet::AmdGcnShader, number)), &[]) if Gcn(number) == Gcn::TimeAMD => {
                needs.capabilities.push(Capability::ShaderClockKHR);
                let scope = code.arena.u32_constant(Scope::Subgroup.0);
                code.op(Op::ReadClockKHR, ty, &[scope]);
            }
            (Some((ExtSet::AmdGcnShader, number)), &[direction]) => {
                cube_face(code, Gcn(number), ty, direction)
            }
            (Some((ExtSet::AmdShaderBallot, number)), [_, ..]) => {
                needs.ballot(code, Ballot(number), ty, &args)
            }
            _ => {
                if let Some(&(_, op)) = GROUP_OPERATIONS.iter().find(|row| row.0 == code.arena.op(id)) {
                    needs.capabilities.push(Capability::GroupNonUniformArithmetic);
                    code.arena.rewrite(id, op, &Operands::from_slice(code.arena.operands(id)));
                }
                return true;
            }
        }
        code.adopt_last();
        true
    });

    let uses_subgroups =
        needs.capabilities.iter().any(|&capability| capability != Capability::ShaderClockKHR);
    if uses_subgroups {
        super::require_1_3(module, pcx.env, "what replaces AMD's ballot instructions")?;
    }
    let before = module.preamble.clone();
    needs.declare(module);
    remove_extensions(module);
    Ok(module.preamble != before)
}

fn remove_extensions(module: &mut Module) {
    edit::remove_extension(module, Extension::SPV_AMD_gcn_shader);
    edit::remove_extension(module, Extension::SPV_AMD_shader_trinary_minmax);
    // In a shader, the extension is also what allows the group instructions of kernels.
    let arena = &module.arena;
    let needs_groups = |op: Op| {
        op.class() == Some(Class::Group)
            && op.entry().is_some_and(|entry| entry.capabilities().contains(&Capability::Groups))
    };
    if !edit::all_insts(module).any(|id| needs_groups(arena.op(id)))
        && edit::remove_extension(module, Extension::SPV_AMD_shader_ballot)
    {
        let arena = &module.arena;
        module.preamble.retain(|&id| {
            arena.op(id) != Op::Capability || arena.literal(id, 0) != Some(Capability::Groups.0)
        });
    }
}

fn trinary(code: &mut Builder<'_>, number: u32, ty: Id, [a, b, c]: [Id; 3]) {
    let position = number.saturating_sub(Trinary::FMin3AMD.0) as usize;
    let [min, max, clamp] = MIN_MAX_CLAMP[position % 3];
    if let Some(&inst) = [min, max].get(position / 3) {
        let first = code.glsl(inst, ty, &[a, b]);
        code.glsl(inst, ty, &[first, c]);
    } else {
        let [low, high] = [min, max].map(|inst| code.glsl(inst, ty, &[b, c]));
        code.glsl(clamp, ty, &[a, low, high]);
    }
}

/// The face of a cube map that a direction points at, or the coordinates on that face, by Vulkan's table of face
/// selection.
fn cube_face(code: &mut Builder<'_>, inst: Gcn, ty: Id, direction: Id) {
    let (float, truth) = (code.arena.lane_type(ty), code.arena.bool_type());
    let number =
        |code: &mut Builder<'_>, value: f32| code.arena.scalar_constant(float, value.to_bits().into());
    let (axes, zero) = ([0, 1, 2].map(|lane| code.extract(direction, lane)), number(code, 0.0));
    let sizes = axes.map(|axis| code.glsl(Glsl::FAbs, float, &[axis]));
    let is_negative = axes.map(|axis| code.op(Op::FOrdLessThan, truth, &[axis, zero]));
    let larger = code.glsl(Glsl::FMax, float, &[sizes[0], sizes[1]]);
    let is_z = code.op(Op::FOrdGreaterThanEqual, truth, &[sizes[2], larger]);
    let is_y = code.op(Op::FOrdGreaterThanEqual, truth, &[sizes[1], sizes[0]]);
    // Chooses among values for the faces +X, -X, +Y, -Y, +Z and -Z.
    let by_face = |code: &mut Builder<'_>, values: [Id; 6]| {
        let [x, y, z] = [0, 1, 2].map(|axis| {
            code.op(Op::Select, float, &[is_negative[axis], values[2 * axis + 1], values[2 * axis]])
        });
        let other = code.op(Op::Select, float, &[is_y, y, x]);
        code.op(Op::Select, float, &[is_z, z, other])
    };
    if inst == Gcn::CubeFaceIndexAMD {
        let faces = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0].map(|face| number(code, face));
        by_face(code, faces);
        return;
    }
    let ([x, _, z], [minus_x, minus_y, minus_z]) =
        (axes, axes.map(|axis| code.op(Op::FNegate, float, &[axis])));
    let (major, half) = (code.glsl(Glsl::FMax, float, &[larger, sizes[2]]), number(code, 0.5));
    let width = code.op(Op::FAdd, float, &[major, major]);
    let place =
        [[minus_z, z, x, x, x, minus_x], [minus_y, minus_y, z, minus_z, minus_y, minus_y]].map(|values| {
            let along = by_face(code, values);
            let share = code.op(Op::FDiv, float, &[along, width]);
            code.op(Op::FAdd, float, &[share, half])
        });
    code.op(Op::CompositeConstruct, ty, &place);
}

/// `yes` or `no`, which may be vectors, by one condition.
fn select(code: &mut Builder<'_>, mut condition: Id, yes: Id, no: Id) {
    let ty = code.arena.ty(yes);
    if let Some(lanes) = code.arena.lane_count(ty) {
        let truths = code.arena.vector_type(code.arena.ty(condition), lanes);
        condition = code.op(Op::CompositeConstruct, truths, &vec![condition; lanes as usize]);
    }
    code.op(Op::Select, ty, &[condition, yes, no]);
}

impl Needs {
    fn input(&mut self, code: &mut Builder<'_>, built_in: BuiltIn, ty: Id) -> Id {
        let arena = &mut *code.arena;
        let found = arena.globals().iter().copied().find(|&id| edit::built_in(arena, id) == Some(built_in));
        let variable = found.unwrap_or_else(|| {
            let pointer = arena.pointer_type(StorageClass::Input, ty);
            let variable = arena.create(Op::Variable, pointer, &[StorageClass::Input.0.into()]);
            arena.push_global(variable);
            edit::set_decoration(arena, variable, Decoration::BuiltIn, built_in.0);
            variable
        });
        self.inputs.push(variable);
        code.load(variable)
    }

    fn ballot(&mut self, code: &mut Builder<'_>, inst: Ballot, ty: Id, args: &[Id]) {
        let (uint, truth) = (code.arena.scalar_type(ScalarType::Int(32)), code.arena.bool_type());
        let mask_type = code.arena.vector_type(uint, 4);
        self.capabilities.push(Capability::GroupNonUniformBallot);
        if inst == Ballot::MbcntAMD {
            // Vulkan counts bits only in 32-bit words.
            let below = self.input(code, BuiltIn::SubgroupLtMask, mask_type);
            let is_wide = code.arena.literal(code.arena.ty(args[0]), 0) == Some(64);
            let pair = code.arena.vector_type(uint, 2);
            let zero = code.arena.u32_constant(0);
            let words = if is_wide {
                code.op(Op::Bitcast, pair, &[args[0]])
            } else {
                code.op(Op::CompositeConstruct, pair, &[args[0], zero])
            };
            let counts = [0, 1].map(|word| {
                let both = [below, words].map(|mask| code.extract(mask, word));
                let common = code.op(Op::BitwiseAnd, uint, &both);
                code.op(Op::BitCount, uint, &[common])
            });
            code.op(Op::IAdd, ty, &counts);
            return;
        }
        let own = self.input(code, BuiltIn::SubgroupLocalInvocationId, uint);
        let source = match (inst, args) {
            (Ballot::WriteInvocationAMD, &[input, written, invocation]) => {
                let is_chosen = code.op(Op::IEqual, truth, &[own, invocation]);
                return select(code, is_chosen, written, input);
            }
            (Ballot::SwizzleInvocationsAMD, &[_, offsets]) => {
                let three = code.arena.u32_constant(3);
                let place = code.op(Op::BitwiseAnd, uint, &[own, three]);
                let quad = code.op(Op::BitwiseXor, uint, &[own, place]);
                let offset = code.op(
                    Op::VectorExtractDynamic,
                    code.arena.lane_type(code.arena.ty(offsets)),
                    &[offsets, place],
                );
                code.op(Op::IAdd, uint, &[quad, offset])
            }
            _ => {
                // The masks work within each 32 invocations.
                let ([and, or, xor], group) = (
                    [0, 1, 2].map(|lane| code.extract(args[args.len() - 1], lane)),
                    code.arena.u32_constant(!31),
                );
                let and = code.op(Op::BitwiseOr, uint, &[and, group]);
                [(Op::BitwiseAnd, and), (Op::BitwiseOr, or), (Op::BitwiseXor, xor)]
                    .into_iter()
                    .fold(own, |index, (op, mask)| code.op(op, uint, &[index, mask]))
            }
        };
        // An inactive invocation gives zero.
        self.capabilities.push(Capability::GroupNonUniformShuffle);
        let (scope, always, zero) =
            (code.arena.u32_constant(Scope::Subgroup.0), code.arena.bool_constant(true), code.arena.zero(ty));
        let active = code.op(Op::GroupNonUniformBallot, mask_type, &[scope, always]);
        let is_set = code.op(Op::GroupNonUniformBallotBitExtract, truth, &[scope, active, source]);
        // A small subgroup lacks the invocation, and its bit is then undefined.
        let last = code.op(Op::GroupNonUniformBallotFindMSB, uint, &[scope, active]);
        let (exists, never) =
            (code.op(Op::ULessThanEqual, truth, &[source, last]), code.arena.bool_constant(false));
        let is_active = code.op(Op::Select, truth, &[exists, is_set, never]);
        let value = code.op(Op::GroupNonUniformShuffle, ty, &[scope, args[0], source]);
        select(code, is_active, value, zero);
    }

    fn declare(&self, module: &mut Module) {
        self.capabilities.iter().for_each(|&capability| module.require(capability));
        if self.capabilities.contains(&Capability::ShaderClockKHR) {
            edit::add_extension(module, Extension::SPV_KHR_shader_clock);
        }
        for entry in edit::entry_points(module) {
            let (used, mut interface) = (module.reached_from([entry.function]), entry.interface.clone());
            for &input in self.inputs.iter().filter(|input| used.contains(input)) {
                if !interface.contains(&input) {
                    interface.push(input);
                }
                if entry.model == ExecutionModel::Fragment {
                    edit::decorate(&mut module.arena, input, Decoration::Flat);
                }
            }
            edit::set_interface(&mut module.arena, &entry, &interface);
        }
    }
}
