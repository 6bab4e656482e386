from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, Final, Literal, TypedDict, final, overload

from typing_extensions import Buffer, TypeAlias, Unpack

from spirel._arrays import Outputs

__all__ = [
    "VERSION",
    "Verdict",
    "assemble",
    "compile",
    "disassemble",
    "equiv",
    "link",
    "needs",
    "optimize",
    "reflect",
    "run",
    "validate",
]

# A `str` is the contents of a file, and never its name.
_File: TypeAlias = Buffer | str | PathLike[str]
_Files: TypeAlias = _File | Sequence[_File]
_Names: TypeAlias = str | Sequence[str]
_Constants: TypeAlias = Mapping[Any, bool | int | float | str]

class _Validation(TypedDict, total=False):
    before_hlsl_legalization: bool
    relax_logical_pointer: bool
    relax_struct_store: bool
    relax_block_layout: bool
    uniform_buffer_standard_layout: bool
    scalar_block_layout: bool
    workgroup_scalar_block_layout: bool
    skip_block_layout: bool
    allow_localsizeid: bool
    allow_offset_texture_operand: bool
    allow_vulkan_32_bit_bitwise: bool
    max_id_bound: int
    max_struct_members: int
    max_struct_depth: int
    max_local_variables: int
    max_global_variables: int
    max_switch_branches: int
    max_function_args: int
    max_control_flow_nesting_depth: int
    max_access_chain_indexes: int
    buffer_descriptor_layout: str
    image_descriptor_layout: str
    sampler_descriptor_layout: str
    tensor_descriptor_layout: str

VERSION: Final[str]

@final
class Verdict:
    @property
    def difference(self) -> str | None: ...
    @property
    def job(self) -> str | None: ...
    def __bool__(self) -> bool: ...

def assemble(text: _File, *, target_env: str | None = None, preserve_numeric_ids: bool = False) -> bytes: ...
def disassemble(
    module: _File,
    *,
    raw_id: bool = False,
    no_header: bool = False,
    no_indent: bool = False,
    nested_indent: bool = False,
    reorder_blocks: bool = False,
    offsets: bool = False,
    comment: bool = False,
    color: bool = False,
    handle_unknown_opcodes: bool = False,
    max_id_bound: int | None = None,
) -> str: ...
def validate(
    module: _File,
    *,
    target_env: str | None = None,
    strict: bool = False,
    max_errors: int | None = None,
    **validation: Unpack[_Validation],
) -> None: ...
def optimize(
    module: _File,
    *flags: str,
    target_env: str | None = None,
    rules: _Files | None = None,
    preserve_bindings: bool = False,
    preserve_interface: bool = False,
    preserve_spec_constants: bool = False,
    strict_float: bool = False,
    fast_math: bool = False,
    verify: bool | Literal["if-possible"] | None = None,
    job: _Files | None = None,
    allow_extension: _Names | None = None,
    avoid_capability: _Names | None = None,
    skip_validation: bool = False,
    **validation: Unpack[_Validation],
) -> bytes: ...
def link(
    modules: _Files,
    *,
    target_env: str | None = None,
    create_library: bool = False,
    allow_partial_linkage: bool = False,
    allow_pointer_mismatch: bool = False,
    use_highest_version: bool = False,
    skip_validation: bool = False,
    **validation: Unpack[_Validation],
) -> bytes: ...
@overload
def reflect(
    modules: _Files,
    *,
    entry: _Names | None = None,
    emit: None = None,
    prefix: None = None,
    max_id_bound: int | None = None,
) -> dict[str, Any]: ...
@overload
def reflect(
    modules: _Files,
    *,
    entry: _Names | None = None,
    emit: Literal["c", "rust"],
    prefix: str | None = None,
    max_id_bound: int | None = None,
) -> str: ...
def needs(
    modules: _Files,
    *,
    target_env: str | None = None,
    profile: _Files | None = None,
    profile_name: str | None = None,
    update_after_bind: bool = False,
    allow_extension: _Names | None = None,
    avoid_capability: _Names | None = None,
    max_id_bound: int | None = None,
) -> dict[str, Any]: ...
def compile(
    ir: _Files,
    level: Literal["-O", "-Os"] | None = None,
    *,
    target_env: str | None = None,
    spirv_version: str | None = None,
    triple: str | None = None,
    kernel: _Names | None = None,
    fast_math: bool = False,
    create_library: bool = False,
    allow_partial_linkage: bool = False,
    allow_extension: _Names | None = None,
    avoid_capability: _Names | None = None,
) -> bytes: ...
def run(
    module: _File,
    inputs: Mapping[str, Any] | None = None,
    *,
    size: int | Sequence[int] | None = None,
    job: _File | None = None,
    seed: int | None = None,
    draw: bool = False,
    break_on: Literal["nan", "inf"] | Sequence[Literal["nan", "inf"]] | None = None,
    max_steps: int | None = None,
    max_memory: int | None = None,
    entry: str | None = None,
    constants: _Constants | None = None,
    subgroup_size: int | None = None,
    device: str | None = None,
    timeout: float | None = None,
    skip_validation: bool = False,
    max_id_bound: int | None = None,
) -> Outputs: ...
def equiv(
    original: _File,
    variant: _File,
    *,
    exact: bool = False,
    fast_math: bool = False,
    job: _Files | None = None,
    seed: int | None = None,
    effort: int | None = None,
    entry: str | None = None,
    constants: _Constants | None = None,
    subgroup_size: int | None = None,
    device: str | None = None,
    timeout: float | None = None,
    skip_validation: bool = False,
    max_id_bound: int | None = None,
) -> Verdict: ...
