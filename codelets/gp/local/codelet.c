/* SPDX-License-Identifier: BSD-3-Clause */
/* What a few training rows explain of the variances of some test rows. The task is fused, since no two clusters have
 * the same size: it gathers the rows, makes and factors their covariance, and solves for the test rows. */
#include "codelets/gp/kernel/launch.h"
#include "codelets/gp/local/args.h"

#include <crux/launch.h>

CRUX_CPU_DECLARE(gp_local_cpu);

static void gather(const crux_task *task, crux_view all, crux_view out) {
    crux_launch(task, "gather", crux_groups(out.rows * out.columns), 1,
                CRUX_ARGS(CRUX_INT(out.rows), CRUX_INT(out.columns), CRUX_INT(all.rows),
                          CRUX_VIEW(local_part(task, LOCAL_LIST)), CRUX_VIEW(all), CRUX_VIEW(out)));
}

static void run_on_device(const crux_task *task) {
    const crux_view all = task->operand[LOCAL_FEATURES], noise = task->operand[LOCAL_NOISE], table = gp_upload(task);
    const crux_view tests = local_part(task, LOCAL_TESTS), explained = local_part(task, LOCAL_EXPLAINED);
    const int64_t n = local_part(task, LOCAL_LIST).rows, sides = explained.columns - 1;
    const crux_view room = crux_scratch(task, task->type, n, all.columns + 1 + n + tests.rows + sides);
    const crux_view features = crux_view_block(room, 0, 0, n, all.columns);
    const crux_view own_noise = noise.data ? crux_view_block(room, 0, all.columns, n, 1) : noise;
    const crux_view k = crux_view_block(room, 0, all.columns + 1, n, n),
                    cross = crux_view_block(k, 0, n, n, tests.rows + sides);
    gather(task, all, features);
    if (noise.data) gather(task, noise, own_noise);
    if (sides > 0) gather(task, task->operand[LOCAL_SIDES], crux_view_block(cross, 0, tests.rows, n, sides));
    gp_launch_lower(task, table, features, own_noise, k);
    gp_launch_cross(task, table, features, tests, crux_view_block(cross, 0, 0, n, tests.rows));
    if (crux_device_potrf(task, k) != 0) local_fail(task);
    crux_device_trsm(task, CRUX_LEFT, CRUX_PLAIN, 1, k, cross);
    crux_launch(task, "add_products", tests.rows, 1 + sides,
                CRUX_ARGS(CRUX_INT(n), CRUX_INT(tests.rows), CRUX_VIEW(cross), CRUX_VIEW(explained)));
}

static void submit_example(crux_sequence *sequence, crux_example *example, crux_type type) {
    enum { ROWS = 20, TESTS = 5, ENTRIES = 11, SIDES = 2 };
    const crux_tile features = gp_example_features(sequence, example, type, ROWS);
    const crux_tile tests = gp_example_features(sequence, example, type, TESTS);
    const crux_tile list = crux_example_tile(example, CRUX_INT32, ENTRIES, 1, 0);
    crux_view view;
    if (crux_tile_acquire(list, CRUX_WRITE, &view) != CRUX_OK) return;
    for (int i = 0; i < ENTRIES; i++) CRUX_VIEW_AT(int32_t, view, i, 0) = 7 * i % ROWS;
    crux_tile_release(list);
    crux_submit_gp_local(sequence, gp_example_program(), (crux_gp_cluster){1, 3, 2, 8}, features,
                         (crux_gp_noise){true, 2, crux_no_tile}, crux_example_tile(example, type, ROWS, SIDES, 0), list,
                         tests, crux_example_tile(example, CRUX_FLOAT64, TESTS, 1 + SIDES, 0));
}

const crux_codelet gp_local_codelet = {
    .name = "gp_local",
    .cpu = CRUX_CPU_TABLE(gp_local_cpu),
    .device = run_on_device,
    .kernels = &CRUX_KERNELS,
    .example = submit_example,
};

static bool is_run(int64_t first, int64_t count, int64_t all) {
    return first >= 0 && count > 0 && count <= all - first;
}

void crux_submit_gp_local(crux_sequence *sequence, const crux_gp_program *program, crux_gp_cluster cluster,
                          crux_tile features, crux_gp_noise noise, crux_tile sides, crux_tile list, crux_tile tests,
                          crux_tile explained) {
    const crux_type type = crux_tile_type(features);
    const int64_t count = crux_tile_rows(tests), entries = crux_tile_rows(list);
    const int64_t width = sides.array ? crux_tile_columns(sides) : 0;
    if (!gp_require_program(sequence, &gp_local_codelet, program, features) ||
        !crux_require(sequence, &gp_local_codelet,
                      crux_tile_is(tests, type, count, crux_tile_columns(features)) &&
                          (!noise.rows.array || crux_tile_is(noise.rows, type, crux_tile_rows(features), 1)) &&
                          (!sides.array || crux_tile_is(sides, type, crux_tile_rows(features), width)) &&
                          crux_tile_is(list, CRUX_INT32, entries, 1) &&
                          crux_tile_is(explained, CRUX_FLOAT64, count, 1 + width) &&
                          is_run(cluster.first_test, cluster.tests, count) &&
                          is_run(cluster.first_entry, cluster.entries, entries),
                      "the operands must fit in type and shape, and the cluster lie within the test rows and the list"))
        return;
    struct local_args args = {{.white = noise.white, .constant = noise.constant}, cluster};
    gp_pack(&args.gp, program, type);
    /* Rounded, so that the performance model meets each size often. */
    const double n = (double)(cluster.entries | 127), m = (double)(cluster.tests | 127);
    crux_submit(sequence,
                &(crux_call){&gp_local_codelet, type, CRUX_CALL_ARGS(args),
                             CRUX_OPERANDS({features, CRUX_READ}, {noise.rows, CRUX_READ}, {sides, CRUX_READ},
                                           {list, CRUX_READ}, {tests, CRUX_READ}, {explained, CRUX_READ_WRITE}),
                             n * n * (n / 3 + m + args.gp.flops / 2)});
}
