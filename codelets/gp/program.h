/* SPDX-License-Identifier: BSD-3-Clause */
/* A covariance program as a task's argument. */
#ifndef CRUX_CODELETS_GP_PROGRAM_H
#define CRUX_CODELETS_GP_PROGRAM_H

#include "codelets/gp/table.h"

#include <crux/codelet.h>
#include <crux/gp_codelets.h>

struct gp_args {
    int ops;
    bool one_stationary; /* The program is one scaled stationary kernel. */
    bool lower, white;   /* The tile is on the diagonal; there, `white` counts. */
    double constant;     /* What is added to the diagonal. */
    double flops;        /* For one pair of rows. */
    union {              /* In the task's precision. Only the ops in use are copied. */
        double wide[GP_OP_FIELDS * CRUX_GP_MAX_OPS];
        float narrow[GP_OP_FIELDS * CRUX_GP_MAX_OPS];
    } table;
};

/* The inputs that an op reads. */
int gp_inputs_of(const crux_gp_op *op);
/* Checks a program. Otherwise records the fault, and is false. */
bool gp_require_postfix(crux_sequence *sequence, const crux_codelet *codelet, const crux_gp_program *program);
/* Checks a program, and that `features` is a tile of its features. Otherwise records the fault, and is false. */
bool gp_require_program(crux_sequence *sequence, const crux_codelet *codelet, const crux_gp_program *program,
                        crux_tile features);
/* Fills in the program, and returns the size of the arguments. */
size_t gp_pack(struct gp_args *args, const crux_gp_program *program, crux_type type);
/* Fills in the table of the inputs, and returns their number; or -1 if one names a column that x lacks. */
int64_t gp_pack_inputs(double *field, const crux_gp_program *program, int64_t columns);
/* In a device's task: the table, on the device. */
crux_view gp_upload(const crux_task *task);

/* Every kind of op, on two columns; and the features of some rows, for the codelets' examples. */
const crux_gp_program *gp_example_program(void);
crux_tile gp_example_features(crux_sequence *sequence, crux_example *example, crux_type type, int64_t rows);
crux_gp_rows gp_example_rows(crux_sequence *sequence, crux_example *example, crux_type type, int64_t rows,
                             int64_t columns);

#endif
