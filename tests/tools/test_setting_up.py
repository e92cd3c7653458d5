# SPDX-License-Identifier: BSD-3-Clause
"""tools/build-starpu and quickstart's choice of a StarPU, with stubs for whatever takes minutes or needs a network."""

import os
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[2]

# It has what it is told to enable, unless LACKS names that.
STARPU_CONFIGURE = r"""
for part in MPI OPENCL CUDA FXT; do
    case " $* " in *" --disable-$(echo $part | tr A-Z a-z) "*) continue ;; esac
    [ "${LACKS:-}" = $part ] || echo "#define STARPU_USE_$part 1"
done >include/starpu_config.h
prefix=${1#--prefix=}
echo "$*" >>"$prefix/configured"
printf 'all:\ninstall:\n\tmkdir -p %s/lib && touch %s/lib/libstarpumpi-1.4.so && cp src/drivers/cuda/*.c %s\n' \
    "$prefix" "$prefix" "$prefix" >Makefile
"""


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def write_script(path, text):
    write(path, f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


def run(folder, *command, status=0, **variables):
    inherited = {name: value for name, value in os.environ.items() if name not in ("MAKEFLAGS", "NVCC", "CC", "MPICC")}
    environment = inherited | {"PATH": f"{folder}/bin:{os.environ['PATH']}", **variables}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.fixture
def build(tmp_path):
    write(tmp_path / "starpu/STARPU-VERSION", "STARPU_EFFECTIVE_VERSION=1.4\n")
    write(tmp_path / "starpu/include/starpu.h", "")
    write(
        tmp_path / "starpu/src/drivers/cuda/driver_cuda.c", "if (props[devid].computeMode == cudaComputeModeExclusive)"
    )
    write_script(tmp_path / "starpu/configure", STARPU_CONFIGURE)
    for name, folder in (("starpu.tar.gz", "starpu"), ("other.tar.gz", "starpu/src")):
        with tarfile.open(tmp_path / name, "w:gz") as tarball:
            tarball.add(tmp_path / folder, "top")
    write_script(tmp_path / "cuda/bin/nvcc", 'echo "release ${RELEASE:-13.0}"')
    for tool in ("mpicc", "c++", "pkg-config"):
        write_script(tmp_path / "bin" / tool, "")

    def build(*options, **how):
        return run(
            tmp_path, SOURCE / "tools/build-starpu", "--prefix", "it", "--tarball=starpu.tar.gz", *options, **how
        )

    return build


def test_starpu_is_built_again_only_when_something_has_changed(build, tmp_path):
    cuda = f"--with-cuda={tmp_path}/cuda"
    build(cuda)
    assert (tmp_path / "it/driver_cuda.c").read_text() == "if (0)"
    assert "up to date" in build(cuda)
    build(cuda, RELEASE="13.1")
    build("--without-cuda", "--with-fxt", "--", "--enable-maxcudadev=16")
    (tmp_path / "it/lib/libstarpumpi-1.4.so").unlink()
    build("--without-cuda", "--with-fxt", "--", "--enable-maxcudadev=16")
    first, _, third, _ = (tmp_path / "it/configured").read_text().splitlines()
    assert {"--enable-cuda", f"--with-cuda-dir={tmp_path}/cuda", "--disable-fxt"} <= set(first.split())
    assert {"--disable-cuda", "--enable-fxt"} <= set(third.split())
    assert third.endswith("--enable-maxcudadev=16")


@pytest.mark.parametrize("part", ["MPI", "CUDA", "FXT"])
def test_a_part_that_starpu_drops_in_silence_is_a_failure(build, tmp_path, part):
    options = (f"--with-cuda={tmp_path}/cuda", "--with-fxt")
    assert "StarPU cannot use" in build(*options, status=1, LACKS=part)
    assert "up to date" not in build(*options)


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ("--tarball other.tar.gz", "is not the source of StarPU 1.4"),
        ("--tarball absent", "there is no file"),
        ("--with-cuda=/absent", "nvcc was not found"),
        ("--jobs many", "positive number"),
        ("--prefix", "needs a value"),
        ("--prefix /proc/absent", "cannot write in"),
        ("--quick", "unknown option"),
    ],
)
def test_wrong_usage(build, options, says):
    assert says in build(*options.split(), status=2)


