/* GET requests to the hub, and what their failures mean to the user. No message quotes the server, or the endpoint,
 * since either could hold a secret. */
#include "hub_internal.h"

#include <ctype.h>
#include <curl/curl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct hub_http {
    CURL *curl;
    struct curl_slist *authorization; /* NULL without a token */
    char failure[CURL_ERROR_SIZE];
};

/* One request while it runs. */
struct exchange {
    struct pull *pull;
    struct hub_request *request;
    bool gated;
    ingot_status received; /* what `receive` last said */
};

/* libcurl drops an Authorization header at a redirect to any other host, port or scheme. */
static ingot_status set_token(struct pull *pull)
{
    char saved[4096] = "";
    const char *token = pull->settings->token ? pull->settings->token : saved;
    FILE *file = pull->settings->token ? NULL : fopen(pull->settings->token_file, "re");
    if (file) {
        saved[fread(saved, 1, sizeof saved - 1, file)] = '\0';
        fclose(file);
    }
    static const char space[] = " \t\r\n";
    token += strspn(token, space);
    size_t length = 0;
    while (isgraph((unsigned char)token[length]))
        length++;
    if (token[length + strspn(token + length, space)])
        return FAIL(pull->err, INGOT_UNSUPPORTED, "the token in %.400s is not one word of plain ASCII",
                    pull->settings->token ? "HF_TOKEN" : pull->settings->token_file);
    if (length == 0)
        return INGOT_OK;
    char *header;
    if (asprintf(&header, "Authorization: Bearer %.*s", (int)length, token) >= 0) {
        pull->http->authorization = curl_slist_append(NULL, header);
        free(header);
    }
    curl_easy_setopt(pull->http->curl, CURLOPT_HTTPHEADER, pull->http->authorization);
    return pull->http->authorization ? INGOT_OK : FAIL_NO_MEMORY(pull->err);
}

static long response_code(const struct pull *pull)
{
    long code = 0;
    curl_easy_getinfo(pull->http->curl, CURLINFO_RESPONSE_CODE, &code);
    return code;
}

/* Keeps only the query of the next page's link, so that the token goes to no host that the server names. */
static void read_link(struct hub_request *request, const char *line)
{
    const char *relation = strstr(line, "rel=\"next\"");
    const char *link = relation ? memrchr(line, '<', (size_t)(relation - line)) : NULL;
    const char *query = link ? strchr(link, '?') : NULL;
    if (query)
        snprintf(request->next_page, sizeof request->next_page, "%.*s", (int)strcspn(query + 1, ">"), query + 1);
}

static const char *after(const char *line, const char *prefix)
{
    return strncasecmp(line, prefix, strlen(prefix)) == 0 ? line + strlen(prefix) : NULL;
}

static size_t on_header(char *data, size_t one, size_t size, void *context)
{
    struct exchange *exchange = context;
    struct hub_request *request = exchange->request;
    char line[4096];
    snprintf(line, sizeof line, "%.*s", (int)size, data);
    const char *value;
    if (after(line, "HTTP/")) { /* each redirect has headers of its own */
        request->first_byte = 0;
        request->length = -1;
        request->next_page[0] = '\0';
    } else if ((value = after(line, "Content-Length:"))) {
        request->length = strtoll(value, NULL, 10);
    } else if ((value = after(line, "Content-Range: bytes"))) {
        request->first_byte = strtoll(value, NULL, 10);
    } else if ((value = after(line, "Link:"))) {
        read_link(request, value);
    } else if (after(line, "X-Error-Code: GatedRepo")) {
        exchange->gated = true;
    }
    return one * size;
}

static size_t on_body(char *data, size_t one, size_t size, void *context)
{
    struct exchange *exchange = context;
    if (response_code(exchange->pull) / 100 != 2)
        return 0;
    if (exchange->request->has_enough)
        return 0;
    if (size > 0)
        exchange->received = exchange->request->receive(exchange->request, data, size);
    return exchange->received == INGOT_OK ? one * size : 0;
}

ingot_status hub_http_open(struct pull *pull)
{
    if (!after(pull->settings->endpoint, "https://") && !after(pull->settings->endpoint, "http://"))
        return FAIL(pull->err, INGOT_UNSUPPORTED, "HF_ENDPOINT must start with https:// or http://");
    pull->http = calloc(1, sizeof *pull->http);
    if (!pull->http || !(pull->http->curl = curl_easy_init()))
        return FAIL_NO_MEMORY(pull->err);
    CURL *curl = pull->http->curl;
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "ingot");
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, pull->http->failure);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, 512L << 10);
    curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
    curl_easy_setopt(curl, CURLOPT_MAXREDIRS, 10L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, pull->settings->stall_seconds);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, pull->settings->stall_seconds);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    return set_token(pull);
}

