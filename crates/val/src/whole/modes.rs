//! Entry points and their execution modes (specification, sections 2.16.2 and 3.2.5).

use rustc_hash::FxHashSet;
use spirel_core::binary::decode_string;
use spirel_core::grammar::{Category, FPFastMathMode};

use super::Shader;
use super::decorations::fast_math;
use crate::message::any_of;
use crate::prelude::*;

const CODE: &str = "bad-execution-mode";
const GEOMETRY: Stages = stages!(Geometry);

table! {
    fn stages_of(ExecutionMode) -> Stages {
        Invocations InputPoints InputLines InputLinesAdjacency InputTrianglesAdjacency OutputLineStrip
        OutputTriangleStrip => GEOMETRY;
        OutputPoints => GEOMETRY.and(Stages::MESH);
        SpacingEqual SpacingFractionalEven SpacingFractionalOdd VertexOrderCw VertexOrderCcw PointMode Quads Isolines
            => Stages::TESSELLATION;
        Triangles => Stages::TESSELLATION.and(GEOMETRY);
        OutputVertices => Stages::TESSELLATION.and(GEOMETRY).and(Stages::MESH);
        OutputLinesEXT OutputTrianglesEXT OutputPrimitivesEXT => Stages::MESH;
        PixelCenterInteger OriginUpperLeft OriginLowerLeft EarlyFragmentTests DepthReplacing DepthGreater DepthLess
        DepthUnchanged NonCoherentColorAttachmentReadEXT NonCoherentDepthAttachmentReadEXT
        NonCoherentStencilAttachmentReadEXT PixelInterlockOrderedEXT PixelInterlockUnorderedEXT
        SampleInterlockOrderedEXT SampleInterlockUnorderedEXT ShadingRateInterlockOrderedEXT
        ShadingRateInterlockUnorderedEXT EarlyAndLateFragmentTestsAMD StencilRefUnchangedFrontAMD
        StencilRefGreaterFrontAMD StencilRefLessFrontAMD StencilRefUnchangedBackAMD StencilRefGreaterBackAMD
        StencilRefLessBackAMD RequireFullQuadsKHR PostDepthCoverage StencilRefReplacingEXT
        NonCoherentTileAttachmentReadQCOM => Stages::FRAGMENT;
        QuadDerivativesKHR => stages!(Fragment | GLCompute);
        TileShadingRateQCOM => stages!(GLCompute);
        LocalSizeHint LocalSizeHintId VecTypeHint ContractionOff => stages!(Kernel);
        LocalSize LocalSizeId => Stages::WORKGROUP.and(stages!(Kernel));
    }
}

macro_rules! choices {
    ($($stages:expr, $least:literal: $($mode:ident)+;)*) => { &[$(($stages, $least, &[$(ExecutionMode::$mode),+])),*] };
}

/// Groups of mutually exclusive modes, each with the least number that an entry point of those stages must have.
const CHOICES: &[(Stages, usize, &[ExecutionMode])] = choices! {
    Stages::FRAGMENT, 1: OriginUpperLeft OriginLowerLeft;
    Stages::FRAGMENT, 0: DepthGreater DepthLess DepthUnchanged;
    Stages::FRAGMENT, 0: PixelInterlockOrderedEXT PixelInterlockUnorderedEXT SampleInterlockOrderedEXT
        SampleInterlockUnorderedEXT ShadingRateInterlockOrderedEXT ShadingRateInterlockUnorderedEXT;
    Stages::FRAGMENT, 0: StencilRefUnchangedFrontAMD StencilRefLessFrontAMD StencilRefGreaterFrontAMD;
    Stages::FRAGMENT, 0: StencilRefUnchangedBackAMD StencilRefLessBackAMD StencilRefGreaterBackAMD;
    Stages::TESSELLATION, 0: SpacingEqual SpacingFractionalEven SpacingFractionalOdd;
    Stages::TESSELLATION, 0: Triangles Quads Isolines;
    Stages::TESSELLATION, 0: VertexOrderCw VertexOrderCcw;
    GEOMETRY, 1: InputPoints InputLines InputLinesAdjacency Triangles InputTrianglesAdjacency;
    GEOMETRY, 1: OutputPoints OutputLineStrip OutputTriangleStrip;
    stages!(MeshEXT), 1: OutputPoints OutputLinesEXT OutputTrianglesEXT;
    stages!(MeshEXT), 1: OutputVertices;
    stages!(MeshEXT), 1: OutputPrimitivesEXT;
};

