/* SPDX-License-Identifier: BSD-3-Clause */
/* A context for a test program that every rank runs in full. `make check` runs it alone, and test_ranks.py on several.
 */
#ifndef CRUX_TESTS_RUNTIME_WORLD_H
#define CRUX_TESTS_RUNTIME_WORLD_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <crux/crux.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

extern struct world {
    crux_context *context;
    crux_group *group;
    crux_sequence *sequence;
    int rank, size;
} world;

/* cmocka's group set-up and tear-down. CRUX_TEST_DEVICE=opencl puts the tasks there. */
int world_start(void **state);
int world_stop(void **state);

#define assert_ok(call)                                                                                                \
    do {                                                                                                               \
        if ((call) != CRUX_OK) fail_msg("%s: %s", #call, crux_error_message());                                        \
    } while (0)

#define assert_fails(call, status, words)                                                                              \
    do {                                                                                                               \
        assert_int_equal(call, status);                                                                                \
        if (!strstr(crux_error_message(), words)) fail_msg("'%s' does not say '%s'", crux_error_message(), words);     \
    } while (0)

int64_t count_elements(const crux_layout *layout);
/* `values` may be NULL. */
crux_array *make_array(crux_layout layout, const double *values);
/* The whole of an array that is not partial, in C order, on every rank. The caller frees it. */
double *gather(crux_array *array);
crux_counts counts_now(void);

#endif
