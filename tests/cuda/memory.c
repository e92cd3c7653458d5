/* SPDX-License-Identifier: BSD-3-Clause */
/* The stand-in's memory. An address on a GPU lies in pages that nobody may touch, and its bytes just after those. */
#include "tests/cuda/stand_in.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PINNED = -1, LARGE_COPY = 1 << 20 };

static struct range {
    struct range *next;
    char *start;
    size_t bytes;
    int gpu; /* Or PINNED. */
} * ranges;

static size_t whole_pages(size_t bytes) {
    const size_t page = sysconf(_SC_PAGESIZE);
    return (bytes + page - 1) / page * page;
}

/* The link to a range that overlaps these bytes, or to NULL. */
static struct range **find(const void *start, size_t bytes) {
    struct range **link = &ranges;
    while (*link &&
           ((const char *)start + bytes <= (*link)->start || (const char *)start >= (*link)->start + (*link)->bytes))
        link = &(*link)->next;
    return link;
}

static void add_range(void *start, size_t bytes, int gpu) {
    struct range *range = make_object(sizeof *range);
    *range = (struct range){ranges, start, bytes, gpu};
    ranges = range;
}

/* Like CUDA, this waits for the work that could use the range. */
static struct range take_range(void *start, bool pinned) {
    struct range **link = find(start, 1), *range = *link;
    REQUIRE(range && range->start == start && (range->gpu == PINNED) == pinned, "%p is released but not held", start);
    finish_gpu(pinned ? use_gpu() : range->gpu);
    const struct range taken = *range;
    *link = range->next;
    drop_object(range);
    return taken;
}

static char *stored(const void *address, size_t bytes, int gpu, size_t *room) {
    const struct range *range = *find(address, 1);
    REQUIRE(range && range->gpu == gpu, "%p is not in the memory of GPU %d", address, gpu);
    const size_t offset = (const char *)address - range->start;
    REQUIRE(bytes <= range->bytes - offset, "%zu bytes at %p run past the allocation", bytes, address);
    if (room) *room = range->bytes - offset;
    return range->start + whole_pages(range->bytes) + offset;
}

void *reach(const void *address, size_t bytes, size_t *room) { return stored(address, bytes, use_gpu(), room); }

cudaError_t cudaMemGetInfo(size_t *free, size_t *total) {
    LOCKED;
    *total = memory_size();
    *free = *total - tally.used[use_gpu()];
    return cudaSuccess;
}

