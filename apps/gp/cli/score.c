/* SPDX-License-Identifier: BSD-3-Clause */
/* crux-gp score: how well a model predicts a table, or each of its own rows from the others. */
#include "apps/gp/cli/prediction.h"
#include "apps/gp/cli/report.h"
#include "apps/gp/cli/verbs.h"
#include "base/size.h"

#include <stdlib.h>

static crux_status leave_one_out(crux_run *run, const gp_model *model, crux_gp_scores *scores, int64_t *count) {
    const crux_gp_data data = crux_gp_get_data(model->gp);
    double *mean = crux_allocate(data.rows, 2 * sizeof *mean);
    crux_status status = crux_run_agree(run, mean ? CRUX_OK : CRUX_ERR_MEMORY);
    if (status == CRUX_OK) status = crux_gp_leave_one_out(model->gp, mean, mean + data.rows);
    if (status == CRUX_OK) *scores = crux_gp_score(data.rows, data.y, mean, mean + data.rows);
    *count = data.rows;
    free(mean);
    return status;
}

static crux_status against_table(crux_run *run, const gp_model *model, const gp_rows *rows, crux_gp_scores *scores,
                                 int64_t *count) {
    gp_prediction prediction = {0};
    crux_status status = gp_predict(run, model, rows, true, &prediction);
    if (status == CRUX_OK) status = gp_prediction_score(&prediction, rows, scores, count);
    gp_prediction_free(&prediction);
    return status;
}

static crux_status score(crux_run *run, gp_model *model, gp_rows *rows) {
    const char *table = run->file_count > 1 ? run->files[1] : NULL;
    crux_gp_scores scores = {0};
    int64_t count = 0;
    CRUX_TRY(gp_model_load(model, run->files[0]));
    CRUX_TRY(gp_model_share_predictions(run, model, rows));
    if (table) CRUX_TRY(crux_run_agree(run, gp_rows_read(run, rows, &model->columns, table, GP_TO_SCORE)));
    CRUX_TRY(gp_model_start(run, model, rows));
    crux_run_stage(run, "scoring");
    CRUX_TRY(table ? against_table(run, model, rows, &scores, &count) : leave_one_out(run, model, &scores, &count));
    crux_run_stage(run, NULL);
    gp_model_warn(run, model);
    gp_model_judge(run, model, NULL);
    crux_json_set(run->summary, "sd_error", crux_json_number(crux_gp_get_report(model->gp).sd_error));
    crux_json_set(run->summary, "mean_error", crux_json_number(crux_gp_get_report(model->gp).mean_error));
    crux_json_set(run->summary, "rows", json_integer(count));
    crux_json_set(run->summary, "rows_skipped", json_integer(rows->skipped));
    gp_report_scores(run, model, scores, count, table ? table : "the fit, each left out in turn");
    return CRUX_OK;
}

static crux_status run_score(crux_run *run) {
    gp_model model = {0};
    gp_rows rows = {0};
    const crux_status status = score(run, &model, &rows);
    gp_rows_free(&rows);
    gp_model_free(&model);
    return status;
}

static const crux_flag flags[] = {GP_VARIANCE_FLAG("auto|exact", ""), {0}};

const crux_verb gp_score_verb = {
    .name = "score",
    .summary = "measure a model's errors and the honesty of its error bars",
    .files = "DIR [TABLE]",
    .min_files = 1,
    .max_files = 2,
    .description =
        "Compares predictions with the table's y column. With no table, each training row is predicted from "
        "all the others, which needs the solver exact. Lower is better, except that coverage should be 0.95.",
    .examples = "crux-gp score fit later.csv\n"
                "crux-gp score fit --json",
    .flags = flags,
    .run = run_score};
