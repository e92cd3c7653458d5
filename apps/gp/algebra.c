/* SPDX-License-Identifier: BSD-3-Clause */
/* Small steps that every solver takes. */
#include "apps/gp/algebra.h"

#include "apps/gp/data.h"
#include "base/size.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

crux_status gp_array(const struct gp_problem *problem, crux_array **array, crux_layout layout, const double *values) {
    CRUX_TRY(crux_array_create(array, problem->group, &layout));
    return values ? crux_array_set(*array, values) : CRUX_OK;
}

crux_layout gp_layout_dealt(const crux_group *group, crux_type type, int64_t rows, int64_t columns, int64_t tile) {
    crux_layout layout = crux_layout_replicated(type, rows, columns, tile);
    layout.axes = 1;
    layout.axis[0] = (crux_axis){.spread = CRUX_CYCLIC, .ranks = crux_group_size(group)};
    return layout;
}

crux_status gp_gather(crux_array *array, double *values) {
    const crux_layout *layout = crux_array_layout(array);
    const int64_t total = layout->shape[0] * layout->shape[1];
    if (layout->axes == 1 && layout->axis[0].spread == CRUX_REPLICATED) return crux_array_get(array, values);
    memset(values, 0, (size_t)total * sizeof *values);
    CRUX_TRY(crux_array_get(array, values));
    gp_sum_shares(crux_array_group(array), values, total);
    return CRUX_OK;
}

crux_status gp_read_tile(crux_tile tile, double *values) {
    crux_view view;
    CRUX_TRY(crux_tile_acquire(tile, CRUX_READ, &view));
    for (int64_t j = 0; j < view.columns; j++)
        memcpy(values + j * view.rows, (const double *)view.data + j * view.ld, (size_t)view.rows * sizeof *values);
    crux_tile_release(tile);
    return CRUX_OK;
}

crux_status gp_sides(const struct gp_problem *problem, double **sides) {
    const int64_t bases = problem->bases, width = bases + 1, rows = gp_rows_held(problem);
    double *values = *sides = crux_allocate(rows * width, sizeof *values);
    for (int64_t i = 0; values && i < rows; i++) {
        if (bases > 0) memcpy(&values[i * width], &problem->h[i * bases], bases * sizeof *values);
        values[i * width + bases] = problem->y[i];
    }
    return crux_agree(problem->group, values ? CRUX_OK : CRUX_ERR_MEMORY);
}

bool gp_is_dry(const crux_group *group) { return crux_context_is_dry(crux_group_context(group)); }

crux_status gp_require_finite(const struct gp_problem *problem, double log_likelihood) {
    if (isfinite(log_likelihood) || gp_is_dry(problem->group)) return CRUX_OK;
    return CRUX_FAIL(CRUX_ERR_NOT_SPD, "the matrix is singular to working precision");
}

double gp_count_over_ranks(crux_group *group, int64_t count) {
    double sum = (double)count;
    crux_group_sum(group, &sum, 1);
    return gp_is_dry(group) ? (double)count * crux_group_size(group) : sum;
}

struct gp_workers gp_count_workers(crux_group *group) {
    crux_counts counts;
    crux_context_counts(crux_group_context(group), &counts);
    const double all = gp_count_over_ranks(group, counts.workers[CRUX_DEVICE_AUTO]);
    return (struct gp_workers){(int)all, gp_count_over_ranks(group, counts.workers[CRUX_DEVICE_CPU]) < all};
}

crux_status gp_require_memory(crux_group *group, double bytes, const char *what, int64_t rows) {
    const double have = (double)crux_context_memory(crux_group_context(group));
    char needed[CRUX_BYTES_SIZE], available[CRUX_BYTES_SIZE];
    return crux_agree(group, bytes <= have ? CRUX_OK
                                           : CRUX_FAIL(CRUX_ERR_TOO_LARGE,
                                                       "%s %" PRId64 " rows needs about %s a rank, and there is %s; "
                                                       "use more nodes, float32, or fewer rows",
                                                       what, rows, crux_format_bytes(needed, bytes),
                                                       crux_format_bytes(available, have)));
}

uint64_t gp_covariance_fingerprint(struct gp_covariance a) {
    uint64_t hash = gp_mix_in(1, a.noise);
    for (const crux_gp_op *op = a.program->op; op < a.program->op + a.program->ops; op++)
        hash = gp_mix_in(gp_mix_in(hash, op->coefficient), op->alpha);
    for (const crux_gp_input *input = a.program->input; input < a.program->input + a.program->inputs; input++)
        hash = gp_mix_in(gp_mix_in(gp_mix_in(hash, input->origin), input->length), input->period);
    return hash;
}

/* A basis function that the kernel can imitate to rounding gets no weight. */
double gp_fit_mean(int64_t bases, double *gram, double *mix) {
    const int64_t width = bases + 1;
    for (int64_t k = 0; k < bases; k++) mix[k] = 1e-13 * gram[k * width + k];
    for (int64_t k = 0; k < bases; k++) {
        if (!(gram[k * width + k] > mix[k])) gram[k * width + k] = INFINITY;
        for (int64_t i = k + 1; i < width; i++)
            for (int64_t j = i; j < width; j++)
                gram[i * width + j] -= gram[k * width + i] / gram[k * width + k] * gram[k * width + j];
    }
    mix[bases] = 1;
    for (int64_t k = bases - 1; k >= 0; k--) {
        double sum = 0;
        for (int64_t j = k + 1; j < width; j++) sum += gram[k * width + j] * mix[j];
        mix[k] = -sum / gram[k * width + k];
    }
    return gram[width * width - 1];
}