/// Checks each mode by itself, and that entry points are distinct.
pub fn check_module(module: &Module<'_>, report: &mut Report) {
    let (mut names, mut modes) = (FxHashSet::default(), FxHashSet::default());
    let functions: FxHashSet<u32> = module.view.entry_points.iter().map(|entry| entry.function).collect();
    for inst in module.globals().take_while(|inst| !inst.is_type()) {
        let outcome = match inst.op {
            Op::EntryPoint if !names.insert((inst.word(0), decode_string(inst.words_from(2)))) => {
                Err(fault!("two entry points of one stage are named `{}`", decode_string(inst.words_from(2))))
            }
            op!(ExecutionMode | ExecutionModeId) => {
                let mode = ExecutionMode(inst.word(1));
                let is_per_type = matches!(
                    mode,
                    mode!(
                        DenormPreserve
                            | DenormFlushToZero
                            | SignedZeroInfNanPreserve
                            | RoundingModeRTE
                            | RoundingModeRTZ
                            | FPFastMathDefault
                    ) | mode!(
                        RoundingModeRTPINTEL
                            | RoundingModeRTNINTEL
                            | FloatingPointModeALTINTEL
                            | FloatingPointModeIEEEINTEL
                    )
                );
                if !functions.contains(&inst.word(0)) {
                    Err(fault!("{} is not an entry point", inst.arg(0)))
                } else if !modes.insert((inst.word(0), mode, is_per_type.then(|| inst.word(2)))) {
                    Err(fault!("{mode} is declared twice for {}", inst.arg(0)))
                } else {
                    operands(inst, mode)
                }
            }
            _ => continue,
        };
        report.record(inst, outcome);
    }
}

fn operands(inst: Node<'_>, mode: ExecutionMode) -> Check {
    let module = inst.module;
    let takes_ids = mode
        .entry()
        .is_some_and(|entry| entry.operands().iter().any(|it| it.kind.category() == Category::Id));
    ensure!(
        takes_ids == (inst.op == Op::ExecutionModeId),
        "OpExecutionModeId is for those modes, and only those, that take ids"
    );
    match mode {
        ExecutionMode::FPFastMathDefault => {
            ensure!(inst.arg(2).op == Op::TypeFloat, "{} is not a float type", inst.arg(2));
            let Some(flags) = inst.arg(3).value().filter(|_| inst.arg(3).ty().is_int32()) else {
                fail!("the flags must be an OpConstant of 32 bits")
            };
            let flags = FPFastMathMode(flags as u32);
            ensure!(
                flags.flags().all(|flag| flag.entry().is_some() && flag != FPFastMathMode::Fast),
                "{flags} cannot be a default"
            );
            fast_math(flags)?;
        }
        _ if takes_ids => {
            ensure!(inst.args_from(2).all(Node::is_constant), "the operands of {mode} must be constants")
        }
        _ => {}
    }
    match mode {
        ExecutionMode::OriginLowerLeft => {
            vulkan!(inst, "OriginLowerLeft-04653", false, "Vulkan has no {mode}")
        }
        ExecutionMode::PixelCenterInteger => {
            vulkan!(inst, "PixelCenterInteger-04654", false, "Vulkan has no {mode}")
        }
        ExecutionMode::LocalSizeId => {
            let is_allowed =
                module.options.allow_localsizeid || module.options.target_env.api_version >= Version::V1_3;
            vulkan!(
                inst,
                "RuntimeSpirv-LocalSizeId-06434",
                is_allowed,
                "{mode} needs Vulkan 1.3, or --allow-localsizeid"
            );
        }
        ExecutionMode::TileShadingRateQCOM => ensure!(
            inst.word(2).is_power_of_two() && inst.word(3).is_power_of_two(),
            "the x and y rates must be powers of two"
        ),
        ExecutionMode::OpacityMicromapIdKHR => {
            ensure!(inst.arg(2).ty().op == Op::TypeBool, "{mode} takes a Boolean")
        }
        _ => {}
    }
    Ok(())
}

pub fn check(shader: &Shader<'_>, report: &mut Report) {
    // The report may have room for only the first error.
    let mut modes = shader.module.view.modes(shader.entry.point.function).to_vec();
    modes.sort_unstable_by_key(|mode| mode.inst.index);
    for mode in modes {
        let inst = shader.module.at(mode.inst.index);
        report.record(inst, suits_stage(shader, inst));
    }
    for rule in [function, choices, workgroup_size] {
        report.record(shader.inst, rule(shader));
    }
}

fn suits_stage(shader: &Shader<'_>, inst: Node<'_>) -> Check {
    let mode = ExecutionMode(inst.word(1));
    if let Some(&stages) = stages_of(mode) {
        let vuid = match mode {
            ExecutionMode::NonCoherentTileAttachmentReadQCOM => "Execution-10687",
            ExecutionMode::TileShadingRateQCOM => "Execution-10688",
            _ => "",
        };
        ensure!(shader.is(stages), vuid vuid, "{mode} is only for {stages} entry points, not {}", shader.entry.stage);
    }
    if matches!(mode, mode!(OutputVertices | OutputPrimitivesEXT)) && shader.is(stages!(MeshEXT)) {
        let vuid = if mode == ExecutionMode::OutputVertices { "MeshEXT-07330" } else { "MeshEXT-07331" };
        vulkan!(inst, vuid, inst.word(2) > 0, "{mode} must be above 0");
    }
    if mode == ExecutionMode::FPFastMathDefault {
        let rivals = [ExecutionMode::ContractionOff, ExecutionMode::SignedZeroInfNanPreserve];
        ensure!(
            rivals.iter().all(|&rival| shader.mode(rival).is_none()),
            "{mode} excludes {}",
            any_of(rivals)
        );
    }
    Ok(())
}

