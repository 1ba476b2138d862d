#include "text/grammar/formats.h"

#include <string.h>

#include "base/numeric.h"

#define MONTH_AND_DAY "((0[1-9]|1[0-2])-(0[1-9]|1\\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)"
#define LEAP_YEAR "([1-9]\\d(0[48]|[2468][048]|[13579][26])|([2468][048]|[13579][26])00)"
#define DATE "([1-9]\\d{3}-" MONTH_AND_DAY "|" LEAP_YEAR "-02-29)"
#define CLOCK "([01]\\d|2[0-3]):[0-5]\\d"
#define TIME CLOCK ":[0-5]\\d(\\.\\d{1,9})?(Z|[+-]" CLOCK ")"

#define COUNT "\\d{1,6}"
#define DAYS "(" COUNT "Y(" COUNT "M(" COUNT "D)?)?|" COUNT "M(" COUNT "D)?|" COUNT "D)"
#define HOURS "T(" COUNT "H(" COUNT "M(" COUNT "S)?)?|" COUNT "M(" COUNT "S)?|" COUNT "S)"

/* At most five labels of 47 characters, which keeps a name within its 253. */
#define LABEL "[A-Za-z0-9](-?[A-Za-z0-9]){0,23}"
#define DOMAIN "(" LABEL "\\.){1,4}[A-Za-z]{2,24}"
#define MAILBOX "[A-Za-z0-9_+-](\\.?[A-Za-z0-9_+-]){0,31}"
#define OCTET "(25[0-5]|2[0-4]\\d|1\\d\\d|[1-9]?\\d)"
#define IPV4 "(" OCTET "\\.){3}" OCTET
#define URI_CHARACTER "([A-Za-z0-9._~!$&'()*+,;=:@/?-]|%" HEX "{2})"
#define URI_HOST "(" DOMAIN "|localhost|" IPV4 ")(:[1-9]\\d{0,3})?"

#define HEX "[0-9a-fA-F]"
#define GROUP HEX "{1,4}"
#define GROUPS(most_after_first) "(" GROUP "(:" GROUP "){0," #most_after_first "})?"
#define UUID(version, variant) "^" HEX "{8}-" HEX "{4}-" version HEX "{3}-" variant HEX "{3}-" HEX "{12}$"

static const struct {
    const char *name, *pattern;
} formats[] = {
    {"date", "^" DATE "$"},
    {"time", "^" TIME "$"},
    {"date-time", "^" DATE "T" TIME "$"},
    {"duration", "^P(" DAYS "(" HOURS ")?|" HOURS "|" COUNT "W)$"},
    {"email", "^" MAILBOX "@" DOMAIN "$"},
    {"hostname", "^(" LABEL "\\.){0,4}" LABEL "$"},
    {"ipv4", "^" IPV4 "$"},
    {"ipv6", "^((" GROUP ":){7}" GROUP "|" GROUPS(3) "::" GROUPS(2) "|" GROUPS(1) "::" GROUPS(4) ")$"},
    {"uri", "^[a-z][a-z0-9+]{0,15}://" URI_HOST "([/?]" URI_CHARACTER "*)?(#" URI_CHARACTER "*)?$"},
    {"uuid", UUID(HEX, HEX)},
    {"uuid4", UUID("4", "[89abAB]")},
    {"binary", ""},
    {"password", ""},
    {"path", ""},
};

const char *format_pattern(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (strcmp(formats[i].name, name) == 0)
            return formats[i].pattern;
    return NULL;
}