void hub_http_close(struct hub_http *http)
{
    if (!http)
        return;
    curl_easy_cleanup(http->curl);
    curl_slist_free_all(http->authorization);
    free(http);
}

static ingot_status set_url(struct pull *pull, const struct hub_request *request)
{
    char name[3 * HUB_MAX_FILE_NAME + 1] = "";
    char *end = name;
    for (const unsigned char *c = (const unsigned char *)request->name; c && *c; c++)
        end += snprintf(end, sizeof "%ff", isalnum(*c) || strchr("/-._", *c) ? "%c" : "%%%02X", *c);
    const char *endpoint = pull->settings->endpoint;
    size_t length = strlen(endpoint);
    while (endpoint[length - 1] == '/')
        length--;
    char *url;
    if (asprintf(&url, "%.*s%s%s", (int)length, endpoint, request->route, name) < 0)
        return FAIL_NO_MEMORY(pull->err);
    CURLcode result = curl_easy_setopt(pull->http->curl, CURLOPT_URL, url);
    free(url);
    return result == CURLE_OK ? INGOT_OK : FAIL_NO_MEMORY(pull->err);
}

ingot_status hub_gated(struct pull *pull)
{
    return FAIL(pull->err, INGOT_IO,
                "%s is gated: ask for access on its page, and set HF_TOKEN to that account's token", pull->repo);
}

static ingot_status explain_refusal(const struct exchange *exchange, long code)
{
    struct pull *pull = exchange->pull;
    const char *name = exchange->request->name;
    bool has_token = pull->http->authorization != NULL;
    if (exchange->gated)
        return hub_gated(pull);
    /* The hub answers 401 for a repository that does not exist, so as not to reveal the private ones. */
    if (code == 401 && has_token)
        return FAIL(pull->err, INGOT_IO, "the hub has no model %s, or refused your token (HTTP 401)", pull->repo);
    if (code == 401)
        return FAIL(pull->err, INGOT_IO, "the hub has no public model %s (HTTP 401); set HF_TOKEN if it is private",
                    pull->repo);
    if (code == 403)
        return FAIL(pull->err, INGOT_IO, "the hub denies %s access to %s (HTTP 403)",
                    has_token ? "your token" : "anonymous", pull->repo);
    if (code == 404 && name)
        return FAIL(pull->err, INGOT_IO, "the hub has no file %s in %s (HTTP 404)", name, pull->repo);
    if (code == 404)
        return FAIL(pull->err, INGOT_IO, "the hub has no model %s (HTTP 404)", pull->repo);
    return FAIL(pull->err, INGOT_IO, "the hub answered HTTP %ld for %s%s", code, name ? name : pull->repo,
                code == 429 || code >= 500 ? "; try again later" : "");
}

ingot_status hub_http_get(struct pull *pull, struct hub_request *request)
{
    TRY(set_url(pull, request));
    CURL *curl = pull->http->curl;
    struct exchange exchange = {.pull = pull, .request = request};
    char range[48];
    snprintf(range, sizeof range, request->stop_at ? "%" PRId64 "-%" PRId64 : "%" PRId64 "-", request->resume_from,
             request->stop_at - 1);
    curl_easy_setopt(curl, CURLOPT_RANGE, request->resume_from || request->stop_at ? range : NULL);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, &exchange);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &exchange);
    CURLcode result = curl_easy_perform(curl);
    if (exchange.received != INGOT_OK || request->has_enough)
        return exchange.received;

    long code = response_code(pull);
    if (result == CURLE_OK || result == CURLE_WRITE_ERROR)
        return result == CURLE_OK && code / 100 == 2 ? INGOT_OK : explain_refusal(&exchange, code);
    request->interrupted = true;
    const char *cause = pull->http->failure[0] ? pull->http->failure : curl_easy_strerror(result);
    if (request->name)
        return FAIL(pull->err, INGOT_IO, "the download of %s stopped: %s; run again to resume", request->name, cause);
    return FAIL(pull->err, INGOT_IO, "cannot reach the hub for %s: %s", pull->repo, cause);
}
