/* SPDX-License-Identifier: BSD-3-Clause */
/* Products of columns, summed in float64: a work group for each, or for each of its chunks if they are long. */
#include "codelets/vector/dots/pairing.h"

#include <crux/device/dialect.h>

/* y chooses the chunk. Unless it `adds` to the result itself, `out` has a row for each chunk and a column a product. */
CRUX_KERNEL void dots(int64_t length, int64_t chunks, int64_t rows, int64_t columns, int64_t pairing, int64_t adds,
                      CRUX_MATRIX(const real, x), CRUX_MATRIX(const real, y), CRUX_MATRIX(double, out)) {
    CRUX_SHARED double work[CRUX_GROUP_SIZE];
    CRUX_GROUP_FOR (e, rows * columns) {
        const int64_t i = e % rows, j = e / rows;
        double mine = 0;
        for (int64_t k = CRUX_GROUP_Y * CRUX_GROUP_SIZE + CRUX_ITEM; k < length; k += chunks * CRUX_GROUP_SIZE)
            mine += (double)CRUX_AT(x, k, i) * (double)CRUX_AT(y, k, pairing == EACH_WITH_EACH ? j : i);
        const double total = crux_group_total(work, mine);
        if (CRUX_ITEM == 0 && adds) CRUX_AT(out, i, j) += total;
        if (CRUX_ITEM == 0 && !adds) CRUX_AT(out, CRUX_GROUP_Y, e) = total;
    }
}

/* A work group for each element of the result, which has the next `count` of `parts`. */
CRUX_KERNEL void add_up(int64_t count, int64_t rows, int64_t columns, CRUX_MATRIX(const double, parts),
                        CRUX_MATRIX(double, out)) {
    CRUX_SHARED double work[CRUX_GROUP_SIZE];
    CRUX_GROUP_FOR (e, rows * columns) {
        double mine = 0;
        CRUX_LOCAL_FOR (k, count) mine += CRUX_AT(parts, e * count + k, 0);
        const double total = crux_group_total(work, mine);
        if (CRUX_ITEM == 0) CRUX_AT(out, e % rows, e / rows) += total;
    }
}
