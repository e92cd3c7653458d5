/* SPDX-License-Identifier: BSD-3-Clause */
/* Densities for the engine's tests: any function of one point, run as a codelet on the cores. */
#ifndef CRUX_TESTS_GRAPHS_INFER_TOY_H
#define CRUX_TESTS_GRAPHS_INFER_TOY_H

#include "tests/runtime/world.h"

/* Returns logp, and fills the gradient. */
typedef double toy_function(int64_t d, const double *x, double *gradient);

struct toy {
    toy_function *function;
};

/* `toy` must outlive it. */
crux_density toy_density(struct toy *toy, int64_t dimension);
/* Zero everywhere, on any device: the posterior is the prior. */
crux_density flat_density(int64_t dimension);
/* A curved ridge in the first two coordinates, independent unit normals in the rest, and nothing below x0 = -1.5. */
toy_function toy_banana;

/* Runs an inference to its end. The caller destroys it. */
crux_infer *run_to_end(crux_group *group, crux_problem problem, crux_infer_options options);
bool has_warning(const crux_infer_result *result, const char *words);

#define assert_near(got, wanted, tolerance)                                                                            \
    do {                                                                                                               \
        const double near_got = (got), near_wanted = (wanted), near_tolerance = (tolerance);                           \
        if (!(fabs(near_got - near_wanted) <= near_tolerance))                                                         \
            fail_msg("%s is %.17g, not %.17g within %.3g", #got, near_got, near_wanted, near_tolerance);               \
    } while (0)

#endif
