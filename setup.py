# SPDX-License-Identifier: BSD-3-Clause
"""Builds the Python package's library with the project's own configure and make. The rest is in pyproject.toml.

CRUX_CONFIGURE_ARGS holds options for configure, such as --with-starpu=PREFIX.
"""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from setuptools import Extension, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_ext import build_ext
from setuptools.errors import ExecError

ROOT = Path(__file__).resolve().parent
LIBRARY = "libcrux-gp"
# What autogen.sh makes. With these, as in a release tarball, Autotools need not be installed.
GENERATED = ["configure", "Makefile.in", "config.h.in", "aclocal.m4", "aux-build/*", "m4/libtool.m4", "m4/lt*.m4"]


def version() -> str:
    return str(re.findall(r"AC_INIT\(\[Crux\], \[(.+?)\]", (ROOT / "configure.ac").read_text())[0])


def run(folder: Path, *words: str) -> None:
    try:
        subprocess.run(words, cwd=folder, check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise ExecError(f"{error}\nCrux needs the system packages that doc/install.md lists.") from None


class BuildLibrary(build_ext):
    """Builds in a copy of the sources, which may be configured in place, or lie in a path with spaces."""

    def get_ext_filename(self, fullname: str) -> str:
        return str(Path(*fullname.split("."))) + ".so"

    def copy_sources(self, tree: Path) -> None:
        self.run_command("egg_info")
        metadata: Any = self.get_finalized_command("egg_info")
        listed = Path(metadata.egg_info, "SOURCES.txt").read_text().splitlines()
        generated = [str(path.relative_to(ROOT)) for pattern in GENERATED for path in ROOT.glob(pattern)]
        for name in listed + generated:
            (tree / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(ROOT / name, tree / name)

    def build_extension(self, ext: Extension) -> None:
        with tempfile.TemporaryDirectory(prefix="crux-") as folder:
            tree, build = Path(folder), Path(folder, "build")
            self.copy_sources(tree)
            if not all(any(tree.glob(pattern)) for pattern in GENERATED):
                run(tree, "sh", "autogen.sh")
            build.mkdir()
            run(build, "../configure", *shlex.split(os.environ.get("CRUX_CONFIGURE_ARGS", "")))
            jobs = [] if "-j" in os.environ.get("MAKEFLAGS", "") else [f"-j{len(os.sched_getaffinity(0))}"]
            run(build, "make", *jobs, f"python/{LIBRARY}.la")
            target = Path(self.get_ext_fullpath(ext.name)).resolve()
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(build / "python" / ".libs" / f"{LIBRARY}.so", target)
            if shutil.which("strip"):
                run(build, "strip", "--strip-debug", str(target))


class WheelForAnyPython(bdist_wheel):
    """The library is called through ctypes, so it depends on the platform alone."""

    def get_tag(self) -> tuple[str, str, str]:
        return "py3", "none", super().get_tag()[2]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="crux-") as scratch:  # build/ belongs to ./quickstart.
        setup(
            version=version(),
            ext_modules=[Extension(f"crux.{LIBRARY}", sources=[])],
            cmdclass={"build_ext": BuildLibrary, "bdist_wheel": WheelForAnyPython},
            options={"build": {"build_base": scratch}},
        )
