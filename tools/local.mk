# SPDX-License-Identifier: BSD-3-Clause
EXTRA_DIST += quickstart %D%/build-starpu %D%/check-layers %D%/install-packages tests/tools/test_layers.py
TESTS += tests/tools/test_layers.py
