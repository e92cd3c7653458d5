/* SPDX-License-Identifier: BSD-3-Clause */
/* A task graph of one's own from Crux's codelets: a draw from a Gaussian process, and its likelihood's misfit.
 * It runs alone or under mpirun. Build it with `cc graph.c $(pkg-config --cflags --libs crux) -lm`. */
#include <crux/crux.h>
#include <math.h>
#include <stdio.h>

enum { ROWS = 1500, TILE = 256 };
enum { X, FEATURES, K, Y, ARRAYS };

static void submit_graph(crux_sequence *sequence, const crux_gp_program *kernel, crux_array **a) {
    crux_random(sequence, CRUX_UNIFORM, 1, crux_random_stream("x"), a[X]);
    CRUX_FOR_MY_TILES (a[X], x)
        crux_submit_gp_features(sequence, kernel, x, crux_tile_at(a[FEATURES], crux_tile_index(x, 0), 0));
    CRUX_FOR_MY_TILES (a[K], k) {
        const int64_t i = crux_tile_index(k, 0), j = crux_tile_index(k, 1);
        const crux_tile rows = crux_tile_at(a[FEATURES], i, 0), columns = crux_tile_at(a[FEATURES], j, 0);
        if (i == j)
            crux_submit_gp_kernel_lower(sequence, kernel, rows, (crux_gp_noise){.constant = 0.01}, k);
        else
            crux_submit_gp_kernel(sequence, kernel, rows, columns, k);
    }
    crux_cholesky(sequence, a[K]);
    crux_random(sequence, CRUX_NORMAL, 1, crux_random_stream("y"), a[Y]);
    crux_triangular_product(sequence, CRUX_PLAIN, a[K], a[Y]); /* y = L z has the covariance K. */
    crux_triangular_solve(sequence, CRUX_PLAIN, a[K], a[Y]);   /* y^T K^-1 y is the square of this. */
}

static crux_status compute(crux_group *group, double *misfit) {
    crux_gp_input inputs[] = {{.column = 0, .length = 0.2}, {.column = 1, .length = 0.5}};
    crux_gp_op matern = {.kind = CRUX_GP_MATERN52, .inputs = 2, .coefficient = 1};
    const crux_gp_program kernel = {.ops = 1, .op = &matern, .inputs = 2, .input = inputs};
    crux_layout layout[ARRAYS] = {[X] = crux_layout_replicated(CRUX_FLOAT64, ROWS, 2, TILE),
                                  [FEATURES] =
                                      crux_layout_replicated(CRUX_FLOAT64, ROWS, crux_gp_feature_count(&kernel), TILE),
                                  [K] = crux_layout_balanced(group, CRUX_FLOAT64, ROWS, ROWS, TILE),
                                  [Y] = crux_layout_balanced(group, CRUX_FLOAT64, ROWS, 1, TILE)};
    layout[K].lower = true;
    crux_array *a[ARRAYS] = {NULL};
    crux_sequence *sequence = NULL;
    crux_status status = crux_sequence_create(&sequence, group);
    for (int i = 0; i < ARRAYS && status == CRUX_OK; i++) status = crux_array_create(&a[i], group, &layout[i]);
    if (status == CRUX_OK) submit_graph(sequence, &kernel, a);
    if (status == CRUX_OK) status = crux_dot(sequence, a[Y], a[Y], misfit); /* The only wait. */
    for (int i = 0; i < ARRAYS; i++) crux_array_destroy(&a[i]);
    crux_sequence_destroy(&sequence);
    return status;
}

int main(void) {
    crux_context *context = NULL;
    double misfit = 0, wanted = 0;
    crux_status status = crux_context_create(&context, NULL);
    if (status == CRUX_OK) status = compute(crux_context_group(context), &misfit);
    for (int i = 0; i < ROWS; i++) wanted += pow(crux_random_normal(1, crux_random_stream("y"), i), 2);
    if (crux_launcher_rank() == 0 && status != CRUX_OK) fprintf(stderr, "%s\n", crux_error_message());
    if (crux_launcher_rank() == 0 && status == CRUX_OK) printf("misfit %.6f, of the draws %.6f\n", misfit, wanted);
    crux_context_destroy(&context);
    return !(fabs(misfit - wanted) < 1e-6);
}
