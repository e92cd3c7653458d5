/* SPDX-License-Identifier: BSD-3-Clause */
/* Writing outputs. The files get their names when the run has succeeded, so ranks write straight into them. */
#include "apps/shard/cli/write.h"

#include "apps/shard/cli/convert.h"
#include "base/path.h"
#include "base/size.h"
#include "formats/npy.h"
#include "formats/output.h"
#include "formats/runs.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* ---- One file ---- */

static crux_status write_failure(const struct job_file *file) {
    return CRUX_FAIL(CRUX_ERR_IO, "cannot write %s: %s%s", file->path, strerror(errno),
                     errno == ENOENT ? "; all ranks need the same file system" : "");
}

static crux_status close_file(struct job_file *file) {
    if (file->descriptor < 0) return CRUX_OK;
    crux_status status = fsync(file->descriptor) == 0 ? CRUX_OK : write_failure(file);
    if (close(file->descriptor) != 0 && status == CRUX_OK) status = write_failure(file);
    file->descriptor = -1;
    return status;
}

/* The file's shape leaves out the first `dropped` dimensions. */
static crux_status open_file(const struct job_writer *writer, struct job_file *file, int dropped) {
    char header[CRUX_NPY_HEADER_SIZE];
    const size_t size = crux_npy_format_dtype_header(header, writer->dtype, file->shape.dimensions - dropped,
                                                     file->shape.length + dropped);
    file->start = (int64_t)size;
    file->descriptor = crux_open_part(file->path, O_CREAT, crux_group_size(writer->run->group));
    if (file->descriptor < 0) return write_failure(file);
    if (!dropped && writer->run->rank != 0) return CRUX_OK; /* A sample's file gets it from all who write there. */
    return crux_write_at(file->descriptor, 0, header, size) ? CRUX_OK : write_failure(file);
}

static size_t stem_length(const char *name) {
    return strlen(name) - (crux_path_has_extension(name, ".npy") ? strlen(".npy") : 0);
}

static crux_status turn_to_sample(struct job_writer *writer, int64_t sample) {
    if (writer->one.descriptor >= 0 && writer->sample == sample) return CRUX_OK;
    CRUX_TRY(close_file(&writer->one));
    const char *name = crux_path_name(writer->named->array[sample].path);
    snprintf(writer->one.path, PATH_MAX, "%s/%.*s.npy", writer->folder, (int)stem_length(name), name);
    writer->sample = sample;
    return open_file(writer, &writer->one, 1);
}

/* ---- Boxes ---- */

struct placing {
    struct job_writer *writer;
    int64_t first, step;
    crux_type type;
    const struct job_file *file; /* With `bytes`, of the box being written. */
    const char *bytes;
};

static crux_status write_run(void *data, const crux_box_run *run) {
    const struct placing *p = data;
    const int64_t size = crux_dtype_size(p->writer->dtype);
    return crux_write_at(p->file->descriptor, p->file->start + run->in_array * size, p->bytes + run->in_box * size,
                         (size_t)(run->length * size))
               ? CRUX_OK
               : write_failure(p->file);
}

static crux_status write_box(struct placing *p, const struct job_file *file, const crux_extent *box,
                             const char *bytes) {
    p->file = file;
    p->bytes = bytes;
    return crux_for_dense_runs(file->shape.length, box, write_run, p);
}

static crux_status write_stored(struct placing *p, crux_extent box, const char *bytes) {
    struct job_writer *writer = p->writer;
    for (int d = writer->steps ? box.dimensions++ : 0; d > 0; d--) {
        box.from[d] = d == 1 ? p->step : box.from[d - 1];
        box.to[d] = d == 1 ? p->step + 1 : box.to[d - 1];
    }
    const int64_t first = box.from[0] += p->first, end = box.to[0] += p->first;
    if (writer->joined) CRUX_TRY(write_box(p, &writer->all, &box, bytes));
    box.from[0] = 0;
    box.to[0] = 1;
    for (int64_t sample = first; writer->named && sample < end; sample++) {
        CRUX_TRY(turn_to_sample(writer, sample));
        CRUX_TRY(write_box(p, &writer->one, &box,
                           bytes + (sample - first) * crux_extent_size(&box) * crux_dtype_size(writer->dtype)));
    }
    return CRUX_OK;
}

static int64_t count_unfinite(const float *values, int64_t count) {
    int64_t found = 0;
    for (int64_t i = 0; i < count; i++) found += !isfinite(values[i]);
    return found;
}

static crux_status write_tile(void *data, const crux_extent *box, void *values) {
    struct placing *p = data;
    const crux_dtype dtype = p->writer->dtype;
    if (p->type == CRUX_FLOAT32) p->writer->unfinite += count_unfinite(values, crux_extent_size(box));
    if (dtype == crux_dtype_of(p->type)) return write_stored(p, *box, values);
    char *stored = crux_allocate(crux_extent_size(box), (size_t)crux_dtype_size(dtype));
    if (!stored) return CRUX_ERR_MEMORY;
    job_convert(dtype, stored, p->type, values, crux_extent_size(box));
    const crux_status status = write_stored(p, *box, stored);
    free(stored);
    return status;
}

/* ---- Batches ---- */

