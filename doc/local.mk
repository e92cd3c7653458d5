# SPDX-License-Identifier: BSD-3-Clause
EXTRA_DIST += %D%/files.md
EXTRA_DIST += %D%/install.md
