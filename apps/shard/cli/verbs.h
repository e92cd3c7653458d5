/* SPDX-License-Identifier: BSD-3-Clause */
/* The verbs of crux-shard, and what they share. */
#ifndef CRUX_SHARD_CLI_VERBS_H
#define CRUX_SHARD_CLI_VERBS_H

#include "apps/shard/cli/engine.h"

extern const crux_verb job_infer_verb, job_grad_verb, job_train_verb, job_plan_verb, job_demo_verb;

#define JOB_WEIGHTS_FILE "weights.safetensors"
#define JOB_LOG_FILE "log.csv"
#define JOB_LOSS_PICTURE "loss.png"

/* The work of a verb, on an engine that has its job and layout, and that the caller stops. */
typedef crux_status job_work(crux_run *run, struct job_engine *engine);
job_work job_infer, job_train;

/* Collective. Reads a job, claims the run's folder for the `results` unless that is NULL, starts the run, and works. */
crux_status job_run(crux_run *run, const char *path, enum job_purpose purpose, const char *const *results,
                    job_work *work);

typedef crux_status job_chore(void *data);
/* Collective. The mean of the samples' losses, in evaluation mode. The chore is done after each batch. */
crux_status job_validate(crux_run *run, struct job_engine *engine, job_chore *chore, void *data, double *loss);

#endif
