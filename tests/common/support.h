/* SPDX-License-Identifier: BSD-3-Clause */
/* cmocka, and a scratch folder for a test to work in. */
#ifndef CRUX_TESTS_COMMON_SUPPORT_H
#define CRUX_TESTS_COMMON_SUPPORT_H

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

static inline int enter_scratch(void **state) {
    static char path[4096];
    const char *temporary = getenv("TMPDIR");
    snprintf(path, sizeof path, "%s/crux-test-XXXXXX", temporary ? temporary : "/tmp");
    *state = path;
    return mkdtemp(path) ? chdir(path) : -1;
}

static inline int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *place) {
    (void)about;
    (void)kind;
    (void)place;
    return remove(path);
}

static inline int leave_scratch(void **state) { return nftw(*state, remove_entry, 8, FTW_DEPTH | FTW_PHYS); }

#endif
