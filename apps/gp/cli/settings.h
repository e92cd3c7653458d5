/* SPDX-License-Identifier: BSD-3-Clause */
/* The model file: gathering it from files and flags, handing it to the library, and writing it back. */
#ifndef CRUX_APPS_GP_CLI_SETTINGS_H
#define CRUX_APPS_GP_CLI_SETTINGS_H

#include "apps/gp/cli/model.h"

/** Makes `model->settings` and `model->gp` from the arguments of `fit`. Later ones win: --from, the model file, the
 *  table and the flags, --set. */
crux_status gp_settings_gather(crux_run *run, gp_model *model);
/** Checks the keys, sets the library's options, and parses the columns. */
crux_status gp_settings_apply(gp_model *model);
/** If `status` is a failure whose message starts with a key, puts that key's file and line, or flag, in front. */
crux_status gp_settings_locate(const gp_model *model, crux_status status);
/** Writes the settings with the current parameters to `path`, for a file that will lie in `folder`. */
crux_status gp_settings_write(gp_model *model, const char *folder, const char *path);

#endif
