# SPDX-License-Identifier: BSD-3-Clause
"""The shared libraries that the kit's programs load: copies of most, and stand-ins for the CUDA toolkit's."""

import os
import re
import shlex
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from .build import Refused, output_of

LOADER = "ld-linux-x86-64.so.2"
# Parts of one C library, which must never be mixed with another's. The driver and the toolkit need some that we do not.
GLIBC = ["libc.so.6", "libm.so.6", "libmvec.so.1", "libdl.so.2", "libpthread.so.0", "librt.so.1", "libutil.so.1"]
GLIBC += ["libresolv.so.2", "libanl.so.1", "libnss_files.so.2", LOADER]
NVIDIA = re.compile(r"lib(cuda|cublas|cusolver|cusparse|cufft|curand|cupti|nvrtc|nvJitLink|nvidia-|nccl)[\w-]*\.so")

# Every call fails with CUDA's "no device", after the few that a program needs in order to find that out.
STAND_IN_BODIES = [
    (r".*(ErrorString|ErrorName|StatusString|StatusName)", 'const char *{}(void) {{ return "no CUDA toolkit"; }}'),
    (r"cudaGetDeviceCount", "int {}(int *count) {{ *count = 0; return 100; }}"),
    (r".*", "int {}(void) {{ return 100; }}"),
]


def needed_by(files: Sequence[Path], first: Path | None = None) -> dict[str, Path]:
    """Every library that these load, directly or not, by the name that the loader asks for."""
    folders = [str(first or ""), os.environ.get("LD_LIBRARY_PATH", "")]
    listing = output_of("ldd", *files, variables={"LD_LIBRARY_PATH": ":".join(filter(None, folders))})
    if missing := re.search(r"(\S+) => not found", listing):
        raise Refused(f"the library {missing[1]} is not found on this machine; add its folder to LD_LIBRARY_PATH")
    return {name: Path(path) for name, path in re.findall(r"(\S+) => (/.*) \(0x", listing)}


def copy_binary(source: Path, target: Path) -> None:
    """Without its debugging sections, but with its symbols, for a backtrace."""
    target.parent.mkdir(parents=True, exist_ok=True)
    output_of("strip", "--strip-debug", "-o", target, source)
    target.chmod(0o755)


def copy_glibc(libraries: dict[str, Path], folder: Path) -> None:
    folder.mkdir()
    beside = libraries["libc.so.6"].resolve().parent
    for name in GLIBC:
        if (beside / name).exists():
            shutil.copy(beside / name, folder / name)


def copy_libraries(libraries: dict[str, Path], folder: Path) -> None:
    for name, path in libraries.items():
        if name not in GLIBC and not NVIDIA.match(name):
            copy_binary(path, folder / name)


def symbols(files: Sequence[Path], which: str) -> dict[str, str]:
    """Each dynamic symbol, and its version if it has one."""
    lines = output_of("nm", "--dynamic", which, "--format=posix", *files).splitlines()
    words = [line.split()[0] for line in lines if line and not line.endswith(":")]
    return {word.split("@")[0]: word.rpartition("@")[2] if "@" in word else "" for word in words}


def make_stand_in(name: str, versions: dict[str, str], compiler: str, folder: Path) -> None:
    bodies = [next(body for pattern, body in STAND_IN_BODIES if re.fullmatch(pattern, s)).format(s) for s in versions]
    nodes = {version: [s for s in versions if versions[s] == version] for version in versions.values() if version}
    with tempfile.TemporaryDirectory() as scratch:
        source, script = Path(scratch, "stand-in.c"), Path(scratch, "versions")
        source.write_text("\n".join([*bodies, "const int crux_stand_in = 1;", ""]))
        script.write_text("".join(f"{version} {{ {'; '.join(names)}; }};\n" for version, names in nodes.items()))
        flags = ["-shared", "-fPIC", f"-Wl,-soname,{name}", *([f"-Wl,--version-script={script}"] if nodes else [])]
        output_of(*shlex.split(compiler), *flags, "-o", folder / name, source)


def make_stand_ins(libraries: dict[str, Path], users: Sequence[Path], compiler: str, folder: Path) -> list[str]:
    """A program that links the toolkit cannot even start without it; with these it starts, and finds no GPU. Gives the
    names of the toolkit's libraries."""
    folder.mkdir()
    wanted = symbols(users, "--undefined-only")
    toolkit = sorted(filter(NVIDIA.match, libraries))
    for name in toolkit:
        defined = symbols([libraries[name]], "--defined-only")
        make_stand_in(name, {symbol: defined[symbol] for symbol in wanted if symbol in defined}, compiler, folder)
    return toolkit
