"""What is compiled when, and what happens without compiled code."""

import contextlib
import os
import re
import shutil
import subprocess
import sys
import zipfile

import llvmlite.binding as llvm
import pytest
from packaging.tags import Tag, mac_platforms

import hatch_build
from pyrpart.kernels.compiling import machine, objects
from pyrpart.kernels.compiling.objects import BuildError, build

#: It prints R's ``set.seed(1); sample(rep(1:3, length=6))`` and ``sum(rep(0.1, 10))``, from two objects.
PROGRAM = """
import numpy, warnings
from pyrpart.rbase.random import Stream
from pyrpart.rbase.sums import r_sum
warnings.simplefilter("always")
print(Stream(1).folds(6, 3).tolist(), r_sum(numpy.full(10, 0.1)))
"""
ANSWER = "[1, 1, 3, 3, 2, 2] 1.0\n"
TWISTER = "pyrpart.kernels.mersenne_twister"


@pytest.fixture
def installed(tmp_path):
    """A copy of the package as a wheel installs it."""
    skipped = shutil.ignore_patterns("__pycache__", "objects", "*.csv")
    shutil.copytree(objects.ROOT / "pyrpart", tmp_path / "pyrpart", ignore=skipped)
    folder = tmp_path / objects.PACKAGED.relative_to(objects.ROOT)
    folder.mkdir()
    for path in build(objects.modules_with_entries()):
        shutil.copyfile(path, folder / path.name)
    return tmp_path


def run(folder, program=PROGRAM, **variables):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYRPART_")}
    command = [sys.executable, "-c", program]
    return subprocess.run(command, cwd=folder, env=environment | variables, capture_output=True, text=True)


def twister_objects(folder):
    return list(folder.rglob(f"{TWISTER}-*.o"))


def edit_the_twister(folder):
    with (folder / "pyrpart/kernels/mersenne_twister.py").open("a", encoding="utf-8") as file:
        file.write("# Edited.\n")


def truncate_the_object(folder):
    (path,) = twister_objects(folder)
    path.write_bytes(path.read_bytes()[:1000])


def hide_llvmlite(folder):
    (folder / "llvmlite.py").write_text("raise ImportError('no llvmlite here')", "utf-8")


def test_an_installation_runs_silently_whatever_its_file_times(installed):
    for path in installed.rglob("*.py"):
        os.utime(path, (1e9, 1e9))
    done = run(installed, PYRPART_KERNELS="compiled")
    assert (done.stdout, done.stderr) == (ANSWER, "")


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [(edit_the_twister, "as it now is"), (truncate_the_object, "damaged"), (hide_llvmlite, "no llvmlite")],
)
def test_without_compiled_code_one_warning_says_why(installed, spoil, reason):
    spoil(installed)
    done = run(installed)
    assert done.stdout == ANSWER
    assert done.stderr.count("RpartWarning") == 1
    assert reason in done.stderr

    strict = run(installed, PYRPART_KERNELS="compiled")
    assert strict.returncode
    assert reason in strict.stderr
    assert run(installed, PYRPART_KERNELS="interpreted").stderr == ""


def test_a_checkout_compiles_only_what_has_changed(installed):
    (installed / "hatch_build.py").touch()
    before = twister_objects(installed)
    edit_the_twister(installed)
    done = run(installed, PYRPART_KERNELS="compiled")
    assert done.stdout == ANSWER
    assert [line for line in done.stderr.splitlines() if "compiling" in line] == [
        f"pyrpart: compiling {TWISTER}"
    ]
    (after,) = twister_objects(installed)
    assert [after] != before


def test_an_object_is_named_for_all_that_its_module_imports(installed, monkeypatch):
    monkeypatch.setattr(objects, "ROOT", installed)
    first = objects.object_path(TWISTER)
    (installed / "pyrpart/api/fit.py").write_text("", "utf-8")
    assert objects.object_path(TWISTER) == first
    (installed / "pyrpart/common/arrays.py").write_text("from pyrpart.api import (\n    fit,\n)\n", "utf-8")
    second = objects.object_path(TWISTER)
    (installed / "pyrpart/api/fit.py").write_text("# Edited.", "utf-8")
    assert len({first, second, objects.object_path(TWISTER)}) == 3


