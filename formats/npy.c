/* SPDX-License-Identifier: BSD-3-Clause */
/* The .npy format: a magic string, a version, the header's length, a Python dictionary, and the packed elements. */
#include "formats/npy.h"

#include "base/ascii.h"
#include "base/path.h"
#include "base/size.h"
#include "formats/input.h"
#include "formats/output.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char magic[] = "\x93NUMPY";
enum { MAGIC_SIZE = 6, LENGTH_AT = 8, ALIGNMENT = 64, LONGEST_HEADER = 1 << 20, BLOCK_BYTES = 1 << 15 };

/* The letter of each dtype in a description such as "<f8". */
static const char letters[CRUX_DTYPE_COUNT] = {
    [CRUX_DTYPE_BOOL] = 'b',        [CRUX_DTYPE_INT8] = 'i',    [CRUX_DTYPE_INT16] = 'i',   [CRUX_DTYPE_INT32] = 'i',
    [CRUX_DTYPE_INT64] = 'i',       [CRUX_DTYPE_UINT8] = 'u',   [CRUX_DTYPE_UINT16] = 'u',  [CRUX_DTYPE_UINT32] = 'u',
    [CRUX_DTYPE_UINT64] = 'u',      [CRUX_DTYPE_FLOAT16] = 'f', [CRUX_DTYPE_FLOAT32] = 'f', [CRUX_DTYPE_FLOAT64] = 'f',
    [CRUX_DTYPE_LONG_DOUBLE] = 'f',
};

/* Each of these three skips spaces, and says whether what it reads came next. */
static bool take(const char **at, const char *word) {
    *at += strspn(*at, " \t\r\n");
    const size_t length = crux_starts_with(*at, word);
    *at += length;
    return length > 0;
}

static bool take_string(const char **at, char *string, size_t size) {
    if (!take(at, "'") && !take(at, "\"")) return false;
    const char *end = strchr(*at, (*at)[-1]);
    if (!end) return false;
    snprintf(string, size, "%.*s", (int)(end - *at), *at);
    *at = end + 1;
    return true;
}

static bool take_size(const char **at, int64_t *size) {
    *at += strspn(*at, " ");
    const char *start = *at;
    for (*size = 0; crux_is_digit(**at); ++*at)
        if (!crux_size_multiply(*size, 10, size) || !crux_size_add(*size, **at - '0', size)) return false;
    const bool any = *at > start;
    *at += any && **at == 'L'; /* Python 2. */
    return any;
}

static crux_status damaged(const crux_npy *npy) {
    return CRUX_FAIL(CRUX_ERR_INPUT, "%s: the .npy header is damaged", npy->data.path);
}

static crux_status read_dtype(crux_npy *npy, const char **at) {
    if (take(at, "["))
        return CRUX_FAIL(CRUX_ERR_INPUT, "%s holds records with named fields; save a plain array of numbers, or a CSV",
                         npy->data.path);
    char description[32];
    if (!take_string(at, description, sizeof description)) return damaged(npy);
    const char *code = description + strspn(description, "<>=|");
    npy->data.big_endian = description[0] == '>' || (description[0] != '<' && CRUX_BIG_ENDIAN);
    for (crux_dtype dtype = 0; dtype < CRUX_DTYPE_COUNT; dtype++) {
        char known[16];
        snprintf(known, sizeof known, "%c%d", letters[dtype], crux_dtype_size(dtype));
        npy->data.dtype = dtype;
        if (letters[dtype] && strcmp(code, known) == 0) return CRUX_OK;
    }
    const char *what = "values";
    if (code[0] == 'c') what = "complex numbers";
    if (code[0] == 'O') what = "pickled Python objects";
    if (code[0] == 'U' || code[0] == 'S') what = "text";
    if (code[0] == 'M' || code[0] == 'm') what = "dates or durations";
    return CRUX_FAIL(CRUX_ERR_INPUT, "%s holds %s of dtype '%s'; save real numbers, as with array.astype(float)",
                     npy->data.path, what, CRUX_EXCERPT(description));
}

static crux_status read_order(crux_npy *npy, const char **at) {
    npy->fortran_order = take(at, "True");
    return npy->fortran_order || take(at, "False") ? CRUX_OK : damaged(npy);
}

