# SPDX-License-Identifier: BSD-3-Clause
include graphs/infer/local.mk
