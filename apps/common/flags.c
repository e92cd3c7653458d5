/* SPDX-License-Identifier: BSD-3-Clause */
/* The options that the programs share, and a verb's access to the values given. */
#include "apps/common/state.h"
#include "base/number.h"

#include <string.h>

enum { TAKES_OUTPUT = 1 << 16 }; /* Follows from the verb's `output`. */

static const struct {
    unsigned needs;
    crux_flag flag;
} common[] = {
    {TAKES_OUTPUT, {"output", "PATH", "where to write", .letter = 'o'}},
    {TAKES_OUTPUT, {"force", .help = "replace an earlier result"}},
    {CRUX_TAKES_SET,
     {"set", "KEY.PATH=VALUE", "set one entry of the YAML input, with or without a file; may repeat", .repeats = true}},
    {CRUX_TAKES_RESUME, {"resume", .help = "go on from the checkpoint in the output folder"}},
    {CRUX_TAKES_RESUME,
     {"checkpoint-every", "SECONDS", "the time between checkpoints (default 600)", .kind = CRUX_FLAG_NUMBER}},
    {CRUX_TAKES_DRY, {"dry-rank", "R/N", .help = "play rank R of N alone, and report its costs in place of results"}},
    {0, {"seed", "N", "every random draw follows from it (default 0)", .kind = CRUX_FLAG_TEXT}},
    {0, {"device", "auto|cpu|opencl|cuda", "which workers compute (default auto)", .kind = CRUX_FLAG_CHOICE}},
    {0, {"profile", .help = "report where the workers' time went, by stage and codelet"}},
    {0, {"json", .help = "print only the run's summary, as one JSON object"}},
    {0, {"quiet", .help = "show no progress", .letter = 'q'}},
    {0, {"help", .help = "show this help", .letter = 'h'}},
    {0, {"version", .help = "show the version"}},
};

int crux_list_flags(const crux_verb *verb, const crux_flag *flags[CRUX_MAX_FLAGS], int *own) {
    int count = 0;
    for (const crux_flag *flag = verb ? verb->flags : NULL; flag && flag->name; flag++)
        if (count < CRUX_MAX_FLAGS - CRUX_LEN(common)) flags[count++] = flag;
    if (own) *own = count;
    const unsigned takes = verb ? verb->takes | (verb->output ? TAKES_OUTPUT : 0) : 0;
    for (int i = 0; i < CRUX_LEN(common); i++)
        if ((common[i].needs & takes) == common[i].needs) flags[count++] = &common[i].flag;
    return count;
}

const char *crux_run_text_at(const crux_run *run, const char *name, int index) {
    for (int i = 0; i < run->state->argument_count; i++) {
        const crux_argument *argument = &run->state->arguments[i];
        if (strcmp(argument->flag->name, name) == 0 && index-- == 0) return argument->value;
    }
    return NULL;
}

int crux_run_given(const crux_run *run, const char *name) {
    int count = 0;
    for (int i = 0; i < run->state->argument_count; i++)
        count += strcmp(run->state->arguments[i].flag->name, name) == 0;
    return count;
}

const char *crux_run_text(const crux_run *run, const char *name, const char *fallback) {
    const char *text = crux_run_text_at(run, name, crux_run_given(run, name) - 1);
    return text ? text : fallback;
}

int64_t crux_run_integer(const crux_run *run, const char *name, int64_t fallback) {
    int64_t value;
    return crux_parse_int64(crux_run_text(run, name, ""), &value) ? value : fallback;
}

double crux_run_number(const crux_run *run, const char *name, double fallback) {
    double value;
    return crux_parse_double(crux_run_text(run, name, ""), &value) ? value : fallback;
}
