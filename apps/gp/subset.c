/* SPDX-License-Identifier: BSD-3-Clause */
/* The rows that a large table's parameters are learned from. Random rows show the long distances, and clusters of
 * neighbours the short ones, which tell a short length from noise. */
#include "apps/gp/data.h"

#include <crux/random.h>

enum { CLUSTER = 25 };

struct neighbour {
    int64_t row;
    float distance; /* Rounded, so that the ties of a lattice are ties in any units. */
};

static float squared_distance(const struct gp_data *data, int64_t a, int64_t b) {
    double sum = 0;
    for (int k = 0; k < data->columns; k++) {
        const double d = (data->x[a * data->columns + k] - data->x[b * data->columns + k]) / data->spread[k];
        sum += d * d;
    }
    return (float)sum;
}

/* Chooses the `size` free rows nearest to `centre`; ties go to the earlier row. */
static void choose_cluster(const struct gp_data *data, int64_t centre, int size, bool *chosen) {
    struct neighbour nearest[CLUSTER + 1];
    int found = 0;
    for (int64_t row = 0; row < data->rows; row++) {
        if (chosen[row]) continue;
        const float distance = squared_distance(data, centre, row);
        int place = found;
        for (; place > 0 && nearest[place - 1].distance > distance; place--) nearest[place] = nearest[place - 1];
        nearest[place] = (struct neighbour){row, distance};
        found += found < size;
    }
    for (int i = 0; i < found; i++) chosen[nearest[i].row] = true;
}

void gp_choose_rows(const struct gp_data *data, int64_t count, uint64_t seed, bool *chosen) {
    const uint64_t centres = crux_random_stream("gp.subset.centres"), singles = crux_random_stream("gp.subset.rows");
    const int64_t clustered = count / 2;
    for (int64_t done = 0; done < clustered; done += CLUSTER) {
        const int64_t centre = (int64_t)(crux_random_uniform(seed, centres, (uint64_t)done) * (double)data->rows);
        choose_cluster(data, centre % data->rows, clustered - done < CLUSTER ? (int)(clustered - done) : CLUSTER,
                       chosen);
    }
    /* Selection sampling (Knuth's algorithm S) over the rows that are left. */
    int64_t wanted = count - clustered, left = data->rows - clustered;
    for (int64_t row = 0; wanted > 0; row++) {
        if (chosen[row]) continue;
        chosen[row] =
            wanted == left || crux_random_uniform(seed, singles, (uint64_t)row) * (double)left < (double)wanted;
        wanted -= chosen[row];
        left--;
    }
}
