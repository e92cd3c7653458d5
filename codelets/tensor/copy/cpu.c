/* SPDX-License-Identifier: BSD-3-Clause */
/* A move is a walk over planes, which are its first two dimensions. A plane goes row by row, or in squares that stay in
 * the cache if it transposes. */
#include "codelets/tensor/copy/args.h"

#include <crux/codelet.h>
#include <string.h>
#ifdef __AVX2__
#include <immintrin.h>
#endif

enum { SHORT_ROW = 8, SQUARE = 32, CONVERTED_AT_ONCE = 256 };

/* Strides are in elements. */
struct plane {
    const char *from;
    char *to;
    crux_type from_type, to_type;
    int64_t length[2], from_stride[2], to_stride[2];
    bool adds;
};

static int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }
static int64_t size_of(crux_type type) { return type == CRUX_FLOAT64 || type == CRUX_INT64 ? 8 : 4; }

static struct plane part_of(struct plane p, int64_t i, int64_t j, int64_t most_i, int64_t most_j) {
    p.from += (i * p.from_stride[0] + j * p.from_stride[1]) * size_of(p.from_type);
    p.to += (i * p.to_stride[0] + j * p.to_stride[1]) * size_of(p.to_type);
    p.length[0] = smaller(most_i, p.length[0] - i);
    p.length[1] = smaller(most_j, p.length[1] - j);
    return p;
}

