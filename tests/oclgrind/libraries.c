/* SPDX-License-Identifier: BSD-3-Clause */
/* CLBlast's and VkFFT's kernels would take Oclgrind minutes and are not Crux's to mend. These take their place, and
 * compute on the host. Oclgrind still checks that the buffers hold what is asked of them. */
#define CL_TARGET_OPENCL_VERSION 120
#include "runtime/fft/vkfft_calls.h"

#include <cblas.h>
#include <clblast_c.h>
#include <fftw3.h>
#include <stdlib.h>

/* Part of a buffer, as doubles on the host. */
struct loan {
    cl_command_queue queue;
    cl_mem buffer;
    size_t offset, count, size;
    double *values;
};

static struct loan borrow(cl_command_queue queue, cl_mem buffer, size_t offset, size_t count, size_t size) {
    const struct loan loan = {queue, buffer, offset, count, size, calloc(count, sizeof(double))};
    float *narrow = size == sizeof(float) ? calloc(count, size) : NULL;
    if (clEnqueueReadBuffer(queue, buffer, CL_TRUE, offset * size, count * size, narrow ? (void *)narrow : loan.values,
                            0, NULL, NULL) != CL_SUCCESS)
        abort();
    for (size_t i = 0; narrow && i < count; i++) loan.values[i] = narrow[i];
    free(narrow);
    return loan;
}

static void give_back(struct loan loan) {
    float *narrow = loan.size == sizeof(float) ? calloc(loan.count, loan.size) : NULL;
    for (size_t i = 0; narrow && i < loan.count; i++) narrow[i] = (float)loan.values[i];
    clEnqueueWriteBuffer(loan.queue, loan.buffer, CL_TRUE, loan.offset * loan.size, loan.count * loan.size,
                         narrow ? (void *)narrow : loan.values, 0, NULL, NULL);
    free(narrow);
    free(loan.values);
}

struct matrix {
    cl_mem buffer;
    size_t offset, ld;
    CLBlastTranspose t;
};

static struct loan borrow_matrix(cl_command_queue queue, struct matrix m, size_t rows, size_t columns, size_t size) {
    const bool plain = m.t == CLBlastTransposeNo;
    return borrow(queue, m.buffer, m.offset, ((plain ? columns : rows) - 1) * m.ld + (plain ? rows : columns), size);
}

static int transpose(struct matrix m) { return m.t == CLBlastTransposeNo ? CblasNoTrans : CblasTrans; }

/* Without `b`, SYRK. */
static CLBlastStatusCode multiply(cl_command_queue queue, size_t size, size_t m, size_t n, size_t k, double alpha,
                                  struct matrix a, const struct matrix *b, double beta, struct matrix c) {
    const struct loan left = borrow_matrix(queue, a, m, k, size), result = borrow_matrix(queue, c, m, n, size);
    if (b) {
        const struct loan right = borrow_matrix(queue, *b, k, n, size);
        cblas_dgemm(CblasColMajor, transpose(a), transpose(*b), (int)m, (int)n, (int)k, alpha, left.values, (int)a.ld,
                    right.values, (int)b->ld, beta, result.values, (int)c.ld);
        free(right.values);
    } else {
        cblas_dsyrk(CblasColMajor, CblasLower, transpose(a), (int)n, (int)k, alpha, left.values, (int)a.ld, beta,
                    result.values, (int)c.ld);
    }
    free(left.values);
    give_back(result);
    return CLBlastSuccess;
}

#define MATRIX(x, t) ((struct matrix){x##_buffer, x##_offset, x##_ld, t})
/* NOLINTBEGIN(bugprone-macro-parentheses): `real` is a type. */
#define DEFINE_PRODUCTS(P, real)                                                                                       \
    CLBlastStatusCode CLBlast##P##gemm(CLBlastLayout layout, CLBlastTranspose a_transpose,                             \
                                       CLBlastTranspose b_transpose, size_t m, size_t n, size_t k, real alpha,         \
                                       cl_mem a_buffer, size_t a_offset, size_t a_ld, cl_mem b_buffer,                 \
                                       size_t b_offset, size_t b_ld, real beta, cl_mem c_buffer, size_t c_offset,      \
                                       size_t c_ld, cl_command_queue *queue, cl_event *event) {                        \
        if (layout != CLBlastLayoutColMajor || event) return CLBlastNotImplemented;                                    \
        return multiply(*queue, sizeof(real), m, n, k, alpha, MATRIX(a, a_transpose), &MATRIX(b, b_transpose), beta,   \
                        MATRIX(c, CLBlastTransposeNo));                                                                \
    }                                                                                                                  \
    CLBlastStatusCode CLBlast##P##syrk(CLBlastLayout layout, CLBlastTriangle triangle, CLBlastTranspose a_transpose,   \
                                       size_t n, size_t k, real alpha, cl_mem a_buffer, size_t a_offset, size_t a_ld,  \
                                       real beta, cl_mem c_buffer, size_t c_offset, size_t c_ld,                       \
                                       cl_command_queue *queue, cl_event *event) {                                     \
        if (layout != CLBlastLayoutColMajor || triangle != CLBlastTriangleLower || event)                              \
            return CLBlastNotImplemented;                                                                              \
        return multiply(*queue, sizeof(real), n, n, k, alpha, MATRIX(a, a_transpose), NULL, beta,                      \
                        MATRIX(c, CLBlastTransposeNo));                                                                \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
DEFINE_PRODUCTS(D, double)
DEFINE_PRODUCTS(S, float)

struct vkfft {
    struct vkfft_job job;
};

crux_status vkfft_create(struct vkfft **created, const struct vkfft_job *job) {
    *created = malloc(sizeof **created);
    (*created)->job = *job;
    return CRUX_OK;
}

void vkfft_destroy(struct vkfft *vkfft) { free(vkfft); }

crux_status vkfft_run(struct vkfft *vkfft, void *buffer) {
    const struct vkfft_job *job = &vkfft->job;
    const size_t size = job->wide ? sizeof(double) : sizeof(float), reals = job->bytes / size / job->batch;
    const struct loan loan = borrow(job->queue, buffer, 0, job->bytes / size, size);
    int n[3];
    for (int d = 0; d < job->rank; d++) n[job->rank - 1 - d] = (int)job->n[d];
    for (double *x = loan.values; x < loan.values + loan.count; x += reals) {
        fftw_complex *z = (fftw_complex *)x;
        fftw_plan plan =
            !job->real ? fftw_plan_dft(job->rank, n, z, z, job->backward ? FFTW_BACKWARD : FFTW_FORWARD, FFTW_ESTIMATE)
            : job->backward ? fftw_plan_dft_c2r(job->rank, n, z, x, FFTW_ESTIMATE)
                            : fftw_plan_dft_r2c(job->rank, n, x, z, FFTW_ESTIMATE);
        fftw_execute(plan);
        fftw_destroy_plan(plan);
    }
    give_back(loan);
    return CRUX_OK;
}
