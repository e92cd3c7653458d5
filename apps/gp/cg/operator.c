/* SPDX-License-Identifier: BSD-3-Clause */
/* The solver `cg`: A is the kernel itself, made again for each product. The ranks share out the rows, and send each
 * other only vectors. A pair of tiles of rows is one task, which serves both. */
#include "apps/gp/cg/state.h"

#include <math.h>

enum { AUTO_RANK = 500 };

/* A worker has several tiles, since a task holds two. Their columns lie an odd number of cache lines apart, and so do
 * not compete for one set of the cache. */
static int64_t choose_tile(const struct gp_problem *problem, struct gp_workers workers) {
    enum { CPU_SMALLEST = 256, CPU_LARGEST = 4096, GPU_SMALLEST = 4096, GPU_LARGEST = 32768, LINE = 16 };
    const double rows = (double)problem->rows, even = 2.0 * crux_group_size(problem->group);
    const double wanted = workers.accelerated ? 2 * even : workers.count > 1 ? 4.0 * workers.count : 1;
    const double fewest = rows / (workers.accelerated ? GPU_LARGEST : CPU_LARGEST);
    const double most = rows / (workers.accelerated ? GPU_SMALLEST : CPU_SMALLEST);
    const double tiles = fmax(1, fmin(floor(most), even * ceil(fmax(wanted, fewest) / even)));
    return ((int64_t)ceil(rows / tiles / LINE) | 1) * LINE;
}

static double memory(const struct gp_problem *problem) { return gp_iterative_memory(problem, AUTO_RANK, true); }

/* The system is all the state that there is. */
static crux_status create(void **self, const struct gp_system *system) {
    *self = (void *)system;
    return CRUX_OK;
}

static void destroy(void *self) { (void)self; }

static crux_status blocks(void *self, int64_t sides, int64_t probes, crux_layout *layout) {
    const struct gp_problem *problem = &((const struct gp_system *)self)->problem;
    *layout = gp_layout_dealt(problem->group, problem->precision, problem->rows, sides + probes, problem->tile);
    return CRUX_OK;
}

static crux_box all_rows(const crux_array *block) { return crux_box_of(block, 0, crux_array_tiles(block, 0), 0, 1); }

static void share_block(crux_sequence *sequence, crux_array *block) {
    const crux_box box = all_rows(block);
    for (int64_t i = 0; i < crux_array_tiles(block, 0); i++) crux_share(sequence, crux_tile_at(block, i, 0), 1, &box);
}

/* This rank's pairs of tiles: each of its own with itself and with the half of the others that follow it, round and
 * round. They come in rounds whose pairs have no tile in common, but at the seam, so that they can run at once. */
struct pair {
    const crux_array *block;
    int64_t round, i, j;
};

static bool next_pair(struct pair *pair) {
    const int64_t tiles = crux_array_tiles(pair->block, 0);
    for (; pair->round / 2 <= tiles / 2; pair->round++, pair->i = -1) {
        const int64_t apart = pair->round / 2, end = apart > 0 && 2 * apart == tiles ? apart : tiles;
        CRUX_FOR_MY (pair->block, 0, i, pair->i + 1, end) {
            if ((apart > 0 ? i / apart : 0) % 2 != pair->round % 2) continue;
            pair->i = i;
            pair->j = (i + apart) % tiles;
            return true;
        }
    }
    return false;
}

static crux_gp_rows rows_at(const struct gp_system *system, crux_array *u, crux_array *v, int64_t i) {
    return (crux_gp_rows){crux_tile_at(system->rows.features, i, 0), crux_tile_at(u, i, 0), crux_tile_at(v, i, 0)};
}

static void multiply(void *self, crux_sequence *sequence, crux_array *x, crux_array *y, const bool *active) {
    const struct gp_system *system = self;
    const int64_t columns = crux_active_columns(crux_tile_at(x, 0, 0), active);
    if (columns == 0) return;
    share_block(sequence, x);
    CRUX_FOR_MY_TILES (y, tile)
        crux_submit_scale_rows(sequence, CRUX_POWER_ONE, cg_rows_of(system->diagonal, tile), cg_rows_of(x, tile), tile);
    for (struct pair pair = {y, .i = -1}; next_pair(&pair);) {
        crux_gp_rows other = rows_at(system, x, y, pair.j);
        other.v = crux_tile_term(other.v);
        crux_submit_gp_product(sequence, system->a.program, columns, rows_at(system, x, y, pair.i),
                               pair.i == pair.j ? (crux_gp_rows){0} : other);
    }
    crux_unshare(sequence);
    for (int64_t i = 0; i < crux_array_tiles(y, 0); i++)
        crux_reduce(sequence, crux_tile_at(y, i, 0), all_rows(y), crux_submit_add);
}

static crux_status gradient(void *self, crux_array *u, crux_array *v, double *slots) {
    const struct gp_system *system = self;
    crux_array *sums = NULL;
    int64_t count = 0;
    CRUX_TRY(cg_create_slot_sums(system, &sums));
    share_block(system->sequence, u);
    share_block(system->sequence, v);
    for (struct pair pair = {u, .i = -1}; next_pair(&pair);)
        crux_submit_gp_trace(system->sequence, system->a.program, rows_at(system, u, v, pair.i),
                             pair.i == pair.j ? (crux_gp_rows){0} : rows_at(system, u, v, pair.j),
                             crux_tile_at(sums, 0, count++ % crux_array_tiles(sums, 1)));
    const crux_status status = cg_add_slot_sums(system, sums, slots);
    crux_array_destroy(&sums);
    return status;
}

static crux_status mean(void *self, crux_array *alpha, int64_t rows, const double *x, double *means) {
    return gp_kernel_mean(self, alpha, rows, x, means);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): other operators change it. */
static crux_status cross(void *self, int64_t rows, const double *x, crux_array *block, double *prior) {
    (void)prior;
    return gp_kernel_cross(self, rows, x, block);
}

static const struct gp_operator kernel_operator = {.what = "the cg solver on",
                                                   .auto_rank = AUTO_RANK,
                                                   .tile = choose_tile,
                                                   .memory = memory,
                                                   .create = create,
                                                   .destroy = destroy,
                                                   .blocks = blocks,
                                                   .multiply = multiply,
                                                   .gradient = gradient,
                                                   .mean = mean,
                                                   .cross = cross};

static crux_status create_solver(struct gp_solver_state **state, const struct gp_problem *problem) {
    return gp_iterative_create(state, problem, &kernel_operator);
}

const struct gp_solver gp_cg_solver = {.name = "cg",
                                       .memory = memory,
                                       .create = create_solver,
                                       .admit = gp_iterative_admit,
                                       .destroy = gp_iterative_destroy,
                                       .solve = gp_iterative_solve,
                                       .predict = gp_iterative_predict};
