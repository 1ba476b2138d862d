/* How far a download has come: one line redrawn on a terminal, a line now and then in a log. */
#include "hub_internal.h"

#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "clock.h"

struct amount {
    char text[16];
};

static struct amount amount(double bytes)
{
    static const char *const units[] = {"B", "kB", "MB", "GB"};
    int unit = 0;
    for (; bytes >= 1000 && unit < 3; unit++)
        bytes /= 1000;
    struct amount result;
    snprintf(result.text, sizeof result.text, "%.*f %s", unit > 0, bytes, units[unit]);
    return result;
}

static void draw_bar(const struct hub_progress *progress, double share, const char *figures)
{
    static const char full[] = "####################";
    enum { BAR = sizeof full - 1, NAME = 24 };
    const char *name = progress->file->name;
    if (strlen(name) > NAME)
        name += strlen(name) - NAME; /* names differ at their ends */
    char line[160];
    snprintf(line, sizeof line, "%-*s [%-*.*s] %s", NAME, name, BAR, (int)(share * BAR), full, figures);
    struct winsize window = {0};
    ioctl(fileno(progress->stream), TIOCGWINSZ, &window);
    /* A line that wrapped could not be drawn over. */
    fprintf(progress->stream, "\r%.*s\033[K", window.ws_col ? window.ws_col - 1 : 79, line);
}

static void show(struct hub_progress *progress, int64_t bytes)
{
    progress->shown_at = seconds_now();
    double size = (double)progress->file->size;
    double share = (double)bytes / size;
    double gained = bytes > progress->bytes_at_start ? (double)(bytes - progress->bytes_at_start) : 0;
    char figures[64];
    snprintf(figures, sizeof figures, "%3d%% of %s, %s/s", (int)(share * 100), amount(size).text,
             amount(gained / (progress->shown_at - progress->started_at + 1e-3)).text);
    if (progress->terminal)
        draw_bar(progress, share, figures);
    else
        fprintf(progress->stream, "%s: %s\n", progress->file->name, figures);
}

void hub_progress_update(struct hub_progress *progress, int64_t bytes)
{
    if (progress->started) {
        if (seconds_now() - progress->shown_at >= (progress->terminal ? 0.1 : 10))
            show(progress, bytes);
        return;
    }
    progress->started = true;
    progress->terminal = isatty(fileno(progress->stream));
    progress->bytes_at_start = bytes;
    progress->started_at = progress->shown_at = seconds_now();
    if (progress->terminal)
        show(progress, bytes);
    else
        fprintf(progress->stream, "%s %s (%s)\n", bytes && progress->resumes ? "resuming" : "downloading",
                progress->file->name, amount((double)progress->file->size).text);
}

void hub_progress_end(struct hub_progress *progress, int64_t bytes)
{
    if (!progress->terminal)
        return;
    show(progress, bytes);
    fputc('\n', progress->stream);
}
