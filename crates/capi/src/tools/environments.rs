//! `spv_target_env`.

use std::ffi::{CStr, c_char};

use spirel::{Result, TargetEnv};

use crate::boundary::{bad_argument, string};

/// The number, name and description of each. 19 was WebGPU's.
const ENVIRONMENTS: [(i32, &str, &CStr); 26] = [
    (0, "spv1.0", c"SPIR-V 1.0"),
    (1, "vulkan1.0", c"SPIR-V 1.0 (under Vulkan 1.0 semantics)"),
    (2, "spv1.1", c"SPIR-V 1.1"),
    (3, "opencl2.1", c"SPIR-V 1.0 (under OpenCL 2.1 Full Profile semantics)"),
    (4, "opencl2.2", c"SPIR-V 1.2 (under OpenCL 2.2 Full Profile semantics)"),
    (5, "opengl4.0", c"SPIR-V 1.0 (under OpenGL 4.0 semantics)"),
    (6, "opengl4.1", c"SPIR-V 1.0 (under OpenGL 4.1 semantics)"),
    (7, "opengl4.2", c"SPIR-V 1.0 (under OpenGL 4.2 semantics)"),
    (8, "opengl4.3", c"SPIR-V 1.0 (under OpenGL 4.3 semantics)"),
    (9, "opengl4.5", c"SPIR-V 1.0 (under OpenGL 4.5 semantics)"),
    (10, "spv1.2", c"SPIR-V 1.2"),
    (11, "opencl1.2", c"SPIR-V 1.0 (under OpenCL 1.2 Full Profile semantics)"),
    (12, "opencl1.2embedded", c"SPIR-V 1.0 (under OpenCL 1.2 Embedded Profile semantics)"),
    (13, "opencl2.0", c"SPIR-V 1.0 (under OpenCL 2.0 Full Profile semantics)"),
    (14, "opencl2.0embedded", c"SPIR-V 1.0 (under OpenCL 2.0 Embedded Profile semantics)"),
    (15, "opencl2.1embedded", c"SPIR-V 1.0 (under OpenCL 2.1 Embedded Profile semantics)"),
    (16, "opencl2.2embedded", c"SPIR-V 1.2 (under OpenCL 2.2 Embedded Profile semantics)"),
    (17, "spv1.3", c"SPIR-V 1.3"),
    (18, "vulkan1.1", c"SPIR-V 1.3 (under Vulkan 1.1 semantics)"),
    (20, "spv1.4", c"SPIR-V 1.4"),
    (21, "vulkan1.1spv1.4", c"SPIR-V 1.4 (under Vulkan 1.1 semantics)"),
    (22, "spv1.5", c"SPIR-V 1.5"),
    (23, "vulkan1.2", c"SPIR-V 1.5 (under Vulkan 1.2 semantics)"),
    (24, "spv1.6", c"SPIR-V 1.6"),
    (25, "vulkan1.3", c"SPIR-V 1.6 (under Vulkan 1.3 semantics)"),
    (26, "vulkan1.4", c"SPIR-V 1.6 (under Vulkan 1.4 semantics)"),
];

/// The Vulkan environments in ascending order, with their minor versions of Vulkan and of SPIR-V.
const VULKAN: [(&str, u32, u32); 6] = [
    ("vulkan1.0", 0, 0),
    ("vulkan1.1", 1, 3),
    ("vulkan1.1spv1.4", 1, 4),
    ("vulkan1.2", 2, 5),
    ("vulkan1.3", 3, 6),
    ("vulkan1.4", 4, 6),
];

pub(super) fn target_env(env: i32) -> Result<TargetEnv> {
    let row = ENVIRONMENTS.iter().find(|row| row.0 == env);
    row.ok_or_else(|| bad_argument(format!("{env} is no target environment")))?.1.parse()
}

fn number_of(name: &str) -> i32 {
    ENVIRONMENTS.iter().find(|row| row.1 == name).map_or(-1, |row| row.0)
}

/// The description of an environment, or null if there is no such one.
#[unsafe(no_mangle)]
pub extern "C" fn spirel_tools_describe_env(env: i32) -> *const c_char {
    ENVIRONMENTS.iter().find(|row| row.0 == env).map_or(std::ptr::null(), |row| row.2.as_ptr())
}

/// The environment of this name, or -1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirel_tools_named_env(name: *const c_char) -> i32 {
    // SAFETY: the crate's contract.
    unsafe { string("name", name) }.map_or(-1, number_of)
}

/// The oldest environment that has these versions of Vulkan and SPIR-V, or -1.
#[unsafe(no_mangle)]
pub extern "C" fn spirel_tools_vulkan_env(vulkan: u32, spirv: u32) -> i32 {
    let row = VULKAN.iter().find(|row| vulkan <= (1 << 22 | row.1 << 12) && spirv <= (1 << 16 | row.2 << 8));
    row.map_or(-1, |row| number_of(row.0))
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_name_is_one_of_spirel_s() {
        for (number, name, _) in super::ENVIRONMENTS {
            assert_eq!(super::target_env(number).unwrap().to_string(), name);
        }
    }
}
