/* SPDX-License-Identifier: BSD-3-Clause */
/* crux-shard: neural networks on fields that are cut across ranks. It computes through <crux/shard.h>. */
#include "apps/shard/cli/verbs.h"

static const crux_verb *const verbs[] = {&job_infer_verb, &job_grad_verb, &job_train_verb,
                                         &job_plan_verb,  &job_demo_verb, NULL};

static const crux_app app = {.name = "crux-shard",
                             .summary =
                                 "neural networks on fields too large for one device: PyTorch's answers, on any mesh",
                             .examples = "crux-shard demo -o demo\n"
                                         "crux-shard plan demo/infer.yaml --mesh domain=2x2\n"
                                         "mpirun -np 4 crux-shard infer demo/infer.yaml --mesh domain=2x2 -o out",
                             .verbs = verbs};

int main(int argc, char **argv) { return crux_app_main(&app, argc, argv); }
