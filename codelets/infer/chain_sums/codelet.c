/* SPDX-License-Identifier: BSD-3-Clause */
/* The sums over a block of chains that steer the warm-up. */
#include "codelets/infer/host.h"

#include <crux/launch.h>
#include <crux/vector.h>

CRUX_CPU_DECLARE(infer_chain_sums_cpu);

static void run_on_device(const crux_task *task) {
    const crux_view chains = task->operand[0], centre = task->operand[1], sums = task->operand[2];
    crux_launch(task, "sum_chains", sums.rows, 1,
                CRUX_ARGS(CRUX_INT(centre.rows), CRUX_INT(chains.columns), CRUX_VIEW(chains), CRUX_VIEW(centre),
                          CRUX_VIEW(sums)));
}

static void submit_example(crux_sequence *sequence, crux_example *example, crux_type type) {
    (void)type;
    const crux_tile chains = example_block(example, CRUX_CHAIN_ROWS(22), 17), centre = example_block(example, 22, 1);
    crux_submit_random(sequence, CRUX_UNIFORM, 1, 2, chains);
    crux_submit_chain_sums(sequence, chains, centre, example_block(example, CRUX_CHAIN_SUMS(22), CRUX_SUM_PARTS));
}

const crux_codelet infer_chain_sums_codelet = {
    .name = "chain_sums",
    .cpu = CRUX_CPU_TABLE(infer_chain_sums_cpu),
    .device = run_on_device,
    .kernels = &CRUX_KERNELS,
    .needs_float64 = true,
    .example = submit_example,
};

void crux_submit_chain_sums(crux_sequence *sequence, crux_tile chains, crux_tile centre, crux_tile sums) {
    const int64_t d = crux_tile_rows(centre), n = crux_tile_columns(chains);
    if (!crux_require(sequence, &infer_chain_sums_codelet,
                      is_block(chains, CRUX_CHAIN_ROWS(d), n) && is_block(centre, d, 1) &&
                          is_block(sums, CRUX_CHAIN_SUMS(d), CRUX_SUM_PARTS),
                      "the tiles must be float64, and for one dimension"))
        return;
    crux_submit(sequence, &(crux_call){&infer_chain_sums_codelet, CRUX_FLOAT64, NULL, 0,
                                       CRUX_OPERANDS({chains, CRUX_READ}, {centre, CRUX_READ}, {sums, CRUX_READ_WRITE}),
                                       25 * (double)(d * n)});
}
