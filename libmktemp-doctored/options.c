#include "libmktemp-doctored/options.h"

#include <ctype.h>
#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>

#include "common/path.h"
#include "common/settings.h"
#include "common/text.h"

#define DEFAULT_PAUSE 30
#define LONGEST_PAUSE 1000000000L
#define TENTH_OF_A_SECOND 100000000L

/* strtod cannot serve: its decimal point depends on the host's locale. */
static bool parse_seconds(const char *text, struct timespec *out)
{
    struct timespec time = {0};
    int digits = 0;

    for (; isdigit((unsigned char)*text); text++, digits++) {
        time.tv_sec = time.tv_sec * 10 + (*text - '0');
        if (time.tv_sec > LONGEST_PAUSE)
            return false;
    }
    if (*text == '.')
        text++;
    for (long unit = TENTH_OF_A_SECOND; isdigit((unsigned char)*text); text++, digits++) {
        time.tv_nsec += (*text - '0') * unit;
        unit /= 10;
    }
    if (*text || !digits)
        return false;
    *out = time;
    return true;
}

static void load_pause(const char *variable, struct timespec *pause)
{
    const char *value = settings_variable(variable);

    if (value && !parse_seconds(value, pause))
        settings_reject(variable, value, "a number of seconds, such as 30 or 0.5");
}

/* The name is made absolute now, because the host may change directory. */
static void load_peer(const char *variable, struct sockaddr_un *peer)
{
    const char *value = settings_variable(variable);

    if (value && !path_absolute(AT_FDCWD, value, peer->sun_path, sizeof peer->sun_path)) {
        peer->sun_path[0] = '\0';
        settings_reject(variable, value, "a socket name of at most 107 bytes");
    }
}

static void load_match(const char *variable, char *match, size_t size)
{
    const char *value = settings_variable(variable);

    if (!value)
        return;
    /* Any other first character could never match an absolute name. */
    if (!strchr("/*?[\\", value[0]) || strlen(value) >= size) {
        settings_reject(variable, value, "a glob for an absolute name, such as /tmp/*");
        return;
    }
    struct text text = text_in(match, size);
    text_add(&text, value);
}

static void load_flag(const char *variable, bool *flag)
{
    const char *value = settings_variable(variable);

    *flag = value && text_is_word(value, "1");
    if (value && !*flag && !text_is_word(value, "0"))
        settings_reject(variable, value, "0 or 1");
}

const struct options *options(void)
{
    static const struct options defaults = {.pause.tv_sec = DEFAULT_PAUSE};
    static struct options loaded;
    static bool claimed, ready;

    if (__atomic_load_n(&ready, __ATOMIC_ACQUIRE))
        return &loaded;
    /* A signal handler that interrupts the load cannot wait for it. */
    if (__atomic_exchange_n(&claimed, true, __ATOMIC_RELAXED))
        return &defaults;

    loaded.pause = defaults.pause;
    loaded.peer.sun_family = AF_UNIX;
    load_pause("MKTEMP_DOCTORED_PAUSE", &loaded.pause);
    load_peer("MKTEMP_DOCTORED_SOCKET", &loaded.peer);
    load_match("MKTEMP_DOCTORED_MATCH", loaded.match, sizeof loaded.match);
    load_flag("MKTEMP_DOCTORED_ANNOUNCE", &loaded.announce);
    __atomic_store_n(&ready, true, __ATOMIC_RELEASE);
    return &loaded;
}
