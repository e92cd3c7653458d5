/* SPDX-License-Identifier: BSD-3-Clause */
/* What the minimisers share: the best point, and the test of its gradient. */
#include "graphs/infer/minimize.h"

#include "base/size.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

crux_status crux_minimizer_try(crux_minimizer *m, const double *x, double *value, double *gradient) {
    const int n = m->objective.size;
    CRUX_TRY(m->objective.evaluate(m->objective.data, x, value, gradient));
    m->evaluations++;
    bool usable = isfinite(*value);
    for (int i = 0; usable && i < n; i++) usable = isfinite(gradient[i]);
    if (!usable) *value = INFINITY;
    if (*value < m->value) {
        m->value = *value;
        memmove(m->x, x, (size_t)n * sizeof *x);
        memmove(m->gradient, gradient, (size_t)n * sizeof *gradient);
    }
    return CRUX_OK;
}

double crux_minimizer_free_slope(const crux_minimizer *m, int i) {
    const bool blocked = m->gradient[i] > 0 ? m->x[i] <= m->objective.low[i] : m->x[i] >= m->objective.high[i];
    return blocked ? 0 : m->gradient[i];
}

static bool is_flat(const crux_minimizer *m) {
    for (int i = 0; i < m->objective.size; i++)
        if (fabs(crux_minimizer_free_slope(m, i)) > m->options.gradient) return false;
    return true;
}

static crux_status begin(crux_minimizer *m, const double *start) {
    const crux_objective *f = &m->objective;
    m->x = crux_allocate(f->size, sizeof *m->x);
    m->gradient = crux_allocate(f->size, sizeof *m->gradient);
    if (!m->x || !m->gradient) return CRUX_ERR_MEMORY;
    for (int i = 0; i < f->size; i++) m->x[i] = fmin(fmax(start[i], f->low[i]), f->high[i]);
    double value;
    CRUX_TRY(crux_minimizer_try(m, m->x, &value, m->gradient));
    m->stop = !isfinite(value) ? CRUX_STOP_BAD_START : is_flat(m) ? CRUX_STOP_GRADIENT : CRUX_STOP_NOT_YET;
    return m->stop == CRUX_STOP_NOT_YET ? m->method->create(m) : CRUX_OK;
}

crux_status crux_minimizer_create(crux_minimizer **m, const crux_minimize_method *method,
                                  const crux_objective *objective, const crux_minimize_options *options,
                                  const double *start) {
    *m = crux_allocate(1, sizeof **m);
    if (!*m) return CRUX_ERR_MEMORY;
    **m = (crux_minimizer){.value = INFINITY, .method = method, .objective = *objective, .options = *options};
    const crux_status status = begin(*m, start);
    if (status != CRUX_OK) crux_minimizer_destroy(m);
    return status;
}

crux_status crux_minimizer_step(crux_minimizer *m) {
    if (m->stop != CRUX_STOP_NOT_YET) return CRUX_OK;
    CRUX_TRY(m->method->step(m));
    m->steps++;
    if (is_flat(m)) m->stop = CRUX_STOP_GRADIENT;
    return CRUX_OK;
}

void crux_minimizer_destroy(crux_minimizer **m) {
    if (!m || !*m) return;
    free((*m)->state);
    free((*m)->x);
    free((*m)->gradient);
    free(*m);
    *m = NULL;
}
