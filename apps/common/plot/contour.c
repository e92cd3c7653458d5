/* SPDX-License-Identifier: BSD-3-Clause */
/* Marching squares. A curve is followed from cell to cell with the higher values on its left. */
#include "apps/common/plot_contour.h"
#include "base/size.h"

#include <math.h>
#include <stdlib.h>

crux_status crux_curves_add(crux_curves *curves, double x, double y) {
    if (!crux_reserve(&curves->x, &curves->x_capacity, curves->count + 1, sizeof x) ||
        !crux_reserve(&curves->y, &curves->y_capacity, curves->count + 1, sizeof y))
        return CRUX_ERR_MEMORY;
    curves->x[curves->count] = x;
    curves->y[curves->count++] = y;
    return CRUX_OK;
}

void crux_curves_free(crux_curves *curves) {
    free(curves->x);
    free(curves->y);
    *curves = (crux_curves){0};
}

/* A cell's corners and sides run anticlockwise: side s joins corner s to the next, and faces the cell at `beyond`. */
static const struct offset {
    int row, column;
} corner[5] = {{0, 0}, {0, 1}, {1, 1}, {1, 0}, {0, 0}}, beyond[4] = {{-1, 0}, {0, 1}, {1, 0}, {0, -1}};

typedef struct field {
    int64_t rows, columns;
    const double *values;
    double level;
    unsigned char *entered; /* For each cell, a bit for each side by which a curve has come in. */
} field;

typedef struct door {
    int64_t row, column;
    int side;
} door;

static double height(const field *f, door d, int which) {
    return f->values[(d.row + corner[which].row) * f->columns + d.column + corner[which].column] - f->level;
}

static bool has_cell(const field *f, door d) {
    if (d.row < 0 || d.column < 0 || d.row >= f->rows - 1 || d.column >= f->columns - 1) return false;
    return isfinite(height(f, d, 0) + height(f, d, 1) + height(f, d, 2) + height(f, d, 3));
}

static bool leads_in(const field *f, door d) { return height(f, d, d.side) > 0 && height(f, d, d.side + 1) <= 0; }
static bool is_used(const field *f, door d) { return f->entered[d.row * f->columns + d.column] >> d.side & 1; }

static door other_face(door d) {
    return (door){d.row + beyond[d.side].row, d.column + beyond[d.side].column, (d.side + 2) % 4};
}

/* A saddle has two ways out, and the mean of its corners says whether the high ones are joined. */
static door way_out(const field *f, door d) {
    const int turn = height(f, d, 0) + height(f, d, 1) + height(f, d, 2) + height(f, d, 3) > 0 ? 1 : 3;
    do d.side = (d.side + turn) % 4;
    while (!(height(f, d, d.side) <= 0 && height(f, d, d.side + 1) > 0));
    return d;
}

static crux_status add_crossing(crux_curves *curves, const field *f, door d) {
    const struct offset from = corner[d.side], to = corner[d.side + 1];
    const double share = height(f, d, d.side) / (height(f, d, d.side) - height(f, d, d.side + 1));
    return crux_curves_add(curves, (double)(d.column + from.column) + share * (to.column - from.column),
                           (double)(d.row + from.row) + share * (to.row - from.row));
}

static crux_status follow(crux_curves *curves, const field *f, door d) {
    for (;; d = other_face(way_out(f, d))) {
        if (!has_cell(f, d)) {
            CRUX_TRY(add_crossing(curves, f, other_face(d)));
            break;
        }
        CRUX_TRY(add_crossing(curves, f, d));
        if (is_used(f, d)) break;
        f->entered[d.row * f->columns + d.column] |= 1 << d.side;
    }
    return crux_curves_add(curves, NAN, NAN);
}

static crux_status follow_all(crux_curves *curves, const field *f, bool only_open) {
    for (int64_t row = 0; row + 1 < f->rows; row++) {
        const double *below = f->values + row * f->columns, *above = below + f->columns;
        for (int64_t i = 0; i + 1 < f->columns; i++) {
            const int high =
                (below[i] > f->level) + (below[i + 1] > f->level) + (above[i] > f->level) + (above[i + 1] > f->level);
            if (high == 0 || high == 4 || !has_cell(f, (door){row, i, 0})) continue;
            for (door d = {row, i, 0}; d.side < 4; d.side++)
                if (leads_in(f, d) && !is_used(f, d) && !(only_open && has_cell(f, other_face(d))))
                    CRUX_TRY(follow(curves, f, d));
        }
    }
    return CRUX_OK;
}

/* Open curves are taken first, from their beginnings, so that all the others are rings. */
crux_status crux_find_contours(crux_curves *curves, int64_t rows, int64_t columns, const double *values, double level) {
    const field f = {rows, columns, values, level, crux_allocate(rows * columns, 1)};
    if (!f.entered) return CRUX_ERR_MEMORY;
    crux_status status = follow_all(curves, &f, true);
    if (status == CRUX_OK) status = follow_all(curves, &f, false);
    free(f.entered);
    return status;
}
