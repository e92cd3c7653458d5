/* SPDX-License-Identifier: BSD-3-Clause */
/* A sharded dot product as an op of your own: each tile gives a term, and Crux sums them over tiles and ranks.
 * It runs alone or under mpirun. */
#include <crux/crux.h>
#include <crux/tensor_custom.h>
#include <stdio.h>

enum { N = 1000 };

#define AT(which, i) CRUX_VIEW_AT(float, task->operand[which], i, 0)

static void forward(const crux_task *task) {
    enum { X, Y, DOT };
    double sum = 0;
    for (int64_t i = 0; i < task->operand[X].rows; i++) sum += (double)AT(X, i) * AT(Y, i);
    AT(DOT, 0) = (float)sum;
}

static void backward(const crux_task *task) {
    enum { X, Y, D_DOT, D_X, D_Y };
    for (int64_t i = 0; i < task->operand[X].rows; i++) {
        AT(D_X, i) = AT(D_DOT, 0) * AT(Y, i);
        AT(D_Y, i) = AT(D_DOT, 0) * AT(X, i);
    }
}

/* These run on cores only. softplus/ shows a codelet that runs on GPUs too. */
static const crux_codelet forward_codelet = {.name = "dot", .cpu[CRUX_SIMD_GENERIC][CRUX_FLOAT32] = forward};
static const crux_codelet backward_codelet = {.name = "dot_backward", .cpu[CRUX_SIMD_GENERIC][CRUX_FLOAT32] = backward};
static const crux_user_op dot = {"dot", 2, &forward_codelet, &backward_codelet, .rule = CRUX_RULE_REDUCTION};

/* (0, 1, 2, ...) . (2, 2, 2, ...), and its gradient with respect to the second. */
static crux_status multiply(crux_mesh *mesh, double *product, float *slope) {
    static float ramp[N];
    for (int i = 0; i < N; i++) ramp[i] = (float)i;
    const crux_placement shards = {.axis = {{CRUX_SHARDS, 0}}};
    crux_tensor *x = crux_tensor_scatter(mesh, CRUX_FLOAT32, CRUX_SHAPE(N), &shards, 0, ramp);
    crux_tensor *twos = crux_tensor_full(mesh, CRUX_SHAPE(N), &shards, 2);
    crux_tensor *y = crux_tensor_leaf(twos, true);
    crux_tensor *result = crux_tensor_custom(&dot, (crux_tensor *[]){x, y}, NULL);
    crux_tensor_backward(result, NULL);
    crux_tensor *gradient = crux_tensor_gradient(y);
    crux_status status = crux_mesh_wait(mesh);
    if (status == CRUX_OK) status = crux_tensor_number(result, product);
    if (status == CRUX_OK) status = crux_tensor_collect(gradient, -1, slope);
    crux_tensor *all[] = {x, twos, y, result, gradient};
    for (int i = 0; i < CRUX_LEN(all); i++) crux_tensor_destroy(&all[i]);
    return status;
}

int main(void) {
    crux_context *context = NULL;
    crux_mesh *mesh = NULL;
    double product = 0;
    float slope[N] = {0};
    crux_status status = crux_context_create(&context, NULL);
    if (status == CRUX_OK) status = crux_mesh_create(&mesh, crux_context_group(context), NULL);
    if (status == CRUX_OK) status = multiply(mesh, &product, slope);
    if (crux_launcher_rank() == 0 && status != CRUX_OK) fprintf(stderr, "%s\n", crux_error_message());
    if (crux_launcher_rank() == 0 && status == CRUX_OK) printf("the dot product is %g\n", product);
    crux_mesh_destroy(&mesh);
    crux_context_destroy(&context);
    bool right = status == CRUX_OK && product == N * (N - 1.0);
    for (int i = 0; i < N; i++) right &= slope[i] == (float)i;
    return !right;
}
