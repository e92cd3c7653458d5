/* SPDX-License-Identifier: BSD-3-Clause */
/* The CUDA backend, on StarPU's stream for the worker. Kernels are loaded by name from the image that nvcc made of each
 * text. The driver calls that this takes are looked up at run time, so that the library loads without a driver. */
#include "runtime/device/backend.h"
#include "runtime/map.h"

#include <cublas_v2.h>
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <cusolverDn.h>
#include <dlfcn.h>
#include <stdlib.h>

/* StarPU's. Its header declares this only in a build with CUDA, and this file is compiled as a check in the others. */
cudaStream_t starpu_cuda_get_local_stream(void);

struct module {
    struct map_entry entry;
    CUmodule module;
    __typeof__(cuModuleUnload) *unload;
};

struct device {
    cudaStream_t stream;
    cublasHandle_t blas;
    cusolverDnHandle_t solver;
    struct map modules;
    void *driver;
    __typeof__(cuModuleLoadData) *load;
    __typeof__(cuModuleUnload) *unload;
    __typeof__(cuModuleGetFunction) *find;
    __typeof__(cuLaunchKernel) *launch;
    __typeof__(cuGetErrorString) *explain;
};

static crux_status fail(bool memory, const char *call, const char *reason) {
    return CRUX_FAIL(memory ? CRUX_ERR_MEMORY : CRUX_ERR_DEVICE, "CUDA failed in %s: %s", call, reason);
}

static crux_status check_runtime(cudaError_t error, const char *call) {
    return error == cudaSuccess ? CRUX_OK : fail(error == cudaErrorMemoryAllocation, call, cudaGetErrorString(error));
}

static crux_status check_driver(const struct device *device, CUresult error, const char *call) {
    if (error == CUDA_SUCCESS) return CRUX_OK;
    const char *reason = NULL;
    device->explain(error, &reason);
    if (error == CUDA_ERROR_NO_BINARY_FOR_GPU) reason = "no kernels for this GPU; configure with --with-cuda-arch";
    return fail(error == CUDA_ERROR_OUT_OF_MEMORY, call, reason ? reason : "unknown error");
}

static crux_status check_blas(cublasStatus_t error, const char *call) {
    return error == CUBLAS_STATUS_SUCCESS
               ? CRUX_OK
               : fail(error == CUBLAS_STATUS_ALLOC_FAILED, call, cublasGetStatusString(error));
}

static crux_status check_solver(cusolverStatus_t error, const char *call) {
    if (error == CUSOLVER_STATUS_SUCCESS) return CRUX_OK;
    return CRUX_FAIL(error == CUSOLVER_STATUS_ALLOC_FAILED ? CRUX_ERR_MEMORY : CRUX_ERR_DEVICE,
                     "CUDA failed in %s with status %d", call, (int)error);
}

static void take_census(struct census *census) {
    const cudaError_t error = cudaGetDeviceCount(&census->gpus);
    if (error == cudaSuccess) return;
    census->gpus = 0;
    census->reason =
        error == cudaErrorInsufficientDriver ? "NVIDIA's driver is absent or too old" : cudaGetErrorString(error);
}

static bool has_float64(int worker) {
    (void)worker;
    return true;
}

static void finish(void *device) { cudaStreamSynchronize(((struct device *)device)->stream); }

static void unload_module(void *entry) {
    struct module *module = entry;
    if (module->module) module->unload(module->module);
    free(module);
}

static void close_device(void *opened) {
    struct device *device = opened;
    finish(device);
    map_clear(&device->modules, unload_module);
    if (device->solver) cusolverDnDestroy(device->solver);
    if (device->blas) cublasDestroy(device->blas);
    if (device->driver) dlclose(device->driver);
    free(device);
}

static crux_status connect_device(struct device *device) {
    device->stream = starpu_cuda_get_local_stream();
    device->driver = dlopen("libcuda.so.1", RTLD_NOW);
    if (!device->driver) return fail(false, "dlopen", dlerror());
    device->load = dlsym(device->driver, "cuModuleLoadData");
    device->unload = dlsym(device->driver, "cuModuleUnload");
    device->find = dlsym(device->driver, "cuModuleGetFunction");
    device->launch = dlsym(device->driver, "cuLaunchKernel");
    device->explain = dlsym(device->driver, "cuGetErrorString");
    if (!device->load || !device->unload || !device->find || !device->launch || !device->explain)
        return fail(false, "dlsym", "the driver lacks its module calls");
    /* cuBLAS's default mode keeps float32 out of the tensor cores' shorter format. */
    CRUX_TRY(check_blas(cublasCreate(&device->blas), "cublasCreate"));
    CRUX_TRY(check_blas(cublasSetStream(device->blas, device->stream), "cublasSetStream"));
    CRUX_TRY(check_solver(cusolverDnCreate(&device->solver), "cusolverDnCreate"));
    return check_solver(cusolverDnSetStream(device->solver, device->stream), "cusolverDnSetStream");
}

static crux_status open_device(void **opened) {
    struct device *device = calloc(1, sizeof *device);
    if (!device) return CRUX_FAIL(CRUX_ERR_MEMORY, "out of memory");
    const crux_status status = connect_device(device);
    if (status == CRUX_OK)
        *opened = device;
    else
        close_device(device);
    return status;
}

