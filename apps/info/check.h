/* SPDX-License-Identifier: BSD-3-Clause */
/* crux-info --check. */
#ifndef CRUX_INFO_CHECK_H
#define CRUX_INFO_CHECK_H

#include "apps/common/run.h"
#include "base/text.h"

/** Collective, before any other context. Starts and stops a context for each kind of device, and reports how each
 * codelet did on it. A codelet that fails is a result, which the run concludes with status 1. */
crux_status crux_check_codelets(crux_run *run, crux_text *report);

#endif
