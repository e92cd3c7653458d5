/* SPDX-License-Identifier: BSD-3-Clause */
/* Checking and packing covariance programs. */
#include "codelets/gp/program.h"

#include <crux/launch.h>

static bool is_leaf(const crux_gp_op *op) { return op->kind < CRUX_GP_SUM; }
int gp_inputs_of(const crux_gp_op *op) { return is_leaf(op) && op->kind > CRUX_GP_WHITE ? op->inputs : 0; }
static int features_of(const crux_gp_op *op) {
    return gp_inputs_of(op) * (op->kind == CRUX_GP_PERIODIC ? GP_PERIODIC_FEATURES : 1);
}

int64_t crux_gp_feature_count(const crux_gp_program *program) {
    int64_t count = 0;
    for (int o = 0; o < program->ops; o++) count += features_of(&program->op[o]);
    return count > 0 ? count : 1;
}

static bool is_postfix(const crux_gp_program *program) {
    if (program->ops < 1 || program->ops > CRUX_GP_MAX_OPS) return false;
    int stack[CRUX_GP_MAX_OPS], depth = 0;
    for (int o = 0; o < program->ops; o++) {
        const crux_gp_op *op = &program->op[o];
        if ((unsigned)op->kind > CRUX_GP_PRODUCT) return false;
        if (is_leaf(op) && op->kind > CRUX_GP_WHITE &&
            (op->inputs < 1 || op->first_input < 0 || op->first_input > program->inputs - op->inputs))
            return false;
        if (!is_leaf(op)) {
            if (depth < 2 || stack[depth - 2] != op->left) return false;
            depth -= 2;
        }
        stack[depth++] = o;
    }
    return depth == 1;
}

bool gp_require_postfix(crux_sequence *sequence, const crux_codelet *codelet, const crux_gp_program *program) {
    return crux_require(sequence, codelet, is_postfix(program), "the program is not a whole postfix expression");
}

bool gp_require_program(crux_sequence *sequence, const crux_codelet *codelet, const crux_gp_program *program,
                        crux_tile features) {
    return gp_require_postfix(sequence, codelet, program) &&
           crux_require(sequence, codelet,
                        crux_tile_is_real(features) && crux_tile_columns(features) == crux_gp_feature_count(program),
                        "the features must be real, with crux_gp_feature_count() columns");
}

size_t gp_pack(struct gp_args *args, const crux_gp_program *program, crux_type type) {
    args->ops = program->ops;
    args->one_stationary = program->ops == 1 && program->op[0].kind >= CRUX_GP_RBF && program->op[0].kind <= CRUX_GP_RQ;
    args->flops = 0;
    for (int o = 0, feature = 0; o < program->ops; o++) {
        const crux_gp_op *op = &program->op[o];
        const double field[GP_OP_FIELDS] = {[GP_OP_KIND] = op->kind,
                                            [GP_OP_LEFT] = is_leaf(op) ? 0 : op->left,
                                            [GP_OP_FEATURE] = feature,
                                            [GP_OP_INPUTS] = gp_inputs_of(op),
                                            [GP_OP_SLOT] = crux_gp_slot_length(program, op->first_input),
                                            [GP_OP_COEFFICIENT] = op->coefficient,
                                            [GP_OP_ALPHA] = op->alpha};
        for (int f = 0; f < GP_OP_FIELDS; f++)
            if (type == CRUX_FLOAT64)
                args->table.wide[o * GP_OP_FIELDS + f] = field[f];
            else
                args->table.narrow[o * GP_OP_FIELDS + f] = (float)field[f];
        feature += features_of(op);
        args->flops += gp_inputs_of(op) ? 40 + 3 * gp_inputs_of(op) : 1;
    }
    return offsetof(struct gp_args, table) + crux_type_size(type) * GP_OP_FIELDS * program->ops;
}

crux_view gp_upload(const crux_task *task) {
    const struct gp_args *args = task->args;
    return crux_upload(task, task->type, &args->table, (int64_t)GP_OP_FIELDS * args->ops);
}

const crux_gp_program *gp_example_program(void) {
    static crux_gp_input input[] = {{0, 0.1, 0.7, 0}, {1, 0, 1.3, 0}, {0, 0, 0.9, 0.8}, {1, 0, 0.5, 0},
                                    {0, 0, 0.6, 0},   {1, 0, 0.4, 0}, {0, 0, 1.1, 0},   {1, -0.2, 2, 0}};
    static crux_gp_op op[] = {
        {CRUX_GP_RBF, 0, 0, 2, 1.5, 0},      {CRUX_GP_PERIODIC, 0, 2, 1, 1, 0},   {CRUX_GP_PRODUCT, 0, 0, 0, 0, 0},
        {CRUX_GP_MATERN12, 0, 3, 1, 0.3, 0}, {CRUX_GP_SUM, 2, 0, 0, 0, 0},        {CRUX_GP_MATERN32, 0, 4, 1, 0.4, 0},
        {CRUX_GP_MATERN52, 0, 5, 1, 0.5, 0}, {CRUX_GP_CONSTANT, 0, 0, 0, 0.2, 0}, {CRUX_GP_SUM, 6, 0, 0, 0, 0},
        {CRUX_GP_PRODUCT, 5, 0, 0, 0, 0},    {CRUX_GP_SUM, 4, 0, 0, 0, 0},        {CRUX_GP_RQ, 0, 6, 1, 0.6, 0.8},
        {CRUX_GP_SUM, 10, 0, 0, 0, 0},       {CRUX_GP_LINEAR, 0, 7, 1, 0.7, 0},   {CRUX_GP_SUM, 12, 0, 0, 0, 0},
        {CRUX_GP_WHITE, 0, 0, 0, 0.1, 0},    {CRUX_GP_SUM, 14, 0, 0, 0, 0}};
    static const crux_gp_program program = {CRUX_LEN(op), CRUX_LEN(input), op, input};
    return &program;
}

crux_tile gp_example_features(crux_sequence *sequence, crux_example *example, crux_type type, int64_t rows) {
    const crux_gp_program *program = gp_example_program();
    const crux_tile x = crux_example_tile(example, CRUX_FLOAT64, rows, 2, 0);
    const crux_tile features = crux_example_tile(example, type, rows, crux_gp_feature_count(program), 0);
    crux_submit_gp_features(sequence, program, x, features);
    return features;
}

crux_gp_rows gp_example_rows(crux_sequence *sequence, crux_example *example, crux_type type, int64_t rows,
                             int64_t columns) {
    crux_gp_rows made = {.features = gp_example_features(sequence, example, type, rows)};
    made.u = crux_example_tile(example, type, rows, columns, 0);
    made.v = crux_example_tile(example, type, rows, columns, 0);
    return made;
}
