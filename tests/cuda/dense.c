/* SPDX-License-Identifier: BSD-3-Clause */
/* The stand-in's cuBLAS and cuSOLVER: the host's CBLAS and LAPACKE, in the stream's order. */
#include "tests/cuda/stand_in.h"

#include <cblas.h>
#include <lapacke.h>
#include <string.h>

struct cublasContext {
    int gpu;
    cudaStream_t stream;
};

struct cusolverDnContext {
    struct cublasContext base;
};

struct matrix {
    const void *address;
    int rows, columns, ld;
};

struct call {
    enum { GEMM, SYRK, TRSM, TRMM, POTRF } routine;
    bool wide;
    double alpha, beta;
    cublasSideMode_t side;
    cublasFillMode_t fill;
    cublasDiagType_t diagonal;
    cublasOperation_t ta, tb;
    struct matrix a, b, c; /* For POTRF: nothing, the work space, and the matrix. */
    int *info;
};

static struct matrix matrix_of(const void *address, cublasOperation_t t, int rows, int columns, int ld) {
    return t == CUBLAS_OP_N ? (struct matrix){address, rows, columns, ld} : (struct matrix){address, columns, rows, ld};
}

static void *elements(const struct call *call, struct matrix m) {
    const size_t size = call->wide ? sizeof(double) : sizeof(float);
    if (m.rows == 0 || m.columns == 0) return NULL;
    REQUIRE((uintptr_t)m.address % size == 0, "a matrix is not aligned");
    return reach(m.address, ((size_t)(m.columns - 1) * m.ld + m.rows) * size, NULL);
}

static void run(void *work) {
    const struct call *call = work;
    void *a = elements(call, call->a), *b = elements(call, call->b), *c = elements(call, call->c);
    const int m = call->c.rows, n = call->c.columns, k = call->ta == CUBLAS_OP_N ? call->a.columns : call->a.rows;
    const int lda = call->a.ld, ldb = call->b.ld, ldc = call->c.ld;
    const int ta = call->ta == CUBLAS_OP_N ? CblasNoTrans : CblasTrans;
    const int tb = call->tb == CUBLAS_OP_N ? CblasNoTrans : CblasTrans;
    const int side = call->side == CUBLAS_SIDE_LEFT ? CblasLeft : CblasRight;
    const int fill = call->fill == CUBLAS_FILL_MODE_LOWER ? CblasLower : CblasUpper;
    const int diagonal = call->diagonal == CUBLAS_DIAG_UNIT ? CblasUnit : CblasNonUnit;
#define BLAS(name, ...)                                                                                                \
    (call->wide ? cblas_d##name(CblasColMajor, __VA_ARGS__) : cblas_s##name(CblasColMajor, __VA_ARGS__))
    /* NOLINTBEGIN(bugprone-narrowing-conversions): in float32 the scalars came as floats. */
    if (call->routine == GEMM) BLAS(gemm, ta, tb, m, n, k, call->alpha, a, lda, b, ldb, call->beta, c, ldc);
    if (call->routine == SYRK) BLAS(syrk, fill, ta, n, k, call->alpha, a, lda, call->beta, c, ldc);
    if (call->routine == TRSM) BLAS(trsm, side, fill, ta, diagonal, m, n, call->alpha, a, lda, c, ldc);
    if (call->routine == TRMM) BLAS(trmm, side, fill, ta, diagonal, m, n, call->alpha, a, lda, c, ldc);
    /* NOLINTEND(bugprone-narrowing-conversions) */
    if (call->routine != POTRF) return;
    memset(b, 0xff, call->b.rows * (call->wide ? sizeof(double) : sizeof(float)));
    const char half = fill == CblasLower ? 'L' : 'U';
    *(int *)reach(call->info, sizeof(int), NULL) = call->wide ? LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, half, n, c, ldc)
                                                              : LAPACKE_spotrf_work(LAPACK_COL_MAJOR, half, n, c, ldc);
}

static bool is_valid(struct matrix m) { return m.rows >= 0 && m.columns >= 0 && m.ld >= m.rows && m.ld >= 1; }

static cublasStatus_t submit(const struct cublasContext *handle, struct call call) {
    LOCKED;
    REQUIRE(handle && handle->gpu == use_gpu(), "a handle is missing, or is used on another GPU than its own");
    if (!is_valid(call.c) || (call.routine != POTRF && !is_valid(call.a)) ||
        (call.routine == GEMM && !is_valid(call.b)))
        return CUBLAS_STATUS_INVALID_VALUE;
    enqueue(handle->stream, run, &call, sizeof call);
    return CUBLAS_STATUS_SUCCESS;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): `real` is a type. */
