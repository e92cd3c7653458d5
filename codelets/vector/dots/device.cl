/* SPDX-License-Identifier: BSD-3-Clause */
/* Products of columns, summed in float64: a work group for each. */
#include "codelets/vector/dots/pairing.h"

#include <crux/device/dialect.h>

CRUX_KERNEL void dots(int64_t length, int64_t rows, int64_t columns, int64_t pairing, CRUX_MATRIX(const real, x),
                      CRUX_MATRIX(const real, y), CRUX_MATRIX(double, out)) {
    CRUX_SHARED double work[CRUX_GROUP_SIZE];
    CRUX_GROUP_FOR (e, rows * columns) {
        const int64_t i = e % rows, j = e / rows;
        double mine = 0;
        CRUX_LOCAL_FOR (k, length)
            mine += (double)CRUX_AT(x, k, i) * (double)CRUX_AT(y, k, pairing == EACH_WITH_EACH ? j : i);
        const double total = crux_group_total(work, mine);
        if (CRUX_ITEM == 0) CRUX_AT(out, i, j) = pairing == ALL_IN_ONE ? total : CRUX_AT(out, i, j) + total;
    }
}

CRUX_KERNEL void add_up(int64_t count, CRUX_MATRIX(const double, each), CRUX_MATRIX(double, out)) {
    CRUX_SHARED double work[CRUX_GROUP_SIZE];
    double mine = 0;
    CRUX_LOCAL_FOR (i, count) mine += CRUX_AT(each, i, 0);
    const double total = crux_group_total(work, mine);
    if (CRUX_ITEM == 0) CRUX_AT(out, 0, 0) += total;
}
