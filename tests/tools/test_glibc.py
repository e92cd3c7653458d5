# SPDX-License-Identifier: BSD-3-Clause
"""Crux needs nothing that glibc 2.28, of Red Hat 8 and its kin, lacks.

The version that a binary asks for is the newest of the glibc that it was built on, and says little. But glibc keeps
every older version of a name too, so the lowest one tells when the name appeared.
"""

import functools
import os
import platform
import re
import subprocess
from pathlib import Path

import pytest

SOURCE, BUILD = Path(os.environ["CRUX_SRCDIR"]), Path(os.environ["CRUX_BUILDDIR"])
OLDEST = (2, 28)
# Before 2.33 these were linked statically. From 2.38 on, the headers rename some old functions.
WERE_STATIC = re.compile(r"(f?stat|lstat|fstatat)(64)?|mknod(at)?")
RENAMED = re.compile(r"^__isoc23_")
# What 2.36 has and 2.28 lacks: all the headers, and the macros for maths, memory, files, threads and signals.
NEW_TEXT = re.compile(
    r"<(?:sys/(?:pidfd|platform/x86|rseq|single_threaded)|stdbit)\.h>"
    r"|\b(?:M_(?:E|LOG2E|LOG10E|LN2|LN10|PI|PI_2|PI_4|1_PI|2_PI|2_SQRTPI|SQRT2|SQRT1_2)f"
    r"|MADV_(?:COLD|PAGEOUT|POPULATE_READ|POPULATE_WRITE|DONTNEED_LOCKED)|MREMAP_DONTUNMAP|GRND_INSECURE"
    r"|CLOSE_RANGE_\w+|CLONE_(?:PIDFD|NEWTIME)|AT_RECURSIVE|F_SEAL_FUTURE_WRITE|SYNC_FILE_RANGE_WRITE_AND_WAIT"
    r"|STATX_(?:MNT_ID|DIOALIGN|ATTR_MOUNT_ROOT|ATTR_VERITY)|_SC_(?:MIN)?SIGSTKSZ|PTHREAD_ATTR_NO_SIGMASK_NP)\b"
)

pytestmark = pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="the C library is not glibc")


def output_of(*words):
    return subprocess.run(words, capture_output=True, text=True, check=True).stdout


def glibc_symbols(path):
    """Each has a name, a version, and whether the file needs it. It does not need a weak one."""
    for line in output_of("objdump", "-T", path).splitlines():
        if found := re.search(r"\(?GLIBC_([\d.]+)\)?\s+(\S+)$", line):
            flags = line.split(maxsplit=1)[1]
            yield found[2], tuple(map(int, found[1].split("."))), "*UND*" in flags and not flags.startswith("w")


@functools.cache
def first_versions(library):
    first = {}
    for name, version, _ in glibc_symbols(library):
        first[name] = min(version, first.get(name, version))
    return first


def too_new(binary):
    libraries = re.findall(r"(/\S*/(?:lib(?:c|m|mvec|pthread|dl|rt)\.so|ld-linux)\S*) \(", output_of("ldd", binary))
    found = set()
    for name, version, needed in glibc_symbols(binary):
        if needed and version > OLDEST and not WERE_STATIC.fullmatch(name):
            first = min(first_versions(library).get(RENAMED.sub("", name), version) for library in libraries)
            found |= {name} if first > OLDEST else set()
    return found


def test_no_function_is_newer():
    binaries = [*BUILD.glob(".libs/crux-*"), BUILD / ".libs/libcrux.so", *BUILD.glob("python/.libs/*.so")]
    assert len(binaries) >= 6
    assert {binary.name: names for binary in binaries if (names := too_new(binary))} == {}


def test_no_header_or_macro_is_newer():
    folders = ("apps", "base", "codelets", "examples", "formats", "graphs", "include", "python", "runtime")
    texts = {path: path.read_text() for folder in folders for path in (SOURCE / folder).rglob("*.[ch]")}
    assert len(texts) > 100
    found = [(path, word) for path, text in texts.items() for word in NEW_TEXT.findall(text)]
    assert [(path, word) for path, word in found if not re.search(rf"#\s*ifn?def {word}\b", texts[path])] == []


def test_the_check_tells_new_names_from_new_versions_of_old_ones(tmp_path):
    if tuple(map(int, platform.libc_ver()[1].split("."))) < (2, 35) or platform.machine() != "x86_64":
        pytest.skip("needs glibc 2.35 on x86-64")
    old = ["exp", "hypot", "pthread_create", "stat", "statx", "_ZGVdN4v_exp"]
    new = ["gettid", "pthread_cond_clockwait", "_ZGVdN4v_tanh"]
    names = [*old, *new, "close_range"]
    declarations = "".join(f"void {name}(void);" for name in names)
    source = f"{declarations}\n#pragma weak close_range\nvoid (*all[])(void) = {{{', '.join(names)}}};\n"
    (tmp_path / "uses.c").write_text(source)
    output_of("cc", "-w", "-shared", "-fPIC", tmp_path / "uses.c", "-o", tmp_path / "uses.so", "-lm", "-lmvec")
    assert too_new(tmp_path / "uses.so") == set(new)
