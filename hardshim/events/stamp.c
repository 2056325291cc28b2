/* Reads and prints times. */
#include "hardshim/events/events.h"
#include "hardshim/util/cli.h"

#include <string.h>
#include <time.h>

#define DIGITS "0123456789"
#define DAY INT64_C(86400)

/* mktime() is slow, and neighbouring lines mostly share their minute. */
static int64_t local_seconds(struct tm when)
{
    static int64_t last_minute = NO_TIME, offset;
    int64_t as_utc = timegm(&when);
    if (as_utc / 60 != last_minute) {
        when.tm_isdst = -1;
        offset = mktime(&when) - as_utc;
        last_minute = as_utc / 60;
    }
    return as_utc + offset;
}

/* Converts what strptime() has read, with the fraction and zone that may follow in `rest`. Returns
 * the text after those. */
static char *finish_time(struct tm when, char *rest, int64_t *seconds)
{
    if (*rest == '.')
        rest += 1 + strspn(rest + 1, DIGITS);
    struct tm zone = {0};
    char *after_zone = *rest == ' ' ? NULL : strptime(rest, "%z", &zone);
    *seconds = after_zone ? timegm(&when) - zone.tm_gmtoff : local_seconds(when);
    if (*seconds < 0)
        *seconds = NO_TIME;
    return after_zone ? after_zone : rest;
}

/* A traditional stamp has no year. It gets the latest that does not put it after tomorrow. */
static int guess_year(struct tm when)
{
    struct tm tomorrow;
    gmtime_r(&(time_t){time(NULL) + DAY}, &tomorrow);
    bool is_later = when.tm_mon * 32 + when.tm_mday > tomorrow.tm_mon * 32 + tomorrow.tm_mday;
    return tomorrow.tm_year - is_later;
}

char *parse_syslog_time(char *line, int64_t *seconds)
{
    struct tm when = {0};
    char *rest = strptime(line, "%Y-%m-%dT%T", &when);
    if (!rest && (rest = strptime(line, "%b %d %T", &when)))
        when.tm_year = guess_year(when);
    rest = rest ? strchr(finish_time(when, rest, seconds), ' ') : NULL;
    return rest ? rest + strspn(rest, " ") : NULL;
}

int64_t parse_since(const char *text)
{
    static const char *const forms[] = {"%F", "%F %R", "%F %T", "%FT%R", "%FT%T"};
    int64_t seconds;
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++) {
        struct tm when = {0};
        char *rest = strptime(text, forms[i], &when);
        if (rest && !*finish_time(when, rest, &seconds))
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
