/* SPDX-License-Identifier: BSD-3-Clause */
/* What progress shows, by a pretended clock. */
#include "apps/common/progress.h"
#include "tests/common/support.h"

/* Everything shown while a stage goes evenly from `from` to done in `seconds`; a negative `from` reports no share. */
static char *shown(bool terminal, double from, int seconds) {
    char *text = NULL;
    size_t size = 0;
    crux_progress progress = {.stream = open_memstream(&text, &size), .terminal = terminal};
    crux_progress_begin(&progress, "solving", 0);
    for (int step = 0; step < 8 * seconds; step++)
        crux_progress_update(&progress, from < 0 ? -1 : from + (1 - from) * step / (8.0 * seconds), step / 8.0);
    crux_progress_begin(&progress, NULL, seconds);
    fclose(progress.stream);
    return text;
}

static void expect(char *text, const char *expected) {
    assert_string_equal(text, expected);
    free(text);
}

static void a_short_job_shows_nothing(void **state) {
    (void)state;
    expect(shown(false, 0, 9), "");
    expect(shown(true, 0, 1), "");
}

static void a_log_gets_whole_lines(void **state) {
    (void)state;
    expect(shown(false, 0, 40), "solving: 25%, 30 s left\nsolving: 50%, 20 s left\nsolving: 75%, 10 s left\n");
    expect(shown(false, -1, 15), "solving: 10 s so far\n");
}

static void a_resumed_stage_counts_only_its_own_work(void **state) {
    (void)state;
    expect(shown(false, 0.5, 20), "solving: 75%, 10 s left\n");
}

static void a_long_job_does_not_flood_its_log(void **state) {
    (void)state;
    char *text = shown(false, 0, 86400);
    int lines = 0;
    for (const char *c = text; *c; c++) lines += *c == '\n';
    assert_in_range(lines, 144, 200);
    assert_non_null(strstr(text, "23 h 59 min left"));
    free(text);
}

static void a_terminal_is_redrawn_and_wiped(void **state) {
    (void)state;
    expect(shown(true, 0, 2),
           "\rsolving: 50%, 1 s left\033[K\rsolving: 62%, 1 s left\033[K\rsolving: 75%, 1 s left\033[K"
           "\rsolving: 87%, 1 s left\033[K\r\033[K");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_short_job_shows_nothing), cmocka_unit_test(a_log_gets_whole_lines),
        cmocka_unit_test(a_resumed_stage_counts_only_its_own_work), cmocka_unit_test(a_long_job_does_not_flood_its_log),
        cmocka_unit_test(a_terminal_is_redrawn_and_wiped)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
