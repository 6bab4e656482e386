"""Arrays into and out of `run`."""

import re
import struct

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import BLIT, KERNEL, PARTICLES, SCALE, SHIFT

import spirel

GRID = np.arange(12, dtype=np.float32).reshape(3, 4)
PIXELS = np.arange(1, 25, dtype=np.uint8).reshape(2, 3, 4) * 10


@pytest.mark.parametrize(
    "data",
    [
        GRID,
        GRID.T,
        GRID[::-1, ::2],
        GRID[:, 1],
        np.asfortranarray(GRID),
        np.broadcast_to(np.float32(2), (5,)),
        np.frombuffer(b"\0" + GRID.tobytes(), np.float32, offset=1),
        *(GRID.astype(dtype) for dtype in (">f4", ">i2", "f2", "f8", "i1", "u8", "?")),
        [1, 2.5, np.inf, np.nan],
        memoryview(GRID.astype("f8")),
    ],
)
def test_any_strides_and_types_give_the_same_numbers(data):
    before = np.array(data)
    result = spirel.run(SCALE, {"data": data}, size=before.size, constants={"SCALE": 4})["data"]
    assert result.dtype == np.float32
    assert_array_equal(result, 2 * before.ravel())
    assert_array_equal(data, before)


def swarm(**changes):
    inputs = {
        "settings": {"weights": [9, 0.5], "turn": GRID[:, :3], "tilt": GRID[:2, 1:], "offset": -1},
        "swarm": {"particles": {"position": GRID[:2, :3], "velocity": GRID[1:, 1:], "age": [7, 8]}},
        "Points": GRID[1:, :3],
    }
    return spirel.run(PARTICLES, {**inputs, **changes}, size=2)


def assert_moved(outputs):
    assert list(outputs) == ["swarm", "Points"]
    assert outputs["swarm"]["count"] == 1
    assert_array_equal(outputs["swarm"]["particles"]["position"], GRID[:2, :3] + GRID[1:, 1:] / 2)
    assert_array_equal(outputs["swarm"]["particles"]["age"], [8, 9])
    assert_array_equal(outputs["buffer 0.2"], GRID[1:, :3] @ GRID[:, :3] + GRID[1, 1:])


def test_padding_is_added_and_removed():
    assert_moved(swarm())


def test_bytes_are_taken_with_their_padding():
    """The layout is worked out here by the rules of std140, apart from Spirel's."""
    turn, tilt = GRID[:, :3].ravel(), GRID[:2, 1:].T.ravel()
    settings = struct.pack("<" + "f12x" * 2 + "3f4x" * 3 + "2f8x" * 3 + "i", 9, 0.5, *turn, *tilt, -1)
    for form in (bytes, bytearray, memoryview):
        assert_moved(swarm(settings=form(settings)))


def test_structures_are_taken_in_every_form():
    records = np.zeros(2, [("age", "i8"), ("velocity", "f8", 3), ("position", "f4", 3)])
    records["position"], records["velocity"], records["age"] = GRID[:2, :3], GRID[1:, 1:], [7, 8]
    dicts = [{name: record[name] for name in records.dtype.names} for record in records]
    by_position = {0: records["position"], 1: records["velocity"], 2: records["age"]}
    for particles in (records, records.repeat(2)[::2], dicts, by_position):
        assert_moved(swarm(swarm={"particles": particles}, Points={"points": GRID[1:, :3]}))


def test_results_can_be_given_back_even_without_names():
    for module in (PARTICLES, spirel.optimize(PARTICLES, "--strip-debug")):
        inputs = {"buffer 0.0": {3: 0}, "buffer 0.1": {1: {2: [1, 2]}}, "buffer 0.2": np.zeros((2, 3))}
        for _ in range(2):
            outputs = spirel.run(module, inputs, size=2)
            inputs.update({key: outputs[key] for key in ("buffer 0.1", "buffer 0.2")})
        _, particles = inputs["buffer 0.1"].values()
        assert_array_equal(list(particles.values())[2], [3, 4])