@pytest.mark.skipif(not Path("/usr/lib/apt/apt-helper").exists() and not shutil.which("curl"), reason="no downloader")
def test_a_download_with_another_hash_is_not_built(build, tmp_path):
    pool = tmp_path / "mirror/pool/main/s/starpu"
    pool.mkdir(parents=True)
    shutil.copy(tmp_path / "starpu.tar.gz", pool / "starpu_1.4.7+dfsg.orig.tar.gz")
    write_script(tmp_path / "bin/apt-get", f"echo file://{tmp_path}/mirror/")
    assert "wrong SHA-256" in build("--tarball=", status=1)
    assert not (tmp_path / "it/configured").exists()


@pytest.fixture
def quickstart(tmp_path):
    """Runs it where StarPU stops at 4 cores. Gives the options of build-starpu, or None, and configure's."""
    shutil.copy(SOURCE / "quickstart", tmp_path)
    write(tmp_path / "Makefile.in", "")
    write(tmp_path / "include/starpu_config.h", "#define STARPU_MAXCPUS 4\n")
    write_script(tmp_path / "configure", r'echo "$*" >../configured; printf "all install clean:\n" >Makefile')
    write_script(tmp_path / "tools/install-packages", "")
    write_script(tmp_path / "tools/build-starpu", 'echo "$* $MPICC" >../built; exit "${BUILD_STATUS:-0}"')
    write_script(tmp_path / "bin/pkg-config", f"echo -I{tmp_path}/include")
    write_script(tmp_path / "bin/nproc", 'echo "${PROCESSORS:-4}"')
    write_script(tmp_path / "bin/lscpu", 'echo "Thread(s) per core:  ${THREADS:-1}"')
    write_script(tmp_path / "bin/nvidia-smi", 'echo "${GPUS:-No devices}"')

    def quickstart(*options, **how):
        built = tmp_path / "built"
        built.unlink(missing_ok=True)
        run(tmp_path, "./quickstart", "build", *options, **how)
        return built.read_text() if built.exists() else None, (tmp_path / "configured").read_text()

    return quickstart


@pytest.mark.parametrize(
    ("options", "machine", "builds"),
    [
        ("", {}, False),
        ("", {"PROCESSORS": "5"}, True),
        ("", {"PROCESSORS": "8", "THREADS": "2"}, False),
        ("", {"GPUS": "GPU 0: NVIDIA A100"}, True),
        ("--without-cuda", {"GPUS": "GPU 0: NVIDIA A100"}, False),
        ("--own-starpu", {}, True),
        ("--system-starpu", {"PROCESSORS": "64"}, False),
        ("--with-starpu=/opt/mine", {"PROCESSORS": "64"}, False),
    ],
)
def test_quickstart_builds_starpu_where_the_systems_would_waste_the_machine(quickstart, options, machine, builds):
    if Path("/dev/nvidiactl").exists() and not options and not builds:
        pytest.skip("this machine has a GPU")
    built, configured = quickstart(*options.split(), **machine)
    assert (built is not None, "build/starpu" in configured) == (builds, builds)
    assert "-starpu" not in configured.replace("--with-starpu=", "")


def test_quickstart_passes_options_on_and_remembers_them(quickstart):
    first = quickstart("--own-starpu", "--without-opencl", "--without-cairo", "MPICC=mine")
    assert first[0].endswith("--jobs 4 --without-opencl mine\n")
    assert "--without-opencl --without-cairo MPICC=mine --with-starpu=" in first[1]
    assert quickstart() == first


def test_quickstart_does_without_a_starpu_that_fails_unless_it_was_asked_for(quickstart):
    assert "--with-starpu" not in quickstart(PROCESSORS="64", BUILD_STATUS="1")[1]
    quickstart("--own-starpu", BUILD_STATUS="1", status=1)
