/* SPDX-License-Identifier: BSD-3-Clause */
/* A population of points, of which each rank has an even share. Its points are the columns of some arrays, cut into
 * blocks. No tile of them ever travels, so each rank lays out only its own, and keeps no table of the others'. */
#ifndef CRUX_GRAPHS_INFER_ENGINE_POINTS_H
#define CRUX_GRAPHS_INFER_ENGINE_POINTS_H

#include <crux/array.h>
#include <crux/sequence.h>

/* What sizes the blocks. It is the same on every rank. */
struct machine {
    int64_t workers; /* Of the kind that will do the work. */
    double rate;     /* The flops a second of one. */
};

struct points {
    int64_t count, first, mine; /* This rank has [first, first + mine). */
    int64_t most, most_blocks;  /* On any rank. */
    crux_array *z, *x, *logp, *gradient;
    crux_array *bent;            /* Chains keep their w in `z`, and have their z here. NULL for other points. */
    crux_array *state, *records; /* NULL if they have no rows. */
};

struct points_shape {
    int64_t count, dimension, bent_rows, state_rows, record_rows;
    double flops; /* Of a point. */
};

/* Collective. */
struct machine machine_of(crux_group *group);

/* Collective. `points` must be empty, and is to be destroyed even after a failure. */
crux_status points_create(struct points *points, crux_group *group, struct machine machine, struct points_shape shape);
void points_destroy(struct points *points);

/* The number among all the points of the first in block b. */
static inline int64_t first_of_block(const struct points *points, int64_t b) {
    return points->first + crux_array_start(points->z, 1, b);
}

#define FOR_BLOCKS(points, b) CRUX_FOR_MY ((points)->z, 1, b, 0, crux_array_tiles((points)->z, 1))
static inline crux_tile block_of(crux_array *array, int64_t b) { return crux_tile_at(array, 0, b); }

/* The rows [row, row + count) of an array's columns on this rank, and their place on the host: the rank's column j
 * starts at values + j * stride. */
struct band {
    int64_t row, count;
    double *values;
    int64_t stride;
};

/* They wait for the tiles, and send nothing. A failure is left to the sequence's next wait. */
void band_read(crux_sequence *sequence, crux_array *array, struct band band);
void band_write(crux_sequence *sequence, crux_array *array, struct band band);

/* All the rows of an array, packed. */
static inline struct band whole_band(const crux_array *array, double *values) {
    const int64_t rows = crux_array_layout(array)->shape[0];
    return (struct band){0, rows, values, rows};
}

/* Collective. This rank has filled [from, to) of the `count` values, and gets the rest from the others. */
void gather_values(crux_group *group, double *values, int64_t count, int64_t from, int64_t to);

#endif
