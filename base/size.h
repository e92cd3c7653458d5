/* SPDX-License-Identifier: BSD-3-Clause */
/* Arithmetic on sizes that cannot overflow unnoticed, and sizes as people read them. */
#ifndef CRUX_BASE_SIZE_H
#define CRUX_BASE_SIZE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/** Each is false if an operand is negative or the result does not fit. */
static inline bool crux_size_add(int64_t a, int64_t b, int64_t *sum) {
    return !__builtin_add_overflow(a, b, sum) && a >= 0 && b >= 0;
}
static inline bool crux_size_multiply(int64_t a, int64_t b, int64_t *product) {
    return !__builtin_mul_overflow(a, b, product) && a >= 0 && b >= 0;
}
bool crux_size_product(int count, const int64_t *factors, int64_t *product);

/** Zeroed memory for `count` items, to be freed with free(). A count of 0 succeeds. On failure or overflow it sets the
 *  message and returns NULL, so the caller returns CRUX_ERR_MEMORY. */
void *crux_allocate(int64_t count, size_t item_size);
/** Makes the array whose pointer is at `array_address` hold at least `count` items, doubling `*capacity` as needed. On
 *  failure it sets the message and leaves the array as it was. */
bool crux_reserve(void *array_address, int64_t *capacity, int64_t count, size_t item_size);

#define CRUX_BYTES_SIZE 32
/** "512 B", "1.5 MB", "26 GB", in powers of 1000. Returns `buffer`. */
const char *crux_format_bytes(char buffer[CRUX_BYTES_SIZE], double bytes);
/** The same in a buffer that lasts to the end of the enclosing block. */
#define CRUX_BYTES(bytes) crux_format_bytes((char[CRUX_BYTES_SIZE]){0}, (double)(bytes))

#endif
