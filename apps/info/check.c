/* SPDX-License-Identifier: BSD-3-Clause */
/* Runs every codelet, in each of its precisions, on every kind of device that all ranks have, against the portable CPU
 * path.
 */
#include "apps/info/check.h"

#include <crux/codelet.h>

static const struct precision {
    crux_type type;
    const char *name;
} precisions[] = {{CRUX_FLOAT64, "float64"}, {CRUX_FLOAT32, "float32"}};

typedef enum outcome { PASSED, SKIPPED, FAILED, OUTCOMES } outcome;
static const char *const outcome_names[] = {"passed", "skipped", "failed"};

typedef struct checks {
    crux_run *run;
    crux_text *report;
    json_t *results, *absent;
    int count[OUTCOMES];
} checks;

/* A failure on any rank outweighs another's skip. The message is then that of the failure. */
static outcome agree_outcome(crux_group *group, crux_status status) {
    const bool lacking = status == CRUX_ERR_UNAVAILABLE;
    if (crux_agree(group, lacking ? CRUX_OK : status) != CRUX_OK) return FAILED;
    return crux_agree(group, status) == CRUX_OK ? PASSED : SKIPPED;
}

static crux_status check_one(checks *c, const crux_codelet *codelet, crux_device device, struct precision precision) {
    crux_run *run = c->run;
    double difference = 0;
    const crux_status status = crux_codelet_check(run->context, codelet, device, precision.type, &difference);
    CRUX_TRY(crux_run_interrupted(run));
    const outcome result = agree_outcome(run->group, status);
    c->count[result]++;

    json_t *entry = crux_json_append(c->results, json_object());
    crux_json_set(entry, "codelet", crux_json_text(crux_codelet_name(codelet)));
    crux_json_set(entry, "device", json_string(crux_device_name(device)));
    crux_json_set(entry, "precision", json_string(precision.name));
    crux_json_set(entry, "status", json_string(outcome_names[result]));
    crux_text_printf(c->report, "  %-24s %-7s %-8s ", crux_codelet_name(codelet), crux_device_name(device),
                     precision.name);
    if (result == PASSED) {
        crux_group_max(run->group, &difference, 1);
        crux_json_set(entry, "difference", crux_json_number(difference));
        crux_text_printf(c->report, "passed, within %.1e\n", difference);
    } else {
        crux_json_set(entry, "message", crux_json_text(crux_error_message()));
        crux_text_printf(c->report, "%s: %s\n", result == FAILED ? "FAILED" : "skipped", crux_error_message());
    }
    return CRUX_OK;
}

static crux_status check_device(checks *c, crux_device device) {
    crux_run *run = c->run;
    crux_run_stage(run, "checking");
    for (int i = 0; i < crux_codelet_count(); i++) {
        const crux_codelet *codelet = crux_codelet_at(i);
        crux_run_progress(run, (double)i / crux_codelet_count(), "%s on %s", crux_codelet_name(codelet),
                          crux_device_name(device));
        for (int p = 0; p < CRUX_LEN(precisions); p++)
            if (precisions[p].type == CRUX_FLOAT32 || crux_codelet_has_precision(codelet, CRUX_FLOAT64))
                CRUX_TRY(check_one(c, codelet, device, precisions[p]));
    }
    crux_run_stage(run, NULL);
    return CRUX_OK;
}

crux_status crux_check_codelets(crux_run *run, crux_text *report) {
    /* StarPU looks for OpenCL devices once in a process, and finds one on the CPU only if OpenCL is asked for then. */
    static const crux_device devices[] = {CRUX_DEVICE_OPENCL, CRUX_DEVICE_CUDA, CRUX_DEVICE_CPU};
    const crux_device asked = run->device;
    json_t *summary = crux_json_set(run->summary, "check", json_object());
    checks c = {.run = run, .report = report, .results = crux_json_set(summary, "results", json_array())};
    c.absent = crux_json_set(summary, "skipped_devices", json_object());
    crux_text_printf(report, "\nEach codelet against the portable CPU path:\n");

    for (int i = 0; i < CRUX_LEN(devices); i++) {
        const crux_device device = devices[i];
        if (asked != CRUX_DEVICE_AUTO && asked != device) continue;
        run->device = device;
        run->cpu_workers = 1; /* For the reference. */
        const crux_status started = crux_run_start(run);
        if (started == CRUX_ERR_UNAVAILABLE && asked == CRUX_DEVICE_AUTO) {
            crux_json_set(c.absent, crux_device_name(device), crux_json_text(crux_error_message()));
            crux_text_printf(report, "  %s skipped: %s\n", crux_device_name(device), crux_error_message());
            continue;
        }
        CRUX_TRY(started);
        CRUX_TRY(check_device(&c, device));
        crux_run_stop(run);
    }

    for (int i = 0; i < OUTCOMES; i++) crux_json_set(summary, outcome_names[i], json_integer(c.count[i]));
    crux_text_printf(report, "%d passed, %d failed, %d skipped\n", c.count[PASSED], c.count[FAILED], c.count[SKIPPED]);
    if (c.count[FAILED] > 0)
        crux_run_conclude(run, CRUX_EXIT_FAILED, "%d of the checks failed; do not trust results from those devices",
                          c.count[FAILED]);

    run->device = asked;
    run->cpu_workers = 0;
    return crux_text_status(report);
}
