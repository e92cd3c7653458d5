/* SPDX-License-Identifier: BSD-3-Clause */
/* Reading limits from /proc and from control groups of either version. Whatever cannot be read is no limit. */
#include "runtime/start/limits.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

/* The number after `skip` others on the line that starts with `key`; NAN if there is none, as for "max". */
static double read_number(const char *folder, const char *name, const char *key, int skip) {
    char path[PATH_MAX + 64], line[256];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file) return NAN;
    double number = NAN;
    while (isnan(number) && fgets(line, sizeof line, file)) {
        if (strncmp(line, key, strlen(key)) != 0) continue;
        char *at = line + strlen(key), *end;
        for (int i = 0; i <= skip; i++, at = end) {
            const long long value = strtoll(at, &end, 10);
            number = end == at || value < 0 ? NAN : (double)value;
        }
    }
    fclose(file);
    return number;
}

/* The least of `measure` over this process's control groups for a controller and all their parents. */
static double least_over_groups(const char *controller, double (*measure)(const char *folder)) {
    double least = INFINITY;
    FILE *file = fopen("/proc/self/cgroup", "re");
    if (!file) return least;
    char line[PATH_MAX - 64], folder[PATH_MAX];
    while (fgets(line, sizeof line, file)) { /* NUMBER:CONTROLLERS:PATH, with no controllers in version 2 */
        char *controllers = strchr(line, ':'), *path = controllers ? strchr(++controllers, ':') : NULL;
        if (!path) continue;
        *path++ = '\0';
        path[strcspn(path, "\n")] = '\0';
        if (*controllers && !strstr(controllers, controller)) continue;
        for (char *end = path + strlen(path); end; end = strrchr(path, '/')) {
            *end = '\0';
            snprintf(folder, sizeof folder, "/sys/fs/cgroup/%.32s%s", controllers, path);
            least = fmin(least, measure(folder));
        }
    }
    fclose(file);
    return least;
}

static double quota_of(const char *folder) {
    return fmin(read_number(folder, "cpu.max", "", 0) / read_number(folder, "cpu.max", "", 1),
                read_number(folder, "cpu.cfs_quota_us", "", 0) / read_number(folder, "cpu.cfs_period_us", "", 0));
}

static double installed_memory(void) { return (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE); }

/* Cached files count against a group's limit too, but give way. The statistics take as long to read as a small job to
 * run, so they are left alone where there is no limit. */
static double room_in(const char *folder) {
    const double limit =
        fmin(read_number(folder, "memory.max", "", 0), read_number(folder, "memory.limit_in_bytes", "", 0));
    if (!(limit < installed_memory())) return INFINITY;
    const double used = fmax(
        0, fmax(read_number(folder, "memory.stat", "anon ", 0), read_number(folder, "memory.stat", "total_rss ", 0)));
    return limit - used;
}

double limits_cpu_quota(void) { return least_over_groups("cpu", quota_of); }

double limits_shared_memory(void) {
    const double available = 1024 * read_number("/proc", "meminfo", "MemAvailable:", 0);
    return fmin(fmin(installed_memory(), available), least_over_groups("memory", room_in));
}

static double room_under(int resource, const char *key) {
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return INFINITY;
    return (double)limit.rlim_cur - 1024 * fmax(0, read_number("/proc/self", "status", key, 0));
}

double limits_address_space(void) { return fmin(room_under(RLIMIT_AS, "VmSize:"), room_under(RLIMIT_DATA, "VmData:")); }

/* getrusage() would count the parent's peak from before exec as well. */
double limits_peak_resident(void) { return 1024 * fmax(0, read_number("/proc/self", "status", "VmHWM:", 0)); }
