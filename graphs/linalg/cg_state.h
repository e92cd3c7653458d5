/* SPDX-License-Identifier: BSD-3-Clause */
/* What the two halves of conjugate gradients share: cg_iterate.c submits the recurrences, and cg.c judges them. */
#ifndef CRUX_GRAPHS_LINALG_CG_STATE_H
#define CRUX_GRAPHS_LINALG_CG_STATE_H

#include <crux/cg.h>
#include <crux/cg_codelets.h>

struct crux_cg {
    int64_t columns;
    crux_array *r, *p, *q;          /* q is A p, and then P^-1 r. */
    crux_array *sums;               /* Of each tile. */
    crux_array *state, *quadrature; /* Only their first row of tiles is used. */
    double *read;                   /* The host's copy of the state or of the sums: CRUX_CG_FIELDS a column. */
    bool *active;
};

/* A solve in progress. */
struct cg_run {
    crux_cg *cg;
    crux_sequence *sequence;
    crux_operator a, preconditioner;
    crux_array *b, *x;
};

/* Each takes only the tiles with an active column. */

/* r = b - A x, and its sums; or with `from_zero`, x = 0 and r = b. */
void cg_submit_residual(const struct cg_run *run, bool from_zero);
/* Preconditions r, and decides for each column whether and where it goes on. */
void cg_submit_turn(const struct cg_run *run);
/* An iteration, which ends with a turn. */
void cg_submit_iteration(const struct cg_run *run);

#endif
