"""The functions that take and give modules."""

import ast
import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from samples import BLIT, KERNEL, LIGHTING, PARTICLES, SCALE, SHIFT

import spirel

LIBRARY = """OpCapability Shader
OpCapability Linkage
OpMemoryModel Logical GLSL450
OpDecorate %v LinkageAttributes "seed" Export
%int = OpTypeInt 32 1
%pointer = OpTypePointer Private %int
%v = OpVariable %pointer Private"""
UNALIGNED = PARTICLES.read_text().replace("%Particle 1 Offset 16", "%Particle 1 Offset 12")


def command(*args):
    return subprocess.run([spirel.command_path(), *map(str, args)], check=True, capture_output=True).stdout


@pytest.mark.parametrize(
    ("call", "args"),
    [
        (lambda: spirel.assemble(SCALE, target_env="vulkan1.2"), "as --target-env vulkan1.2 -o -"),
        (lambda: spirel.optimize(SCALE, "-Os", "--strip-debug"), "opt -Os --strip-debug -o -"),
        (lambda: spirel.optimize(SCALE, "--specialize", "SCALE=3"), "opt --specialize SCALE=3 -o -"),
        (lambda: spirel.reflect(SCALE, emit="c", prefix="p").encode(), "reflect --emit c --prefix p"),
        (lambda: spirel.reflect(SCALE, emit="rust").encode(), "reflect --emit rust"),
        (lambda: str(spirel.run(SCALE, seed=3)).encode(), "run --seed 3"),
        (lambda: str(spirel.equiv(SCALE, SCALE, effort=2, seed=1)).encode(), "equiv --effort 2 --seed 1 @"),
    ],
)
def test_a_function_gives_what_its_command_does(call, args):
    assert call() == command(*(SCALE if arg == "@" else arg for arg in args.split()), SCALE)


@pytest.mark.parametrize(
    "flag", ["raw_id", "no_header", "no_indent", "nested_indent", "offsets", "comment", "color"]
)
def test_each_switch_of_disassemble_is_its_flag(flag):
    text = spirel.disassemble(LIGHTING, **{flag: True})
    assert text.encode() == command("dis", LIGHTING, "--" + flag.replace("_", "-"))
    assert text != spirel.disassemble(LIGHTING)


def test_reports_are_the_json_of_the_command():
    assert spirel.reflect([SHIFT, BLIT]) == json.loads(command("reflect", "--json", SHIFT, BLIT))
    assert spirel.needs([SHIFT, BLIT]) == json.loads(command("needs", "--json", SHIFT, BLIT))


def test_a_module_is_taken_in_every_form(tmp_path):
    data = spirel.assemble(SCALE.read_text())
    path = tmp_path / "déjà 影.spv"
    path.write_bytes(data)
    words = np.frombuffer(data, np.uint32)
    windows = SCALE.read_text().replace("\n", "\r\n")
    forms = [path, bytearray(data), memoryview(data), words, words.repeat(2)[::2], words.byteswap()]
    for form in [*forms, "\ufeff" + windows, windows.encode("utf-16")]:
        assert spirel.assemble(form) == data


def test_strings_that_are_not_utf8_come_back():
    data = spirel.assemble(b'OpSourceExtension "caf\xe9"')
    assert spirel.assemble(spirel.disassemble(data)) == data


def test_an_error_carries_its_diagnostics():
    text = "OpCapability Shader\nOpMemoryModel Logical GLSL450\n%a = OpTypeInt 7 0\n%b = OpTypeInt 9 0"
    with pytest.raises(spirel.Error, match="--> <module>:3") as caught:
        spirel.validate(text)
    error = caught.value
    assert {3, 4} <= {problem.line for problem in error.diagnostics}
    assert error.code == error.diagnostics[0].code
    copy = pickle.loads(pickle.dumps(error))
    assert (str(copy), copy.diagnostics) == (str(error), error.diagnostics)
    with pytest.raises(spirel.Error) as caught:
        spirel.validate(text, max_errors=1)
    assert len(caught.value.diagnostics) == 1


