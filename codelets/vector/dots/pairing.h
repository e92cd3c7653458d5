/* SPDX-License-Identifier: BSD-3-Clause */
/* Which columns the codelet `dots` multiplies. */
#ifndef CRUX_CODELETS_VECTOR_DOTS_PAIRING_H
#define CRUX_CODELETS_VECTOR_DOTS_PAIRING_H

enum pairing { EACH_WITH_EACH, EACH_WITH_ITS_OWN, ALL_IN_ONE };

#endif
