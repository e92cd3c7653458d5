/* SPDX-License-Identifier: BSD-3-Clause */
/* Preconditioned conjugate gradients (Hestenes and Stiefel 1952) as a graph. The sums of a column of tiles fold into
 * its first, whose holder runs the scalar recurrences and lends the coefficients to the others. */
#include "graphs/linalg/cg_state.h"
#include "graphs/linalg/require.h"

#include <crux/vector.h>

#define FOR_ACTIVE_TILES(cg, tile)                                                                                     \
    CRUX_FOR_MY_TILES ((cg)->r, tile)                                                                                  \
        if (crux_active_columns(tile, (cg)->active) > 0)

static crux_tile beside(crux_array *array, crux_tile tile) {
    return crux_tile_at(array, crux_tile_index(tile, 0), crux_tile_index(tile, 1));
}

static crux_tile above(crux_array *array, crux_tile tile) { return crux_tile_at(array, 0, crux_tile_index(tile, 1)); }

static void share_state(const struct cg_run *run) {
    const crux_cg *cg = run->cg;
    CRUX_FOR_MY (cg->r, 1, j, 0, crux_array_tiles(cg->r, 1))
        if (crux_active_columns(crux_tile_at(cg->r, 0, j), cg->active) > 0)
            LINALG_SHARE(run->sequence, cg->state, 0, j, linalg_column(cg->r, j, 0, crux_array_tiles(cg->r, 0)));
}

static void submit_dots(const struct cg_run *run, crux_array *x, crux_array *y) {
    const crux_cg *cg = run->cg;
    FOR_ACTIVE_TILES (cg, tile)
        crux_submit_cg_dots(run->sequence, crux_active_columns(tile, cg->active), beside(x, tile), beside(y, tile),
                            beside(cg->sums, tile));
    crux_fold(run->sequence, cg->sums, 0, crux_submit_add);
}

static crux_array *preconditioned(const struct cg_run *run) {
    return run->preconditioner.apply ? run->cg->q : run->cg->r;
}

void cg_submit_residual(const struct cg_run *run, bool from_zero) {
    const crux_cg *cg = run->cg;
    crux_sequence_step(run->sequence);
    if (from_zero)
        crux_fill(run->sequence, 0, run->x);
    else
        run->a.apply(run->a.data, run->sequence, run->x, cg->q, cg->active);
    FOR_ACTIVE_TILES (cg, r)
        crux_submit_cg_residual(run->sequence, beside(run->b, r), from_zero ? crux_no_tile : beside(run->x, r),
                                from_zero ? crux_no_tile : beside(cg->q, r), r, beside(cg->sums, r));
    crux_fold(run->sequence, cg->sums, 0, crux_submit_add);
}

void cg_submit_turn(const struct cg_run *run) {
    const crux_cg *cg = run->cg;
    const crux_operator *inverse = &run->preconditioner;
    if (inverse->apply) inverse->apply(inverse->data, run->sequence, cg->r, cg->q, cg->active);
    submit_dots(run, cg->r, preconditioned(run));
    FOR_ACTIVE_TILES (cg, tile)
        if (crux_tile_index(tile, 0) == 0)
            crux_submit_cg_turn(run->sequence, above(cg->sums, tile), above(cg->state, tile));
}

void cg_submit_iteration(const struct cg_run *run) {
    const crux_cg *cg = run->cg;
    crux_sequence *sequence = run->sequence;
    crux_sequence_step(sequence);
    share_state(run);
    FOR_ACTIVE_TILES (cg, tile)
        crux_submit_cg_direction(sequence, above(cg->state, tile), beside(preconditioned(run), tile),
                                 beside(cg->p, tile));
    crux_unshare(sequence);

    run->a.apply(run->a.data, sequence, cg->p, cg->q, cg->active);
    submit_dots(run, cg->p, cg->q);
    FOR_ACTIVE_TILES (cg, tile)
        if (crux_tile_index(tile, 0) == 0)
            crux_submit_cg_step(sequence, above(cg->sums, tile), above(cg->state, tile), above(cg->quadrature, tile));

    share_state(run);
    FOR_ACTIVE_TILES (cg, r)
        crux_submit_cg_advance(sequence, above(cg->state, r), beside(cg->p, r), beside(cg->q, r), beside(run->x, r), r);
    crux_unshare(sequence);
    cg_submit_turn(run);
}
