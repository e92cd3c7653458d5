/* SPDX-License-Identifier: BSD-3-Clause */
/* The picture of a prediction. A column with one value throughout gets no axis, so a grid can cut a slice. */
#include "apps/gp/cli/drawing.h"
#include "apps/gp/cli/pictures.h"

/* Returns how many columns vary, and the first two of them. */
static int find_varying(const gp_rows *rows, int varying[2]) {
    int count = 0;
    for (int k = 0; k < rows->columns; k++) {
        gp_axis range = GP_NO_RANGE;
        gp_widen(&range, rows, k);
        if (range.low == range.high) continue;
        if (count < 2) varying[count] = k;
        count++;
    }
    return count;
}

/* Rows among the data are a close-up, which shows only its own data. Rows beyond them are a forecast, which shows all.
 */
static gp_axis range_of_data(const gp_rows *train, const gp_rows *rows) {
    gp_axis data = GP_NO_RANGE, predicted = GP_NO_RANGE;
    gp_widen(&data, train, 0);
    gp_widen(&predicted, rows, 0);
    return predicted.low >= data.low && predicted.high <= data.high ? predicted : data;
}

static void draw_curve(gp_drawing *d, const gp_rows *train, const gp_rows *rows, int k, const gp_prediction *p) {
    crux_panel *panel =
        crux_figure_panel(d->figure, &(crux_panel_options){.x = gp_x_axis(d, k), .y = gp_y_axis(d, "")});
    if (rows->columns == 1) /* The data do not lie in a slice. */
        gp_draw_data(d, panel, train, 0, range_of_data(train, rows),
                     &(crux_style){.label = "data", .color = CRUX_COLOR_BLACK});
    gp_draw_curve(d, panel, rows, k, p);
}

static void draw_maps(gp_drawing *d, const gp_rows *rows, const int k[2], const gp_prediction *p) {
    crux_panel_options options = {
        .title = "mean", .x = gp_x_axis(d, k[0]), .y = gp_x_axis(d, k[1]), .color = gp_y_axis(d, "")};
    gp_draw_map(d, crux_figure_panel(d->figure, &options), rows, k[0], k[1], p->centre);
    if (!p->sd) return;
    options.column = 1;
    options.title = "its standard deviation";
    options.color = gp_difference_axis(d, "sd");
    gp_draw_map(d, crux_figure_panel(d->figure, &options), rows, k[0], k[1], p->sd);
}

static void draw_rows(gp_drawing *d, const gp_rows *rows, const gp_prediction *p) {
    crux_panel *panel = crux_figure_panel(d->figure, &(crux_panel_options){.x.label = "row", .y = gp_y_axis(d, "")});
    for (int64_t i = 0; i < rows->count; i++) d->x[i] = (double)(rows->source ? rows->source[i] : i) + 1;
    if (p->lower) { /* The bars have a layer of their own, since under `transform: log` the mean is off their middle. */
        for (int64_t i = 0; i < rows->count; i++) {
            d->y[i] = (p->upper[i] + p->lower[i]) / 2;
            d->u[i] = (p->upper[i] - p->lower[i]) / 2;
        }
        crux_plot_points(panel, rows->count, d->x, d->y, d->u, NULL, &(crux_style){.size = 0.01});
    }
    crux_plot_points(panel, rows->count, d->x, p->centre, NULL, NULL,
                     &(crux_style){.label = p->lower ? "mean and 95% interval" : "mean"});
}

crux_status gp_draw_prediction(const gp_model *model, const gp_rows *rows, const gp_prediction *prediction,
                               const char *path) {
    const gp_rows train = gp_training_rows(model);
    int varying[2] = {0};
    const int count = find_varying(rows, varying);
    const int width = count != 2 ? 900 : prediction->sd ? 1150 : 620;
    gp_drawing d;
    CRUX_TRY(gp_drawing_begin(&d, &model->columns, train.count + rows->count, width, 500));
    if (count == 1)
        draw_curve(&d, &train, rows, varying[0], prediction);
    else if (count == 2)
        draw_maps(&d, rows, varying, prediction);
    else
        draw_rows(&d, rows, prediction);
    return gp_drawing_finish(&d, path);
}
