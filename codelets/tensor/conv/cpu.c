/* SPDX-License-Identifier: BSD-3-Clause */
/* The products of product.h on a core, blocked as in Goto and van de Geijn (2008). A few rows of C by one or two
 * vectors stay in registers, a panel of B in L1 and a block of A in L2. A is not packed: tables say where its rows
 * start and how far along them each step of the depth lies, so one loop serves every kernel, stride, dilation and
 * layout. */
#include "codelets/tensor/conv/product.h"
#include "codelets/tensor/conv/winograd.h"

#include <string.h>

enum { WIDE = PANEL, WIDE_ROWS = LANES == 16 ? 8 : 6, NARROW_ROWS = 8 };
enum { ROW_MULTIPLE = 24, BLOCK_ROWS = 8 * ROW_MULTIPLE, BLOCK_DEPTH = 320 };

/* GCC spills these sums if they have a type that may lie anywhere in memory. */
typedef float in_register __attribute__((vector_size(LANES * sizeof(float))));

struct block {
    const struct conv_product *product;
    const float *a, *b, *bias;
    float *c;
    int64_t rows, depth;
    bool adds;      /* C holds a sum so far. */
    int64_t step_b; /* From each step of the depth to the next, or 0 if that varies. */
    int64_t row_a[BLOCK_ROWS + NARROW_ROWS], row_c[BLOCK_ROWS + NARROW_ROWS], depth_a[BLOCK_DEPTH],
        depth_b[BLOCK_DEPTH];
};

/* Up to two vectors of columns, of one group. */
struct panel {
    const float *a, *b;
    float *c;
    int64_t columns, step, second; /* The last two are distances in b: to the next step, and to the second vector. */
    float bias[WIDE];
};

/* ---- Registers ---- */

/* The depth must not be empty. */
CRUX_INLINE void multiply_rows(const struct block *block, const struct panel *panel, int64_t m, int64_t rows,
                               int64_t vectors, float product[][WIDE]) {
    const float *row[NARROW_ROWS], *b = panel->b;
    in_register sum[NARROW_ROWS][2];
#pragma GCC unroll 8
    for (int64_t i = 0; i < rows; i++) {
        row[i] = panel->a + block->row_a[m + i];
        __asm__("" : "+r"(row[i])); /* Or the compiler takes it apart again, and adds in the loop. */
        sum[i][0] = sum[i][1] = (in_register){0};
        __builtin_prefetch(panel->c + block->row_c[m + i], 1);
    }
    const int64_t step = panel->step, second = LANES < (int)CONV_PANEL ? LANES : panel->second;
    const int64_t *k = block->depth_a, *end = k + block->depth;
    do {
        const in_register b0 = *(const lanes *)b, b1 = *(const lanes *)(b + (vectors - 1) * second);
#pragma GCC unroll 8
        for (int64_t i = 0; i < rows; i++) {
            sum[i][0] += row[i][*k] * b0;
            if (vectors > 1) sum[i][1] += row[i][*k] * b1;
        }
        b += step;
    } while (++k < end);
#pragma GCC unroll 8
    for (int64_t i = 0; i < rows; i++)
        for (int64_t v = 0; v < vectors; v++) ((lanes *)product[i])[v] = sum[i][v];
}

/* These are out of line, so that nothing competes with the sums for registers. */
static __attribute__((noinline)) void multiply_wide(const struct block *block, const struct panel *panel, int64_t m,
                                                    float product[][WIDE]) {
    multiply_rows(block, panel, m, WIDE_ROWS, 2, product);
}

static __attribute__((noinline)) void multiply_narrow(const struct block *block, const struct panel *panel, int64_t m,
                                                      float product[][WIDE]) {
    multiply_rows(block, panel, m, NARROW_ROWS, 1, product);
}

/* The epilogue, while the sums are in L1. */
CRUX_INLINE void store_row(const struct block *block, const struct panel *panel, int64_t columns, int64_t stride,
                           const float *product, float *c) {
    const float *start = block->adds ? c : panel->bias;
    int64_t n = 0;
    for (; stride == 1 && n + LANES <= columns; n += LANES)
        *(lanes *)(c + n) = *(const lanes *)(product + n) + *(const lanes *)(start + n);
    for (; n < columns; n++) c[n * stride] = product[n] + start[block->adds ? n * stride : n];
}

