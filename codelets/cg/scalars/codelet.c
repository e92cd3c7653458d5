/* SPDX-License-Identifier: BSD-3-Clause */
/* The scalar recurrences of conjugate gradients. The operands are the sums, the state and, for a step, the quadrature.
 */
#include <crux/cg_codelets.h>
#include <crux/launch.h>
#include <crux/vector.h>

CRUX_CPU_DECLARE(cg_scalars_cpu);

static void run_on_device(const crux_task *task) {
    const crux_view *in = task->operand;
    if (in[2].data)
        crux_launch(task, "take_step", in[0].columns, 1,
                    CRUX_ARGS(CRUX_VIEW(in[0]), CRUX_VIEW(in[1]), CRUX_VIEW(in[2])));
    else
        crux_launch(task, "turn", crux_groups(in[0].columns), 1,
                    CRUX_ARGS(CRUX_INT(in[0].columns), CRUX_VIEW(in[0]), CRUX_VIEW(in[1])));
}

static void submit_example(crux_sequence *sequence, crux_example *example, crux_type type) {
    (void)type;
    enum { COLUMNS = 5, STEPS = 3 };
    const crux_tile sums = crux_example_tile(example, CRUX_FLOAT64, CRUX_CG_SUMS, COLUMNS, 0);
    const crux_tile quadrature = crux_example_tile(example, CRUX_FLOAT64, CRUX_CG_QUADRATURE, COLUMNS, 0);
    const crux_tile state = crux_example_tile(example, CRUX_FLOAT64, CRUX_CG_FIELDS, COLUMNS, 0);
    crux_view view;
    if (crux_tile_acquire(state, CRUX_WRITE, &view) != CRUX_OK) return;
    for (int64_t j = 0; j < COLUMNS; j++)
        for (int64_t i = 0; i < CRUX_CG_FIELDS; i++) CRUX_VIEW_AT(double, view, i, j) = i == CRUX_CG_IS_PROBE && j > 0;
    crux_tile_release(state);
    for (uint64_t step = 0; step < STEPS; step++) {
        crux_submit_random(sequence, CRUX_UNIFORM, step, 0, sums);
        crux_submit_cg_turn(sequence, sums, state);
        crux_submit_random(sequence, CRUX_UNIFORM, step, 1, sums);
        crux_submit_cg_step(sequence, sums, state, quadrature);
    }
}

const crux_codelet cg_scalars_codelet = {
    .name = "cg_scalars",
    .cpu = CRUX_CPU_TABLE(cg_scalars_cpu),
    .device = run_on_device,
    .kernels = &CRUX_KERNELS,
    .example = submit_example,
};

static void submit(crux_sequence *sequence, bool steps, crux_tile sums, crux_tile state, crux_tile quadrature) {
    const int64_t columns = crux_tile_columns(state);
    if (!crux_require(sequence, &cg_scalars_codelet,
                      crux_tile_is(sums, CRUX_FLOAT64, CRUX_CG_SUMS, columns) &&
                          crux_tile_is(state, CRUX_FLOAT64, CRUX_CG_FIELDS, columns) &&
                          (!steps || crux_tile_is(quadrature, CRUX_FLOAT64, CRUX_CG_QUADRATURE, columns)),
                      "the sums, the state and the quadrature must be float64, with their rows and as many columns"))
        return;
    crux_submit(sequence,
                &(crux_call){&cg_scalars_codelet, CRUX_FLOAT64, NULL, 0,
                             CRUX_OPERANDS({sums, CRUX_READ}, {state, CRUX_READ_WRITE}, {quadrature, CRUX_READ_WRITE}),
                             (steps ? 50.0 * CRUX_CG_SHIFTS : 10) * (double)columns});
}

void crux_submit_cg_step(crux_sequence *sequence, crux_tile sums, crux_tile state, crux_tile quadrature) {
    submit(sequence, true, sums, state, quadrature);
}

void crux_submit_cg_turn(crux_sequence *sequence, crux_tile sums, crux_tile state) {
    submit(sequence, false, sums, state, crux_no_tile);
}
