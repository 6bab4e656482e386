//! The passes that set a module's capabilities, extensions and version.

use spirel_core::binary::Binary;
use spirel_core::{Result, TargetEnv, Version};
use spirel_needs::Target;

use crate::downgrade;
use crate::pass_context::PassContext;

fn target(pcx: &PassContext<'_>, env: TargetEnv, version: Version) -> Target {
    let (allowed, avoided) = (pcx.options.allowed_extensions, pcx.options.avoided_capabilities);
    Target { env, version: Some(version), allowed, avoided }
}

pub(crate) fn trim(binary: &Binary<'_>, pcx: &mut PassContext<'_>) -> Result<Vec<u32>> {
    let needs = spirel_needs::Needs::of(binary)?;
    let words = spirel_needs::trim(binary, &needs, &target(pcx, pcx.env, binary.header().version));
    if words == binary.words()
        && let Some(site) = needs.opaque
    {
        pcx.stats
            .warnings
            .push(format!("no capability is trimmed: what {} needs here is not known", site.op));
    }
    Ok(words)
}

pub(crate) fn infer(binary: &Binary<'_>, pcx: &mut PassContext<'_>) -> Result<Vec<u32>> {
    Ok(spirel_needs::infer(binary, &target(pcx, pcx.env, binary.header().version))?)
}

pub(crate) fn retarget(pcx: &mut PassContext<'_>, env: TargetEnv) -> Result<()> {
    pcx.env = env;
    if pcx.env.spirv < Version::V1_4 && downgrade::is_needed(pcx.module) {
        pcx.prepare();
        pcx.edit("downgrade", downgrade::to_1_3)?;
    }
    pcx.rewrite("retarget", |binary, pcx| {
        Ok(spirel_needs::retarget(binary, &target(pcx, pcx.env, pcx.env.spirv))?)
    })
}