CRUX_INLINE void multiply_columns(const struct block *block, const struct panel *panel, int64_t columns,
                                  int64_t stride) {
    _Alignas(64) float product[NARROW_ROWS][WIDE] = {{0}};
    const int64_t rows = columns > LANES ? WIDE_ROWS : NARROW_ROWS;
    for (int64_t m = 0; m < block->rows; m += rows) {
        if (block->depth > 0) (columns > LANES ? multiply_wide : multiply_narrow)(block, panel, m, product);
        for (int64_t i = 0; i < rows && m + i < block->rows; i++)
            store_row(block, panel, columns, stride, product[i], panel->c + block->row_c[m + i]);
    }
}

static void multiply_panel(const struct block *block, const struct panel *panel) {
    const int64_t stride = block->product->column_c;
    if (stride == 1 && panel->columns == WIDE)
        multiply_columns(block, panel, WIDE, 1);
    else if (stride == 1 && panel->columns == LANES)
        multiply_columns(block, panel, LANES, 1);
    else
        multiply_columns(block, panel, panel->columns, stride);
}

/* ---- Panels ---- */

static float bias_of(const struct block *block, int64_t group, int64_t n) {
    const struct conv_product *p = block->product;
    return p->has_bias ? block->bias[p->bias + (group * p->columns + n) * p->bias_stride] : 0;
}

/* Points the panel at B if that lies as it needs, and otherwise at a copy in `room`, filled up with zeros. */
static void find_b(const struct block *block, int64_t group, int64_t n, struct panel *panel, float *room) {
    const struct conv_product *p = block->product;
    const int64_t columns = panel->columns, width = columns > LANES ? WIDE : LANES;
    const bool whole = columns == width && p->column_b == 1 && (p->panel == p->columns || p->panel == CONV_PANEL);
    const float *b = block->b + conv_column_in_b(p, group, n);
    panel->second = conv_column_in_b(p, group, n + width - LANES) - conv_column_in_b(p, group, n);
    if (whole && block->step_b > 0 && block->step_b <= 2 * (int64_t)CONV_PANEL) {
        panel->b = b + block->depth_b[0];
        panel->step = block->step_b;
        return;
    }
    if (whole) {
        for (int64_t k = 0; k < block->depth; k++) {
            *(lanes *)(room + k * width) = *(const lanes *)(b + block->depth_b[k]);
            *(lanes *)(room + (k + 1) * width - LANES) = *(const lanes *)(b + block->depth_b[k] + panel->second);
        }
    } else {
        memset(room, 0, block->depth * width * sizeof *room);
        for (int64_t j = 0; j < columns; j++) {
            const float *column = block->b + conv_column_in_b(p, group, n + j);
            for (int64_t k = 0; k < block->depth; k++) room[k * width + j] = column[block->depth_b[k]];
        }
    }
    panel->b = room;
    panel->step = width;
    panel->second = LANES;
}

static void multiply_group(const struct block *block, int64_t group) {
    const struct conv_product *p = block->product;
    _Alignas(64) float room[BLOCK_DEPTH * WIDE];
    for (int64_t n = 0; n < p->columns; n += WIDE) {
        struct panel panel = {.a = block->depth > 0 ? block->a + (p->a + group * p->group_a) : block->b,
                              .c = block->c + (p->c + group * p->group_c + n * p->column_c),
                              .columns = p->columns - n < WIDE ? p->columns - n : WIDE};
        for (int64_t j = 0; j < panel.columns && !block->adds; j++) panel.bias[j] = bias_of(block, group, n + j);
        find_b(block, group, n, &panel, room);
        multiply_panel(block, &panel);
    }
}

/* ---- Depthwise: with one column to a group, a vector holds neighbouring groups instead ---- */

static bool is_depthwise(const struct conv_product *p) {
    return p->columns == 1 && p->group_a == 1 && p->group_b == 1 && p->group_c == 1 && p->depth.count > 0;
}

static void multiply_groups(const struct block *block, int64_t group) {
    const struct conv_product *p = block->product;
    const float *a = block->a + p->a + group, *b = block->b + p->b + group;
    lanes bias = {0};
    for (int j = 0; j < LANES; j++) bias[j] = bias_of(block, group + j, 0);
    for (int64_t m = 0; m < block->rows; m += NARROW_ROWS) {
        lanes sum[NARROW_ROWS] = {{0}};
        for (int64_t k = 0; k < block->depth; k++) {
            const float *step = a + block->depth_a[k];
#pragma GCC unroll 8
            for (int i = 0; i < NARROW_ROWS; i++)
                sum[i] += *(const lanes *)(step + block->row_a[m + i]) * *(const lanes *)(b + block->depth_b[k]);
        }
#pragma GCC unroll 8
        for (int i = 0; i < NARROW_ROWS; i++) {
            lanes *c = (lanes *)(block->c + p->c + group + block->row_c[m + i]);
            if (m + i < block->rows) *c = sum[i] + (block->adds ? *c : bias);
        }
    }
}

