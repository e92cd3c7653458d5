/* SPDX-License-Identifier: BSD-3-Clause */
/* The features of a tile of rows. The arguments are doubles: the number of inputs, then their table. */
#include "codelets/gp/program.h"

#include <crux/launch.h>
#include <stdlib.h>

CRUX_CPU_DECLARE(gp_features_cpu);

static void run_on_device(const crux_task *task) {
    const double *args = task->args;
    const int64_t inputs = (int64_t)args[0];
    const crux_view x = task->operand[0], table = crux_upload(task, CRUX_FLOAT64, args + 1, GP_INPUT_FIELDS * inputs);
    crux_launch(
        task, "features", crux_groups(x.rows * inputs), 1,
        CRUX_ARGS(CRUX_INT(x.rows), CRUX_INT(inputs), CRUX_VIEW(table), CRUX_VIEW(x), CRUX_VIEW(task->operand[1])));
}

static void submit_example(crux_sequence *sequence, crux_example *example, crux_type type) {
    gp_example_features(sequence, example, type, 300);
}

const crux_codelet gp_features_codelet = {
    .name = "gp_features",
    .cpu = CRUX_CPU_TABLE(gp_features_cpu),
    .device = run_on_device,
    .kernels = &CRUX_KERNELS,
    .example = submit_example,
};

int64_t gp_pack_inputs(double *field, const crux_gp_program *program, int64_t columns) {
    int64_t count = 0;
    for (int o = 0, feature = 0; o < program->ops; o++) {
        const crux_gp_op *op = &program->op[o];
        for (int k = 0; k < gp_inputs_of(op); k++, field += GP_INPUT_FIELDS) {
            const crux_gp_input *input = &program->input[op->first_input + k];
            if (input->column < 0 || input->column >= columns) return -1;
            field[GP_INPUT_COLUMN] = input->column;
            field[GP_INPUT_FEATURE] = feature;
            field[GP_INPUT_ORIGIN] = input->origin;
            field[GP_INPUT_LENGTH] = input->length;
            field[GP_INPUT_PERIOD] = op->kind == CRUX_GP_PERIODIC ? input->period : 0;
            feature += op->kind == CRUX_GP_PERIODIC ? GP_PERIODIC_FEATURES : 1;
            count++;
        }
    }
    return count;
}

void crux_submit_gp_features(crux_sequence *sequence, const crux_gp_program *program, crux_tile x, crux_tile features) {
    const crux_codelet *codelet = &gp_features_codelet;
    const int64_t rows = crux_tile_rows(features), count = crux_tile_columns(features);
    if (!gp_require_program(sequence, codelet, program, features)) return;
    double *args = calloc(1 + GP_INPUT_FIELDS * count, sizeof *args);
    if (!args) {
        crux_sequence_fail(sequence, CRUX_ERR_MEMORY, "out of memory");
        return;
    }
    args[0] = (double)gp_pack_inputs(args + 1, program, crux_tile_columns(x));
    if (crux_require(sequence, codelet, crux_tile_is(x, CRUX_FLOAT64, rows, crux_tile_columns(x)) && args[0] >= 0,
                     "x must be float64, with the features' rows and the program's columns"))
        crux_submit(sequence,
                    &(crux_call){codelet, crux_tile_type(features), args,
                                 (1 + GP_INPUT_FIELDS * (size_t)args[0]) * sizeof *args,
                                 CRUX_OPERANDS({x, CRUX_READ}, {features, CRUX_WRITE}), 20.0 * (double)(rows * count)});
    free(args);
}
