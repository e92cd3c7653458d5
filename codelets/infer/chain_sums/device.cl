/* SPDX-License-Identifier: BSD-3-Clause */
/* The sums over a block of chains that steer the warm-up, on a device. */
#include "codelets/infer/chain_sums/formula.h"

/* A work group for each row. */
CRUX_KERNEL void sum_chains(int64_t d, int64_t n, CRUX_MATRIX(const double, chains), CRUX_MATRIX(const double, centre),
                            CRUX_MATRIX(double, sums)) {
    CRUX_SHARED double work[CRUX_GROUP_SIZE];
    const int64_t row = CRUX_GROUP_X;
    struct sum sum = {0, 0, 0};
    TEAM_FOR (j, n) sum = sum_add(sum, chain_term(row, d, &CRUX_AT(chains, 0, j), &CRUX_AT(centre, 0, 0)));
    sum.high = TEAM_TOTAL(work, sum.high);
    sum.middle = TEAM_TOTAL(work, sum.middle);
    sum.low = TEAM_TOTAL(work, sum.low);
    if (TEAM_LEADER) sum_deposit(sum, &CRUX_AT(sums, row, 0), sums_ld);
}