static crux_status launch_kernel(void *opened, const struct launch *launch) {
    struct device *device = opened;
    const void *image = launch->kernels->cuda[launch->type];
    if (!image) return CRUX_FAIL(CRUX_ERR_UNAVAILABLE, "%s was not compiled for CUDA", launch->kernels->name);
    struct module *module = map_find(&device->modules, (uintptr_t)image);
    if (!module) module = map_add(&device->modules, (uintptr_t)image, sizeof *module);
    if (!module) return CRUX_FAIL(CRUX_ERR_MEMORY, "out of memory");
    module->unload = device->unload;
    if (!module->module) CRUX_TRY(check_driver(device, device->load(&module->module, image), "cuModuleLoadData"));
    CUfunction function = NULL;
    CRUX_TRY(check_driver(device, device->find(&function, module->module, launch->kernel), launch->kernel));
    return check_driver(device,
                        device->launch(function, launch->groups[0], launch->groups[1], 1, CRUX_GROUP_SIZE, 1, 1, 0,
                                       device->stream, (void **)launch->value, NULL),
                        launch->kernel);
}

static void *address(crux_view view) { return (char *)view.data + view.offset * crux_type_size(view.type); }

/* From pageable memory, the call returns once the bytes are staged. */
static crux_status upload(void *opened, crux_view to, const void *host, size_t bytes) {
    const struct device *device = opened;
    return check_runtime(cudaMemcpyAsync(address(to), host, bytes, cudaMemcpyHostToDevice, device->stream),
                         "an upload");
}

static crux_status download(void *opened, crux_view from, void *host, size_t bytes) {
    const struct device *device = opened;
    CRUX_TRY(check_runtime(cudaMemcpyAsync(host, address(from), bytes, cudaMemcpyDeviceToHost, device->stream),
                           "a download"));
    return check_runtime(cudaStreamSynchronize(device->stream), "cudaStreamSynchronize");
}

static cublasOperation_t operation(crux_transpose t) { return t == CRUX_PLAIN ? CUBLAS_OP_N : CUBLAS_OP_T; }
static cublasSideMode_t side(crux_side s) { return s == CRUX_LEFT ? CUBLAS_SIDE_LEFT : CUBLAS_SIDE_RIGHT; }
static int inner(const struct product *p) { return (int)(p->ta == CRUX_PLAIN ? p->a.columns : p->a.rows); }

/* cuBLAS reads scalars on the host before it returns. */
#define SCALAR(real, value) (&(const real){(real)(value)})
#define MATRIX(view) address(view), (int)(view).ld
#define IN_PRECISION(CALL, wide, narrow) (p->c.type == CRUX_FLOAT64 ? CALL(wide, double) : CALL(narrow, float))

static crux_status gemm(void *opened, const struct product *p) {
#define GEMM(function, real)                                                                                           \
    function(((struct device *)opened)->blas, operation(p->ta), operation(p->tb), (int)p->c.rows, (int)p->c.columns,   \
             inner(p), SCALAR(real, p->alpha), MATRIX(p->a), MATRIX(p->b), SCALAR(real, p->beta), MATRIX(p->c))
    return check_blas(IN_PRECISION(GEMM, cublasDgemm, cublasSgemm), "cuBLAS's GEMM");
}

static crux_status syrk(void *opened, const struct product *p) {
#define SYRK(function, real)                                                                                           \
    function(((struct device *)opened)->blas, CUBLAS_FILL_MODE_LOWER, operation(p->ta), (int)p->c.rows, inner(p),      \
             SCALAR(real, p->alpha), MATRIX(p->a), SCALAR(real, p->beta), MATRIX(p->c))
    return check_blas(IN_PRECISION(SYRK, cublasDsyrk, cublasSsyrk), "cuBLAS's SYRK");
}

#define TRIANGULAR_ARGUMENTS(real)                                                                                     \
    ((struct device *)opened)->blas, side(p->side), CUBLAS_FILL_MODE_LOWER, operation(p->ta), CUBLAS_DIAG_NON_UNIT,    \
        (int)p->c.rows, (int)p->c.columns, SCALAR(real, p->alpha), MATRIX(p->a), MATRIX(p->c)

static crux_status trsm(void *opened, const struct product *p) {
#define TRSM(function, real) function(TRIANGULAR_ARGUMENTS(real))
    return check_blas(IN_PRECISION(TRSM, cublasDtrsm, cublasStrsm), "cuBLAS's TRSM");
}

/* cuBLAS's TRMM has a separate result, which may be its operand. */
static crux_status trmm(void *opened, const struct product *p) {
#define TRMM(function, real) function(TRIANGULAR_ARGUMENTS(real), MATRIX(p->c))
    return check_blas(IN_PRECISION(TRMM, cublasDtrmm, cublasStrmm), "cuBLAS's TRMM");
}

static crux_status potrf(void *opened, const crux_task *task, crux_view a, crux_view info) {
    const bool wide = a.type == CRUX_FLOAT64;
    int size = 0;
#define FACTOR(function, ...)                                                                                          \
    function(((struct device *)opened)->solver, CUBLAS_FILL_MODE_LOWER, (int)a.rows, MATRIX(a), __VA_ARGS__)
    CRUX_TRY(
        check_solver(wide ? FACTOR(cusolverDnDpotrf_bufferSize, &size) : FACTOR(cusolverDnSpotrf_bufferSize, &size),
                     "cuSOLVER's POTRF"));
    const crux_view work = crux_scratch(task, a.type, size, 1);
    if (!work.data) return CRUX_OK; /* The task has its failure. */
    return check_solver(wide ? FACTOR(cusolverDnDpotrf, work.data, size, address(info))
                             : FACTOR(cusolverDnSpotrf, work.data, size, address(info)),
                        "cuSOLVER's POTRF");
}

const struct backend cuda_backend = {.census = take_census,
                                     .has_float64 = has_float64,
                                     .open = open_device,
                                     .close = close_device,
                                     .finish = finish,
                                     .launch = launch_kernel,
                                     .upload = upload,
                                     .download = download,
                                     .gemm = gemm,
                                     .syrk = syrk,
                                     .trsm = trsm,
                                     .trmm = trmm,
                                     .potrf = potrf};