@pytest.mark.parametrize(
    ("changes", "kind", "words"),
    [
        ({"Points": GRID}, spirel.Error, "`Points`: it has the shape (n, 3), and the array has (3, 4)"),
        ({"Points": np.zeros(6)}, spirel.Error, "the shape (n, 3), and the array has (6,)"),
        ({"Points": np.full((2, 3), 1e39)}, spirel.Error, "it holds f32, and 1e39 is out of that range"),
        ({"Points": np.zeros((2, 3), complex)}, TypeError, "`Points` holds complex128"),
        ({"Points": "text"}, TypeError, "`Points` holds <U4"),
        ({"Points": np.ma.masked_equal(GRID[1:, :3], 5)}, TypeError, "`Points` has masked values"),
        ({"Points": list(np.ma.masked_equal(GRID[1:, :3], 5))}, TypeError, "`Points` has masked values"),
        ({"Points": [[1, 2, 3], (4, np.ma.masked, 6)]}, TypeError, "`Points` has masked values"),
        ({"settings": [{"offset": np.ma.masked}]}, TypeError, "`settings.offset` has masked values"),
        ({"settings": np.ma.masked_all((), [("offset", "i4")])}, TypeError, "`settings` has masked values"),
        ({"buffer 2.0": GRID}, spirel.Error, "nothing that `buffer 2.0` could name"),
        ({"buffer 0.2": bytes(32)}, spirel.Error, "under another name too"),
        ({"Pionts": GRID}, spirel.Error, "nothing that `Pionts` could name"),
        ({"buffer 0.2": GRID[1:, :3]}, spirel.Error, "under another name too"),
        ({"settings": GRID}, spirel.Error, "it is a structure, so give an array for each of `weights`"),
        ({"settings": {}}, ValueError, "`settings` has no members"),
        ({"settings": {"wieghts": 1}}, spirel.Error, "`wieghts` is not among the members"),
        ({"settings": {"tilt": np.eye(3, 2)}}, spirel.Error, "in `tilt`: it has the shape (2, 3)"),
        ({"settings": {"offset": 1.0}}, spirel.Error, "it holds i32, and the array holds f64"),
        ({"settings": {"weights": [0, 2**24 + 1]}}, spirel.Error, "it holds f32, and 16777217 is"),
        ({"settings": {"offset": 1, 3: 2}}, spirel.Error, "under another name too"),
        ({"settings": {"offset": 2**31}}, spirel.Error, "2147483648 is out of that range"),
        ({"swarm": {"count": -1}}, spirel.Error, "it holds u32, and -1 is out of that range"),
        (
            {"swarm": {"particles": {"age": [1], "position": GRID[:, :3]}}},
            spirel.Error,
            "another member has 1",
        ),
        ({"swarm": {"particles": [{"age": 1}, {}]}}, ValueError, "the same members"),
    ],
)
def test_what_does_not_fit_is_refused_by_name(changes, kind, words):
    with pytest.raises(kind, match=re.escape(words)):
        swarm(**changes)


def test_members_of_one_name_do_not_hide_each_other():
    outputs = spirel.run(PARTICLES.read_text().replace('"velocity"', '"position"'), size=1)
    with pytest.raises(ValueError, match="members of `swarm` share a name"):
        outputs["swarm"]


def test_each_vertex_has_its_own_values():
    outputs = spirel.run(SHIFT, {"position": GRID[:, :3], "push": {"shift": [1, 2, 3]}}, size=3)
    assert_array_equal(outputs["gl_Position"], np.c_[GRID[:, :3] + np.array([1, 2, 3]), np.ones(3)])
    assert "absent" not in outputs
    with pytest.raises(KeyError, match="gl_Position"):
        outputs["absent"]


def blit(source, copy=PIXELS * 0, **options):
    return spirel.run(BLIT, {"source": source, "copy": copy}, draw=True, **{"size": (3, 2), **options})


@pytest.mark.parametrize("source", [PIXELS, PIXELS / 255, PIXELS.astype(np.uint16) * 257])
def test_images_have_rows_and_then_columns(source):
    outputs = blit(source)
    assert_allclose(outputs["colour"], PIXELS / 255, rtol=1e-6)
    assert outputs["copy"].dtype == np.uint8
    assert_array_equal(outputs["copy"], PIXELS)


def test_a_discarded_fragment_is_undefined():
    source = PIXELS.copy()
    source[1, 0, 3] = 0
    outputs = blit(source, copy=np.ones((2, 3, 4)))
    assert_array_equal(outputs.undefined("colour").all(axis=2), source[..., 3] == 0)
    assert_array_equal(np.isnan(outputs["colour"]), outputs.undefined("colour"))
    assert_array_equal(outputs["copy"][1, 0], [255] * 4)


def test_a_job_adds_a_sampler_to_an_array():
    job = "version = 2\ninputs.source.sampler = { linear = true, wrap = 'edge' }"
    assert_array_equal(blit([[0.0, 1.0]], size=1, job=job)["colour"], [[[0.5, 0, 0, 1]]])


