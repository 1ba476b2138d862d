#include "base/machine.h"

#include <limits.h>
#include <math.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Copies into `rest` what follows `marker` on the first line of a file that holds it. */
static bool text_after(const char *path, const char *marker, char rest[PATH_MAX])
{
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    const char *found = NULL;
    while (!found && fgets(rest, PATH_MAX, file))
        found = strstr(rest, marker);
    fclose(file);
    if (!found)
        return false;
    found += strlen(marker);
    memmove(rest, found, strlen(found) + 1);
    rest[strcspn(rest, "\n")] = '\0';
    return true;
}

/* The positive number after `marker` in a file; otherwise NaN, which fmin passes over. "max" and -1 mean no limit. */
static double number_after(const char *folder, const char *name, const char *marker)
{
    char path[PATH_MAX], text[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/%s", folder, name) >= PATH_MAX || !text_after(path, marker, text))
        return NAN;
    double number = strtod(text, NULL);
    return number > 0 ? number : NAN;
}

/* The least of `limit_of` over this process's cgroup and its ancestors. `marker` finds it in /proc/self/cgroup. */
static double cgroup_limit(const char *mount, const char *marker, double (*limit_of)(const char *folder))
{
    char line[PATH_MAX], folder[PATH_MAX];
    const char *group = text_after("/proc/self/cgroup", marker, line) ? strchr(line, '/') : NULL;
    if (!group || snprintf(folder, sizeof folder, "%s%s", mount, group) >= PATH_MAX)
        return NAN;
    double least = NAN;
    for (; strlen(folder) >= strlen(mount); *strrchr(folder, '/') = '\0')
        least = fmin(least, limit_of(folder));
    return least;
}

static double cores_v1(const char *folder)
{
    return number_after(folder, "cpu.cfs_quota_us", "") / number_after(folder, "cpu.cfs_period_us", "");
}

static double cores_v2(const char *folder)
{
    return number_after(folder, "cpu.max", "") / number_after(folder, "cpu.max", " ");
}

static double memory_v1(const char *folder)
{
    return number_after(folder, "memory.limit_in_bytes", "");
}

static double memory_v2(const char *folder)
{
    return number_after(folder, "memory.max", "");
}

uint32_t machine_cores(void)
{
    cpu_set_t mask;
    double cores = sched_getaffinity(0, sizeof mask, &mask) == 0 ? CPU_COUNT(&mask) : sysconf(_SC_NPROCESSORS_ONLN);
    cores = fmin(cores, cgroup_limit("/sys/fs/cgroup/cpu", "cpuacct", cores_v1));
    cores = fmin(cores, cgroup_limit("/sys/fs/cgroup", "0::", cores_v2));
    return (uint32_t)fmax(1, cores); /* rounded down: a throttled thread stalls all the others */
}

uint64_t machine_free_memory(void)
{
    double bytes = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    bytes = fmin(bytes, 1024 * number_after("/proc", "meminfo", "MemAvailable:"));
    bytes = fmin(bytes, cgroup_limit("/sys/fs/cgroup/memory", ":memory:", memory_v1));
    bytes = fmin(bytes, cgroup_limit("/sys/fs/cgroup", "0::", memory_v2));
    return (uint64_t)bytes;
}
