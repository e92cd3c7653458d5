/* SPDX-License-Identifier: BSD-3-Clause */
/* A failure on one rank becomes the same status and message on all, and leaves the context usable. */
#include "tests/runtime/world.h"

#include <stdio.h>

static void fail_as_told(const crux_task *task) {
    crux_task_fail(task, CRUX_ERR_DEVICE, "task %d failed", *(const int *)task->args);
}

static const crux_codelet failing = {.name = "failing", .cpu = {{fail_as_told}}, .device = fail_as_told};

static void submit_failure(crux_sequence *sequence, int number, crux_tile tile) {
    crux_submit(sequence, &(crux_call){&failing, CRUX_FLOAT64, CRUX_CALL_ARGS(number),
                                       CRUX_OPERANDS({tile, CRUX_READ_WRITE}), 0});
}

/* One tile a rank. */
static crux_array *make_line(void) {
    return make_array(
        (crux_layout){CRUX_FLOAT64, 1, {world.size}, {1}, {0}, 1, {{CRUX_CYCLIC, world.size, 0, NULL}}, false}, NULL);
}

static void the_earliest_failure_wins_whichever_rank_had_it(void **state) {
    (void)state;
    crux_array *line = make_line();
    char first[32];
    snprintf(first, sizeof first, "task %d failed", world.size - 1);
    for (int rank = world.size - 1; rank >= 0; rank--)
        submit_failure(world.sequence, rank, crux_tile_at(line, rank, 0));
    assert_fails(crux_wait(world.sequence), CRUX_ERR_DEVICE, first);

    /* Likewise where each rank visits only its own tasks, and the last has made many more calls by then. */
    for (int rank = world.size - 1; rank >= 0; rank--) {
        crux_sequence_step(world.sequence);
        for (int i = 0; rank == world.rank && i < 10 * rank; i++)
            crux_submit_fill(world.sequence, 0, crux_tile_at(line, rank, 0));
        if (rank == world.rank) submit_failure(world.sequence, rank, crux_tile_at(line, rank, 0));
    }
    assert_fails(crux_wait(world.sequence), CRUX_ERR_DEVICE, first);
    assert_ok(crux_wait(world.sequence));
    crux_array_destroy(&line);
}

static void one_sequence_fails_while_another_goes_on(void **state) {
    (void)state;
    crux_array *line = make_line();
    crux_sequence *other = NULL;
    double sum = 0;
    assert_ok(crux_sequence_create(&other, world.group));
    submit_failure(other, 7, crux_tile_at(line, 0, 0));
    crux_fill(world.sequence, 2, line);
    assert_ok(crux_dot(world.sequence, line, line, &sum));
    assert_true(sum == 4 * world.size);
    assert_fails(crux_wait(other), CRUX_ERR_DEVICE, "task 7 failed");
    crux_sequence_destroy(&other);
    crux_array_destroy(&line);
}

static void ranks_agree_on_what_one_alone_knows(void **state) {
    (void)state;
    char words[32];
    snprintf(words, sizeof words, "rank %d has no file", world.size / 2);
    const crux_status mine =
        world.rank >= world.size / 2 ? CRUX_FAIL(CRUX_ERR_IO, "rank %d has no file", world.rank) : CRUX_OK;
    assert_fails(crux_agree(world.group, mine), CRUX_ERR_IO, words);
    assert_ok(crux_agree(world.group, CRUX_OK));
}

static void an_interruption_on_one_rank_stops_all(void **state) {
    (void)state;
    crux_array *ones = make_line(), *line = make_line();
    crux_fill(world.sequence, 1, ones);
    assert_ok(crux_wait(world.sequence));
    if (world.rank == world.size - 1) crux_context_interrupt(world.context);
    submit_failure(world.sequence, 1, crux_tile_at(line, 0, 0));
    crux_axpy(world.sequence, 1, ones, line);
    assert_fails(crux_wait(world.sequence), CRUX_ERR_INTERRUPTED, "interrupted");
    crux_axpy(world.sequence, 2, ones, line);
    assert_ok(crux_wait(world.sequence));
    double *values = gather(line);
    assert_true(values[world.size - 1] == 2); /* The first sum was skipped there, and the second was not. */
    free(values);
    crux_array_destroy(&ones);
    crux_array_destroy(&line);
}

static void a_wrong_submission_is_a_failure_and_no_crash(void **state) {
    (void)state;
    crux_array *a = make_array(crux_layout_matrix(world.group, CRUX_FLOAT64, 7, 7, 4), NULL);
    crux_array *narrow = make_array(crux_layout_matrix(world.group, CRUX_FLOAT32, 7, 7, 4), NULL);
    crux_sequence *sequence = world.sequence;
    crux_submit_potrf(sequence, crux_tile_at(a, 1, 0));
    assert_fails(crux_wait(sequence), CRUX_ERR_INPUT, "potrf: the tile must be real and square");
    crux_submit_fill(sequence, 0, crux_tile_at(a, 2, 0));
    assert_fails(crux_wait(sequence), CRUX_ERR_INPUT, "fill");
    crux_submit_add(sequence, crux_tile_at(narrow, 0, 0), crux_tile_at(a, 0, 0));
    assert_fails(crux_wait(sequence), CRUX_ERR_INPUT, "one type");
    crux_triangular_solve(sequence, CRUX_PLAIN, a, narrow);
    assert_fails(crux_wait(sequence), CRUX_ERR_INPUT, "crux_triangular_solve needs");
    crux_sequence_place(sequence, counts_now().workers[CRUX_DEVICE_CUDA] ? CRUX_DEVICE_OPENCL : CRUX_DEVICE_CUDA);
    crux_fill(sequence, 0, a);
    assert_fails(crux_wait(sequence), CRUX_ERR_UNAVAILABLE, "no worker");
    crux_sequence_place(sequence, CRUX_DEVICE_AUTO);
    if (world.size > 1) {
        const crux_box all = crux_box_of(a, 0, 2, 0, 2);
        crux_share(sequence, crux_tile_at(a, 0, 0), 1, &all);
        crux_submit_fill(sequence, 0, crux_tile_at(a, 0, 0));
        assert_fails(crux_wait(sequence), CRUX_ERR_INPUT, "lent");
    }
    crux_array_destroy(&a);
    crux_array_destroy(&narrow);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_earliest_failure_wins_whichever_rank_had_it),
        cmocka_unit_test(one_sequence_fails_while_another_goes_on),
        cmocka_unit_test(ranks_agree_on_what_one_alone_knows),
        cmocka_unit_test(an_interruption_on_one_rank_stops_all),
        cmocka_unit_test(a_wrong_submission_is_a_failure_and_no_crash),
    };
    return cmocka_run_group_tests(tests, world_start, world_stop);
}
