/* SPDX-License-Identifier: BSD-3-Clause */
/* The preconditioner's factor L, by a pivoted Cholesky factorisation of K (Harbrecht, Peters and Schneider 2012).
 *
 * At each step every tile makes its part of a column and offers its best row, and the offers fold into the next pivot.
 * The tasks see for themselves when the factor is good enough, so the host looks only now and then. */
#include "apps/gp/cg/state.h"

#include "graphs/linalg/blocks.h"

#include <crux/codelet.h>

enum { STEPS_A_LOOK = 32 };

struct factoring {
    struct gp_solver_state *state;
    int64_t most;
    crux_gp_enough enough;
    crux_array *left, *offers;
};

struct pivot {
    int64_t step;
    double value, trace;
};

static void submit_step(const struct factoring *f, int64_t step) {
    const struct gp_system *system = &f->state->system;
    const struct cg_preconditioner *p = &f->state->p;
    crux_sequence *sequence = system->sequence;
    const crux_tile best = crux_tile_at(f->offers, 0, 0), next = crux_tile_at(p->pivots, 0, step + 1);
    crux_submit_fill(sequence, 0, next);
    CRUX_FOR_MY_TILES (p->l, l) {
        if (step < 0) crux_submit_copy(sequence, cg_rows_of(f->state->variances, l), cg_rows_of(f->left, l));
        crux_submit_gp_pivot(sequence, system->a.program, step, f->enough,
                             step < 0 ? crux_no_tile : crux_tile_at(p->pivots, 0, step),
                             cg_rows_of(system->rows.features, l), cg_rows_of(f->left, l), l, cg_rows_of(f->offers, l));
    }
    crux_fold(sequence, f->offers, 0, crux_submit_gp_better_pivot);
    const crux_box everyone = crux_box_of(p->pivots, 0, 1, 0, 1);
    crux_share(sequence, best, 1, &everyone);
    crux_submit_add(sequence, best, next);
    crux_unshare(sequence);
}

/* This rank's copy, once its tasks are done. Tasks have used it, so it cannot fail. */
static struct pivot pivot_at(const struct factoring *f, int64_t step) {
    const crux_tile tile = crux_tile_at(f->state->p.pivots, 0, step);
    crux_view view;
    if (crux_tile_acquire(tile, CRUX_READ, &view) != CRUX_OK) return (struct pivot){.step = step};
    const struct pivot pivot = {step, CRUX_VIEW_AT(double, view, CRUX_GP_PIVOT_VALUE, 0),
                                CRUX_VIEW_AT(double, view, CRUX_GP_PIVOT_TRACE, 0)};
    crux_tile_release(tile);
    return pivot;
}

/* A dry run takes all. */
static bool is_taken(const struct factoring *f, struct pivot pivot) {
    return (pivot.value > f->enough.value && pivot.trace > f->enough.trace) ||
           gp_is_dry(f->state->system.problem.group);
}

/* Waits. The first pivot from step `from` on that is not taken, or else that of step `to`, as rank 0 has it. */
static crux_status look(const struct factoring *f, int64_t from, int64_t to, struct pivot *pivot) {
    CRUX_TRY(crux_wait(f->state->system.sequence));
    *pivot = pivot_at(f, to);
    if (!is_taken(f, *pivot)) { /* Otherwise all before it were taken, and can stay on their device. */
        do *pivot = pivot_at(f, from++);
        while (from <= to && is_taken(f, *pivot));
    }
    crux_group_broadcast(f->state->system.problem.group, 0, pivot, sizeof *pivot);
    return CRUX_OK;
}

/* Gives L so many columns, or makes it NULL. */
static crux_status resize(struct gp_solver_state *state, int64_t columns) {
    struct cg_preconditioner *p = &state->p;
    crux_array *old = p->l;
    if (columns == crux_array_layout(old)->shape[1]) return CRUX_OK;
    crux_status status = CRUX_OK;
    p->l = NULL;
    if (columns > 0) status = gp_array(&state->system.problem, &p->l, linalg_rows_layout(old, columns), NULL);
    if (p->l) {
        CRUX_FOR_MY_TILES (p->l, l) crux_submit_copy(state->system.sequence, cg_rows_of(old, l), l);
        status = crux_wait(state->system.sequence);
    }
    crux_array_destroy(&old);
    return status;
}

