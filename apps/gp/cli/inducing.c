/* SPDX-License-Identifier: BSD-3-Clause */
/* Reading and writing inducing points, in the units and with the dates of the training table. */
#include "apps/gp/cli/inducing.h"

#include "apps/gp/cli/prediction.h"
#include "base/number.h"

#include <stdlib.h>

static crux_status read_points(crux_run *run, gp_model *model, const char *path, gp_rows *points) {
    CRUX_TRY(gp_rows_read(run, points, &model->columns, path, GP_TO_INDUCE));
    return crux_gp_set_inducing(model->gp, points->count, points->columns, points->x);
}

crux_status gp_inducing_read(crux_run *run, gp_model *model) {
    const crux_yaml *node = crux_yaml_find(model->settings, GP_INDUCING_KEY);
    double count = 0;
    if (!node || (node->kind == CRUX_YAML_SCALAR && crux_parse_double(node->text, &count))) return CRUX_OK;
    char *path = NULL;
    gp_rows points = {0};
    CRUX_TRY(crux_yaml_path(node, &path));
    const crux_status status = path ? read_points(run, model, path, &points) : CRUX_OK;
    gp_rows_free(&points);
    free(path);
    return status;
}

crux_status gp_inducing_write(const gp_model *model, const char *path) {
    gp_rows points = {.columns = model->columns.x.count};
    points.x = (double *)crux_gp_get_inducing(model->gp, &points.count);
    points.total = points.count;
    return gp_prediction_write(&(gp_prediction){0}, &model->columns, &points, path);
}
