/* SPDX-License-Identifier: BSD-3-Clause */
/* Sets of ranks, and the trees over them that broadcasts and reductions follow. */
#include "runtime/holders.h"

crux_box crux_box_of(const crux_array *array, int64_t i0, int64_t i1, int64_t j0, int64_t j1) {
    crux_box box = {.array = array, .from = {i0, j0}, .to = {i1, j1}};
    for (int d = 2; d < CRUX_MAX_DIMENSIONS; d++) box.to[d] = array->tiles[d];
    return box;
}

/* The tiles [from, to) reach the seats between those of their ends, and on to either end seat at which they turn. */
static void span_reflected(struct holders *holders, int a, int64_t from, int64_t to) {
    const int seats = holders->seats[a];
    const int64_t first_pass = from / seats, turns = (to - 1) / seats - first_pass;
    const int start = axis_seat_of_tile(holders->array, a, from), end = axis_seat_of_tile(holders->array, a, to - 1);
    int lowest = start < end ? start : end, highest = start < end ? end : start;
    if (turns > first_pass % 2) highest = seats - 1;
    if (turns > 1 - first_pass % 2) lowest = 0;
    holders->first[a] = lowest;
    holders->seats[a] = highest - lowest + 1;
}

struct holders holders_of_box(const crux_box *box) {
    const crux_array *array = box->array;
    struct holders holders = {.array = array};
    int64_t from[CRUX_MAX_DIMENSIONS], to[CRUX_MAX_DIMENSIONS];
    for (int d = 0; d < array->layout.dimensions; d++) {
        from[d] = box->from[d] > 0 ? box->from[d] : 0;
        to[d] = box->to[d] < array->tiles[d] ? box->to[d] : array->tiles[d];
        if (from[d] >= to[d]) return holders;
    }
    holders.count = 1;
    for (int a = 0; a < array->layout.axes; a++) {
        const crux_axis *axis = &array->layout.axis[a];
        holders.seats[a] = array->axis[a].seats;
        if (axis_cuts(axis)) {
            const int d = axis->dimension;
            holders.first[a] = axis_seat_of_tile(array, a, from[d]);
            if (axis->spread == CRUX_BLOCKED)
                holders.seats[a] = axis_seat_of_tile(array, a, to[d] - 1) - holders.first[a] + 1;
            else if (axis->spread == CRUX_REFLECTED)
                span_reflected(&holders, a, from[d], to[d]);
            else if (to[d] - from[d] < holders.seats[a])
                holders.seats[a] = (int)(to[d] - from[d]);
        }
        holders.count *= holders.seats[a];
    }
    return holders;
}

struct holders holders_of_tile(crux_tile tile) {
    crux_box box = {.array = tile.array};
    for (int d = 0; d < tile.array->layout.dimensions; d++) {
        box.from[d] = crux_tile_index(tile, d);
        box.to[d] = box.from[d] + 1;
    }
    return holders_of_box(&box);
}

int holders_rank(const struct holders *holders, int place) {
    const crux_array *array = holders->array;
    int rank = 0;
    for (int a = 0; a < array->layout.axes; a++) {
        const int seat = (holders->first[a] + place % holders->seats[a]) % array->axis[a].seats;
        rank += axis_coordinate_of_seat(array, a, seat) * array->axis[a].stride;
        place /= holders->seats[a];
    }
    return rank;
}

int holders_place(const struct holders *holders, int rank) {
    const crux_array *array = holders->array;
    if (holders->count == 0) return -1;
    int place = 0;
    for (int a = array->layout.axes - 1; a >= 0; a--) {
        const int seat = axis_seat_of_rank(array, a, rank), seats = array->axis[a].seats;
        const int along = (seat - holders->first[a] + seats) % seats;
        if (seat < 0 || along >= holders->seats[a]) return -1;
        place = place * holders->seats[a] + along;
    }
    return place;
}

/* The tree's nodes are the root, then the other holders in turn from the one after it. */
static int rank_of_node(const struct holders *holders, int root, int root_place, int node) {
    return node == 0 ? root : holders_rank(holders, (root_place + node) % holders->count);
}

struct branch holders_branch(const struct holders *holders, int root) {
    const int me = holders->array->group->rank, my_place = holders_place(holders, me);
    struct branch branch = {.member = holders->count > 0 && (me == root || my_place >= 0), .parent = -1};
    if (!branch.member) return branch;
    const int root_place = holders_place(holders, root), nodes = holders->count + (root_place < 0);
    const int node = me == root ? 0 : (my_place - root_place + nodes) % nodes;
    if (node > 0) branch.parent = rank_of_node(holders, root, root_place, (node - 1) / 2);
    for (int child = 2 * node + 1; child <= 2 * node + 2 && child < nodes; child++)
        branch.child[branch.children++] = rank_of_node(holders, root, root_place, child);
    return branch;
}