cudaError_t cudaMalloc(void **devPtr, size_t size) {
    LOCKED;
    const int gpu = use_gpu();
    if (size > memory_size() - tally.used[gpu]) return failed(cudaErrorMemoryAllocation);
    const size_t half = whole_pages(size);
    char *start = mmap(NULL, 2 * half, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(start != MAP_FAILED && mprotect(start + half, half, PROT_READ | PROT_WRITE) == 0, "out of memory");
    memset(start + half, 0xff, size);
    add_range(start, size, gpu);
    tally.used[gpu] += size;
    if (tally.used[gpu] > tally.peak) tally.peak = tally.used[gpu];
    *devPtr = start;
    return cudaSuccess;
}

cudaError_t cudaFree(void *devPtr) {
    LOCKED;
    use_gpu();
    if (!devPtr) return cudaSuccess;
    const struct range range = take_range(devPtr, false);
    tally.used[range.gpu] -= range.bytes;
    munmap(range.start, 2 * whole_pages(range.bytes));
    return cudaSuccess;
}

cudaError_t cudaMemset(void *devPtr, int value, size_t count) {
    LOCKED;
    memset(reach(devPtr, count, NULL), value, count);
    return cudaSuccess;
}

/* ---- Pinning ---- */

cudaError_t cudaHostRegister(void *ptr, size_t size, unsigned int flags) {
    LOCKED;
    use_gpu();
    if (REFUSED) return failed(cudaErrorMemoryAllocation);
    const size_t before = (uintptr_t)ptr % sysconf(_SC_PAGESIZE);
    REQUIRE(!*find((char *)ptr - before, whole_pages(before + size)), "a page is pinned twice");
    add_range(ptr, size, PINNED);
    tally.pins += flags == cudaHostRegisterPortable; /* Leaves out StarPU's measuring of the bus. */
    return cudaSuccess;
}

cudaError_t cudaHostUnregister(void *ptr) {
    LOCKED;
    if (refuses("cudaHostRegister")) return failed(cudaErrorHostMemoryNotRegistered);
    take_range(ptr, true);
    return cudaSuccess;
}

cudaError_t cudaHostAlloc(void **pHost, size_t size, unsigned int flags) {
    LOCKED;
    (void)flags;
    use_gpu();
    if (REFUSED) return failed(cudaErrorMemoryAllocation);
    *pHost = aligned_alloc(whole_pages(1), whole_pages(size));
    REQUIRE(*pHost, "out of memory");
    add_range(*pHost, size, PINNED);
    return cudaSuccess;
}

cudaError_t cudaFreeHost(void *ptr) {
    LOCKED;
    free(take_range(ptr, true).start);
    return cudaSuccess;
}

/* ---- Copies ---- */

struct side {
    const void *address;
    size_t pitch;
    int gpu; /* Or PINNED, for any memory of the host. */
};

struct copy {
    struct side to, from;
    size_t width, height;
};

static size_t span(const struct copy *copy, struct side side) { return (copy->height - 1) * side.pitch + copy->width; }

static char *bytes_of(const struct copy *copy, struct side side) {
    return side.gpu == PINNED ? (char *)side.address : stored(side.address, span(copy, side), side.gpu, NULL);
}

static void run_copy(void *work) {
    const struct copy *copy = work;
    char *to = bytes_of(copy, copy->to);
    const char *from = bytes_of(copy, copy->from);
    for (size_t line = 0; line < copy->height; line++)
        memcpy(to + line * copy->to.pitch, from + line * copy->from.pitch, copy->width);
}

static void count_copy(const struct copy *copy, struct side host) {
    const struct range *range = *find(host.address, span(copy, host));
    REQUIRE(!range || (range->gpu == PINNED && (const char *)host.address >= range->start &&
                       (const char *)host.address + span(copy, host) <= range->start + range->bytes),
            "the host's side of a copy is partly pinned, or is on a GPU");
    tally.pinned_copies += range != NULL;
    tally.large_pageable_copies += !range && copy->width * copy->height >= LARGE_COPY;
}

/* Even pageable memory is read and written late, which CUDA's documentation permits. */
static cudaError_t start_copy(struct copy copy, cudaStream_t stream, bool waits) {
    if (copy.width == 0 || copy.height == 0) return cudaSuccess;
    REQUIRE(copy.to.pitch >= copy.width && copy.from.pitch >= copy.width, "a pitch is less than the width");
    if (waits) {
        run_copy(&copy);
        return cudaSuccess;
    }
    if (copy.to.gpu == PINNED || copy.from.gpu == PINNED)
        count_copy(&copy, copy.to.gpu == PINNED ? copy.to : copy.from);
    enqueue(stream, run_copy, &copy, sizeof copy);
    return cudaSuccess;
}

static struct copy describe(void *dst, size_t dpitch, const void *src, size_t spitch, size_t width, size_t height,
                            enum cudaMemcpyKind kind) {
    return (struct copy){{dst, dpitch, kind == cudaMemcpyDeviceToHost ? PINNED : use_gpu()},
                         {src, spitch, kind == cudaMemcpyHostToDevice ? PINNED : use_gpu()},
                         width,
                         height};
}

cudaError_t cudaMemcpy2DAsync(void *dst, size_t dpitch, const void *src, size_t spitch, size_t width, size_t height,
                              enum cudaMemcpyKind kind, cudaStream_t stream) {
    LOCKED;
    return start_copy(describe(dst, dpitch, src, spitch, width, height, kind), stream, false);
}

cudaError_t cudaMemcpy2D(void *dst, size_t dpitch, const void *src, size_t spitch, size_t width, size_t height,
                         enum cudaMemcpyKind kind) {
    LOCKED;
    return start_copy(describe(dst, dpitch, src, spitch, width, height, kind), NULL, true);
}

cudaError_t cudaMemcpyAsync(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind, cudaStream_t stream) {
    return cudaMemcpy2DAsync(dst, count, src, count, count, 1, kind, stream);
}

cudaError_t cudaMemcpy(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind) {
    return cudaMemcpy2D(dst, count, src, count, count, 1, kind);
}

cudaError_t cudaMemcpyPeerAsync(void *dst, int dstDevice, const void *src, int srcDevice, size_t count,
                                cudaStream_t stream) {
    LOCKED;
    return start_copy((struct copy){{dst, count, dstDevice}, {src, count, srcDevice}, count, 1}, stream, false);
}

cudaError_t cudaMemcpyPeer(void *dst, int dstDevice, const void *src, int srcDevice, size_t count) {
    LOCKED;
    return start_copy((struct copy){{dst, count, dstDevice}, {src, count, srcDevice}, count, 1}, NULL, true);
}
