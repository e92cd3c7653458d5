# SPDX-License-Identifier: BSD-3-Clause
"""What nvcc has made of the kernels, as it lies in the library."""

import os
import re
import struct
from pathlib import Path

BUILD = Path(os.environ["CRUX_BUILDDIR"])
FATBIN = struct.pack("<IHH", 0xBA55ED50, 1, 16)
PTX, CUBIN = 1, 2


def parts_of(data, start):
    """The kind and the compute capability of each part of the fatbin that starts there."""
    at = start + 16
    end = at + struct.unpack_from("<Q", data, start + 8)[0]
    while at < end:
        kind, header, size, capability = struct.unpack_from("<H2xIQ12xI", data, at)
        yield kind, capability
        at += header + size


def test_each_image_has_code_for_each_chosen_gpu_and_ptx_for_newer_ones():
    flags = re.search(r"^CUDA_ARCH_FLAGS = (.*)", (BUILD / "Makefile").read_text(), re.MULTILINE)[1]
    chosen = {int(capability) for capability in re.findall(r"code=sm_(\d+)", flags)}
    library = (BUILD / ".libs/libcrux.so").read_bytes()
    images = [set(parts_of(library, match.start())) for match in re.finditer(re.escape(FATBIN), library)]
    assert len(images) >= len(list(Path(os.environ["CRUX_SRCDIR"]).glob("codelets/*/*/device.cl"))) > 0
    assert images == [{(PTX, min(chosen)), *((CUBIN, capability) for capability in chosen)}] * len(images)
