/* SPDX-License-Identifier: BSD-3-Clause */
/* Linked with the codelets' tests, these take the place of three OpenCL calls and pass them on. They print what
 * tests/oclgrind/check needs to prove that every kernel ran:
 *
 *     kernel defined TEXT NAME
 *     kernel launched TEXT NAME ITEMS DEVICE      at its first launch; ITEMS is the size of a work group
 *
 * CRUX_PLANT=OLD=>NEW changes every kernel text before it is built, to show that a fault would be found. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NEXT(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))

/* Those not yet launched. One worker makes all these calls. */
static struct unlaunched {
    struct unlaunched *next;
    cl_kernel kernel;
    char label[400];
} * unlaunched;

static char *with_plant(const char *source, const char *plant) {
    const char *arrow = strstr(plant, "=>"), *at = NULL;
    if (arrow) at = memmem(source, strlen(source), plant, arrow - plant);
    char *changed = NULL;
    if (!at || asprintf(&changed, "%.*s%s%s", (int)(at - source), source, arrow + 2, at + (arrow - plant)) < 0)
        return NULL;
    return changed;
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **strings, const size_t *lengths,
                                     cl_int *errcode_ret) {
    const char *plant = getenv("CRUX_PLANT");
    char *changed = plant ? with_plant(strings[0], plant) : NULL;
    cl_program program = NEXT(clCreateProgramWithSource)(context, count, changed ? (const char **)&changed : strings,
                                                         lengths, errcode_ret);
    free(changed);
    return program;
}

/* An embedded text opens with `#line 1 "PATH"`. */
static void name_text(cl_program program, char path[256]) {
    size_t size = 0;
    clGetProgramInfo(program, CL_PROGRAM_SOURCE, 0, NULL, &size);
    char *source = calloc(1, size + 1);
    clGetProgramInfo(program, CL_PROGRAM_SOURCE, size, source, NULL);
    sscanf(source, "#line 1 \"%255[^\"]", path);
    free(source);
}

cl_int clCreateKernelsInProgram(cl_program program, cl_uint num_kernels, cl_kernel *kernels, cl_uint *num_kernels_ret) {
    const cl_int error = NEXT(clCreateKernelsInProgram)(program, num_kernels, kernels, num_kernels_ret);
    char text[256] = "unknown", name[128] = "";
    name_text(program, text);
    for (cl_uint k = 0; error == CL_SUCCESS && k < *num_kernels_ret; k++) {
        struct unlaunched *entry = malloc(sizeof *entry);
        *entry = (struct unlaunched){.next = unlaunched, .kernel = kernels[k]};
        unlaunched = entry;
        clGetKernelInfo(kernels[k], CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL);
        snprintf(entry->label, sizeof entry->label, "%s %s", text, name);
        printf("kernel defined %s\n", entry->label);
    }
    return error;
}

cl_int clEnqueueNDRangeKernel(cl_command_queue command_queue, cl_kernel kernel, cl_uint work_dim,
                              const size_t *global_work_offset, const size_t *global_work_size,
                              const size_t *local_work_size, cl_uint num_events_in_wait_list,
                              const cl_event *event_wait_list, cl_event *event) {
    const cl_int error =
        NEXT(clEnqueueNDRangeKernel)(command_queue, kernel, work_dim, global_work_offset, global_work_size,
                                     local_work_size, num_events_in_wait_list, event_wait_list, event);
    struct unlaunched **link = &unlaunched;
    while (*link && (*link)->kernel != kernel) link = &(*link)->next;
    struct unlaunched *entry = *link;
    if (!entry || error != CL_SUCCESS) return error;
    cl_device_id device = NULL;
    char name[128] = "";
    clGetCommandQueueInfo(command_queue, CL_QUEUE_DEVICE, sizeof(cl_device_id), &device, NULL);
    clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL);
    printf("kernel launched %s %zu %s\n", entry->label, local_work_size[0], name);
    *link = entry->next;
    free(entry);
    return error;
}
