"""The modules that the tests share."""

from pathlib import Path

ROOT = Path(__file__).parents[3]
SHADERS = Path(__file__).parent / "shaders"

BLIT = SHADERS / "blit.spvasm"
LIGHTING = ROOT / "examples/lighting.spvasm"
PARTICLES = SHADERS / "particles.spvasm"
SCALE = ROOT / "crates/spirel/examples/scale.spvasm"
SHIFT = SHADERS / "shift.spvasm"

KERNEL = """
target triple = "spirv64"
declare spir_func i64 @_Z13get_global_idj(i32)
define spir_kernel void @add(ptr addrspace(1) %data, i32 %amount) {
  %id = call spir_func i64 @_Z13get_global_idj(i32 0)
  %place = getelementptr i32, ptr addrspace(1) %data, i64 %id
  %old = load i32, ptr addrspace(1) %place
  %new = add i32 %old, %amount
  store i32 %new, ptr addrspace(1) %place
  ret void
}
"""
