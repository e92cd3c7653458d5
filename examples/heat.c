/* SPDX-License-Identifier: BSD-3-Clause */
/* An MPI heat solver on uneven slabs that asks a U-Net for its source at every step, on its own memory and with no
 * gather. It checks itself against the same solver on the whole field.
 * Usage: heat [MODEL WEIGHTS], such as the Darcy U-Net that `crux-shard demo` leaves; alone or under mpirun. */
#include <crux/crux.h>
#include <crux/mpi.h>
#include <crux/shard.h>
#include <math.h>
#include <stdio.h>

enum { N = 32, STEPS = 4 };

static const char small_unet[] = "inputs: {x: {domain: [2, 3]}}\n"
                                 "layers:\n"
                                 "  - {op: conv, name: enc, out: 8, kernel: 3, padding: 1}\n"
                                 "  - {op: group_norm, name: norm, groups: 2}\n"
                                 "  - {op: silu, as: skip}\n"
                                 "  - {op: max_pool, kernel: 2}\n"
                                 "  - {op: conv, name: mid, out: 8, kernel: 3, padding: 1}\n"
                                 "  - {op: silu, as: h}\n"
                                 "  - {op: interpolate, in: [h, skip], mode: linear, as: h}\n"
                                 "  - {op: concat, in: [skip, h], dim: 1}\n"
                                 "  - {op: conv, name: head, out: 1, kernel: 3, padding: 1}\n";

/* The rows [first, first + rows) are u[1] to u[rows], between two rows of halo. The edges of the plate stay at 0. */
struct slab {
    int first, rows, above, below;
    float u[N + 2][N], source[N][N];
};

static crux_status ask_net(crux_shard_net *net, crux_mesh *mesh, const crux_placement *placement, struct slab *slab) {
    crux_tensor *x = crux_tensor_wrap(mesh, CRUX_FLOAT32, CRUX_SHAPE(1, 1, slab->rows, N), placement, slab->u[1]);
    crux_tensor *y = crux_shard_net_apply(net, NULL, 1, &x);
    const crux_placement slabs = x ? crux_tensor_placement(x) : (crux_placement){0};
    crux_tensor *mine = crux_tensor_redistribute(y, &slabs); /* Pooling may have moved the cuts. */
    crux_tensor_destroy(&x);
    crux_tensor_destroy(&y);
    const crux_status status = mine ? crux_tensor_local(mine, slab->source) : crux_mesh_wait(mesh);
    crux_tensor_destroy(&mine);
    return status;
}

static void diffuse(struct slab *slab) {
    MPI_Sendrecv(slab->u[1], N, MPI_FLOAT, slab->above, 0, slab->u[slab->rows + 1], N, MPI_FLOAT, slab->below, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv(slab->u[slab->rows], N, MPI_FLOAT, slab->below, 1, slab->u[0], N, MPI_FLOAT, slab->above, 1,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    const struct slab old = *slab;
    for (int i = 1; i <= slab->rows; i++)
        for (int j = 0; j < N; j++) {
            const float sides = (j > 0 ? old.u[i][j - 1] : 0) + (j < N - 1 ? old.u[i][j + 1] : 0);
            slab->u[i][j] +=
                0.2F * (old.u[i - 1][j] + old.u[i + 1][j] + sides - 4 * old.u[i][j] + old.source[i - 1][j]);
        }
}

static crux_status solve(crux_shard_net *net, crux_mesh *mesh, const crux_placement *placement, struct slab *slab) {
    for (int i = 0; i < slab->rows; i++)
        for (int j = 0; j < N; j++) slab->u[i + 1][j] = (float)(1 + sin(0.4 * (slab->first + i)) * cos(0.3 * j));
    for (int step = 0; step < STEPS; step++) {
        CRUX_TRY(ask_net(net, mesh, placement, slab));
        diffuse(slab);
    }
    return CRUX_OK;
}

static crux_status solve_twice(const char *path, const char *weights, struct slab *mine, struct slab *whole) {
    crux_context *context = NULL;
    crux_mesh *mesh = NULL;
    crux_shard_model *model = NULL;
    crux_shard_net *net = NULL;
    crux_status status =
        path ? crux_shard_model_open(&model, path) : crux_shard_model_parse(&model, "unet", small_unet);
    if (status == CRUX_OK) status = crux_shard_model_load(model);
    if (status == CRUX_OK) status = crux_context_create_mpi(&context, MPI_COMM_WORLD, NULL);
    if (status == CRUX_OK) status = crux_mesh_create(&mesh, crux_context_group(context), NULL);
    if (status == CRUX_OK) status = crux_shard_net_create(&net, model, mesh, &(crux_shard_options){.weights = weights});
    if (status == CRUX_OK) status = solve(net, mesh, &(crux_placement){.axis = {{CRUX_SHARDS, 2}}}, mine);
    if (status == CRUX_OK) status = solve(net, mesh, NULL, whole);
    if (status != CRUX_OK) fprintf(stderr, "%s\n", crux_error_message());
    crux_shard_net_destroy(&net);
    crux_mesh_destroy(&mesh);
    crux_context_destroy(&context);
    crux_shard_model_destroy(&model);
    return status;
}

/* Each rank has a row, and the later ones more of the rest. */
static int first_row(int rank, int ranks) { return rank + (N - ranks) * rank * rank / (ranks * ranks); }

int main(int argc, char **argv) {
    int provided = 0, rank = 0, ranks = 0, wrong = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided); /* It calls MPI while StarPU's thread runs. */
    if (provided < MPI_THREAD_MULTIPLE) MPI_Abort(MPI_COMM_WORLD, 77);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (ranks > N || (argc != 1 && argc != 3)) {
        if (rank == 0) fprintf(stderr, "usage: heat [MODEL WEIGHTS], on at most %d ranks\n", N);
        MPI_Finalize();
        return 2;
    }
    struct slab whole = {.rows = N, .above = MPI_PROC_NULL, .below = MPI_PROC_NULL}, mine = whole;
    mine.first = first_row(rank, ranks);
    mine.rows = first_row(rank + 1, ranks) - mine.first;
    if (rank > 0) mine.above = rank - 1;
    if (rank < ranks - 1) mine.below = rank + 1;

    const crux_status status = solve_twice(argc == 3 ? argv[1] : NULL, argc == 3 ? argv[2] : NULL, &mine, &whole);
    for (int i = 1; i <= mine.rows; i++)
        for (int j = 0; j < N; j++) wrong += !(fabsf(mine.u[i][j] - whole.u[mine.first + i][j]) < 1e-4F);
    MPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0 && status == CRUX_OK)
        printf("%d steps on %d slabs; %d cells differ from the whole field\n", STEPS, ranks, wrong);
    MPI_Finalize();
    return status != CRUX_OK || wrong > 0;
}
