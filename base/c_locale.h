/* SPDX-License-Identifier: BSD-3-Clause */
/* The C locale, in which Crux reads and writes numbers whatever its host program has chosen. */
#ifndef CRUX_BASE_C_LOCALE_H
#define CRUX_BASE_C_LOCALE_H

#include <locale.h>

/** Made once and never freed. */
locale_t crux_c_locale(void);

#endif
