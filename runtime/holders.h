/* SPDX-License-Identifier: BSD-3-Clause */
/* The ranks that hold a box of tiles, as a set that can be counted, indexed and searched without being listed. */
#ifndef CRUX_RUNTIME_HOLDERS_H
#define CRUX_RUNTIME_HOLDERS_H

#include "runtime/array.h"

#include <crux/collective.h>

/* Along each axis, `seats` seats from the `first`, wrapping round. */
struct holders {
    const crux_array *array;
    int first[CRUX_MAX_AXES], seats[CRUX_MAX_AXES];
    int count;
};

struct holders holders_of_box(const crux_box *box);
struct holders holders_of_tile(crux_tile tile);
/* The rank at a place in [0, count), and the place of a rank, or -1. */
int holders_rank(const struct holders *holders, int place);
int holders_place(const struct holders *holders, int rank);

/* This rank's neighbours in a binary tree over the holders and a root, which need not be one of them. */
struct branch {
    bool member;
    int parent; /* -1 at the root. */
    int children, child[2];
};
struct branch holders_branch(const struct holders *holders, int root);

#endif
