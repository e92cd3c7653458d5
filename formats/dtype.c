/* SPDX-License-Identifier: BSD-3-Clause */
/* Reading stored elements. Those of the wanted type go straight to the caller; the others pass through a small block.
 */
#include "formats/dtype.h"

#include "base/number.h"
#include "formats/input.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { BLOCK_BYTES = 1 << 15 };

#define DEFINE_LOAD(name, type)                                                                                        \
    static long double name(const unsigned char *bytes) {                                                              \
        type value;                                                                                                    \
        memcpy(&value, bytes, sizeof value);                                                                           \
        return value;                                                                                                  \
    }
DEFINE_LOAD(load_int8, int8_t)
DEFINE_LOAD(load_uint8, uint8_t)
DEFINE_LOAD(load_int16, int16_t)
DEFINE_LOAD(load_uint16, uint16_t)
DEFINE_LOAD(load_int32, int32_t)
DEFINE_LOAD(load_uint32, uint32_t)
DEFINE_LOAD(load_int64, int64_t)
DEFINE_LOAD(load_uint64, uint64_t)
DEFINE_LOAD(load_float32, float)
DEFINE_LOAD(load_float64, double)
DEFINE_LOAD(load_long_double, long double)

static long double load_bool(const unsigned char *bytes) { return bytes[0] != 0; }

static long double load_float16(const unsigned char *bytes) {
    uint16_t bits = 0;
    memcpy(&bits, bytes, sizeof bits);
    const int exponent = bits >> 10 & 0x1F, fraction = bits & 0x3FF;
    float size = (float)fraction * 0x1p-24F;
    if (exponent > 0) size = (float)(0x400 | fraction) * 0x1p-25F * (float)(1U << exponent);
    if (exponent == 0x1F) size = fraction ? NAN : INFINITY;
    return bits >> 15 ? -size : size;
}

static long double load_bfloat16(const unsigned char *bytes) {
    uint16_t half = 0;
    memcpy(&half, bytes, sizeof half);
    const uint32_t bits = (uint32_t)half << 16;
    return load_float32((const unsigned char *)&bits);
}

/* A long double holds every one of these exactly, on x86-64, AArch64 and POWER alike. */
static const struct dtype {
    const char *name;
    int size;
    long double (*load)(const unsigned char *bytes);
} dtypes[CRUX_DTYPE_COUNT] = {
    [CRUX_DTYPE_BOOL] = {"bool", 1, load_bool},
    [CRUX_DTYPE_INT8] = {"int8", 1, load_int8},
    [CRUX_DTYPE_UINT8] = {"uint8", 1, load_uint8},
    [CRUX_DTYPE_INT16] = {"int16", 2, load_int16},
    [CRUX_DTYPE_UINT16] = {"uint16", 2, load_uint16},
    [CRUX_DTYPE_INT32] = {"int32", 4, load_int32},
    [CRUX_DTYPE_UINT32] = {"uint32", 4, load_uint32},
    [CRUX_DTYPE_INT64] = {"int64", 8, load_int64},
    [CRUX_DTYPE_UINT64] = {"uint64", 8, load_uint64},
    [CRUX_DTYPE_FLOAT16] = {"float16", 2, load_float16},
    [CRUX_DTYPE_BFLOAT16] = {"bfloat16", 2, load_bfloat16},
    [CRUX_DTYPE_FLOAT32] = {"float32", 4, load_float32},
    [CRUX_DTYPE_FLOAT64] = {"float64", 8, load_float64},
    [CRUX_DTYPE_LONG_DOUBLE] = {"longdouble", sizeof(long double), load_long_double},
};

const char *crux_dtype_name(crux_dtype dtype) { return dtypes[dtype].name; }
int crux_dtype_size(crux_dtype dtype) { return dtypes[dtype].size; }

crux_dtype crux_dtype_of(crux_type type) {
    static const crux_dtype of_type[] = {[CRUX_FLOAT64] = CRUX_DTYPE_FLOAT64,
                                         [CRUX_FLOAT32] = CRUX_DTYPE_FLOAT32,
                                         [CRUX_INT64] = CRUX_DTYPE_INT64,
                                         [CRUX_INT32] = CRUX_DTYPE_INT32};
    return of_type[type];
}

void crux_swap_bytes(void *elements, int64_t count, int size) {
    for (unsigned char *element = elements; count > 0; count--, element += size) {
        for (int i = 0; i < size / 2; i++) {
            const unsigned char byte = element[i];
            element[i] = element[size - 1 - i];
            element[size - 1 - i] = byte;
        }
    }
}

/* False if an integer type cannot hold the value. */
static bool store(long double value, crux_type type, void *values, int64_t index) {
    const long double limit = type == CRUX_INT64 ? 0x1p63L : 0x1p31L;
    if (type == CRUX_FLOAT64)
        ((double *)values)[index] = (double)value;
    else if (type == CRUX_FLOAT32)
        ((float *)values)[index] = (float)value;
    else if (!(value >= -limit && value < limit) || (long double)(int64_t)value != value)
        return false;
    else if (type == CRUX_INT64)
        ((int64_t *)values)[index] = (int64_t)value;
    else
        ((int32_t *)values)[index] = (int32_t)value;
    return true;
}

static crux_status read_raw(const crux_stored *stored, int64_t first, int64_t count, void *elements) {
    const int size = crux_dtype_size(stored->dtype);
    CRUX_TRY(crux_read_at(stored->descriptor, stored->path, stored->offset + first * size, elements, count * size));
    if (stored->big_endian != CRUX_BIG_ENDIAN) crux_swap_bytes(elements, count, size);
    return CRUX_OK;
}

crux_status crux_stored_read(const crux_stored *stored, int64_t first, int64_t count, crux_type type, void *values) {
    if (first < 0 || count < 0 || first > stored->count - count)
        return CRUX_FAIL(CRUX_ERR_INPUT, "%s: an array of %" PRId64 " elements has no %" PRId64 " from number %" PRId64,
                         stored->path, stored->count, count, first);
    if (stored->dtype == crux_dtype_of(type)) return read_raw(stored, first, count, values);

    const struct dtype *dtype = &dtypes[stored->dtype];
    const int64_t block_count = BLOCK_BYTES / dtype->size;
    unsigned char block[BLOCK_BYTES];
    for (int64_t done = 0; done < count; done += block_count) {
        const int64_t part = count - done < block_count ? count - done : block_count;
        CRUX_TRY(read_raw(stored, first + done, part, block));
        for (int64_t i = 0; i < part; i++) {
            const long double value = dtype->load(block + i * dtype->size);
            if (store(value, type, values, done + i)) continue;
            char digits[CRUX_NUMBER_SIZE];
            return CRUX_FAIL(CRUX_ERR_INPUT,
                             "%s: element %" PRId64 " is %s, where a whole number that fits %s is needed", stored->path,
                             first + done + i, crux_format_double(digits, (double)value),
                             crux_dtype_name(crux_dtype_of(type)));
        }
    }
    return CRUX_OK;
}
