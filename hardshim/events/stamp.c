/* Reads and prints times. */
#include "hardshim/events/events.h"
#include "hardshim/util/cli.h"

#include <string.h>
#include <time.h>

#define DIGITS "0123456789"
#define DAY INT64_C(86400)

/* Reads a time in strptime's `form`, and a fraction and a zone if they follow. `when` has the
 * defaults. Returns the rest of the text, or NULL. */
static char *parse_time(const char *text, const char *form, struct tm when, int64_t *seconds)
{
    char *rest = strptime(text, form, &when);
    if (!rest)
        return NULL;
    if (*rest == '.')
        rest += 1 + strspn(rest + 1, DIGITS);
    struct tm zone = {0};
    char *after_zone = *rest == ' ' ? NULL : strptime(rest, "%z", &zone);
    when.tm_isdst = -1;
    *seconds = after_zone ? timegm(&when) - zone.tm_gmtoff : mktime(&when);
    if (*seconds < 0)
        *seconds = NO_TIME;
    return after_zone ? after_zone : rest;
}

char *parse_syslog_time(char *line, int64_t *seconds)
{
    time_t tomorrow = time(NULL) + DAY;
    struct tm when;
    gmtime_r(&tomorrow, &when);
    char *rest = parse_time(line, "%FT%T", when, seconds);
    /* A traditional stamp has no year. It gets the latest that does not put it in the future. */
    if (!rest && (rest = parse_time(line, "%b %d %T", when, seconds)) && *seconds > tomorrow) {
        when.tm_year--;
        parse_time(line, "%b %d %T", when, seconds);
    }
    rest = rest ? strchr(rest, ' ') : NULL;
    return rest ? rest + strspn(rest, " ") : NULL;
}

int64_t parse_since(const char *text)
{
    static const char *const forms[] = {"%F", "%F %R", "%F %T", "%FT%R", "%FT%T"};
    int64_t seconds;
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++) {
        const char *rest = parse_time(text, forms[i], (struct tm){0}, &seconds);
        if (rest && !*rest)
            return seconds;
    }
    if (*text == '@')
        return event_line_number(text + 1);

    static const char units[] = "smhdw";
    static const int64_t lengths[] = {1, 60, 3600, DAY, 7 * DAY};
    text += *text == '-';
    size_t digits = strspn(text, DIGITS);
    const char *unit = strchr(units, text[digits]);
    if (!digits || digits > 9 || strlen(text) != digits + 1 || !unit)
        return NO_TIME;
    seconds = time(NULL) - strtoll(text, NULL, 10) * lengths[unit - units];
    return seconds < 0 ? 0 : seconds;
}

const char *local_time_text(int64_t seconds)
{
    char text[32];
    const struct tm *when = localtime(&(time_t){(time_t)seconds});
    return when && strftime(text, sizeof text, "%F %T", when) ? format("%s", text) : "?";
}
