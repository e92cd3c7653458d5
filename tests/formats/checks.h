/* SPDX-License-Identifier: BSD-3-Clause */
/* What the tests of base/ and formats/ share. */
#ifndef CRUX_TESTS_FORMATS_CHECKS_H
#define CRUX_TESTS_FORMATS_CHECKS_H

#include <crux/status.h>
#include <ftw.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

/** A string literal as a pointer and a size, so that it may hold zeros. */
#define BYTES(literal) (literal), sizeof(literal) - 1

#define assert_ok(call) assert_string_equal((call) == CRUX_OK ? "ok" : crux_error_message(), "ok")
#define assert_holds(text, part) assert_string_equal(strstr((text), (part)) ? (part) : (text), (part))
#define assert_refused(call, part)                                                                                     \
    do {                                                                                                               \
        assert_int_equal((call), CRUX_ERR_INPUT);                                                                      \
        assert_holds(crux_error_message(), (part));                                                                    \
    } while (0)

/** A group's set-up and tear-down, between which the current folder is a new and empty one. */
static inline int enter_scratch_folder(void **state) {
    static char path[4096];
    snprintf(path, sizeof path, "%s/crux-test-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    *state = mkdtemp(path);
    return *state ? chdir(path) : -1;
}

static inline int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place) {
    (void)status, (void)type, (void)place;
    return remove(path);
}

static inline int leave_scratch_folder(void **state) {
    return chdir("/") || nftw(*state, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

/** The next of a fixed sequence of well-mixed numbers (SplitMix64). */
static inline uint64_t next_random(uint64_t *seed) {
    uint64_t z = *seed += 0x9E3779B97F4A7C15U;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9U;
    z = (z ^ z >> 27) * 0x94D049BB133111EBU;
    return z ^ z >> 31;
}

#endif
