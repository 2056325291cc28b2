#include "hardshim/events/stamp.h"

#include "hardshim/util/cli.h"

#include <string.h>
#include <time.h>

#define DIGITS "0123456789"
#define DAY INT64_C(86400)

/* mktime() is slow, and neighbouring lines mostly share their minute. */
static int64_t local_seconds(struct tm when)
{
    static int64_t last_minute = NO_TIME, offset;
    struct tm as_utc = when;
    int64_t seconds = timegm(&as_utc);
    if (seconds / 60 != last_minute) {
        when.tm_isdst = -1;
        offset = mktime(&when) - seconds;
        last_minute = seconds / 60;
    }
    return seconds + offset;
}

/* Reads what may follow the time of day, a fraction and a zone, and moves `*rest` past them. */
static int64_t zoned_seconds(struct tm when, const char **rest)
{
    if (**rest == '.')
        *rest += 1 + strspn(*rest + 1, DIGITS);
    struct tm zone = {0};
    const char *end = **rest == ' ' ? NULL : strptime(*rest, "%z", &zone);
    if (!end)
        return local_seconds(when);
    *rest = end;
    return timegm(&when) - zone.tm_gmtoff;
}

/* A traditional stamp has no year. It gets the latest that does not put it in the future. */
static int64_t yearless_seconds(struct tm when)
{
    time_t now = time(NULL) + DAY;
    struct tm tomorrow;
    gmtime_r(&now, &tomorrow);
    when.tm_year = tomorrow.tm_year;
    if (when.tm_mon * 32 + when.tm_mday > tomorrow.tm_mon * 32 + tomorrow.tm_mday)
        when.tm_year--;
    return local_seconds(when);
}

static int64_t checked(int64_t seconds)
{
    return seconds < 0 ? NO_TIME : seconds;
}

char *stamp_of_line(char *line, int64_t *seconds)
{
    struct tm when = {0};
    const char *rest = strptime(line, "%Y-%m-%dT%T", &when);
    if (rest)
        *seconds = checked(zoned_seconds(when, &rest));
    else if ((rest = strptime(line, "%b %d %T", &when)))
        *seconds = checked(yearless_seconds(when));
    return rest ? line + (rest - line) + strcspn(rest, " ") : NULL;
}

static int64_t stamp_of_age(const char *text)
{
    static const char units[] = "smhdw";
    static const int64_t lengths[] = {1, 60, 3600, DAY, 7 * DAY};
    size_t digits = strspn(text, DIGITS);
    if (!digits || digits > 9 || strlen(text) != digits + 1)
        return NO_TIME;
    const char *unit = strchr(units, text[digits]);
    if (!unit)
        return NO_TIME;
    int64_t seconds = time(NULL) - strtoll(text, NULL, 10) * lengths[unit - units];
    return seconds < 0 ? 0 : seconds;
}

int64_t stamp_of_argument(const char *text)
{
    static const char *const forms[] = {"%F", "%F %R", "%F %T", "%FT%R", "%FT%T", "@%s"};
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++) {
        struct tm when = {0};
        const char *rest = strptime(text, forms[i], &when);
        if (!rest)
            continue;
        int64_t seconds = *text == '@' ? strtoll(text + 1, NULL, 10) : zoned_seconds(when, &rest);
        if (!*rest)
            return checked(seconds);
    }
    return stamp_of_age(text + (*text == '-'));
}

const char *stamp_text(int64_t seconds)
{
    char text[32];
    struct tm when;
    if (!localtime_r(&(time_t){(time_t)seconds}, &when) ||
        !strftime(text, sizeof text, "%F %T", &when))
        return "?";
    return format("%s", text);
}
