/* SPDX-License-Identifier: BSD-3-Clause */
/* FFTW in either precision, with plans that depend on the problem and the processor alone. */
#ifndef CRUX_RUNTIME_FFT_PLANNER_H
#define CRUX_RUNTIME_FFT_PLANNER_H

#include "runtime/fft/library.h"

/* FFTW runs a plan only on arrays that are aligned as those it was made for. All are made for this. */
enum { PLAN_ALIGNMENT = 16 };

/* One call of FFTW, out of place. The backward real one destroys its input, and the others keep it. */
struct pass {
    enum { REAL_FORWARD, REAL_BACKWARD, COMPLEX_FORWARD, COMPLEX_BACKWARD } kind;
    crux_type type;
    void *plan;
};

/* Making and destroying are for one thread at a time. Each is false if FFTW could not. */

/* The whole of a real transform. */
bool pass_plan_real(struct pass *pass, const struct fft_problem *problem);
/* Complex transforms of the `rows` numbers in each of the `columns` columns of a row-major matrix. Each result becomes
 * a row of the output. The pitches are the complex numbers from one row to the next. */
bool pass_plan_transposing(struct pass *pass, const struct fft_problem *problem, int64_t rows, int64_t columns,
                           int64_t from_pitch, int64_t to_pitch);
void pass_destroy(struct pass *pass);

/* For any number of threads at once. */
void pass_run(const struct pass *pass, void *from, void *to);

#endif
