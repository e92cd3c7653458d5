/* SPDX-License-Identifier: BSD-3-Clause */
/* What the machine, a container and `ulimit` allow this process. */
#ifndef CRUX_RUNTIME_START_LIMITS_H
#define CRUX_RUNTIME_START_LIMITS_H

/* The processors' worth of time that the control group grants; infinite without a quota. */
double limits_cpu_quota(void);
/* The bytes still to be had on the node and in the control group, by all their processes together. */
double limits_shared_memory(void);
/* The bytes of address space that this process may still map. */
double limits_address_space(void);
/* The most bytes that this process has held. */
double limits_peak_resident(void);

#endif
