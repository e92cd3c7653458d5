# SPDX-License-Identifier: BSD-3-Clause
EXTRA_DIST += quickstart %D%/build-starpu %D%/check-layers %D%/install-packages tests/tools/test_layers.py
EXTRA_DIST += tests/tools/test_setting_up.py
TESTS += tests/tools/test_setting_up.py
TESTS += tests/tools/test_layers.py
EXTRA_DIST += %D%/pip-proof %D%/mpich-proof %D%/on-hosts
TESTS += tests/tools/test_glibc.py tests/programs/test_hosts.py
EXTRA_DIST += tests/tools/test_glibc.py tests/programs/test_hosts.py

EXTRA_DIST += %D%/gpu-kit %D%/gpu-kit-proof $(addprefix %D%/gpukit/,run launch launch-python __init__.py build.py \
    checks.py companions.py libraries.py machine.py pack.py report.py runner.py stages.py)
TESTS += tests/tools/test_codelet_rules.py tests/tools/test_gpu_kit.py
EXTRA_DIST += tests/tools/test_codelet_rules.py tests/tools/test_gpu_kit.py