/* ---- Blocks ---- */

/* Tabulates up to `most` steps of a nest, a run of its fastest loop at a time, and returns their number. */
static int64_t tabulate(const struct conv_nest *nest, int64_t first, int64_t most, int64_t *a, int64_t *other) {
    const int64_t count = nest->count - first < most ? nest->count - first : most;
    if (count == 0) return 0;
    const struct conv_loop fastest = nest->loop[CONV_LOOPS - 1];
    struct conv_cursor at;
    conv_seek(nest, first, &at);
    for (int64_t done = 0; done < count; conv_advance(nest, &at)) {
        const int64_t left = fastest.length - at.index[CONV_LOOPS - 1], run = left < count - done ? left : count - done;
        for (int64_t i = 0; i < run; i++, done++) {
            a[done] = at.a + i * fastest.a;
            other[done] = at.other + i * fastest.other;
        }
        at.index[CONV_LOOPS - 1] += run - 1;
        at.a = a[done - 1];
        at.other = other[done - 1];
    }
    return count;
}

static void take_rows(struct block *block, int64_t first, int64_t most) {
    const int64_t rows = block->rows = tabulate(&block->product->rows, first, most, block->row_a, block->row_c);
    /* Registers that are left over repeat the last row, and are not stored. */
    for (int64_t m = rows; m < rows + NARROW_ROWS; m++) {
        block->row_a[m] = block->row_a[rows - 1];
        block->row_c[m] = block->row_c[rows - 1];
    }
}

static void take_depth(struct block *block, int64_t first, int64_t most) {
    const int64_t *b = block->depth_b;
    block->depth = tabulate(&block->product->depth, first, most, block->depth_a, block->depth_b);
    block->adds = block->product->adds || first > 0;
    const int64_t step = block->depth > 1 ? b[1] - b[0] : 0;
    int64_t varies = 0;
    for (int64_t k = 2; k < block->depth; k++) varies |= (b[k] - b[k - 1]) ^ step;
    block->step_b = varies ? 0 : step;
}

static void multiply_block(const struct block *block) {
    const struct conv_product *p = block->product;
    int64_t group = 0;
    for (; is_depthwise(p) && group + LANES <= p->groups; group += LANES) multiply_groups(block, group);
    for (; group < p->groups; group++) multiply_group(block, group);
}

static void multiply_directly(struct block *block) {
    const struct conv_product *p = block->product;
    const int64_t down = field_ceiling(p->rows.count, BLOCK_ROWS);
    const int64_t deep = p->depth.count > 0 ? field_ceiling(p->depth.count, BLOCK_DEPTH) : 1;
    const int64_t rows = field_ceiling(p->rows.count, down * ROW_MULTIPLE) * ROW_MULTIPLE;
    const int64_t depth = field_ceiling(p->depth.count, deep);
    /* The longer index runs outermost, so that the field passes through the caches once. */
    const bool rows_outside = p->rows.count >= p->depth.count;
    int64_t last_m = -1, last_k = -1;
    for (int64_t number = 0; number < down * deep; number++) {
        const int64_t m = rows_outside ? number / deep : number % down;
        const int64_t k = rows_outside ? number % deep : number / down;
        if (m != last_m) take_rows(block, m * rows, rows);
        if (k != last_k) take_depth(block, k * depth, depth);
        last_m = m;
        last_k = k;
        multiply_block(block);
    }
}

CRUX_CPU_FUNCTION(tensor_conv_cpu) {
    const struct conv_args *args = task->args;
    struct conv_product product;
    struct block block = {.product = &product,
                          .a = task->operand[CONV_A].data,
                          .b = task->operand[CONV_B].data,
                          .bias = task->operand[CONV_BIAS].data,
                          .c = task->operand[CONV_C].data};
    for (int64_t phase = 0, phases = conv_phases(args); phase < phases; phase++) {
        product = conv_phase(args, phase);
        if (args->method == CONV_DIRECT || !multiply_by_winograd(task, &product, args->method == CONV_ANY_GRADIENT))
            multiply_directly(&block);
    }
}
