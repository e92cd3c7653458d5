# SPDX-License-Identifier: BSD-3-Clause
# The message has one copy in a process, so it is not in libsupport.
libcore_la_SOURCES += %D%/status.c
libsupport_la_SOURCES += %D%/number.h %D%/path.h %D%/size.h %D%/suggest.h %D%/text.h
