/* SPDX-License-Identifier: BSD-3-Clause */
/* The rows that a large table's parameters are learned from. Random rows show the long distances, and clusters of
 * neighbours the short ones, which tell a short length from noise. */
#include "apps/gp/data.h"

#include <crux/random.h>
#include <string.h>

/* Ranks share out the search for a cluster, if each then has this many rows. */
enum { CLUSTER = 25, LEAST_SLICE = 4096, MOST_SLICES = 128 };

/* The nearest rows so far, in order. All are doubles, so that ranks can add them up. */
struct nearest {
    double count;
    struct neighbour {
        double row, distance;
    } at[CLUSTER + 1];
};

/* Rounded, so that the ties of a lattice are ties in any units. */
static float squared_distance(const struct gp_data *data, int64_t a, int64_t b) {
    double sum = 0;
    for (int k = 0; k < data->columns; k++) {
        const double d = (data->x[a * data->columns + k] - data->x[b * data->columns + k]) / data->spread[k];
        sum += d * d;
    }
    return (float)sum;
}

/* Keeps `size` at most; ties go to the one that was offered first. */
static void offer(struct nearest *nearest, int size, struct neighbour other) {
    int place = (int)nearest->count;
    for (; place > 0 && nearest->at[place - 1].distance > other.distance; place--)
        nearest->at[place] = nearest->at[place - 1];
    nearest->at[place] = other;
    if (nearest->count < size) nearest->count++;
}

/* Chooses the `size` free rows nearest to `centre`; ties go to the earlier row. */
static void choose_cluster(crux_group *group, const struct gp_data *data, int64_t centre, int size, bool *chosen) {
    const int64_t worth = data->rows / LEAST_SLICE < MOST_SLICES ? data->rows / LEAST_SLICE : MOST_SLICES;
    const int64_t slices = !group || worth < 2 ? 1 : worth < crux_group_size(group) ? worth : crux_group_size(group);
    const int64_t mine = slices > 1 ? crux_group_rank(group) : 0;
    struct nearest part[MOST_SLICES], all = {0};
    memset(part, 0, slices * sizeof *part);
    for (int64_t row = mine * data->rows / slices; mine < slices && row < (mine + 1) * data->rows / slices; row++)
        if (!chosen[row])
            offer(&part[mine], size, (struct neighbour){(double)row, squared_distance(data, centre, row)});
    if (slices > 1) crux_group_sum(group, (double *)part, (int)(slices * sizeof *part / sizeof(double)));
    for (int64_t s = 0; s < slices; s++)
        for (int i = 0; i < (int)part[s].count; i++) offer(&all, size, part[s].at[i]);
    for (int i = 0; i < (int)all.count; i++) chosen[(int64_t)all.at[i].row] = true;
}

void gp_choose_rows(crux_group *group, const struct gp_data *data, int64_t count, uint64_t seed, bool *chosen) {
    const uint64_t centres = crux_random_stream("gp.subset.centres"), singles = crux_random_stream("gp.subset.rows");
    const int64_t clustered = count / 2;
    for (int64_t done = 0; done < clustered; done += CLUSTER) {
        const int64_t centre = (int64_t)(crux_random_uniform(seed, centres, (uint64_t)done) * (double)data->rows);
        choose_cluster(group, data, centre % data->rows, clustered - done < CLUSTER ? (int)(clustered - done) : CLUSTER,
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
