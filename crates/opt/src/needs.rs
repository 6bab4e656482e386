//! The passes that set a module's capabilities, extensions and version.

use spirel_core::binary::Binary;
use spirel_core::{Result, TargetEnv, Version};
use spirel_needs::Target;

use crate::downgrade;
use crate::steps::Job;

fn target(job: &Job<'_>, env: TargetEnv, version: Version) -> Target {
    let (allowed, avoided) = (job.options.allowed_extensions, job.options.avoided_capabilities);
    Target { env, version: Some(version), allowed, avoided }
}

pub(crate) fn trim(binary: &Binary<'_>, job: &mut Job<'_>) -> Result<Vec<u32>> {
    let words = spirel_needs::trim(binary, &target(job, job.env, binary.header().version))?;
    if words == binary.words()
        && let Some(site) = spirel_needs::Needs::of(binary)?.opaque
    {
        job.stats
            .warnings
            .push(format!("no capability is trimmed: what {} needs here is not known", site.op));
    }
    Ok(words)
}

pub(crate) fn infer(binary: &Binary<'_>, job: &mut Job<'_>) -> Result<Vec<u32>> {
    Ok(spirel_needs::infer(binary, &target(job, job.env, binary.header().version))?)
}

pub(crate) fn retarget(job: &mut Job<'_>) -> Result<()> {
    job.env = job.argument.parse()?;
    if job.env.spirv < Version::V1_4 && downgrade::is_needed(job.module) {
        job.prepare();
        job.edit("downgrade", downgrade::to_1_3)?;
    }
    job.rewrite("retarget", |binary, job| {
        Ok(spirel_needs::retarget(binary, &target(job, job.env, job.env.spirv))?)
    })
}
