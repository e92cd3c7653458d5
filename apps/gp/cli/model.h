/* SPDX-License-Identifier: BSD-3-Clause */
/* The library's model together with the way its tables are read, which is saved in its notes. */
#ifndef CRUX_APPS_GP_CLI_MODEL_H
#define CRUX_APPS_GP_CLI_MODEL_H

#include "apps/gp/cli/rows.h"

#include <crux/gp.h>

#define GP_MODEL_FILE "model.safetensors"
#define GP_SETTINGS_FILE "fitted.yaml"

#define GP_VARIANCE_FLAG(choices, more)                                                                                \
    {                                                                                                                  \
        .name = "variance", .value = (choices), .help = "exact has cg and ski solve for every variance" more,          \
        .kind = CRUX_FLAG_CHOICE                                                                                       \
    }

/** Start from zero. */
typedef struct gp_model {
    crux_gp_model *gp;
    crux_yaml *settings; /**< Of a loaded model, only the keys about columns. */
    gp_columns columns;
    bool given_inducing;  /**< Its inducing points came from a table or an earlier fit. */
    int64_t shared_bytes; /**< The size of the table, or of the grid's text, that the ranks take in shares; or 0. */
    crux_group *alone;    /**< This rank, if it predicts its share by itself. */
} gp_model;

/** `path` is a model file or the folder of a fit. No worker starts. */
crux_status gp_model_load(gp_model *model, const char *path);
/** Collective. */
crux_status gp_model_save(crux_run *run, gp_model *model, const char *path);
/** Collective. Starts the run and gives the model its ranks, if they all have the same model and `rows`. */
crux_status gp_model_start(crux_run *run, gp_model *model, const gp_rows *rows);
/** Collective. Before `rows` are read from the table `path` or else from `grid`: if that is worth it, starts the run
 *  and has them taken in shares. */
crux_status gp_model_share(crux_run *run, gp_model *model, gp_rows *rows, const char *path, const char *grid);
/** Likewise for the rows of a verb that predicts, if the loaded model can do so on each rank by itself. */
crux_status gp_model_share_predictions(crux_run *run, gp_model *model, gp_rows *rows);
/** Passes on the library's warnings so far. */
void gp_model_warn(crux_run *run, const gp_model *model);
/** Concludes the run with status 3 if the optimiser or CG did not converge. `folder` is that of a fit, or NULL. */
void gp_model_judge(crux_run *run, const gp_model *model, const char *folder);
/** Collective, once the model has computed. */
void gp_model_free(gp_model *model);

/** Copies the keys about columns into the map `into`. */
crux_status gp_model_copy_columns(const gp_model *model, crux_yaml *into);

#endif
