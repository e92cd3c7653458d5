/* SPDX-License-Identifier: BSD-3-Clause */
/* A libFuzzer target for the job file of crux-shard, with its model and the headers of its data. What the reader
 * accepts must be fit to be run. */
#include "apps/shard/cli/job.h"
#include "apps/shard/model/model.h"
#include "base/ascii.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *assignment;

/* Stands in for the command line: a last line of "#KEY=VALUE" is the one argument of --set. */
const char *crux_run_text_at(const crux_run *run, const char *name, int index) {
    (void)run;
    return index == 0 && strcmp(name, "set") == 0 ? assignment : NULL;
}

static void require(bool holds) {
    if (!holds) abort();
}

/* A slash may divide, but must not lead a path or a pattern out of the current folder. Nor may an escape. */
static bool stays_in_folder(const char *text) {
    for (const char *slash = strchr(text, '/'); slash; slash = strchr(slash + 1, '/'))
        if (slash == text || !(crux_is_letter(slash[-1]) || crux_is_digit(slash[-1]))) return false;
    return !strchr(text, '\\');
}

/* Each slot is written once, and before it is read. */
static void check_program(const struct shard_program *program) {
    int written = program->inputs;
    for (int i = 0; i < program->count; i++) {
        const struct shard_instruction *instruction = &program->instruction[i];
        for (int k = 0; k < instruction->operands; k++) require(instruction->operand[k].slot < written);
        require(instruction->first_result >= written && instruction->results <= SHARD_MOST_OPERANDS);
        written = instruction->first_result + instruction->results;
        if (instruction->body) check_program(instruction->body);
    }
    require(written <= program->slots && program->output < written);
}

static void check_data(const struct job_data *data) {
    for (int s = 0; s < data->sources; s++) {
        const crux_shape shape = job_batch_shape(&data->source[s], data->samples - 1, 1);
        require(shape.dimensions <= CRUX_MAX_DIMENSIONS && job_shape_size(&shape) > 0);
    }
}

static void read_job(const char *text, enum job_purpose purpose) {
    FILE *file = fopen("job.yaml", "w");
    require(file && fputs(text, file) >= 0 && fclose(file) == 0);
    const char *last_line = strrchr(text, '\n');
    assignment = last_line && last_line[1] == '#' ? last_line + 2 : NULL;
    struct job job;
    if (job_read(&job, &(crux_run){0}, "job.yaml", purpose) == CRUX_OK) {
        check_program(job.model->program);
        crux_shard_model_hash(job.model);
        check_data(&job.data);
        check_data(&job.validation);
    }
    job_free(&job);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    char *text = strndup((const char *)bytes, size);
    if (stays_in_folder(text)) read_job(text, size % 2 ? JOB_AS_WRITTEN : JOB_INFER);
    free(text);
    return 0;
}
