/* SPDX-License-Identifier: BSD-3-Clause */
/* Reading pictures back. With CRUX_KEEP_PICTURES=FOLDER they are written there, to be looked at. */
#ifndef CRUX_TESTS_COMMON_PICTURE_H
#define CRUX_TESTS_COMMON_PICTURE_H

#include "apps/common/plot/draw.h"
#include "tests/common/support.h"

#include <math.h>

/** Valid until the next call. */
static inline const char *picture_path(const char *name, int number) {
    static char path[4096];
    const char *keep = getenv("CRUX_KEEP_PICTURES");
    snprintf(path, sizeof path, "%s/%s%d.png", keep ? keep : ".", name, number);
    return path;
}

static inline cairo_surface_t *read_picture(const char *path) {
    cairo_surface_t *picture = cairo_image_surface_create_from_png(path);
    assert_int_equal(cairo_surface_status(picture), CAIRO_STATUS_SUCCESS);
    return picture;
}

static inline crux_rgb pixel_of(cairo_surface_t *picture, int64_t row, int64_t column) {
    const unsigned char *bytes = cairo_image_surface_get_data(picture) + row * cairo_image_surface_get_stride(picture);
    const uint32_t pixel = ((const uint32_t *)bytes)[column];
    return (crux_rgb){(pixel >> 16 & 255) / 255.0, (pixel >> 8 & 255) / 255.0, (pixel & 255) / 255.0};
}

static inline crux_rgb color_at(cairo_surface_t *picture, const crux_panel *panel, double x, double y) {
    return pixel_of(picture, (int64_t)crux_pixel_y(panel, y), (int64_t)crux_pixel_x(panel, x));
}

static inline bool is_near(crux_rgb a, crux_rgb b) {
    return fabs(a.r - b.r) + fabs(a.g - b.g) + fabs(a.b - b.b) < 0.25;
}

/** Of the pixels in every third row. */
static inline double share_of_color(const char *path, crux_color color) {
    cairo_surface_t *picture = read_picture(path);
    const int rows = cairo_image_surface_get_height(picture), columns = cairo_image_surface_get_width(picture);
    const crux_rgb wanted = crux_color_rgb(color);
    double count = 0;
    for (int row = 0; row < rows; row += 3)
        for (int column = 0; column < columns; column++) count += is_near(pixel_of(picture, row, column), wanted);
    cairo_surface_destroy(picture);
    return 3 * count / rows / columns;
}

#endif
