# SPDX-License-Identifier: BSD-3-Clause
pkginclude_HEADERS = %D%/crux/status.h %D%/crux/context.h %D%/crux/random.h %D%/crux/gp_program.h
pkginclude_HEADERS += %D%/crux/gp.h
