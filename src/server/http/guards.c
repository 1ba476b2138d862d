#include "guards.h"

#include <arpa/inet.h>
#include <microhttpd.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

struct excerpt excerpt_of(const char *text)
{
    struct excerpt excerpt = {0};
    for (size_t i = 0; text[i] && i < sizeof excerpt.text - 1; i++)
        excerpt.text[i] = text[i] >= ' ' && text[i] <= '~' ? text[i] : '?';
    return excerpt;
}

/* An origin is often written with the slash that ends an address, so that is passed over. */
static bool is_listed(const char *list, const char *name)
{
    while (list && *(list += strspn(list, ", "))) {
        size_t span = strcspn(list, ", "), length = span - (list[span - 1] == '/');
        if ((length == 1 && *list == '*') || (length == strlen(name) && strncasecmp(list, name, length) == 0))
            return true;
        list += span;
    }
    return false;
}

bool guard_host(const struct access *access, const char *host, struct fault *fault)
{
    if (!host) /* no browser leaves it out */
        return true;
    bool is_bracketed = *host == '[';
    char name[256];
    snprintf(name, sizeof name, "%s", host + is_bracketed);
    name[strcspn(name, is_bracketed ? "]" : ":")] = '\0';

    struct in6_addr address;
    bool is_address = inet_pton(is_bracketed ? AF_INET6 : AF_INET, name, &address) == 1;
    if (is_address || strcasecmp(name, "localhost") == 0 || is_listed(access->hosts, name) ||
        is_listed(access->hosts, host))
        return true;
    return fail(fault, MHD_HTTP_FORBIDDEN, "host_not_allowed",
                "the server does not answer to the name '%s'; start it with that name in --allowed-hosts",
                excerpt_of(name).text);
}

bool guard_origin(const struct access *access, const char *origin, const char *host, struct fault *fault)
{
    if (!origin)
        return true;
    const char *scheme_end = strstr(origin, "://"); /* a proxy in front may speak HTTPS */
    if ((scheme_end && host && strcasecmp(scheme_end + strlen("://"), host) == 0) || is_listed(access->origins, origin))
        return true;
    return fail(fault, MHD_HTTP_FORBIDDEN, "origin_not_allowed",
                "pages from '%s' may not use the server; start it with that origin in --cors-origins",
                excerpt_of(origin).text);
}

/* The time that this takes says nothing of how much of a key was right. */
static bool is_a_key(const char *keys, const char *given)
{
    size_t given_length = given ? strlen(given) : 0;
    bool has_matched = false;
    while (given_length > 0 && *(keys += strspn(keys, "\n"))) {
        size_t length = strcspn(keys, "\n");
        volatile size_t difference = length ^ given_length;
        for (size_t i = 0; i < length; i++)
            difference |= (unsigned char)(keys[i] ^ given[i % given_length]);
        has_matched |= difference == 0;
        keys += length;
    }
    return has_matched;
}

static const char *bearer_token(const char *authorization)
{
    static const char scheme[] = "Bearer ";
    if (!authorization || strncasecmp(authorization, scheme, strlen(scheme)) != 0)
        return NULL;
    const char *token = authorization + strlen(scheme);
    return token + strspn(token, " ");
}

bool guard_key(const struct access *access, const char *authorization, const char *x_api_key, struct fault *fault)
{
    const char *token = bearer_token(authorization);
    if (!access->keys || is_a_key(access->keys, token) || is_a_key(access->keys, x_api_key))
        return true;
    return fail(fault, MHD_HTTP_UNAUTHORIZED, "invalid_api_key", "%s",
                token || x_api_key ? "the API key is wrong"
                                   : "the server needs an API key, as 'Authorization: Bearer KEY' or 'x-api-key: KEY'");
}
