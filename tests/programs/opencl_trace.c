/* SPDX-License-Identifier: BSD-3-Clause */
/* Preloaded into a program, these take the place of OpenCL's calls, whether Crux, StarPU or a library makes them, and
 * pass them on. Each adds a line to the file that CRUX_OPENCL_TRACE names:
 *
 *     launch WORK_ITEMS KERNEL
 *     up BYTES            from the host to the device
 *     down BYTES          and back
 *     wait 0              the caller stood still until the queue was done
 *
 * The trace begins at the first launch, and so leaves out StarPU's measuring of the bus at its first start. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define NEXT(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))
#define EVENTS cl_uint num_events_in_wait_list, const cl_event *event_wait_list, cl_event *event
#define SAME_EVENTS num_events_in_wait_list, event_wait_list, event

#pragma GCC visibility push(default)

static int trace = -1;
static atomic_bool has_launched;

__attribute__((constructor)) static void open_trace(void) {
    const char *path = getenv("CRUX_OPENCL_TRACE");
    if (path) trace = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
}

static void note(const char *what, size_t amount, const char *name) {
    if (has_launched && trace >= 0) dprintf(trace, "%s %zu %s\n", what, amount, name);
}

static void note_copy(const char *way, size_t bytes, cl_bool blocking) {
    note(way, bytes, "");
    if (blocking) note("wait", 0, "");
}

cl_int clEnqueueNDRangeKernel(cl_command_queue command_queue, cl_kernel kernel, cl_uint work_dim,
                              const size_t *global_work_offset, const size_t *global_work_size,
                              const size_t *local_work_size, EVENTS) {
    char name[128] = "";
    size_t items = 1;
    NEXT(clGetKernelInfo)(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL);
    for (cl_uint d = 0; d < work_dim; d++) items *= global_work_size[d];
    has_launched = true;
    note("launch", items, name);
    return NEXT(clEnqueueNDRangeKernel)(command_queue, kernel, work_dim, global_work_offset, global_work_size,
                                        local_work_size, SAME_EVENTS);
}

cl_int clEnqueueWriteBuffer(cl_command_queue command_queue, cl_mem buffer, cl_bool blocking_write, size_t offset,
                            size_t size, const void *ptr, EVENTS) {
    note_copy("up", size, blocking_write);
    return NEXT(clEnqueueWriteBuffer)(command_queue, buffer, blocking_write, offset, size, ptr, SAME_EVENTS);
}

cl_int clEnqueueReadBuffer(cl_command_queue command_queue, cl_mem buffer, cl_bool blocking_read, size_t offset,
                           size_t size, void *ptr, EVENTS) {
    note_copy("down", size, blocking_read);
    return NEXT(clEnqueueReadBuffer)(command_queue, buffer, blocking_read, offset, size, ptr, SAME_EVENTS);
}

/* What is mapped may go both ways. */
void *clEnqueueMapBuffer(cl_command_queue command_queue, cl_mem buffer, cl_bool blocking_map, cl_map_flags map_flags,
                         size_t offset, size_t size, EVENTS, cl_int *errcode_ret) {
    note_copy("down", size, blocking_map);
    if (map_flags != CL_MAP_READ) note("up", size, "");
    return NEXT(clEnqueueMapBuffer)(command_queue, buffer, blocking_map, map_flags, offset, size, SAME_EVENTS,
                                    errcode_ret);
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host_ptr, cl_int *errcode_ret) {
    if (host_ptr) note("up", size, "");
    return NEXT(clCreateBuffer)(context, flags, size, host_ptr, errcode_ret);
}

cl_int clFinish(cl_command_queue command_queue) {
    note("wait", 0, "");
    return NEXT(clFinish)(command_queue);
}

cl_int clWaitForEvents(cl_uint num_events, const cl_event *event_list) {
    note("wait", 0, "");
    return NEXT(clWaitForEvents)(num_events, event_list);
}