/* It stops where the pivots are rounding. With `auto` it also stops once what is left of K is far below the noise, and
 * gives up a factor that leaves over half of K's trace. */
static crux_status factor(struct factoring *f, struct cg_preconditioner *p) {
    const struct gp_system *system = &f->state->system;
    const bool chosen = system->problem.cg.rank != GP_AUTO_RANK;
    const double negligible = 0.01 * system->least_diagonal;
    struct pivot first, last;
    submit_step(f, -1);
    CRUX_TRY(look(f, 0, 0, &first));
    f->enough.value = first.value * (system->problem.precision == CRUX_FLOAT64 ? 1e-13 : 1e-5);
    f->enough.trace = chosen ? 0 : negligible;
    for (last = first; last.step < f->most && is_taken(f, last);) {
        int64_t steps = last.step;
        if (steps > 0) CRUX_TRY(resize(f->state, f->most));
        do submit_step(f, steps++);
        while (steps < f->most && steps % STEPS_A_LOOK != 0);
        CRUX_TRY(look(f, last.step + 1, steps, &last));
    }
    p->rank = chosen || last.trace <= first.trace / 2 || gp_is_dry(system->problem.group) ? last.step : 0;
    p->complete = p->rank > 0 && last.trace <= negligible && !gp_is_dry(system->problem.group);
    return CRUX_OK;
}

static crux_status create_arrays(struct factoring *f) {
    const struct gp_system *system = &f->state->system;
    const struct gp_problem *problem = &system->problem;
    struct cg_preconditioner *p = &f->state->p;
    const crux_array *block = f->state->blocks.b;
    const int64_t length = CRUX_GP_PIVOT_FEATURES + crux_gp_feature_count(system->a.program) + f->most;
    crux_layout pivots = crux_layout_replicated(CRUX_FLOAT64, length, f->most + 1, 0);
    pivots.tile[1] = 1;
    if (p->l && crux_array_layout(p->l)->shape[1] != f->most) crux_array_destroy(&p->l);
    /* A smooth kernel on one column is done by the first look, and would pay most of its time for a wider L. */
    const int64_t first = f->most < STEPS_A_LOOK ? f->most : STEPS_A_LOOK;
    if (!p->l) CRUX_TRY(gp_array(problem, &p->l, linalg_rows_layout(block, first), NULL));
    if (!p->pivots) CRUX_TRY(gp_array(problem, &p->pivots, pivots, NULL));
    CRUX_TRY(gp_array(problem, &f->left, linalg_rows_layout(block, 1), NULL));
    return gp_array(problem, &f->offers, linalg_parts_layout(f->left, CRUX_FLOAT64, length), NULL);
}

crux_status cg_make_preconditioner(struct gp_solver_state *state) {
    struct cg_preconditioner *p = &state->p;
    struct factoring f = {state, .most = cg_most_rank(&state->system.problem, state->op->auto_rank)};
    p->rank = 0;
    p->complete = false;
    crux_status status = f.most > 0 ? create_arrays(&f) : CRUX_OK;
    if (f.most > 0 && status == CRUX_OK) status = factor(&f, p);
    crux_array_destroy(&f.left);
    crux_array_destroy(&f.offers);
    CRUX_TRY(status);
    if (p->l) CRUX_TRY(resize(state, p->rank));
    return crux_woodbury_create(&p->woodbury, state->system.sequence, p->l, state->system.diagonal);
}

void cg_drop_preconditioner(struct cg_preconditioner *p) {
    crux_woodbury_destroy(&p->woodbury);
    crux_array_destroy(&p->l);
    crux_array_destroy(&p->pivots);
}
