//! Opens lavapipe under the validation layer. The fuzzer's tests use this too.

use spirel_device::{Audit, Device, Selector};
use spirel_testing::peer;

pub const LAVAPIPE: &str = "vulkan:llvmpipe";

/// Gives nothing if the test is to be skipped.
pub fn audited(audit: &Audit) -> Option<Device> {
    let device = LAVAPIPE.parse::<Selector>().unwrap().open_under(Some(audit)).ok();
    peer::driver("lavapipe with the validation layer", device, |device| device.description().to_string())
}
