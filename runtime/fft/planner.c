/* SPDX-License-Identifier: BSD-3-Clause */
/* Two plans for one problem round differently, so no choice of a plan may depend on a clock or on the past. Each is
 * chosen by FFTW's count of operations, with what else the process has told FFTW put aside meanwhile: its wisdom, which
 * even FFTW_ESTIMATE heeds, and its number of threads. */
#include "runtime/fft/planner.h"

#include <fftw3.h>
#include <stdlib.h>

/* The search of FFTW_PATIENT, with the estimates of FFTW_ESTIMATE in place of its timings. The latter's own search
 * never vectorises across the transforms of a batch, which for short ones is up to three times as fast. Of two
 * loops that cost the same, FFTW_NO_VRANK_SPLITS leaves the vectors to the contiguous one. */
static const unsigned WIDE_SEARCH = FFTW_PATIENT | FFTW_ESTIMATE_PATIENT | FFTW_ALLOW_PRUNING | FFTW_NO_INDIRECT_OP |
                                    FFTW_NO_BUFFERING | FFTW_NO_VRANK_SPLITS;

/* These are NULL unless the host has linked FFTW's threads. Before 3.3.9 their number cannot be asked. */
int fftw_planner_nthreads(void), fftwf_planner_nthreads(void); /* NOLINT(readability-redundant-declaration) */
#pragma weak fftw_planner_nthreads
#pragma weak fftwf_planner_nthreads
#pragma weak fftw_plan_with_nthreads
#pragma weak fftwf_plan_with_nthreads

/* Each precision is a library of its own. */
static const struct settings {
    char *(*export_wisdom)(void);
    int (*import_wisdom)(const char *wisdom);
    void (*forget_wisdom)(void);
    int (*threads)(void);
    void (*set_threads)(int threads);
} settings[] = {[CRUX_FLOAT64] = {fftw_export_wisdom_to_string, fftw_import_wisdom_from_string, fftw_forget_wisdom,
                                  fftw_planner_nthreads, fftw_plan_with_nthreads},
                [CRUX_FLOAT32] = {fftwf_export_wisdom_to_string, fftwf_import_wisdom_from_string, fftwf_forget_wisdom,
                                  fftwf_planner_nthreads, fftwf_plan_with_nthreads}};

#define IN_PRECISION(pass, function, ...)                                                                              \
    ((pass)->type == CRUX_FLOAT64 ? (void *)fftw_##function(__VA_ARGS__) : (void *)fftwf_##function(__VA_ARGS__))

static void *call_planner(const struct pass *pass, int rank, const fftw_iodim64 *axes, const fftw_iodim64 *batch) {
    /* An estimate looks only at the arrays' addresses. */
    static _Alignas(64) char arrays[2][64];
    void *from = arrays[0], *to = arrays[1];
    switch (pass->kind) {
    case REAL_FORWARD:
        return IN_PRECISION(pass, plan_guru64_dft_r2c, rank, axes, 0, NULL, from, to, FFTW_ESTIMATE);
    case REAL_BACKWARD:
        return IN_PRECISION(pass, plan_guru64_dft_c2r, rank, axes, 0, NULL, from, to, FFTW_ESTIMATE);
    default:
        return IN_PRECISION(pass, plan_guru64_dft, rank, axes, 1, batch, from, to,
                            pass->kind == COMPLEX_FORWARD ? FFTW_FORWARD : FFTW_BACKWARD, WIDE_SEARCH);
    }
}

static bool plan_afresh(struct pass *pass, int rank, const fftw_iodim64 *axes, const fftw_iodim64 *batch) {
    const struct settings *host = &settings[pass->type];
    char *wisdom = host->export_wisdom();
    if (!wisdom) return false;
    const int threads = host->threads && host->set_threads ? host->threads() : 1;
    if (threads > 1) host->set_threads(1);
    host->forget_wisdom();
    pass->plan = call_planner(pass, rank, axes, batch);
    host->forget_wisdom();
    if (threads > 1) host->set_threads(threads);
    host->import_wisdom(wisdom);
    free(wisdom);
    return pass->plan != NULL;
}

bool pass_plan_real(struct pass *pass, const struct fft_problem *problem) {
    *pass = (struct pass){.kind = problem->backward ? REAL_BACKWARD : REAL_FORWARD, .type = problem->type};
    const int rank = fft_rank(problem->shape);
    fftw_iodim64 axes[CRUX_LEN(problem->shape.n)]; /* FFTW's last is the fastest. */
    int64_t values = 1, numbers = 1;
    for (int d = 0; d < rank; d++) {
        const int64_t n = problem->shape.n[d];
        axes[rank - 1 - d] =
            problem->backward ? (fftw_iodim64){n, numbers, values} : (fftw_iodim64){n, values, numbers};
        values *= n;
        numbers *= d == 0 ? n / 2 + 1 : n;
    }
    return plan_afresh(pass, rank, axes, NULL);
}

bool pass_plan_transposing(struct pass *pass, const struct fft_problem *problem, int64_t rows, int64_t columns,
                           int64_t from_pitch, int64_t to_pitch) {
    *pass = (struct pass){.kind = problem->backward ? COMPLEX_BACKWARD : COMPLEX_FORWARD, .type = problem->type};
    return plan_afresh(pass, 1, &(fftw_iodim64){rows, from_pitch, 1}, &(fftw_iodim64){columns, 1, to_pitch});
}

void pass_destroy(struct pass *pass) {
    if (pass->plan) pass->type == CRUX_FLOAT64 ? fftw_destroy_plan(pass->plan) : fftwf_destroy_plan(pass->plan);
    pass->plan = NULL;
}

void pass_run(const struct pass *pass, void *from, void *to) {
    const bool wide = pass->type == CRUX_FLOAT64;
    switch (pass->kind) {
    case REAL_FORWARD:
        wide ? fftw_execute_dft_r2c(pass->plan, from, to) : fftwf_execute_dft_r2c(pass->plan, from, to);
        break;
    case REAL_BACKWARD:
        wide ? fftw_execute_dft_c2r(pass->plan, from, to) : fftwf_execute_dft_c2r(pass->plan, from, to);
        break;
    default:
        wide ? fftw_execute_dft(pass->plan, from, to) : fftwf_execute_dft(pass->plan, from, to);
    }
}
