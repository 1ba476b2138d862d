#include "listener.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "failure.h"

/* `source` names the key in a message, which never shows it. */
static ingot_status add_key(struct text *keys, const char *key, const char *source, ingot_error *err)
{
    key += strspn(key, " \t");
    size_t length = strlen(key);
    while (length > 0 && isspace((unsigned char)key[length - 1]))
        length--;
    for (size_t i = 0; i < length; i++)
        if (!isprint((unsigned char)key[i]))
            return FAIL(err, INGOT_BAD_FILE, "the key in %s must be printable ASCII, to fit in a header", source);
    if (length == 0)
        return INGOT_OK;
    TRY(text_append(keys, key, length, err));
    return text_append(keys, "\n", 1, err);
}

static ingot_status add_keys_of_file(struct text *keys, const char *path, ingot_error *err)
{
    struct text file = {0};
    ingot_status status = text_read(path, MAX_INPUT_MIB, &file, err);
    if (status == INGOT_OK)
        status = text_append(&file, "", 1, err);
    for (char *rest = file.bytes; status == INGOT_OK && rest;) {
        const char *line = strsep(&rest, "\r\n");
        if (line[strspn(line, " \t")] != '#')
            status = add_key(keys, line, path, err);
    }
    free(file.bytes);
    return status;
}

/* An empty key is a slip, such as a variable that was not set, and must not leave the server open. */
static ingot_status gather_keys(struct text *keys, const struct options *options, ingot_error *err)
{
    const char *path = options->api_key_file, *key = options->api_key ? options->api_key : options->environment_key;
    const char *source = path ? path : options->api_key ? "--api-key" : "INGOT_API_KEY";
    if (path && options->api_key)
        return FAIL(err, INGOT_BAD_ARGUMENT, "give --api-key or --api-key-file, not both");
    if (!path && !key)
        return INGOT_OK;
    TRY(path ? add_keys_of_file(keys, path, err) : add_key(keys, key, source, err));
    return keys->length ? text_append(keys, "", 1, err) : FAIL(err, INGOT_BAD_FILE, "%s holds no key", source);
}

static bool is_loopback(const struct sockaddr *address)
{
    if (address->sa_family == AF_INET)
        return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
}

/* Clients given "localhost" try both families, but those given 127.0.0.1 only that. */
static const struct addrinfo *preferring_ipv4(const struct addrinfo *addresses)
{
    for (const struct addrinfo *address = addresses; address; address = address->ai_next)
        if (address->ai_family == AF_INET)
            return address;
    return addresses;
}

static ingot_status listen_at(struct listener *listener, const struct addrinfo *address, const struct options *options,
                              ingot_error *err)
{
    if (!is_loopback(address->ai_addr) && !listener->keys.bytes && !options->no_api_key)
        return FAIL(err, INGOT_BAD_ARGUMENT,
                    "other machines can reach %s, so give --api-key, --api-key-file or INGOT_API_KEY, or else "
                    "--no-api-key to let anyone in",
                    options->host);
    listener->socket = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    struct sockaddr_storage bound;
    socklen_t size = sizeof bound;
    if (listener->socket < 0 || setsockopt(listener->socket, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(listener->socket, address->ai_addr, address->ai_addrlen) != 0 ||
        listen(listener->socket, SOMAXCONN) != 0 ||
        getsockname(listener->socket, (struct sockaddr *)&bound, &size) != 0)
        return FAIL(err, INGOT_IO, "cannot listen on port %" PRId64 " of %s: %s", options->port, options->host,
                    errno == EADDRINUSE ? "it is in use; choose another with --port" : strerror(errno));

    char host[NI_MAXHOST], port[NI_MAXSERV];
    getnameinfo((struct sockaddr *)&bound, size, host, sizeof host, port, sizeof port, NI_NUMERICHOST | NI_NUMERICSERV);
    snprintf(listener->url, sizeof listener->url, address->ai_family == AF_INET6 ? "http://[%s]:%s" : "http://%s:%s",
             host, port);
    return INGOT_OK;
}

ingot_status listener_open(struct listener *listener, const struct options *options, ingot_error *err)
{
    TRY(gather_keys(&listener->keys, options, err));
    char port[NI_MAXSERV];
    snprintf(port, sizeof port, "%" PRId64, options->port);
    struct addrinfo *addresses;
    int failure = getaddrinfo(options->host, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &addresses);
    if (failure == EAI_MEMORY)
        return FAIL_NO_MEMORY(err);
    if (failure)
        return FAIL(err, INGOT_BAD_ARGUMENT, "--host '%s' is no address: %s", options->host, gai_strerror(failure));
    ingot_status status = listen_at(listener, preferring_ipv4(addresses), options, err);
    freeaddrinfo(addresses);
    return status;
}

void listener_close(struct listener *listener)
{
    if (listener->socket >= 0)
        close(listener->socket);
    free(listener->keys.bytes);
}
