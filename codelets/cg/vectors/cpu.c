/* SPDX-License-Identifier: BSD-3-Clause */
/* The vector updates of conjugate gradients, a column at a time. */
#include "codelets/cg/vectors/args.h"

#include <crux/device/dialect.h>
#include <string.h>

static real *column(crux_view view, int64_t j) { return &CRUX_VIEW_AT(real, view, 0, j); }
static double *fields(crux_view view, int64_t j) { return &CRUX_VIEW_AT(double, view, 0, j); }

static void find_residual(int64_t n, const real *b, const real *x, const real *q, real *r, double *sums) {
    double quadratic = 0, rr = 0, bb = 0;
    if (q)
        for (int64_t i = 0; i < n; i++) r[i] = b[i] - q[i];
    else
        memcpy(r, b, n * sizeof *r);
    const real *along = q ? x : b;
#pragma omp simd reduction(+ : quadratic, rr, bb)
    for (int64_t i = 0; i < n; i++) {
        quadratic += along[i] * ((double)b[i] + r[i]);
        rr += (double)r[i] * r[i];
        bb += (double)b[i] * b[i];
    }
    sums[CRUX_CG_XY] = q ? quadratic : 0;
    sums[CRUX_CG_XX] = rr;
    sums[CRUX_CG_BB] = bb;
}

static void find_dots(int64_t n, const real *x, const real *y, double *sums) {
    double xy = 0, xx = 0;
#pragma omp simd reduction(+ : xy, xx)
    for (int64_t i = 0; i < n; i++) {
        xy += (double)x[i] * y[i];
        xx += (double)x[i] * x[i];
    }
    sums[CRUX_CG_XY] = xy;
    sums[CRUX_CG_XX] = xx;
    sums[CRUX_CG_BB] = 0;
}

static void turn(int64_t n, const double *state, const real *restrict z, real *restrict p) {
    const real b = (real)state[CRUX_CG_B];
    if (state[CRUX_CG_REASON] != CRUX_CG_RUNNING)
        memset(p, 0, n * sizeof *p);
    else if (b == 0) /* What an earlier solve left need not be a number. */
        memcpy(p, z, n * sizeof *p);
    else
        for (int64_t i = 0; i < n; i++) p[i] = z[i] + b * p[i];
}

static void advance(int64_t n, const double *state, const real *restrict p, const real *restrict q, real *restrict x,
                    real *restrict r) {
    if (state[CRUX_CG_REASON] != CRUX_CG_RUNNING) return;
    const real a = (real)state[CRUX_CG_A];
    for (int64_t i = 0; i < n; i++) {
        x[i] += a * p[i];
        r[i] -= a * q[i];
    }
}

CRUX_CPU_FUNCTION(cg_vectors_cpu) {
    const struct vectors_args *p = task->args;
    const crux_view *in = task->operand;
    for (int64_t j = 0; j < in[0].columns; j++) switch (p->job) {
        case VECTORS_RESIDUAL:
            find_residual(in[0].rows, column(in[0], j), in[1].data ? column(in[1], j) : NULL,
                          in[1].data ? column(in[2], j) : NULL, column(in[3], j), fields(in[4], j));
            break;
        case VECTORS_DOTS:
            find_dots(j < p->columns ? in[0].rows : 0, column(in[0], j), column(in[1], j), fields(in[2], j));
            break;
        case VECTORS_DIRECTION:
            turn(in[1].rows, fields(in[0], j), column(in[1], j), column(in[2], j));
            break;
        case VECTORS_ADVANCE:
            advance(in[1].rows, fields(in[0], j), column(in[1], j), column(in[2], j), column(in[3], j),
                    column(in[4], j));
            break;
        }
}
