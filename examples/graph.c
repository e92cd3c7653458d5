/* SPDX-License-Identifier: BSD-3-Clause */
/* A first task graph: Cholesky's factorisation as the textbook's loop over tiles. It runs alone or under mpirun. */
#include <crux/crux.h>
#include <math.h>
#include <stdio.h>

enum { N = 700, TILE = 128 };
static double matrix[N][N];

/* Each call submits a task and returns. The tiles that it reads and writes give the order, and the messages. */
static void submit_cholesky(crux_sequence *sequence, crux_array *a) {
    const int64_t n = crux_array_tiles(a, 0);
    for (int64_t k = 0; k < n; k++) {
        crux_submit_potrf(sequence, crux_tile_at(a, k, k));
        for (int64_t i = k + 1; i < n; i++) {
            const crux_tile ik = crux_tile_at(a, i, k);
            crux_submit_trsm(sequence, CRUX_RIGHT, CRUX_TRANSPOSED, 1, crux_tile_at(a, k, k), ik);
            crux_submit_syrk(sequence, CRUX_PLAIN, -1, ik, 1, crux_tile_at(a, i, i));
            for (int64_t j = k + 1; j < i; j++)
                crux_submit_gemm(sequence, CRUX_PLAIN, CRUX_TRANSPOSED, -1, ik, crux_tile_at(a, j, k), 1,
                                 crux_tile_at(a, i, j));
        }
    }
}

/* The covariance of a random walk, min(i, j) + 1, has a factor of ones. Adds up the errors. */
static crux_status factor_a_random_walk(crux_group *group, double *error) {
    for (int i = 0; i < N; i++)
        for (int j = 0; j <= i; j++) matrix[i][j] = j + 1;
    const crux_layout layout = crux_layout_matrix(group, CRUX_FLOAT64, N, N, TILE);
    const crux_layout everywhere = crux_layout_replicated(CRUX_FLOAT64, N, N, TILE);
    crux_sequence *sequence = NULL;
    crux_array *a = NULL, *gathered = NULL;
    crux_status status = crux_sequence_create(&sequence, group);
    if (status == CRUX_OK) status = crux_array_create(&a, group, &layout);
    if (status == CRUX_OK) status = crux_array_create(&gathered, group, &everywhere);
    if (status == CRUX_OK) status = crux_array_set(a, &matrix[0][0]);
    if (status == CRUX_OK) submit_cholesky(sequence, a);
    if (status == CRUX_OK) crux_copy(sequence, a, gathered);
    if (status == CRUX_OK) status = crux_wait(sequence);
    if (status == CRUX_OK) status = crux_array_get(gathered, &matrix[0][0]);
    for (int i = 0; i < N; i++)
        for (int j = 0; j <= i; j++) *error += fabs(matrix[i][j] - 1);
    crux_array_destroy(&a);
    crux_array_destroy(&gathered);
    crux_sequence_destroy(&sequence);
    return status;
}

int main(void) {
    crux_context *context = NULL;
    double error = 0;
    crux_status status = crux_context_create(&context, NULL);
    if (status == CRUX_OK) status = factor_a_random_walk(crux_context_group(context), &error);
    if (crux_launcher_rank() == 0 && status != CRUX_OK) fprintf(stderr, "%s\n", crux_error_message());
    if (crux_launcher_rank() == 0 && status == CRUX_OK) printf("the factor is off by %g\n", error);
    crux_context_destroy(&context);
    return !(status == CRUX_OK && error < 1e-9);
}