/* Of a file with the outputs of `samples` samples. An output that does not count the samples stays as it is. */
static crux_shape file_shape(const struct job_writer *writer, const struct job_batch *batch, crux_shape shape,
                             int64_t samples) {
    if (shape.length[0] == batch->count) shape.length[0] = samples;
    for (int d = writer->steps ? shape.dimensions++ : 0; d > 0; d--)
        shape.length[d] = d == 1 ? writer->steps : shape.length[d - 1];
    return shape;
}

/* Where the data decide a shape, it may turn out to differ between the samples. */
static bool check_joined(struct job_writer *writer, const struct job_batch *batch, crux_tensor *output,
                         const crux_shape *shape) {
    if (!writer->joined || job_same_shape(shape, &writer->all.shape)) return true;
    if (!writer->named) {
        crux_mesh_fail(crux_tensor_mesh(output), CRUX_ERR_INPUT,
                       "the output for sample %" PRId64 " has the shape %s, which does not fit an array of "
                       "shape %s; give the inputs as `files`, for a file to a sample",
                       batch->first, JOB_SHAPE(crux_tensor_shape(output)), JOB_SHAPE(&writer->all.shape));
        return false;
    }
    writer->joined = false;
    if (writer->run->rank == 0) unlink(writer->all.path);
    return true;
}

void job_writer_put(struct job_writer *writer, const struct job_batch *batch, int64_t step, crux_tensor *output) {
    if (!output) return;
    const crux_shape all = file_shape(writer, batch, *crux_tensor_shape(output), writer->samples);
    crux_status status = CRUX_OK;
    if (batch->first == 0 && step == 0) {
        writer->all.shape = all;
        if (writer->joined) status = open_file(writer, &writer->all, 0);
    }
    if (!check_joined(writer, batch, output, &all)) return;
    writer->one.shape = file_shape(writer, batch, *crux_tensor_shape(output), 1);
    const bool makes_empty_files = writer->named && writer->run->rank == 0 && job_shape_size(&all) == 0;
    for (int64_t b = 0; makes_empty_files && b < batch->count && status == CRUX_OK; b++)
        status = turn_to_sample(writer, batch->first + b);
    if (status != CRUX_OK)
        crux_sequence_fail(crux_mesh_sequence(crux_tensor_mesh(output)), status, "%s", crux_error_message());
    crux_tensor_consume(output, true, write_tile,
                        &(struct placing){writer, batch->first, step, .type = crux_tensor_type(output)});
}

/* ---- The writer ---- */

static int by_stem(const void *a, const void *b) {
    const char *x = crux_path_name(*(char *const *)a), *y = crux_path_name(*(char *const *)b);
    const size_t m = stem_length(x), n = stem_length(y);
    return m != n ? (m > n) - (m < n) : strncmp(x, y, m);
}

static crux_status check_stems(const struct job_source *source) {
    char **path = (char **)crux_allocate(source->arrays, sizeof *path);
    if (!path) return CRUX_ERR_MEMORY;
    for (int64_t i = 0; i < source->arrays; i++) path[i] = source->array[i].path;
    qsort((void *)path, (size_t)source->arrays, sizeof *path, by_stem);
    crux_status status = CRUX_OK;
    for (int64_t i = 1; i < source->arrays && status == CRUX_OK; i++)
        if (by_stem((void *)&path[i - 1], (void *)&path[i]) == 0)
            status = CRUX_YAML_FAIL(source->node, "the outputs of %s and %s would have the same name; rename one",
                                    path[i - 1], path[i]);
    free((void *)path);
    return status;
}

crux_status job_writer_open(struct job_writer *writer, crux_run *run, const struct job *job) {
    const bool infers = job->purpose == JOB_INFER;
    *writer = (struct job_writer){.run = run,
                                  .folder = crux_run_new_file(run, JOB_OUTPUT_FOLDER),
                                  .dtype = job->output_dtype,
                                  .samples = job->data.samples,
                                  .steps = infers ? job->rollout.steps : 0,
                                  .named = infers ? job->data.named : NULL,
                                  .all.descriptor = -1,
                                  .one.descriptor = -1};
    writer->joined = !(writer->named && job->data.uneven);
    snprintf(writer->all.path, PATH_MAX, "%s", crux_run_new_file(run, JOB_OUTPUT_FILE));
    if (!writer->named) return CRUX_OK;
    crux_status status = run->rank == 0 ? check_stems(writer->named) : CRUX_OK;
    if (status == CRUX_OK && (run->rank == 0 || run->dry_ranks)) status = crux_make_folder(writer->folder);
    return crux_run_agree(run, status);
}

crux_status job_writer_close(struct job_writer *writer, crux_status status) {
    if (status == CRUX_OK) {
        status = close_file(&writer->all);
        status = crux_run_agree(writer->run, status == CRUX_OK ? close_file(&writer->one) : status);
        double unfinite = (double)writer->unfinite;
        crux_group_sum(writer->run->group, &unfinite, 1);
        if (unfinite > 0)
            crux_run_warn(writer->run,
                          "NaN or infinity in %.0f of the output's values; check the weights and the scale of the data",
                          unfinite);
    }
    if (writer->all.descriptor >= 0) close(writer->all.descriptor);
    if (writer->one.descriptor >= 0) close(writer->one.descriptor);
    return status;
}
