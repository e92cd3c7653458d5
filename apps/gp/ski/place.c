/* SPDX-License-Identifier: BSD-3-Clause */
/* Single rows of W, for the few that the host looks at. */
#include "apps/gp/ski/ski.h"

#include "codelets/grid/keys.h"

#include <math.h>
#include <stdlib.h>

bool ski_locate(const crux_grid *grid, const double *x, struct ski_place *place) {
    bool inside = true;
    if (place) *place = (struct ski_place){.taps = {1, 1, 1}, .weight = {{1}, {1}, {1}}};
    for (int a = 0; a < grid->axes; a++) {
        const crux_grid_axis *axis = &grid->axis[a];
        const double position = grid_position(x[a], axis->origin, axis->step);
        double fraction = 0;
        const int32_t first = grid_first_node(position, (int32_t)axis->nodes, axis->cubic, &fraction);
        inside &= axis->cubic ? position >= 1 && position <= (double)axis->nodes - 2
                              : fabs(position - first) <= 1.001 * SKI_ON_NODE;
        if (!place) continue;
        place->first[a] = first;
        place->taps[a] = axis->cubic ? 4 : 1;
        for (int tap = 0; axis->cubic && tap < 4; tap++) place->weight[a][tap] = grid_keys_weight(tap, fraction);
    }
    return inside;
}

void ski_write_row(const crux_grid *grid, const struct ski_place *p, crux_view field, int64_t j) {
    const int64_t n0 = grid->axis[0].nodes, n1 = grid->axes > 1 ? grid->axis[1].nodes : 1;
    for (int c = 0; c < p->taps[2]; c++)
        for (int b = 0; b < p->taps[1]; b++)
            for (int a = 0; a < p->taps[0]; a++) {
                const int64_t node = p->first[0] + a + n0 * (p->first[1] + b + n1 * (p->first[2] + c));
                const double weight = p->weight[0][a] * p->weight[1][b] * p->weight[2][c];
                if (field.type == CRUX_FLOAT64)
                    CRUX_VIEW_AT(double, field, node, j) = weight;
                else
                    CRUX_VIEW_AT(float, field, node, j) = (float)weight;
            }
}

/* Along one axis, the weights of the lags between two rows' nodes. */
struct reach {
    int count;
    int64_t lag[7];
    double weight[7];
};

static struct reach reach_along(int axis, const struct ski_place *a, const struct ski_place *b) {
    const int taps = a->taps[axis];
    struct reach reach = {.count = 2 * taps - 1};
    for (int i = 0; i < taps; i++)
        for (int j = 0; j < taps; j++) {
            reach.lag[taps - 1 + i - j] = llabs(a->first[axis] + i - b->first[axis] - j);
            reach.weight[taps - 1 + i - j] += a->weight[axis][i] * b->weight[axis][j];
        }
    return reach;
}

double ski_covariance(const crux_grid *grid, crux_view kernel, const struct ski_place *a, const struct ski_place *b) {
    const crux_fft_shape m = crux_grid_circulant(grid);
    const struct reach r[] = {reach_along(0, a, b), reach_along(1, a, b), reach_along(2, a, b)};
    double sum = 0;
    for (int k = 0; k < r[2].count; k++)
        for (int j = 0; j < r[1].count; j++)
            for (int i = 0; i < r[0].count; i++) {
                const int64_t lag = r[0].lag[i] + (m.n[0] / 2 + 1) * (r[1].lag[j] + (m.n[1] / 2 + 1) * r[2].lag[k]);
                sum += r[0].weight[i] * r[1].weight[j] * r[2].weight[k] *
                       (kernel.type == CRUX_FLOAT64 ? CRUX_VIEW_AT(double, kernel, lag, 0)
                                                    : CRUX_VIEW_AT(float, kernel, lag, 0));
            }
    return sum;
}
