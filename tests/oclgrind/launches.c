/* SPDX-License-Identifier: BSD-3-Clause */
/* Linked with the codelets' tests, these take the place of three OpenCL calls and pass them on. They print what
 * tests/oclgrind/check needs to prove that every kernel ran:
 *
 *     kernel defined FILE NAME in TEXT            FILE is the text, or a header that several texts may include
 *     kernel launched FILE NAME ITEMS DEVICE      at its first launch; ITEMS is the size of a work group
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

/* Where its compiler inlines a function that returns a struct, it leaves a hint on which Oclgrind 21.10 gives up. */
__attribute__((constructor)) static void drop_alias_hints(void) {
    void (*parse)(int, const char *const *, const char *) = dlsym(RTLD_DEFAULT, "LLVMParseCommandLineOptions");
    if (parse) parse(2, (const char *const[]){"oclgrind", "-use-noalias-intrinsic-during-inlining=false"}, "");
}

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

/* An embedded text marks the file that each part came from with `#line NUMBER "PATH"`, and opens with its own. */
static void name_file(const char *source, const char *place, char path[256]) {
    for (const char *at = source; at && at <= place; at = strstr(at + 1, "#line "))
        sscanf(at, "#line %*d \"%255[^\"]", path);
}

static void add_kernel(cl_kernel kernel, const char *source) {
    char text[256] = "unknown", file[256] = "unknown", name[128] = "", heading[160];
    clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL);
    snprintf(heading, sizeof heading, "CRUX_KERNEL void %s(", name);
    const char *place = strstr(source, heading);
    name_file(source, source, text);
    name_file(source, place ? place : source, file);
    struct unlaunched *entry = malloc(sizeof *entry);
    *entry = (struct unlaunched){.next = unlaunched, .kernel = kernel};
    unlaunched = entry;
    snprintf(entry->label, sizeof entry->label, "%s %s", file, name);
    printf("kernel defined %s in %s\n", entry->label, text);
}

cl_int clCreateKernelsInProgram(cl_program program, cl_uint num_kernels, cl_kernel *kernels, cl_uint *num_kernels_ret) {
    const cl_int error = NEXT(clCreateKernelsInProgram)(program, num_kernels, kernels, num_kernels_ret);
    size_t size = 0;
    clGetProgramInfo(program, CL_PROGRAM_SOURCE, 0, NULL, &size);
    char *source = calloc(1, size + 1);
    clGetProgramInfo(program, CL_PROGRAM_SOURCE, size, source, NULL);
    for (cl_uint k = 0; error == CL_SUCCESS && k < *num_kernels_ret; k++) add_kernel(kernels[k], source);
    free(source);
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