@pytest.mark.parametrize(
    ("call", "kind", "words"),
    [
        (lambda: spirel.disassemble(b""), spirel.Error, "the input is empty"),
        (lambda: spirel.disassemble(Path("absent.spv")), spirel.Error, "absent.spv: cannot read"),
        (lambda: spirel.disassemble(str(SCALE)), ValueError, "give a pathlib.Path"),
        (lambda: spirel.disassemble(7), TypeError, "bytes, a str or a path, not int"),
        (lambda: spirel.disassemble(spirel.assemble(SCALE), max_id_bound=3), spirel.Error, "bound"),
        (lambda: spirel.validate(SCALE, target_env="vulkan9"), spirel.Error, "vulkan9"),
        (lambda: spirel.validate(SCALE, scalar_layout=True), TypeError, "keyword argument 'scalar_layout'"),
        (lambda: spirel.validate(SCALE, max_struct_depth=-1), spirel.Error, "max_struct_depth takes"),
        (lambda: spirel.optimize(SCALE, "--no-such-pass"), spirel.Error, "--no-such-pass"),
        (lambda: spirel.optimize(SCALE, "-o", "out.spv"), spirel.Error, "only flags"),
        (lambda: spirel.optimize(SCALE, "-O", job="version = 2"), spirel.Error, "needs --verify"),
        (lambda: spirel.optimize(SCALE, "-O", fast_math=True, strict_float=True), spirel.Error, "fast-math"),
        (lambda: spirel.link([]), ValueError, "at least one module"),
        (lambda: spirel.link([LIBRARY, LIBRARY]), spirel.Error, "<module 1> and <module 2> export"),
        (lambda: spirel.reflect(SCALE, prefix="p"), ValueError, "prefix needs emit"),
        (lambda: spirel.reflect(SCALE, entry="absent"), spirel.Error, "no entry point `absent`"),
        (lambda: spirel.needs(SCALE, target_env="opencl2.2"), spirel.Error, "Shader"),
        (lambda: spirel.needs(SCALE, profile_name="mine"), ValueError, "need a profile"),
        (lambda: spirel.needs(SCALE, profile="{"), spirel.Error, "<profile>"),
        (lambda: spirel.compile("define nonsense"), spirel.Error, "<IR>:1"),
        (lambda: spirel.compile(KERNEL, "-O3"), ValueError, "'-O' or '-Os'"),
    ],
)
def test_bad_input_is_named(call, kind, words):
    with pytest.raises(kind, match=words):
        call()


@pytest.mark.parametrize("function", [spirel.validate, spirel.optimize, spirel.link])
def test_validation_is_relaxed_by_keyword(function):
    with pytest.raises(spirel.Error, match="straddles"):
        function(UNALIGNED, target_env="vulkan1.1")
    function(UNALIGNED, target_env="vulkan1.1", scalar_block_layout=True)


def test_each_keyword_of_validation_in_the_stub_exists():
    """stubtest cannot see through `**validation`."""
    stub = ast.parse(Path(spirel.__file__).with_name("_native.pyi").read_text())
    keywords = next(node for node in stub.body if getattr(node, "name", "") == "_Validation").body
    values = {"bool": True, "int": 1000, "str": "32:16"}
    spirel.validate(SCALE, **{it.target.id: values[it.annotation.id] for it in keywords})
    flags = {word for word in command("val", "--help").decode().split() if word.startswith("--")}
    others = {"target-env", "strict", "max-errors", "message-format", "json", "jobs", "help", "version"}
    assert {it.target.id.replace("_", "-") for it in keywords} == {flag[2:] for flag in flags} - others


def test_the_keywords_of_optimize_take_effect():
    unused = SCALE.read_text().replace("OpStore %place %halved", "")
    assert "Binding" not in spirel.disassemble(spirel.optimize(unused, "-O"))
    assert "Binding" in spirel.disassemble(spirel.optimize(unused, "-O", preserve_bindings=True))
    assert "SpecId" in spirel.disassemble(spirel.optimize(unused, "-O", preserve_spec_constants=True))
    wrong = "wrong: (FMul x y) => (FAdd x y)"
    assert "OpFAdd" in spirel.disassemble(spirel.optimize(SCALE, "-O", rules=wrong))
    with pytest.raises(spirel.Error, match="changed-behaviour"):
        spirel.optimize(SCALE, "-O", rules=[wrong], verify=True)


def test_warnings_and_reports_reach_python(capsys):
    with pytest.warns(spirel.SpirelWarning, match="no effect") as caught:
        spirel.optimize(SCALE, "-O", "--print-all", "--time-report", avoid_capability="Int64")
    assert caught[0].filename == __file__
    report = capsys.readouterr().err
    assert "; ---- after" in report
    assert "100.0%  total" in report


def test_link_makes_a_library():
    library = spirel.link([LIBRARY, LIBRARY.replace("Export", "Import")], create_library=True)
    assert spirel.disassemble(library).count("OpVariable") == 1


def test_compile_makes_kernels_and_shaders():
    assert "OpEntryPoint Kernel" in spirel.disassemble(spirel.compile(KERNEL.encode(), "-Os"))
    assert "Version: 1.2" in spirel.disassemble(spirel.compile(KERNEL, spirv_version="1.2"))
    both = spirel.compile([KERNEL, KERNEL.replace("@add", "@other")], "-O", target_env="vulkan1.2")
    assert [entry["name"] for entry in spirel.reflect(both)["entry_points"]] == ["add", "other"]


def test_a_difference_comes_with_a_job_that_shows_it():
    wrong = SCALE.read_text().replace("OpFDiv", "OpFAdd")
    same, different = spirel.equiv(SCALE, spirel.optimize(SCALE, "-O")), spirel.equiv(SCALE, wrong)
    assert (bool(same), same.difference, same.job) == (True, None, None)
    assert not different
    assert different.difference in str(different)
    right, other = (spirel.run(module, job=different.job)["data"] for module in (SCALE, wrong))
    assert not np.array_equal(right, other)


def test_numpy_is_not_imported_until_it_is_needed():
    script = "import sys, spirel; spirel.assemble('OpNop'); assert 'numpy' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)
