#include "libmktemp-doctored/doctored.h"

#include <ctype.h>
#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>

#include "common/config/settings.h"
#include "common/fs/fs.h"
#include "common/log/log.h"
#include "common/sys/sys.h"
#include "common/sys/text.h"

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

static void reject(const char *variable, const char *value, const char *cause)
{
    log_bad_setting(&(struct config_error){.cause = cause, .name = variable, .value = value});
}

static void load_pause(const char *variable, struct timespec *pause)
{
    const char *value = settings_variable(variable);

    if (value && !parse_seconds(value, pause))
        reject(variable, value, "expected a number of seconds, such as 30 or 0.5");
}

/* The name is made absolute now, because the host may change directory. */
static void load_peer(const char *variable, struct sockaddr_un *peer)
{
    const char *value = settings_variable(variable);

    if (value && !path_absolute(AT_FDCWD, value, peer->sun_path, sizeof peer->sun_path)) {
        peer->sun_path[0] = '\0';
        reject(variable, value, "expected a socket name of at most 107 bytes");
    }
}

static void load_match(const char *variable, char *match, size_t size)
{
    const char *value = settings_variable(variable);

    if (!value)
        return;
    /* Any other first character could never match an absolute name. */
    if (!strchr("/*?[\\", value[0]) || strlen(value) >= size) {
        reject(variable, value, "expected a glob for an absolute name, such as /tmp/*");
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
        reject(variable, value, "expected 0 or 1");
}

static void load(struct options *options)
{
    options->pause.tv_sec = DEFAULT_PAUSE;
    options->peer.sun_family = options->watcher.sun_family = AF_UNIX;
    load_pause("MKTEMP_DOCTORED_PAUSE", &options->pause);
    load_peer("MKTEMP_DOCTORED_SOCKET", &options->peer);
    load_match("MKTEMP_DOCTORED_MATCH", options->match, sizeof options->match);
    load_match("MKTEMP_DOCTORED_USE", options->use, sizeof options->use);
    load_peer(WATCH_VARIABLE, &options->watcher);
    load_flag("MKTEMP_DOCTORED_ANNOUNCE", &options->announce);
}

const struct options *options(void)
{
    static const struct options defaults = {.pause.tv_sec = DEFAULT_PAUSE};
    static SEALED struct options loaded;
    static SEALED bool ready;
    static bool claimed;

    if (__atomic_load_n(&ready, __ATOMIC_ACQUIRE))
        return &loaded;
    seal_hold();
    /* A signal handler that interrupts the load cannot wait for it. */
    bool is_ours = !__atomic_exchange_n(&claimed, true, __ATOMIC_ACQ_REL);
    if (is_ours) {
        load(&loaded);
        __atomic_store_n(&ready, true, __ATOMIC_RELEASE);
    }
    seal_release();
    return is_ours ? &loaded : &defaults;
}
