/* SPDX-License-Identifier: BSD-3-Clause */
/* The colours of series, and colour maps. A map joins a few points by straight lines in Oklab (Ottosson 2020), where
 * equal distances look alike; their lightness is evenly spaced, so a map also reads in grey. */
#include "apps/common/plot/figure.h"

#include <math.h>

static const unsigned palette[] = {
    [CRUX_COLOR_BLUE] = 0x1f66b0,   [CRUX_COLOR_ORANGE] = 0xe0701a, [CRUX_COLOR_GREEN] = 0x15946c,
    [CRUX_COLOR_PURPLE] = 0x8a55b5, [CRUX_COLOR_GOLD] = 0xd4a810,   [CRUX_COLOR_CYAN] = 0x4ab3dc,
    [CRUX_COLOR_RED] = 0xc22f3d,    [CRUX_COLOR_BROWN] = 0x80583a,  [CRUX_COLOR_BLACK] = 0x1c1c1c,
    [CRUX_COLOR_GREY] = 0x808080,   [CRUX_COLOR_WHITE] = 0xffffff,  [CRUX_COLOR_LIME] = 0x70e060};

enum { STOPS = 5 };

static const struct stop {
    double lightness, a, b;
} maps[][STOPS] = {
    [CRUX_COLORMAP_SEQUENTIAL] = {{0.26, 0.045, -0.085},
                                  {0.43, -0.02, -0.115},
                                  {0.60, -0.09, -0.035},
                                  {0.77, -0.12, 0.09},
                                  {0.94, -0.035, 0.15}},
    [CRUX_COLORMAP_DIVERGING] =
        {{0.38, -0.02, -0.13}, {0.68, -0.045, -0.10}, {0.98, 0, 0}, {0.68, 0.11, 0.09}, {0.38, 0.13, 0.05}},
    [CRUX_COLORMAP_HEAT] = {
        {0.10, 0.005, -0.03}, {0.34, 0.085, -0.11}, {0.56, 0.175, 0.035}, {0.77, 0.075, 0.135}, {0.98, -0.015, 0.07}}};

crux_rgb crux_color_rgb(crux_color color) {
    const unsigned code = palette[(unsigned)color % CRUX_LEN(palette)];
    return (crux_rgb){(code >> 16) / 255.0, (code >> 8 & 255) / 255.0, (code & 255) / 255.0};
}

static double srgb_from_linear(double light) {
    light = fmin(fmax(light, 0), 1);
    return light <= 0.0031308 ? 12.92 * light : 1.055 * pow(light, 1 / 2.4) - 0.055;
}

static crux_rgb rgb_from_oklab(struct stop c) {
    const double l = pow(c.lightness + 0.3963377774 * c.a + 0.2158037573 * c.b, 3);
    const double m = pow(c.lightness - 0.1055613458 * c.a - 0.0638541728 * c.b, 3);
    const double s = pow(c.lightness - 0.0894841775 * c.a - 1.2914855480 * c.b, 3);
    return (crux_rgb){srgb_from_linear(4.0767416621 * l - 3.3077115913 * m + 0.2309699292 * s),
                      srgb_from_linear(-1.2684380046 * l + 2.6097574011 * m - 0.3413193965 * s),
                      srgb_from_linear(-0.0041960863 * l - 0.7034186147 * m + 1.7076147010 * s)};
}

crux_rgb crux_colormap_rgb(crux_colormap map, double place) {
    const double at = fmin(fmax(place, 0), 1) * (STOPS - 1);
    const int i = (int)fmin(at, STOPS - 2);
    const struct stop from = maps[map][i], to = maps[map][i + 1];
    const double t = at - i;
    return rgb_from_oklab((struct stop){from.lightness + t * (to.lightness - from.lightness),
                                        from.a + t * (to.a - from.a), from.b + t * (to.b - from.b)});
}
