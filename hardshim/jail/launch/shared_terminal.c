/* A pager or the shell may need the keys, so the jail gets them only while it asks for them, and
 * only in the foreground. It asks by changing its terminal's modes, as a prompt for a passphrase
 * does, or by waiting in a read.
 *
 * The caller's terminal does the echoing and line editing, in the modes that the jail has set.
 * EXTPROC turns both off on the pseudo-terminal, and makes it report each change of modes ahead of
 * any output. So echo is off before a prompt is shown.
 */
#include "hardshim/jail/launch/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#define TICK_MS 25
#define UNCLAIMED_TICKS 4

static struct termios first_modes, callers_modes, applied_modes;
static bool is_applied;

void terminal_write(int fd, const char *data, long size)
{
    for (ssize_t done; size > 0 && (done = write(fd, data, (size_t)size)) > 0; size -= done)
        data += done;
}

/* The caller's modes may be those of a line editor just now, so the kernel's defaults are kept. */
bool shared_terminal_prepare(const struct terminal *terminal)
{
    if (tcgetattr(terminal->slave, &first_modes) != 0 ||
        tcgetattr(terminal->tty, &callers_modes) != 0)
        return false;
    first_modes.c_lflag |= EXTPROC;
    first_modes.c_iflag |= callers_modes.c_iflag & IUTF8;
    first_modes.c_cc[VERASE] = callers_modes.c_cc[VERASE];
    return tcsetattr(terminal->slave, TCSANOW, &first_modes) == 0 &&
           ioctl(terminal->master, TIOCPKT, &(int){1}) == 0;
}

static bool have_same_flags(const struct termios *a, const struct termios *b)
{
    return a->c_iflag == b->c_iflag && a->c_oflag == b->c_oflag && a->c_lflag == b->c_lflag &&
           memcmp(a->c_cc, b->c_cc, sizeof a->c_cc) == 0;
}

static struct termios jails_modes(const struct terminal *terminal)
{
    struct termios modes = first_modes;
    if (tcgetattr(terminal->master, &modes) == 0 && !(modes.c_lflag & EXTPROC)) {
        modes.c_lflag |= EXTPROC;
        tcsetattr(terminal->master, TCSANOW, &modes);
    }
    return modes;
}

static bool is_in_foreground(const struct terminal *terminal)
{
    pid_t group = tcgetpgrp(terminal->tty);
    return group < 0 || group == getpgrp();
}

/* Gives the caller's terminal the jail's modes, or its own again. */
static void apply(const struct terminal *terminal, const struct termios *modes)
{
    if (have_same_flags(modes, is_applied ? &applied_modes : &first_modes) ||
        !is_in_foreground(terminal))
        return;
    if (!is_applied)
        tcgetattr(terminal->tty, &callers_modes);
    struct termios next = callers_modes;
    applied_modes = *modes;
    is_applied = !have_same_flags(modes, &first_modes);
    if (is_applied) {
        next.c_iflag = modes->c_iflag;
        next.c_oflag = modes->c_oflag;
        next.c_lflag = modes->c_lflag & ~(tcflag_t)EXTPROC;
        memcpy(next.c_cc, modes->c_cc, sizeof next.c_cc);
    }
    tcsetattr(terminal->tty, TCSANOW, &next);
}

/* The kernel lets one reader of a terminal in at a time. So an empty read fails with EAGAIN just
 * when another process is blocked in read. */
static bool has_blocked_reader(int nonblocking_slave)
{
    return read(nonblocking_slave, &(char){0}, 0) < 0 && errno == EAGAIN;
}

static bool is_readable(int fd)
{
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, 0) > 0;
}

/* One read's worth at a time, so that each line stays a read of its own. */
static void pass_keys(const struct terminal *terminal, int keyboard, const struct termios *modes)
{
    char keys[4096];
    ssize_t size = is_readable(terminal->slave) ? -1 : read(keyboard, keys, sizeof keys);
    if (size == 0 && (modes->c_lflag & ICANON))
        keys[size++] = (char)modes->c_cc[VEOF];
    terminal_write(terminal->master, keys, size);
}

static bool adds_carriage_returns(int fd)
{
    struct termios modes;
    return tcgetattr(fd, &modes) == 0 && (modes.c_oflag & OPOST) && (modes.c_oflag & ONLCR);
}

/* A packet starts with a byte of status. Returns false once the jail's last process has gone. */
static bool show_output(const struct terminal *terminal)
{
    char packet[4096];
    ssize_t size = read(terminal->master, packet, sizeof packet), kept = 0;
    bool both_add = adds_carriage_returns(terminal->master) && adds_carriage_returns(terminal->tty);
    for (ssize_t i = 1; i < size; i++)
        if (!both_add || packet[i] != '\r' || i + 1 == size || packet[i + 1] != '\n')
            packet[kept++] = packet[i];
    terminal_write(terminal->tty, packet, kept);
    return size > 0;
}

void *shared_terminal_relay(void *argument)
{
    struct terminal *terminal = argument;
    int flags = O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
    int keyboard = open("/dev/tty", flags), probe = ioctl(terminal->master, TIOCGPTPEER, flags);
    bool is_stdin = tcgetsid(STDIN_FILENO) >= 0;
    for (int unclaimed = 0; !is_readable(terminal->jail_has_ended);) {
        struct termios modes = jails_modes(terminal);
        bool wants_keys = !have_same_flags(&modes, &first_modes) || has_blocked_reader(probe);
        if (wants_keys && !is_in_foreground(terminal)) {
            if (!policy.timeout_ms) /* which could not run out while we are stopped */
                kill(0, SIGTTIN);
            is_applied = false; /* the shell has set its own modes */
            poll(NULL, 0, TICK_MS);
            continue;
        }
        apply(terminal, &modes);
        /* A program that waits in poll shows no sign. It gets what nobody else has taken. */
        bool is_typed = is_in_foreground(terminal) && is_readable(keyboard);
        unclaimed = is_typed && is_stdin ? unclaimed : 0;
        if (is_typed && (wants_keys || unclaimed >= UNCLAIMED_TICKS))
            pass_keys(terminal, keyboard, &modes);
        struct pollfd ready[] = {{.fd = terminal->master, .events = POLLIN},
                                 {.fd = terminal->jail_has_ended, .events = POLLIN},
                                 {.fd = wants_keys && !is_typed ? keyboard : -1, .events = POLLIN}};
        unclaimed += poll(ready, 3, TICK_MS) == 0;
        if (ready[0].revents)
            show_output(terminal);
    }
    close(probe);
    close(terminal->slave);
    while (show_output(terminal))
        continue;
    apply(terminal, &first_modes);
    return NULL;
}
