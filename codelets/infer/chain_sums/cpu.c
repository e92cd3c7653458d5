/* SPDX-License-Identifier: BSD-3-Clause */
/* The sums over a block of chains that steer the warm-up, on a core. */
#include "codelets/infer/chain_sums/formula.h"

#include "codelets/infer/host.h"

CRUX_CPU_FUNCTION(infer_chain_sums_cpu) {
    const crux_view chains = task->operand[0], centre = task->operand[1], sums = task->operand[2];
    for (int64_t row = 0; row < sums.rows; row++) {
        struct sum sum = {0, 0, 0};
        for (int64_t j = 0; j < chains.columns; j++)
            sum = sum_add(sum, chain_term(row, centre.rows, column_of(chains, j), centre.data));
        sum_deposit(sum, column_of(sums, 0) + row, sums.ld);
    }
}