static crux_status read_shape(crux_npy *npy, const char **at) {
    if (!take(at, "(")) return damaged(npy);
    for (npy->dims = 0; !take(at, ")"); take(at, ",")) {
        if (npy->dims == CRUX_FILE_MAX_DIMS)
            return CRUX_FAIL(CRUX_ERR_INPUT, "%s has more than %d dimensions", npy->data.path, CRUX_FILE_MAX_DIMS);
        if (!take_size(at, &npy->shape[npy->dims++])) return damaged(npy);
    }
    return CRUX_OK;
}

static crux_status read_dictionary(crux_npy *npy, const char *at) {
    static const struct {
        const char *key;
        crux_status (*read)(crux_npy *, const char **);
    } fields[] = {{"descr", read_dtype}, {"fortran_order", read_order}, {"shape", read_shape}};
    unsigned seen = 0;
    if (!take(&at, "{")) return damaged(npy);
    for (; !take(&at, "}"); take(&at, ",")) {
        char key[32];
        if (!take_string(&at, key, sizeof key) || !take(&at, ":")) return damaged(npy);
        int i = 0;
        while (i < CRUX_LEN(fields) && strcmp(fields[i].key, key) != 0) i++;
        if (i == CRUX_LEN(fields)) return damaged(npy);
        CRUX_TRY(fields[i].read(npy, &at));
        seen |= 1U << i;
    }
    return seen == (1U << CRUX_LEN(fields)) - 1 ? CRUX_OK : damaged(npy);
}

/* Reads what precedes the dictionary, and sets the offset of the data. */
static crux_status read_prefix(crux_npy *npy, int64_t file_size, int64_t *header_size) {
    const char *path = npy->data.path;
    unsigned char prefix[32] = {0};
    const int64_t size = file_size < (int64_t)sizeof prefix ? file_size : (int64_t)sizeof prefix;
    CRUX_TRY(crux_read_at(npy->data.descriptor, path, 0, prefix, size));
    if (size == 0) return CRUX_FAIL(CRUX_ERR_INPUT, "%s is empty", path);
    if (memcmp(prefix, magic, MAGIC_SIZE) != 0) {
        if (crux_path_has_extension(path, ".pt") || crux_path_has_extension(path, ".pth"))
            return CRUX_FAIL(CRUX_ERR_INPUT,
                             "%s is not a .npy file, and Crux never opens a pickle; convert a tensor with "
                             "numpy.save(\"array.npy\", torch.load(FILE, weights_only=True).numpy())",
                             path);
        const char *kind = crux_file_kind(prefix, (size_t)size);
        return CRUX_FAIL(CRUX_ERR_INPUT, "%s is not a .npy file%s%s", path, kind ? " but " : "", kind ? kind : "");
    }
    const int version = prefix[MAGIC_SIZE], width = version == 1 ? 2 : 4;
    if (size < LENGTH_AT + width) return CRUX_FAIL(CRUX_ERR_INPUT, "%s is cut off", path);
    if (version < 1 || version > 3)
        return CRUX_FAIL(CRUX_ERR_INPUT, "%s has .npy version %d, and only 1 to 3 are known", path, version);
    for (int i = width - 1; i >= 0; i--) *header_size = *header_size << 8 | prefix[LENGTH_AT + i];
    npy->data.offset = LENGTH_AT + width + *header_size;
    return *header_size <= LONGEST_HEADER ? CRUX_OK : damaged(npy);
}

static crux_status read_header(crux_npy *npy) {
    crux_stored *data = &npy->data;
    int64_t file_size = 0, header_size = 0, bytes = 0;
    CRUX_TRY(crux_open_file(data->path, &data->descriptor, &file_size));
    CRUX_TRY(read_prefix(npy, file_size, &header_size));
    char *header = crux_allocate(header_size + 1, 1);
    if (!header) return CRUX_ERR_MEMORY;
    crux_status status = crux_read_at(data->descriptor, data->path, data->offset - header_size, header, header_size);
    if (status == CRUX_OK) status = read_dictionary(npy, header);
    free(header);
    CRUX_TRY(status);
    if (!crux_size_product(npy->dims, npy->shape, &data->count) ||
        !crux_size_multiply(data->count, crux_dtype_size(data->dtype), &bytes))
        return damaged(npy);
    if (bytes <= file_size - data->offset) return CRUX_OK;
    return CRUX_FAIL(CRUX_ERR_INPUT, "%s is cut off: its shape needs %" PRId64 " bytes of data, and it has %" PRId64,
                     data->path, bytes, file_size - data->offset);
}