fn function(shader: &Shader<'_>) -> Check {
    const CODE: &str = super::CODE;
    let (module, function) = (shader.module, shader.entry.function(shader.module));
    ensure!(function.ty().op == Op::TypeVoid, vuid "None-04633", "an entry point returns void, not {}", function.ty());
    ensure!(shader.is(stages!(Kernel)) || function.arg(1).args.len() <= 1, vuid "None-04633", "a shader's entry point has no parameters");
    ensure!(!function.has(Decoration::LinkageAttributes), "an entry point cannot have linkage");
    let is_called = module.functions[function.function as usize].is_called;
    ensure!(!is_called, "the entry point {function} cannot also be called");
    let is_tiled = module.has(Capability::TileShadingQCOM);
    vulkan!(
        function,
        "TileShadingQCOM-10686",
        !is_tiled || shader.is(stages!(Fragment | GLCompute)),
        "TileShadingQCOM is only for Fragment and GLCompute"
    );
    let is_mixed =
        shader.is(stages!(TaskNV | MeshNV)) && module.overview.stages.intersects(stages!(TaskEXT | MeshEXT));
    vulkan!(
        function,
        "MeshEXT-07102",
        !is_mixed,
        "a module cannot have both the NV and the EXT kind of mesh shading"
    );
    Ok(())
}

fn choices(shader: &Shader<'_>) -> Check {
    for &(stages, least, modes) in
        CHOICES.iter().filter(|choice| shader.is(choice.0) && shader.module.is_shader)
    {
        let count = modes.iter().filter(|&&mode| shader.mode(mode).is_some()).count();
        let amount = if least == 0 { "at most" } else { "exactly" };
        ensure!(
            (least..=1).contains(&count),
            "a {stages} entry point has {amount} one of {}, not {count}",
            any_of(modes)
        );
    }
    Ok(())
}

fn workgroup_size(shader: &Shader<'_>) -> Check {
    let (module, inst) = (shader.module, shader.inst);
    let built_in = module.overview.workgroup_size.map(|index| module.at(index));
    let (literal, by_id) = (shader.mode(ExecutionMode::LocalSize), shader.mode(ExecutionMode::LocalSizeId));
    let (has_mode, is_tiled) =
        (literal.or(by_id).is_some(), shader.mode(ExecutionMode::TileShadingRateQCOM).is_some());
    vulkan!(
        inst,
        "TileShadingRateQCOM-10692",
        !is_tiled || !has_mode,
        "TileShadingRateQCOM excludes LocalSize and LocalSizeId"
    );
    let is_sized = has_mode || is_tiled || built_in.is_some();
    vulkan!(
        inst,
        "None-10685",
        is_sized || !shader.is(stages!(GLCompute | TaskEXT | MeshEXT)),
        "the entry point needs LocalSize, LocalSizeId or a WorkgroupSize built-in"
    );
    let sizes = [
        literal.map(|mode| [2, 3, 4].map(|at| Some(mode.word(at).into()))),
        by_id.map(|mode| [2, 3, 4].map(|at| mode.arg(at).value())),
        built_in
            .filter(|it| it.op == Op::ConstantComposite)
            .map(|size| [0, 1, 2].map(|at| size.arg(at).value())),
    ];
    // The built-in overrides the modes.
    for size in sizes.into_iter().skip(if built_in.is_some() { 2 } else { 0 }).flatten() {
        let is_judged = module.options.strict || !size.contains(&None);
        ensure!(!is_judged || !size.contains(&Some(0)), "a workgroup cannot be empty");
        let [Some(x), Some(y), Some(z)] = size else { continue };
        let (has_quads, is_linear) = (
            shader.mode(ExecutionMode::DerivativeGroupQuadsKHR),
            shader.mode(ExecutionMode::DerivativeGroupLinearKHR),
        );
        ensure!(has_quads.is_none() || x % 2 == 0 && y % 2 == 0, vuid "DerivativeGroupQuadsKHR-10151", "quads need a workgroup of even width and height, not {x} by {y}");
        let total = x.wrapping_mul(y).wrapping_mul(z);
        ensure!(is_linear.is_none() || total % 4 == 0, vuid "DerivativeGroupLinearKHR-10152", "linear derivative groups need a multiple of 4 invocations, not {total}");
    }
    Ok(())
}
