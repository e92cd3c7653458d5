/* SPDX-License-Identifier: BSD-3-Clause */
/* A program that owns MPI and StarPU on all its ranks, and calls Crux on the upper half of them. There Crux uses the
 * program's workers, and a StarPU task of the program's own takes its place between Crux's, on a tile of Crux's. */
#include <crux/crux.h>
#include <crux/mpi.h>
#include <starpu_mpi.h>
#include <stdio.h>

enum { N = 300, TILE = 100 };

/* ---- The program's own StarPU codelet ---- */

static void triple(void *buffers[], void *argument) {
    (void)argument;
    const struct starpu_matrix_interface *matrix = buffers[0];
    double *x = (double *)matrix->ptr; /* NOLINT(performance-no-int-to-ptr): StarPU's type for an address */
    for (size_t j = 0; j < matrix->ny; j++)
        for (size_t i = 0; i < matrix->nx; i++) x[i + j * matrix->ld] *= 3;
}

static struct starpu_codelet triple_codelet = {.cpu_funcs = {triple}, .nbuffers = 1, .modes = {STARPU_RW}};

static bool submit_triple(starpu_data_handle_t handle) {
    return starpu_task_insert(&triple_codelet, STARPU_RW, handle, 0) == 0;
}

/* Whether this rank's StarPU still runs tasks. */
static bool starpu_works(void) {
    double x = 1;
    starpu_data_handle_t handle;
    starpu_matrix_data_register(&handle, STARPU_MAIN_RAM, (uintptr_t)&x, 1, 1, 1, sizeof x);
    const bool submitted = submit_triple(handle);
    starpu_data_unregister(handle);
    return submitted && x == 3;
}

/* ---- Crux, on some ranks ---- */

/* With A a matrix of ones, tripled: the sum of A * (A A), element by element. */
static crux_status sum_of_products(crux_group *group, double *sum) {
    const crux_layout layout = crux_layout_matrix(group, CRUX_FLOAT64, N, N, TILE);
    crux_sequence *sequence = NULL;
    crux_array *a = NULL, *square = NULL;
    crux_status status = crux_sequence_create(&sequence, group);
    if (status == CRUX_OK) status = crux_array_create(&a, group, &layout);
    if (status == CRUX_OK) status = crux_array_create(&square, group, &layout);
    if (status == CRUX_OK) {
        crux_fill(sequence, 1, a);
        CRUX_FOR_MY_TILES (a, tile)
            if (!submit_triple(crux_tile_handle(tile))) crux_sequence_fail(sequence, CRUX_ERR_DEVICE, "no CPU worker");
        crux_gemm(sequence, CRUX_PLAIN, CRUX_PLAIN, 1, a, a, square);
        status = crux_dot(sequence, a, square, sum);
    }
    crux_array_destroy(&a);
    crux_array_destroy(&square);
    crux_sequence_destroy(&sequence);
    return status;
}

static bool crux_works(MPI_Comm comm) {
    crux_context *context = NULL;
    double sum = 0;
    crux_status status = crux_context_create_mpi(&context, comm, NULL);
    if (status == CRUX_OK) status = sum_of_products(crux_context_group(context), &sum);
    if (status != CRUX_OK) fprintf(stderr, "%s\n", crux_error_message());
    crux_context_destroy(&context); /* MPI and StarPU go on running. */
    return status == CRUX_OK && sum == 27.0 * N * N * N;
}

/* ---- The program, on all ranks ---- */

/* At its first start on a node StarPU measures the bus into a file, which several ranks must not do at once. And
 * starpu_mpi_init_conf() of 1.4 would keep for MPI the only core that mpirun gives a rank. */
static void start_starpu(void) {
    MPI_Comm node;
    int place = 0;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &place);
    struct starpu_conf conf;
    starpu_conf_init(&conf);
    conf.ncpus = 1;
    conf.ncuda = conf.nopencl = 0;
    if (place > 0) MPI_Barrier(node);
    if (starpu_init(&conf) != 0) MPI_Abort(MPI_COMM_WORLD, 1);
    if (place == 0) MPI_Barrier(node);
    MPI_Comm_free(&node);
    if (starpu_mpi_init_comm(NULL, NULL, 0, MPI_COMM_WORLD) != 0) MPI_Abort(MPI_COMM_WORLD, 1);
}

int main(int argc, char **argv) {
    int provided = 0, rank = 0, ranks = 0, failures = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided); /* It calls MPI while StarPU's thread runs. */
    if (provided < MPI_THREAD_MULTIPLE) MPI_Abort(MPI_COMM_WORLD, 77);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    start_starpu();

    MPI_Comm upper;
    MPI_Comm_split(MPI_COMM_WORLD, rank >= ranks / 2 ? 0 : MPI_UNDEFINED, rank, &upper);
    if (upper != MPI_COMM_NULL) {
        failures += !crux_works(upper);
        MPI_Comm_free(&upper);
    }
    failures += !starpu_works();

    MPI_Allreduce(MPI_IN_PLACE, &failures, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0) printf("Crux ran on %d of %d ranks; %d failures\n", ranks - ranks / 2, ranks, failures);
    starpu_mpi_shutdown();
    starpu_shutdown();
    MPI_Finalize();
    return failures != 0;
}
