# SPDX-License-Identifier: BSD-3-Clause
"""The machine that the kit has landed on: its C library, toolkit and devices, and the variables that fit the two."""

import glob
import json
import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

SYSTEM_LOADER = "/lib64/ld-linux-x86-64.so.2"
# Another MPI's, or the launcher's of a batch job that we are inside.
FOREIGN = ("OMPI_", "OPAL_", "ORTE_", "PMIX_", "PMI_", "SLURM_", "HWLOC_PLUGINS", "CRUX_KIT_")


def ask(
    command: Sequence[str | Path], environment: dict[str, str] | None = None, seconds: float = 30
) -> tuple[int, str]:
    """A short command's status, and its output or else its complaint."""
    try:
        done = subprocess.run(
            command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, timeout=seconds, check=False
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return 1, str(error)
    text = (done.stderr or done.stdout if done.returncode else done.stdout).decode(errors="replace").strip()
    return done.returncode, text or f"status {done.returncode}"


def version_in(text: str) -> tuple[int, ...]:
    found = re.search(r"(\d+)\.(\d+)", text)
    return tuple(map(int, found.groups())) if found else ()


def toolkit_homes() -> list[Path]:
    nvcc = shutil.which("nvcc")
    homes = [os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH"), nvcc and str(Path(nvcc).resolve().parents[1])]
    homes += [*sorted(glob.glob("/usr/local/cuda*")), "/opt/cuda"]
    return [Path(home) for home in homes if home]


def mpi_variables(mpi: Path) -> dict[str, str]:
    """Moves Open MPI and PMIx into the kit, and keeps them to this node's memory."""
    folders = {"PREFIX": "", "BINDIR": "bin", "LIBDIR": "lib", "DATADIR": "share", "SYSCONFDIR": "etc"}
    places = {f"OPAL_{name}": folder for name, folder in folders.items()}
    places |= {"OPAL_PKGLIBDIR": "lib/openmpi", "OPAL_PKGDATADIR": "share/openmpi", "HWLOC_PLUGINS_PATH": "lib/hwloc"}
    places |= {"PMIX_INSTALL_PREFIX": "", "PMIX_PKGDATADIR": "share/pmix", "PMIX_SYSCONFDIR": "etc"}
    places |= {"OMPI_MCA_mca_base_component_path": "lib/openmpi", "PMIX_MCA_mca_base_component_path": "lib/pmix"}
    settings = {
        "plm": "isolated",
        "ess_singleton_isolated": "1",
        "pml": "ob1",
        "btl": "self,vader",
        "btl_vader_single_copy_mechanism": "none",  # A container forbids the others.
        "rmaps_base_oversubscribe": "1",
    }
    return (
        {name: str(mpi / folder) for name, folder in places.items()}
        | {f"OMPI_MCA_{name}": value for name, value in settings.items()}
        | {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1", "PMIX_MCA_gds": "hash"}
    )


class Machine:
    def __init__(self, kit: Path, own_glibc: bool) -> None:
        self.kit = kit
        self.contents: dict[str, Any] = json.loads((kit / "kit.json").read_text())
        self.source, self.build = kit / "crux", kit / "crux/build"
        self.python, self.mpiexec = kit / "python/bin/python3", kit / "mpi/bin/mpirun"
        status, text = ask(["getconf", "GNU_LIBC_VERSION"])
        self.glibc = "no glibc" if status else text
        self.own_glibc = own_glibc or version_in(self.glibc) < version_in(self.contents["glibc"])
        self.loader = str(kit / "glibc/ld-linux-x86-64.so.2") if self.own_glibc else SYSTEM_LOADER
        self.libraries, self.toolkit, self.no_toolkit = self.find_libraries()

    def find_libraries(self) -> tuple[str, str, str]:
        """The loader's path; and where the toolkit is, or else why the stand-ins are used."""
        own = [self.kit / "lib", *([self.kit / "glibc"] if self.own_glibc else [])]
        given = list(filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(":")))
        toolkits = [home / lib for home in toolkit_homes() for lib in ("lib64", "lib") if (home / lib).is_dir()]
        path = ":".join(map(str, [*own, *given, *toolkits]))
        status, text = ask([self.loader, "--library-path", path, "--list", self.build / "crux-info.elf"])
        missing = re.search(r"(\S+)(: cannot open shared object| => not found)", text)
        if status == 0 and not missing:
            found = re.search(r"libcudart\S* => (.*)/", text)
            return path, found[1] if found else "none is needed", ""
        reason = f"{missing[1]} was not found; name the toolkit's folder in CUDA_HOME" if missing else text
        return ":".join(map(str, [*own, self.kit / "stand-ins", *given])), "", f"no CUDA toolkit: {reason}"

    def environment(self) -> dict[str, str]:
        """As `make check` sets it."""
        cache = self.kit / "cache"
        cache.mkdir(exist_ok=True)
        kept = {name: value for name, value in os.environ.items() if not name.startswith(FOREIGN)}
        ours = {
            "CRUX_KIT_LIBRARIES": self.libraries,
            "CRUX_KIT_LOADER": self.loader if self.own_glibc else "",
            "CRUX_SRCDIR": str(self.source),
            "CRUX_BUILDDIR": str(self.build),
            "MPIEXEC": shlex.quote(str(self.mpiexec)),
            "FONTCONFIG_FILE": str(self.kit / "fonts/fonts.conf"),
        }
        defaults = {"STARPU_HOME": str(cache), "HOME": str(cache), "PATH": os.defpath}
        return defaults | kept | mpi_variables(self.kit / "mpi") | ours

    def tool(self, name: str) -> str | None:
        folders = [os.environ.get("PATH", ""), *(str(home / sub) for home in toolkit_homes() for sub in ("bin", name))]
        return shutil.which(name, path=":".join(folders))

    def describe(self) -> dict[str, str]:
        gpus = ask(["nvidia-smi", "--query-gpu=name,memory.total,compute_cap,driver_version", "--format=csv,noheader"])
        processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
        return {
            "Crux": self.contents["version"],
            "programs": ", ".join(self.contents["programs"]),
            "data": ", ".join(self.contents["data"]) or "none",
            "system": f"Linux {os.uname().release}, {self.glibc}",
            "C library": f"the kit's, glibc {self.contents['glibc']}" if self.own_glibc else "the system's",
            "processor": f"{processor[1] if processor else 'unknown'}, {len(os.sched_getaffinity(0))} logical cores",
            "GPUs": "nvidia-smi shows none" if gpus[0] else "; ".join(gpus[1].splitlines()),
            "CUDA toolkit": self.toolkit or self.no_toolkit,
        }