#define DEFINE_ROUTINES(P, real)                                                                                       \
    cublasStatus_t cublas##P##gemm_v2(cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb,       \
                                      int m, int n, int k, const real *alpha, const real *A, int lda, const real *B,   \
                                      int ldb, const real *beta, real *C, int ldc) {                                   \
        return submit(handle, (struct call){GEMM, sizeof(real) == 8, *alpha, *beta, .ta = transa, .tb = transb,        \
                                            .a = matrix_of(A, transa, m, k, lda),                                      \
                                            .b = matrix_of(B, transb, k, n, ldb), .c = {C, m, n, ldc}});               \
    }                                                                                                                  \
    cublasStatus_t cublas##P##syrk_v2(cublasHandle_t handle, cublasFillMode_t uplo, cublasOperation_t trans, int n,    \
                                      int k, const real *alpha, const real *A, int lda, const real *beta, real *C,     \
                                      int ldc) {                                                                       \
        return submit(handle, (struct call){SYRK, sizeof(real) == 8, *alpha, *beta, .fill = uplo, .ta = trans,         \
                                            .a = matrix_of(A, trans, n, k, lda), .c = {C, n, n, ldc}});                \
    }                                                                                                                  \
    cublasStatus_t cublas##P##trsm_v2(cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t uplo,             \
                                      cublasOperation_t trans, cublasDiagType_t diag, int m, int n, const real *alpha, \
                                      const real *A, int lda, real *B, int ldb) {                                      \
        const int k = side == CUBLAS_SIDE_LEFT ? m : n;                                                                \
        return submit(handle, (struct call){TRSM, sizeof(real) == 8, *alpha, 0, side, uplo, diag, trans,               \
                                            .a = {A, k, k, lda}, .c = {B, m, n, ldb}});                                \
    }                                                                                                                  \
    cublasStatus_t cublas##P##trmm_v2(cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t uplo,             \
                                      cublasOperation_t trans, cublasDiagType_t diag, int m, int n, const real *alpha, \
                                      const real *A, int lda, const real *B, int ldb, real *C, int ldc) {              \
        const int k = side == CUBLAS_SIDE_LEFT ? m : n;                                                                \
        REQUIRE(B == C && ldb == ldc, "its TRMM works only in place");                                                 \
        return submit(handle, (struct call){TRMM, sizeof(real) == 8, *alpha, 0, side, uplo, diag, trans,               \
                                            .a = {A, k, k, lda}, .c = {C, m, n, ldc}});                                \
    }                                                                                                                  \
    cusolverStatus_t cusolverDn##P##potrf_bufferSize(cusolverDnHandle_t handle, cublasFillMode_t uplo, int n, real *A, \
                                                     int lda, int *Lwork) {                                            \
        *Lwork = 32 * n + (int)uplo;                                                                                   \
        return handle && is_valid((struct matrix){A, n, n, lda}) ? CUSOLVER_STATUS_SUCCESS                             \
                                                                 : CUSOLVER_STATUS_INVALID_VALUE;                      \
    }                                                                                                                  \
    cusolverStatus_t cusolverDn##P##potrf(cusolverDnHandle_t handle, cublasFillMode_t uplo, int n, real *A, int lda,   \
                                          real *Workspace, int Lwork, int *devInfo) {                                  \
        const struct call call = {                                                                                     \
            POTRF,          sizeof(real) == 8, .fill = uplo, .b = {Workspace, Lwork, 1, Lwork}, .c = {A, n, n, lda},   \
            .info = devInfo};                                                                                          \
        return Lwork >= 32 * n && submit(&handle->base, call) == CUBLAS_STATUS_SUCCESS                                 \
                   ? CUSOLVER_STATUS_SUCCESS                                                                           \
                   : CUSOLVER_STATUS_INVALID_VALUE;                                                                    \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
DEFINE_ROUTINES(D, double)
DEFINE_ROUTINES(S, float)

cublasStatus_t cublasCreate_v2(cublasHandle_t *handle) {
    LOCKED;
    if (refuses("cublasCreate")) return CUBLAS_STATUS_ALLOC_FAILED;
    *handle = make_object(sizeof **handle);
    (*handle)->gpu = use_gpu();
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream_v2(cublasHandle_t handle, cudaStream_t streamId) {
    handle->stream = streamId;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy_v2(cublasHandle_t handle) {
    LOCKED;
    REQUIRE(handle->gpu == use_gpu(), "a handle is destroyed on another GPU than its own");
    drop_object(handle);
    return CUBLAS_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnCreate(cusolverDnHandle_t *handle) {
    LOCKED;
    if (REFUSED) return CUSOLVER_STATUS_INTERNAL_ERROR;
    *handle = make_object(sizeof **handle);
    (*handle)->base.gpu = use_gpu();
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnSetStream(cusolverDnHandle_t handle, cudaStream_t streamId) {
    handle->base.stream = streamId;
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnDestroy(cusolverDnHandle_t handle) {
    cublasDestroy_v2(&handle->base);
    return CUSOLVER_STATUS_SUCCESS;
}
