#include "tensix/driver/system.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

int system_open(const char *path, int flags)
{
    return open(path, flags);
}

int system_ioctl(int file, unsigned long request, void *argument)
{
    return ioctl(file, request, argument);
}

void system_close(int file)
{
    close(file);
}

void *system_map(int file, uint64_t offset, size_t bytes, void *address)
{
    void *mapped =
        mmap(address, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | (address ? MAP_FIXED : 0), file, (off_t)offset);
    return mapped == MAP_FAILED ? NULL : mapped;
}

bool system_lacks(const char *path)
{
    return access(path, F_OK) != 0 && errno == ENOENT;
}

double system_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

void system_yield(void)
{
    sched_yield();
}
