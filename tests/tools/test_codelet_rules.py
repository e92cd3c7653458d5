# SPDX-License-Identifier: BSD-3-Clause
"""The make rules for codelets and embed-kernels, on a copy of the example's codelet, with a script for nvcc."""

import os
import platform
import re
import shutil
import subprocess
from pathlib import Path

import pytest

SOURCE = Path(os.environ["CRUX_SRCDIR"])
SETS = ["generic", "avx2_", "avx512_"] if platform.machine() == "x86_64" else ["generic"]
NVCC = """#!/bin/sh
while [ "$1" != --fatbin ]; do echo "$1" >>nvcc.log && shift; done
echo image >"$3"
"""
MAKEFILE = """
CRUX_CODELETS = softplus
include share/crux.mk
all.o: $(CRUX_OBJECTS)
	$(CC) -r -o $@ $^
clean:
	rm -f all.o $(CRUX_CLEANFILES)
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("MAKEFLAGS", "MFLAGS", "CFLAGS", "CPPFLAGS"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PKG_CONFIG_PATH", str(tmp_path))
    for folder in ("softplus", "share"):
        Path(folder).mkdir()
    for file in (SOURCE / "examples/softplus").iterdir():
        if file.name in ("codelet.c", "cpu.c", "device.cl", "formula.h", "softplus.h"):
            shutil.copyfile(file, Path("softplus", file.name))
    for name in ("sdk/crux.mk", "sdk/recipes.mk", "tools/embed-kernels"):
        shutil.copy(SOURCE / name, "share")
    Path("nvcc").write_text(NVCC)
    Path("nvcc").chmod(0o755)
    Path("Makefile").write_text(MAKEFILE)
    fields = "Name: Crux\nDescription: Crux\nVersion: 1\nCflags: -I${includedir}\n"
    Path("crux.pc").write_text(f"includedir={SOURCE}/include\nnvcc=./nvcc\n{fields}")


def run(*command, status=0):
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stderr
    return done.stdout + done.stderr


def make(*arguments):
    """The precisions that nvcc was asked for."""
    Path("nvcc.log").write_text("")
    run("make", *arguments)
    return re.findall(r"\d+", Path("nvcc.log").read_text())


def change(name, text=None):
    for path in filter(Path.is_file, Path().rglob("*")):  # So that the clock's steps do not matter.
        os.utime(path, ns=(0, path.stat().st_mtime_ns - 2 * 10**9))
    Path(name).write_text(Path(name).read_text() if text is None else text)


def embedded(*options):
    numbers = re.search(r"source\[\].*?\{(.*?)0\};", run("share/embed-kernels", "k", *options), re.DOTALL)[1]
    return bytes(map(int, re.findall(r"\d+", numbers))).decode()


@pytest.mark.parametrize(
    ("settings", "sets", "bits"),
    [
        ([], SETS, ["64", "32"]),
        (["CRUX_PORTABLE=soft%"], ["generic"], ["64", "32"]),
        (["CRUX_FLOAT64=%"], SETS, ["64"]),
        (["CRUX_FLOAT32=%", "CRUX_PORTABLE=%"], ["generic"], ["32"]),
    ],
)
def test_the_table_names_just_the_variants_that_are_compiled(settings, sets, bits):
    assert make(*settings) == bits
    wanted = {f"softplus_cpu_{name}{width}" for name in sets for width in bits}
    assert set(re.findall(r" U (softplus_cpu\w+)", run("nm", "softplus/codelet.o"))) == wanted
    assert set(re.findall(r" T (softplus_cpu\w+)", run("nm", "all.o"))) == wanted
    assert " U softplus" not in run("nm", "all.o")


def test_a_text_is_embedded_again_only_for_what_it_includes():
    few = ("CRUX_PORTABLE=%", "CRUX_FLOAT64=%")
    formula = Path("softplus/formula.h").read_text()
    Path("softplus/deep.h").write_text("\n")
    Path("softplus/formula.h").write_text(f'#include "deep.h"\n{formula}')
    assert make(*few) == ["64"]
    assert make(*few) == []
    change("softplus/softplus.h")
    assert make(*few) == []
    change("softplus/deep.h")
    assert make(*few) == ["64"]
    change("softplus/formula.h", formula)
    Path("softplus/deep.h").unlink()
    assert make(*few) == ["64"]
    change("Makefile")
    assert make("CRUX_PORTABLE=%") == ["64", "32"]
    make("clean", "CRUX_PORTABLE=%")
    assert len(list(Path("softplus").iterdir())) == 5


@pytest.mark.parametrize("exact", [False, True])
def test_nothing_of_an_exact_codelet_is_contracted(exact):
    if "avx2_" not in SETS:
        pytest.skip("it reads x86 instructions")
    make("CRUX_FLOAT64=%", f"CRUX_EXACT={'soft%' if exact else 'other'}")
    assert bool(re.search(r"vfn?m(add|sub)", run("objdump", "-d", "all.o"))) != exact
    assert ("--fmad=false" in Path("nvcc.log").read_text()) == exact
    assert (b"#pragma OPENCL FP_CONTRACT OFF" in Path("all.o").read_bytes()) == exact


def test_the_objects_can_lie_apart_from_the_sources():
    Path("source").mkdir()
    Path("softplus").rename("source/softplus")
    assert make("CRUX_SOURCE=source", "CRUX_PORTABLE=%", "CRUX_FLOAT64=%") == ["64"]
    assert len(list(Path("source/softplus").iterdir())) == 5


def test_headers_are_found_as_a_compiler_finds_them():
    for name, text in {
        "text.cl": "#include <stdint.h>\n  # include <lib/a.h>\n#include <lib/a.h>\nlast",
        "more/lib/a.h": '#include "b.h"\nfrom_a',
        "more/lib/b.h": "from_b",
        "more/stdint.h": "not_the_compilers",
        "b.h": "not_beside_a",
    }.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text + "\n")
    lines = embedded("text.cl", "-Imore").splitlines()
    assert [line for line in lines if "#line" not in line] == ["#include <stdint.h>", "from_b", "from_a", "last"]
    assert lines[-2] == '#line 4 "text.cl"'


@pytest.mark.parametrize("options", [[], ["--exact"]])
def test_a_text_opens_with_its_own_name(options):
    """By that, the check under Oclgrind tells which texts have run."""
    Path("text.cl").write_text("kernel\n")
    assert embedded("text.cl", *options).startswith('#line 1 "text.cl"\n')


def test_a_missing_header_stops_the_build_and_is_named():
    Path("softplus/formula.h").unlink()
    assert "softplus/device.cl:3: cannot find formula.h" in run("make", "softplus/device.embed.c", status=2)
    assert not Path("softplus/device.embed.c").exists()
