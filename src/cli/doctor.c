/* A report to paste into a bug. Each line is flushed as its stage ends, in case the next takes the machine down. */
#include <errno.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "commands.h"

static void print_finding(void *context, const char *stage, const char *finding)
{
    (void)context;
    printf("ok      %-14s %s\n", stage, finding);
    fflush(stdout);
}

ingot_status command_doctor(const struct options *options, ingot_error *err)
{
    struct utsname system;
    if (uname(&system) != 0)
        return FAIL(err, INGOT_IO, "cannot tell which kernel this is: %s", strerror(errno));
    printf("ingot   %s\n", ingot_version());
    printf("kernel  %s %s %s\n", system.sysname, system.release, system.machine);
    printf("device  %s\n\n", options->device);
    fflush(stdout);

    ingot_device_options device = options_device(options, options->device);
    ingot_status status = ingot_device_examine(&device, print_finding, NULL, err);
    if (status == INGOT_OK)
        printf("\nEvery stage passed.\n");
    else if (!isatty(STDOUT_FILENO)) /* a report that goes to a file needs the cause as much as stderr does */
        printf("FAILED  %s\n", err->message);
    fflush(stdout);
    return status;
}