@pytest.mark.parametrize(
    ("source", "copy", "words"),
    [
        (PIXELS[..., :3], PIXELS, "(height, width, channels) with 1, 2 or 4 channels"),
        (PIXELS, PIXELS[..., :2], "with 4 channels, and the array has (2, 3, 2)"),
        (PIXELS, PIXELS.astype(float), "out of the range of its format Rgba8"),
        (PIXELS, PIXELS.astype(int), "its format Rgba8 takes floats or u8"),
    ],
)
def test_an_image_that_does_not_fit_is_refused(source, copy, words):
    with pytest.raises(spirel.Error, match=re.escape(words)):
        blit(source, copy)


@pytest.mark.parametrize("target_env", ["opencl2.2", "vulkan1.2"])
def test_a_kernel_takes_its_arguments(target_env):
    kernel = spirel.compile(KERNEL, "-O", target_env=target_env)
    outputs = spirel.run(kernel, {"argument 0": [1, -2, 3], "argument 1": -2}, size=3)
    assert_array_equal(outputs["argument 0"].view(np.int32), [-1, -4, 1])


def test_a_list_keeps_all_64_bits_of_its_integers():
    kernel = spirel.compile(KERNEL.replace("i32,", "i64,").replace("i32 %", "i64 %"))
    for numbers in ([2**63 + 1, 1], [np.array(2**63 + 1), np.array(1)]):
        outputs = spirel.run(kernel, {"argument 0": numbers, "argument 1": 2}, size=2)
        assert outputs["argument 0"].tolist() == [2**63 + 3, 3]


def test_a_kernel_s_bytes_are_not_filled_by_conversion():
    kernel = spirel.compile(KERNEL.replace("i32,", "i8,").replace("i32 %", "i8 %"))
    assert spirel.run(kernel, {"argument 0": np.uint8([1]), "argument 1": 2})["argument 0"] == 3
    with pytest.raises(spirel.Error, match="it holds bytes, and the array holds i32"):
        spirel.run(kernel, {"argument 0": np.int32([1]), "argument 1": 2})


def test_a_job_file_finds_its_files_and_is_checked(tmp_path):
    (tmp_path / "data.bin").write_bytes(GRID.tobytes())
    job = tmp_path / "job.toml"
    job.write_text("version = 2\nsize = [2]\ninputs.data.file = 'data.bin'\nexpect.data.values = [0, 3]")
    outputs = spirel.run(SCALE, job=job)
    assert_array_equal(spirel.run(SCALE, job=outputs.job)["data"], outputs["data"])
    with pytest.raises(spirel.Error) as caught:
        spirel.run(SCALE, {"data": [0, 2]}, job=job)
    assert caught.value.code == "unexpected-result"


def test_printed_text_and_emitted_vertices_are_results():
    outputs = spirel.run(
        """
        OpCapability Geometry
        %print = OpExtInstImport "NonSemantic.DebugPrintf"
        OpMemoryModel Logical GLSL450
        OpEntryPoint Geometry %main "main"
        OpExecutionMode %main InputPoints
        OpExecutionMode %main OutputPoints
        OpExecutionMode %main OutputVertices 1
        %text = OpString "hello"
        %void = OpTypeVoid
        %signature = OpTypeFunction %void
        %main = OpFunction %void None %signature
        %entry = OpLabel
        %done = OpExtInst %void %print DebugPrintf %text
        OpEmitVertex
        OpReturn
        OpFunctionEnd""",
        size=1,
    )
    assert outputs.printed == ["hello"]
    assert [emitted["invocation"] for emitted in outputs.emitted] == [0]


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"size": 3}, "undefined-behaviour"),
        ({"constants": {"SCALE": 1e39}}, "bad-job"),
        ({"max_steps": 2}, "step-limit"),
        ({"break_on": ["nan", "inf"], "constants": {0: 3e38}}, "break"),
    ],
)
def test_a_run_that_fails_raises(options, code):
    with pytest.raises(spirel.Error) as caught:
        spirel.run(SCALE, {"data": [2, 2]}, **options)
    assert caught.value.code == code


@pytest.mark.parametrize(
    "options",
    [{"size": 0}, {"size": (1, 1, 1, 1)}, {"subgroup_size": 3}, {"timeout": 1}, {"break_on": "zero"}],
)
def test_a_bad_keyword_is_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        spirel.run(SCALE, **options)
