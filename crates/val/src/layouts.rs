//! Which of Vulkan's block layouts a module needs.
//!
//! The rules are stated once, in `whole::block_layout`. Here they are tightened one step at a time, and a
//! layout is needed if taking it away gives a new error.

use spirel_core::binary::{Binary, IdOperands};
use spirel_core::{Diagnostic, TargetEnv};
use spirel_needs::vulkan::{BlockLayout, Demand};
use spirel_needs::{Completed, Site};

use crate::prelude::*;
use crate::{Options, structure, whole};

/// The loosest layouts are tried first, so that a layout is kept only where no stricter one will do.
const LAYOUTS: [BlockLayout; 4] =
    [BlockLayout::Scalar, BlockLayout::WorkgroupScalar, BlockLayout::UniformStandard, BlockLayout::Relaxed];

/// The layout features that a Vulkan device needs for the offsets and strides of a module's blocks. The module may
/// lack capabilities and extensions. A type that is invalid under every layout asks for none.
pub fn layout_demands(binary: &Binary<'_>) -> Vec<Demand> {
    let env: TargetEnv = "vulkan1.0".parse().expect("that is an environment");
    let Ok(completed) = Completed::new(binary, TargetEnv::default()) else { return Vec::new() };
    let Ok(whole) = Binary::parse_with_max_id_bound(&completed.words, u32::MAX) else { return Vec::new() };
    let errors = |layouts: &[BlockLayout]| {
        let options = Options {
            scalar_block_layout: layouts.contains(&BlockLayout::Scalar),
            workgroup_scalar_block_layout: layouts.contains(&BlockLayout::WorkgroupScalar),
            uniform_buffer_standard_layout: layouts.contains(&BlockLayout::UniformStandard),
            relax_block_layout: layouts.contains(&BlockLayout::Relaxed),
            ..Options::new(env)
        };
        layout_errors(&whole, &options)
    };
    if errors(&[]).is_empty() {
        return Vec::new();
    }

    let (mut layouts, mut demands) = (LAYOUTS.to_vec(), Vec::new());
    let incurable = errors(&layouts);
    let is_new = |error: &Diagnostic| incurable.iter().all(|old| old.location() != error.location());
    for layout in LAYOUTS {
        layouts.retain(|&other| other != layout);
        let Some(error) = errors(&layouts).into_iter().find(is_new) else { continue };
        layouts.push(layout);
        let error = completed.in_original(error);
        let site = binary.insts().find(|inst| inst.location() == *error.location()).map(Site::from);
        demands.push(layout.demand(format!("a block's layout: {}", error.message()), site));
    }
    demands
}

fn layout_errors(binary: &Binary<'_>, options: &Options) -> Vec<Diagnostic> {
    let (mut others, mut report) = (Report::new(options), Report::new(options));
    let module = Module::index(binary, options, &mut others);
    if others.is_empty() && structure::check(&module, &mut IdOperands::none(binary), &mut others).is_some() {
        whole::block_layout::check(&module, true, &mut report);
    }
    report.finish().err().unwrap_or_default()
}