crux_status crux_npy_open(crux_npy **npy, const char *path) {
    const size_t size = strlen(path) + 1;
    *npy = crux_allocate(1, sizeof **npy + size);
    if (!*npy) return CRUX_ERR_MEMORY;
    (*npy)->data = (crux_stored){.descriptor = -1, .path = memcpy(*npy + 1, path, size)};
    const crux_status status = read_header(*npy);
    if (status != CRUX_OK) crux_npy_close(npy);
    return status;
}

void crux_npy_close(crux_npy **npy) {
    if (*npy && (*npy)->data.descriptor >= 0) close((*npy)->data.descriptor);
    free(*npy);
    *npy = NULL;
}

crux_status crux_npy_read_run(const crux_npy *npy, int64_t first, int64_t count, crux_type type, void *values) {
    return crux_stored_read(&npy->data, first, count, type, values);
}

crux_status crux_npy_read(const crux_npy *npy, crux_type type, void *values) {
    const int64_t count = npy->data.count;
    if (!npy->fortran_order || npy->dims < 2 || count == 0) return crux_npy_read_run(npy, 0, count, type, values);

    /* Go through the file in its own order, counting each element's place in C order as an odometer does. */
    int64_t index[CRUX_FILE_MAX_DIMS] = {0}, stride[CRUX_FILE_MAX_DIMS] = {0}, place = 0;
    for (int d = npy->dims - 1; d >= 0; d--) stride[d] = d == npy->dims - 1 ? 1 : stride[d + 1] * npy->shape[d + 1];
    const int64_t size = crux_dtype_size(crux_dtype_of(type)), block_count = BLOCK_BYTES / size;
    char *block = crux_allocate(BLOCK_BYTES, 1);
    crux_status status = block ? CRUX_OK : CRUX_ERR_MEMORY;
    for (int64_t first = 0; first < count && status == CRUX_OK; first += block_count) {
        const int64_t part = count - first < block_count ? count - first : block_count;
        status = crux_npy_read_run(npy, first, part, type, block);
        for (int64_t i = 0; i < part; i++) {
            memcpy((char *)values + place * size, block + i * size, (size_t)size);
            for (int d = 0; d < npy->dims; d++) {
                place += stride[d];
                if (++index[d] < npy->shape[d]) break;
                place -= index[d] * stride[d];
                index[d] = 0;
            }
        }
    }
    free(block);
    return status;
}

size_t crux_npy_format_header(char header[CRUX_NPY_HEADER_SIZE], crux_type type, int dims, const int64_t *shape) {
    return crux_npy_format_dtype_header(header, crux_dtype_of(type), dims, shape);
}

size_t crux_npy_format_dtype_header(char header[CRUX_NPY_HEADER_SIZE], crux_dtype dtype, int dims,
                                    const int64_t *shape) {
    const size_t prefix = LENGTH_AT + 2, room = CRUX_NPY_HEADER_SIZE;
    size_t size = prefix;
    size += (size_t)snprintf(header + size, room - size, "{'descr': '%c%c%d', 'fortran_order': False, 'shape': (",
                             CRUX_BIG_ENDIAN ? '>' : '<', letters[dtype], crux_dtype_size(dtype));
    for (int d = 0; d < dims; d++)
        size += (size_t)snprintf(header + size, room - size, "%s%" PRId64, d > 0 ? ", " : "", shape[d]);
    size += (size_t)snprintf(header + size, room - size, "%s), }", dims == 1 ? "," : "");
    while ((size + 1) % ALIGNMENT != 0) header[size++] = ' ';
    header[size++] = '\n';
    memcpy(header, magic, MAGIC_SIZE);
    const unsigned char version_and_length[] = {1, 0, (size - prefix) & 0xFF, (size - prefix) >> 8 & 0xFF};
    memcpy(header + MAGIC_SIZE, version_and_length, sizeof version_and_length);
    return size;
}

crux_status crux_npy_write(const char *path, crux_type type, int dims, const int64_t *shape, const void *values) {
    int64_t bytes = 0;
    if (dims < 0 || dims > CRUX_FILE_MAX_DIMS || !crux_size_product(dims, shape, &bytes) ||
        !crux_size_multiply(bytes, crux_dtype_size(crux_dtype_of(type)), &bytes))
        return CRUX_FAIL(CRUX_ERR_INPUT, "cannot write %s: no array has that shape", path);
    char header[CRUX_NPY_HEADER_SIZE];
    crux_output *output = NULL;
    CRUX_TRY(crux_output_create(&output, path));
    crux_output_write(output, header, crux_npy_format_header(header, type, dims, shape));
    crux_output_write(output, values, (size_t)bytes);
    return crux_output_commit(&output);
}
