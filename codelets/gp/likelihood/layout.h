/* SPDX-License-Identifier: BSD-3-Clause */
/* The tables of `gp_likelihood`. Its numbers are the program's ops, then its inputs (table.h), then the noise. */
#ifndef CRUX_CODELETS_GP_LIKELIHOOD_LAYOUT_H
#define CRUX_CODELETS_GP_LIKELIHOOD_LAYOUT_H

/* A link: which number it scales, that number's slot in the gradient, and the parameter and its reference. */
enum { GP_LINK_NUMBER, GP_LINK_SLOT, GP_LINK_PARAMETER, GP_LINK_REFERENCE, GP_LINK_FIELDS };

#endif