/* ---- Within one type ---- */

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares. */
#define DEFINE_ROWS(name, type, OPERATOR)                                                                              \
    static void name(const struct plane *p) {                                                                          \
        const int64_t n = p->length[0], rows = p->length[1], a = p->from_stride[0], b = p->to_stride[0];               \
        const int64_t next_from = p->from_stride[1], next_to = p->to_stride[1];                                        \
        for (int64_t j = 0; j < rows; j++) {                                                                           \
            const type *restrict from = (const type *)p->from + j * next_from;                                         \
            type *restrict to = (type *)p->to + j * next_to;                                                           \
            if (a == 1 && b == 1)                                                                                      \
                for (int64_t i = 0; i < n; i++) to[i] OPERATOR from[i];                                                \
            else if (a == 0 && b == 1)                                                                                 \
                for (int64_t i = 0; i < n; i++) to[i] OPERATOR from[0];                                                \
            else                                                                                                       \
                for (int64_t i = 0; i < n; i++) to[i * b] OPERATOR from[i * a];                                        \
        }                                                                                                              \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

typedef uint32_t __attribute__((may_alias)) bits32;
typedef uint64_t __attribute__((may_alias)) bits64;

DEFINE_ROWS(copy_32, bits32, =)
DEFINE_ROWS(copy_64, bits64, =)
DEFINE_ROWS(add_float32, float, +=)
DEFINE_ROWS(add_float64, double, +=)
DEFINE_ROWS(add_int32, bits32, +=)
DEFINE_ROWS(add_int64, bits64, +=)

static void move_alike(const struct plane *p) {
    static void (*const rows[][2])(const struct plane *) = {[CRUX_FLOAT64] = {copy_64, add_float64},
                                                            [CRUX_FLOAT32] = {copy_32, add_float32},
                                                            [CRUX_INT64] = {copy_64, add_int64},
                                                            [CRUX_INT32] = {copy_32, add_int32}};
    rows[p->to_type][p->adds](p);
}

/* ---- Between types: a part of a row goes through double, which holds all that either of two types can give ---- */

union values {
    double float64[CONVERTED_AT_ONCE];
    float float32[CONVERTED_AT_ONCE];
    int64_t int64[CONVERTED_AT_ONCE];
    int32_t int32[CONVERTED_AT_ONCE];
};

static void widen(const struct plane *p, double *restrict wide) {
    const int64_t n = p->length[0], a = p->from_stride[0];
#define WIDEN(type)                                                                                                    \
    for (int64_t i = 0; i < n; i++) wide[i] = (double)((const type *)p->from)[i * a]
    if (p->from_type == CRUX_FLOAT64) WIDEN(double);
    if (p->from_type == CRUX_FLOAT32) WIDEN(float);
    if (p->from_type == CRUX_INT64) WIDEN(int64_t);
    if (p->from_type == CRUX_INT32) WIDEN(int32_t);
}

static void narrow(const double *restrict wide, int64_t n, crux_type type, union values *restrict values) {
#define NARROW(member, value)                                                                                          \
    for (int64_t i = 0; i < n; i++) values->member[i] = (value)
    if (type == CRUX_FLOAT64) NARROW(float64, wide[i]);
    if (type == CRUX_FLOAT32) NARROW(float32, (float)wide[i]);
    if (type == CRUX_INT64) NARROW(int64, COPY_TO_INT64(wide[i]));
    if (type == CRUX_INT32) NARROW(int32, copy_to_int32(COPY_TO_INT64(wide[i])));
}

static void convert(const struct plane *p) {
    double wide[CONVERTED_AT_ONCE] = {0};
    union values values;
    for (int64_t j = 0; j < p->length[1]; j++)
        for (int64_t i = 0; i < p->length[0]; i += CONVERTED_AT_ONCE) {
            struct plane part = part_of(*p, i, j, CONVERTED_AT_ONCE, 1);
            widen(&part, wide);
            narrow(wide, part.length[0], p->to_type, &values);
            part.from = (const char *)&values;
            part.from_stride[0] = 1;
            move_alike(&part);
        }
}

/* ---- Planes ---- */

static void move_rows(const struct plane *p) { (p->from_type == p->to_type ? move_alike : convert)(p); }

/* Rows of a few elements, such as the channels of a picture, go a column at a time through blocks of them. */
static void move_columns(const struct plane *p) {
    enum { ROWS = 512 };
    const struct plane turned = {p->from,
                                 p->to,
                                 p->from_type,
                                 p->to_type,
                                 {p->length[1], p->length[0]},
                                 {p->from_stride[1], p->from_stride[0]},
                                 {p->to_stride[1], p->to_stride[0]},
                                 p->adds};
    for (int64_t j = 0; j < p->length[1]; j += ROWS) {
        const struct plane block = part_of(turned, j, 0, ROWS, p->length[0]);
        move_rows(&block);
    }
}

#ifdef __AVX2__
static inline void transpose_8(const float *from, int64_t a, float *to, int64_t b, bool adds) {
    for (int64_t part = 0; part < 8; part += 4) {
        __m256 row[4];
        for (int64_t k = 0; k < 4; k++)
            row[k] = _mm256_insertf128_ps(_mm256_castps128_ps256(_mm_loadu_ps(from + k * a + part)),
                                          _mm_loadu_ps(from + (k + 4) * a + part), 1);
        const __m256 low01 = _mm256_unpacklo_ps(row[0], row[1]), high01 = _mm256_unpackhi_ps(row[0], row[1]);
        const __m256 low23 = _mm256_unpacklo_ps(row[2], row[3]), high23 = _mm256_unpackhi_ps(row[2], row[3]);
        const __m256 column[4] = {_mm256_shuffle_ps(low01, low23, 0x44), _mm256_shuffle_ps(low01, low23, 0xee),
                                  _mm256_shuffle_ps(high01, high23, 0x44), _mm256_shuffle_ps(high01, high23, 0xee)};
        for (int64_t k = 0; k < 4; k++) {
            float *place = to + (part + k) * b;
            _mm256_storeu_ps(place, adds ? _mm256_add_ps(_mm256_loadu_ps(place), column[k]) : column[k]);
        }
    }
}

/* False if the square is not of that kind. */
static bool transpose_in_registers(const struct plane *p) {
    if (p->from_type != CRUX_FLOAT32 || p->to_type != CRUX_FLOAT32 || p->to_stride[0] != 1 || p->from_stride[1] != 1)
        return false;
    const int64_t a = p->from_stride[0], b = p->to_stride[1], m = p->length[0] / 8 * 8, n = p->length[1] / 8 * 8;
    for (int64_t j = 0; j < n; j += 8)
        for (int64_t i = 0; i < m; i += 8)
            transpose_8((const float *)p->from + i * a + j, a, (float *)p->to + i + j * b, b, p->adds);
    if (m < p->length[0]) {
        const struct plane edge = part_of(*p, m, 0, SQUARE, n);
        move_columns(&edge);
    }
    if (n < p->length[1]) {
        const struct plane edge = part_of(*p, 0, n, SQUARE, SQUARE);
        move_alike(&edge);
    }
    return true;
}
#else
static bool transpose_in_registers(const struct plane *p) {
    (void)p;
    return false;
}
#endif

static void move_plane(const struct plane *p, bool transposes) {
    if (p->length[0] < SHORT_ROW && p->length[1] > p->length[0]) {
        move_columns(p);
    } else if (!transposes) {
        move_rows(p);
    } else {
        for (int64_t j = 0; j < p->length[1]; j += SQUARE)
            for (int64_t i = 0; i < p->length[0]; i += SQUARE) {
                const struct plane square = part_of(*p, i, j, SQUARE, SQUARE);
                if (!transpose_in_registers(&square)) move_rows(&square);
            }
    }
}

static void make_move(const int64_t *move, crux_view from, crux_view to) {
    const int64_t *length = move + MOVE_LENGTH, *from_stride = move + MOVE_FROM_STRIDE;
    const int64_t *to_stride = move + MOVE_TO_STRIDE;
    struct plane plane = {.from_type = from.type,
                          .to_type = to.type,
                          .length = {length[0], length[1]},
                          .from_stride = {from_stride[0], from_stride[1]},
                          .to_stride = {to_stride[0], to_stride[1]},
                          .adds = move[MOVE_ADDS]};
    int64_t index[CRUX_MAX_DIMENSIONS] = {0}, from_at = move[MOVE_FROM_OFFSET], to_at = move[MOVE_TO_OFFSET];
    for (;;) {
        plane.from = (const char *)from.data + from_at * size_of(from.type);
        plane.to = (char *)to.data + to_at * size_of(to.type);
        move_plane(&plane, move[MOVE_TRANSPOSES]);
        int d = 2;
        for (; d < move[MOVE_DIMENSIONS] && ++index[d] == length[d]; d++) {
            index[d] = 0;
            from_at -= (length[d] - 1) * from_stride[d];
            to_at -= (length[d] - 1) * to_stride[d];
        }
        if (d == move[MOVE_DIMENSIONS]) return;
        from_at += from_stride[d];
        to_at += to_stride[d];
    }
}

CRUX_CPU_FUNCTION(tensor_copy_cpu) {
    const struct copy_args *args = task->args;
    const crux_view to = task->operand[0];
    bits64 zero = 0;
    for (int64_t m = 0; m < args->moves; m++) {
        const int64_t source = args->move[m][MOVE_OPERAND];
        make_move(args->move[m], source ? task->operand[source] : (crux_view){.data = &zero, .type = to.type}, to);
    }
}
