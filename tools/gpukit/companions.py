# SPDX-License-Identifier: BSD-3-Clause
"""What the tests need beside Crux: Python with pytest and NumPy, Open MPI's launcher and components, and a font."""

import json
import re
import shutil
from pathlib import Path

from .build import Refused, output_of
from .libraries import needed_by

WHERE_PYTHON_IS = """
import json, sys, sysconfig
before = set(sys.modules)
import numpy, packaging.version, pytest
names = {name.split(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names
specs = filter(None, (getattr(sys.modules.get(name), "__spec__", None) for name in names))
print(json.dumps({
    "program": sys.executable,
    "library": sysconfig.get_path("stdlib"),
    "folder": f"{sys.platlibdir}/python{sys.version_info[0]}.{sys.version_info[1]}",
    "packages": [(list(spec.submodule_search_locations or ()) or [spec.origin])[0] for spec in specs],
}))
"""
UNUSED_IN_PYTHON = shutil.ignore_patterns(
    *("__pycache__", "test", "tests", "*-packages", "config-*", "sitecustomize.py", "*.a", "*.h", "*.pyi"),
    *("idlelib", "tkinter", "turtledemo", "ensurepip", "lib2to3", "pydoc_data", "distutils", "f2py"),
    *("_test*.so", "_tk*.so", "_ssl*.so", "_hashlib*.so", "_sqlite*.so", "_curses*.so", "_*dbm*.so", "_codecs_*.so"),
    *("nis*.so", "readline*.so"),
)

# Ranks of one node need no fabric, and those components would bring its libraries.
UNUSED_IN_MPI = re.compile(
    r"mca_(mtl|atomic|memheap|scoll|spml|sshmem)_|_(ofi|ucx|uct|ucc|hcoll|openib|usnic|romio\d*)\."
)

FONTS = """<?xml version="1.0"?>
<fontconfig><dir prefix="relative">.</dir><cachedir prefix="xdg">fontconfig</cachedir></fontconfig>
"""


def add_python(python: str, folder: Path) -> Path:
    """Copies the modules, and gives the interpreter."""
    found = json.loads(output_of(python, "-c", WHERE_PYTHON_IS))
    library = folder / found["folder"]
    shutil.copytree(found["library"], library, ignore=UNUSED_IN_PYTHON, ignore_dangling_symlinks=True)
    for package in map(Path, found["packages"]):
        if package.is_dir():
            shutil.copytree(package, library / package.name, ignore=UNUSED_IN_PYTHON, ignore_dangling_symlinks=True)
        else:
            shutil.copy(package, library)
    return Path(found["program"]).resolve()


def copy_components(source: Path, target: Path) -> None:
    target.mkdir(parents=True)
    for component in source.glob("*mca_*.so"):
        if not UNUSED_IN_MPI.search(component.name):
            shutil.copy(component, target)


def add_pmix(components: Path, folder: Path) -> None:
    """Where Open MPI uses a PMIx of its own, or the system's."""
    library = needed_by(sorted(components.glob("mca_pmix_*.so"))).get("libpmix.so.2")
    beside = library.resolve().parent if library else components.parent
    copy_components(beside / "pmix", folder / "lib/pmix")
    if (beside.parent / "share/pmix").is_dir():
        shutil.copytree(beside.parent / "share/pmix", folder / "share/pmix")


def add_mpi(mpiexec: str, folder: Path) -> Path:
    """Copies Open MPI's components and messages, and gives its launcher."""
    launcher = shutil.which(mpiexec.split()[0]) if mpiexec else None
    info = Path(launcher).with_name("ompi_info") if launcher else None
    if not launcher or not info or not info.exists() or "Open MPI v4." not in output_of(info, "--version"):
        raise Refused("the kit can carry only Open MPI 4; configure Crux with its MPICC and MPIEXEC")
    paths = dict(line.split(":", 2)[1:] for line in output_of(info, "--path", "all", "--parsable").splitlines())
    copy_components(Path(paths["pkglibdir"]), folder / "lib/openmpi")
    add_pmix(Path(paths["pkglibdir"]), folder)
    (folder / "share/openmpi").mkdir(parents=True)
    for messages in Path(paths["pkgdatadir"]).glob("help-*.txt"):
        shutil.copy(messages, folder / "share/openmpi")
    return Path(launcher).resolve()


def add_font(folder: Path) -> None:
    folder.mkdir()
    (folder / "fonts.conf").write_text(FONTS)
    if shutil.which("fc-match") and (font := output_of("fc-match", "--format=%{file}", "sans-serif")):
        shutil.copy(font, folder)
