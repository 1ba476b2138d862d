/* The server's door: its socket, and the keys to it. */
#pragma once

#include <netdb.h>

#include "input.h"
#include "options.h"

/* Starts zeroed, but with no socket: -1. */
struct listener {
    int socket;
    char url[NI_MAXHOST + NI_MAXSERV + 16];
    struct text keys; /* one on each line, and terminated; no bytes if none is needed */
};

/* Refuses to be reached from other machines with no key, unless the options say so. */
ingot_status listener_open(struct listener *listener, const struct options *options, ingot_error *err);
void listener_close(struct listener *listener);