def test_an_object_is_named_for_all_that_the_compiler_imports(installed):
    compiler = installed / "pyrpart/kernels/compiling/compiler.py"
    imports = re.findall(r"from pyrpart.kernels.compiling(?:\.| import )(\w+)", compiler.read_text("utf-8"))
    assert "machine" in imports
    assert {path.stem for path in objects._COMPILER} == {"compiler", *imports}


@pytest.mark.skipif(sys.platform != "linux", reason="It uses Linux's prctl.")
def test_where_executable_memory_is_refused_the_kernels_are_interpreted(installed):
    # PR_SET_MDWE, which systemd's MemoryDenyWriteExecute sets.
    refuse = "import ctypes, sys\nif ctypes.CDLL(None).prctl(65, 1, 0, 0, 0): sys.exit(77)\n"
    done = run(installed, refuse + PROGRAM)
    if done.returncode == 77:
        pytest.skip("Linux has had this setting only since 6.3.")
    assert done.stdout == ANSWER
    assert done.stderr.count("RpartWarning") == 1 and "memory executable" in done.stderr


@pytest.mark.parametrize(("function", "is_there"), [("pyrpart_log", True), ("numba_gil_ensure", False)])
def test_the_trial_load_refuses_code_that_calls_a_missing_function(function, is_there, tmp_path):
    target = machine.target_machine()
    module = llvm.parse_assembly(
        f"declare void @{function}()\ndefine void @f() {{\n call void @{function}()\n ret void\n}}"
    )
    module.triple = llvm.get_process_triple()
    (tmp_path / "f.o").write_bytes(machine.seal(target.emit_object(module)))
    refusal = pytest.raises(BuildError, match="a function that this process does not have")
    with contextlib.nullcontext() if is_there else refusal:
        objects._run("Loading", "machine", str(tmp_path / "f.o"))


@pytest.mark.parametrize(
    ("python", "platforms", "numba"),
    [
        ("cp312", ["win_amd64"], "0.68"),
        ("cp312", ["win32"], None),
        ("cp311", ["win_arm64"], None),
        ("cp313", mac_platforms((15, 0), "arm64"), "0.68"),
        ("cp313", mac_platforms((15, 0), "x86_64"), "0.62"),
        ("cp314", mac_platforms((15, 0), "x86_64"), None),
        ("cp312", ["manylinux_2_36_aarch64", "manylinux_2_27_aarch64"], "0.68"),
        ("cp312", ["musllinux_1_2_aarch64"], None),
        ("cp312", ["freebsd_14_0_arm64"], None),
        ("pypy311_pp73", ["win_amd64"], None),
    ],
)
def test_the_build_asks_for_numba_only_where_it_has_a_wheel(python, platforms, numba):
    asked = hatch_build.numba_for(Tag(python, python, platform) for platform in platforms)
    assert [each.partition(",")[0] for each in asked] == ([f"numba>={numba}"] if numba else [])


@pytest.mark.parametrize(("processor", "oldest"), [("arm64", (11, 0)), ("x86_64", (10, 15))])
def test_a_wheel_from_a_new_mac_installs_on_an_old_one(processor, oldest):
    builder = next(mac_platforms((26, 0), processor))
    assert hatch_build.oldest_system(builder) in mac_platforms(oldest, processor)


def test_a_kernel_that_allocates_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("PYRPART_OBJECTS", str(tmp_path))
    with pytest.raises(BuildError, match=r"(?s)A kernel allocates.*sum_of_squares"):
        build(["tests.compiling.allocating"])


def test_a_wheel_is_built_even_if_nothing_can_be_compiled(installed):
    for name in ("pyproject.toml", "hatch_build.py", "README.md", "LICENSE", ".gitignore"):
        shutil.copyfile(objects.ROOT / name, installed / name)
    hide_llvmlite(installed)
    build_wheel = "import hatchling.build; hatchling.build.build_wheel('dist')"
    assert "could not be compiled" in run(installed, build_wheel, PYRPART_KERNELS="compiled").stderr
    assert run(installed, build_wheel).returncode == 0

    (wheel,) = installed.glob("dist/*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(installed / "site")
    done = run(installed / "site")
    assert done.stdout == ANSWER
    assert "could not be built: ImportError: no llvmlite here" in done.stderr
