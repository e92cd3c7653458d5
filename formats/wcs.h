/* SPDX-License-Identifier: BSD-3-Clause */
/* Where an image lies on the sky: the part of the FITS World Coordinate System that cut-outs need.
 *
 * Greisen and Calabretta 2002 (the matrix), Calabretta and Greisen 2002 (TAN), Shupe et al. 2005 (SIP). A pixel is
 * (column, row), and the centre of the first is (0, 0). */
#ifndef CRUX_FORMATS_WCS_H
#define CRUX_FORMATS_WCS_H

#include <crux/status.h>
#include <stdbool.h>

#define CRUX_WCS_MAX_ORDER 9
#define CRUX_WCS_TEXT_SIZE 72

typedef enum crux_wcs_kind {
    CRUX_WCS_NONE = 0,
    CRUX_WCS_OFFSETS, /**< The matrix alone is known. */
    CRUX_WCS_TAN      /**< So is the place on the sky. */
} crux_wcs_kind;

typedef struct crux_wcs {
    crux_wcs_kind kind;
    double matrix[2][2];            /**< Arcsec east and north, per column and per row. */
    double reference[2];            /**< The pixel that lies at `ra`, `dec`, or at offset 0. */
    double ra, dec;                 /**< Degrees. */
    char frame[CRUX_WCS_TEXT_SIZE]; /**< RADESYS, or "". */
    double equinox;                 /**< Or 0. */
    int order;                      /**< Of the SIP polynomials; 0 without them. */
    /** sip[axis][p][q] multiplies u^p v^q, where (u, v) is the pixel less `reference`. */
    double sip[2][CRUX_WCS_MAX_ORDER + 1][CRUX_WCS_MAX_ORDER + 1];
    char lack[160]; /**< Why the header is not CRUX_WCS_TAN, for messages. */
} crux_wcs;

/** Gives the value of a header's keyword as text, without quotes, or false if there is none. */
typedef bool crux_wcs_lookup(void *data, const char *key, char value[CRUX_WCS_TEXT_SIZE]);
/** Takes what it can from a header; `kind` and `lack` tell how much that is. */
void crux_wcs_read(crux_wcs *wcs, crux_wcs_lookup *lookup, void *data);

/** The pixel at a place on the sky, in degrees. */
crux_status crux_wcs_pixel(const crux_wcs *wcs, double ra, double dec, double pixel[2]);
/** By what fraction, at most, the SIP polynomials stretch or turn the pixels around `pixel`. */
double crux_wcs_distortion(const crux_wcs *wcs, const double pixel[2]);

#endif
