#include "hardshim/jail/launch/terminal.h"

#include "hardshim/jail/launch/control.h"
#include "hardshim/jail/launch/shared_terminal.h"
#include "hardshim/util/cli.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

static int master = -1, slave = -1, tty;
static struct shared_terminal shared;
static bool is_shared;
static struct termios callers_modes;
static pthread_t output_thread;
static bool is_raw;
static _Atomic bool last_key_interrupts;

static bool is_callers_terminal(int fd)
{
    return tcgetsid(fd) >= 0;
}

/* Another program of a pipeline, such as a pager, may want the keys. One that has made the
 * terminal raw has them already. */
static bool is_interactive(void)
{
    struct stat output;
    return tcgetattr(STDIN_FILENO, &callers_modes) == 0 &&
           (callers_modes.c_lflag & (ICANON | ISIG)) && tcgetpgrp(STDIN_FILENO) == getpgrp() &&
           fstat(STDOUT_FILENO, &output) == 0 && !S_ISFIFO(output.st_mode) &&
           !S_ISSOCK(output.st_mode);
}

void terminal_open(bool may_stop)
{
    tty = open("/dev/tty", O_RDWR | O_CLOEXEC);
    if (tty < 0)
        return;
    is_shared = !is_interactive();
    if ((master = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC)) < 0 || unlockpt(master) != 0 ||
        (slave = ioctl(master, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC)) < 0)
        die("cannot make a terminal for the jail: %m");
    if (is_shared)
        shared = (struct shared_terminal){.master = master,
                                          .slave = fcntl(slave, F_DUPFD_CLOEXEC, 0),
                                          .tty = tty,
                                          .is_stdin = is_callers_terminal(STDIN_FILENO),
                                          .may_stop = may_stop,
                                          .jail_has_ended = eventfd(0, EFD_CLOEXEC)};
    if (is_shared ? !shared_terminal_prepare(&shared)
                  : tcsetattr(slave, TCSANOW, &callers_modes) != 0)
        die("cannot set up the jail's terminal: %m");
    terminal_resize();
}

int terminal_for_jail(void)
{
    return slave;
}

void terminal_handed_over(void)
{
    close(slave);
    slave = -1;
}

void terminal_enter(void)
{
    for (int fd = STDIN_FILENO; master >= 0 && fd <= STDERR_FILENO; fd++)
        if (is_callers_terminal(fd))
            dup2(slave, fd);
}

bool terminal_resize(void)
{
    struct winsize size;
    if (master >= 0 && ioctl(tty, TIOCGWINSZ, &size) == 0)
        ioctl(master, TIOCSWINSZ, &size);
    return master >= 0;
}

/* The read fails once the jail's last process has gone. */
static void *show_output(void *unused)
{
    char data[4096];
    for (ssize_t size; (size = read(master, data, sizeof data)) > 0;)
        terminal_write(tty, data, size);
    return unused;
}

/* A jailed program may ignore every signal, so its quit key ends the jail. */
static void *pass_keys(void *unused)
{
    char keys[4096];
    for (ssize_t size; (size = read(tty, keys, sizeof keys)) > 0;) {
        struct termios modes;
        bool has_signals = tcgetattr(master, &modes) == 0 && (modes.c_lflag & ISIG);
        last_key_interrupts = has_signals && (cc_t)keys[size - 1] == modes.c_cc[VINTR];
        if (has_signals && modes.c_cc[VQUIT] != _POSIX_VDISABLE &&
            memchr(keys, modes.c_cc[VQUIT], (size_t)size))
            control_end_jail();
        else
            terminal_write(master, keys, size);
    }
    return unused;
}

static pthread_t start(void *(*work)(void *))
{
    pthread_t thread;
    errno = pthread_create(&thread, NULL, work, &shared);
    if (errno)
        die("cannot relay the jail's terminal: %m");
    return thread;
}

void terminal_relay_output(void)
{
    if (master >= 0)
        output_thread = start(is_shared ? shared_terminal_relay : show_output);
}

static void restore_modes(void)
{
    if (is_raw)
        tcsetattr(tty, TCSADRAIN, &callers_modes);
    is_raw = false;
}

/* These are read before the terminal is made raw, which would turn a Ctrl-D among them into a zero
 * byte. */
static void pass_lines_typed_ahead(void)
{
    char line[4096];
    struct pollfd typed = {.fd = tty, .events = POLLIN};
    for (ssize_t size, total = 0;
         total < (ssize_t)sizeof line / 2 && poll(&typed, 1, 0) == 1 && typed.revents == POLLIN &&
         (size = read(tty, line, sizeof line - 1)) >= 0;
         total += size) {
        if ((callers_modes.c_lflag & ICANON) && (size == 0 || line[size - 1] != '\n'))
            line[size++] = (char)callers_modes.c_cc[VEOF];
        terminal_write(master, line, size);
    }
}

void terminal_relay_keys(void)
{
    struct termios raw = callers_modes;
    if (master < 0 || is_shared)
        return;
    pass_lines_typed_ahead();
    cfmakeraw(&raw);
    atexit(restore_modes);
    is_raw = tcsetattr(tty, TCSADRAIN, &raw) == 0;
    pthread_detach(start(pass_keys));
}

void terminal_end_line(void)
{
    if (is_raw)
        terminal_write(tty, "\r", 1);
}

void terminal_finish(int status)
{
    if (is_shared)
        eventfd_write(shared.jail_has_ended, 1);
    if (master >= 0)
        pthread_join(output_thread, NULL);
    restore_modes();
    if (last_key_interrupts && status == 128 + SIGINT)
        kill(0, SIGINT);
}
