/* SPDX-License-Identifier: BSD-3-Clause */
/* Takes the place of the drawing in a build without Cairo. */
#include "apps/common/plot.h"

crux_status crux_plot_available(void) {
    return CRUX_FAIL(CRUX_ERR_UNAVAILABLE, "this build has no Cairo, so it draws no pictures; install libcairo2-dev, "
                                           "then configure and build Crux again");
}

crux_status crux_figure_save(crux_figure *figure, const char *path) {
    (void)figure;
    (void)path;
    return crux_plot_available();
}
