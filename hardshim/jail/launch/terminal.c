/* An interactive jail gets every key, with the caller's terminal raw. For any other, see
 * shared_terminal.c. */
#include "hardshim/jail/launch/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

static struct terminal terminal = {.master = -1, .slave = -1};
static bool is_shared, is_raw;
static struct termios callers_modes;
static pthread_t output_thread;
static _Atomic bool last_key_interrupts;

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

int terminal_open(void)
{
    int flags = O_RDWR | O_NOCTTY | O_CLOEXEC;
    if ((terminal.tty = open("/dev/tty", flags)) < 0)
        return -1;
    is_shared = !is_interactive();
    terminal.jail_has_ended = eventfd(0, EFD_CLOEXEC);
    if ((terminal.master = posix_openpt(flags)) < 0 || unlockpt(terminal.master) != 0 ||
        (terminal.slave = ioctl(terminal.master, TIOCGPTPEER, flags)) < 0 ||
        (is_shared ? !shared_terminal_prepare(&terminal)
                   : tcsetattr(terminal.slave, TCSANOW, &callers_modes) != 0))
        die("cannot make a terminal for the jail: %m");
    terminal_resize();
    return terminal.slave;
}

void terminal_enter(void)
{
    for (int fd = STDIN_FILENO; terminal.master >= 0 && fd <= STDERR_FILENO; fd++)
        if (tcgetsid(fd) >= 0) /* only our controlling terminal has a session */
            dup2(terminal.slave, fd);
}

bool terminal_resize(void)
{
    struct winsize size;
    if (terminal.master >= 0 && ioctl(terminal.tty, TIOCGWINSZ, &size) == 0)
        ioctl(terminal.master, TIOCSWINSZ, &size);
    return terminal.master >= 0;
}

/* The read fails once the jail's last process has gone. */
static void *show_output(void *unused)
{
    char data[4096];
    for (ssize_t size; (size = read(terminal.master, data, sizeof data)) > 0;)
        terminal_write(terminal.tty, data, size);
    return unused;
}

/* A jailed program may ignore every signal, so its quit key ends the jail. */
static void *pass_keys(void *unused)
{
    char keys[4096];
    for (ssize_t size; (size = read(terminal.tty, keys, sizeof keys)) > 0;) {
        struct termios modes;
        bool has_signals = tcgetattr(terminal.master, &modes) == 0 && (modes.c_lflag & ISIG);
        last_key_interrupts = has_signals && (cc_t)keys[size - 1] == modes.c_cc[VINTR];
        if (has_signals && modes.c_cc[VQUIT] != _POSIX_VDISABLE &&
            memchr(keys, modes.c_cc[VQUIT], (size_t)size))
            control_end_jail();
        else
            terminal_write(terminal.master, keys, size);
    }
    return unused;
}

static pthread_t start(void *(*work)(void *))
{
    pthread_t thread;
    errno = pthread_create(&thread, NULL, work, &terminal);
    if (errno)
        die("cannot relay the jail's terminal: %m");
    return thread;
}

static void restore_modes(void)
{
    if (is_raw)
        tcsetattr(terminal.tty, TCSADRAIN, &callers_modes);
    is_raw = false;
}

/* These are read before the terminal is made raw, which would turn a Ctrl-D among them into a zero
 * byte. */
static void pass_lines_typed_ahead(void)
{
    char line[4096];
    struct pollfd typed = {.fd = terminal.tty, .events = POLLIN};
    for (ssize_t size, total = 0;
         total < (ssize_t)sizeof line / 2 && poll(&typed, 1, 0) == 1 && typed.revents == POLLIN &&
         (size = read(terminal.tty, line, sizeof line - 1)) >= 0;
         total += size) {
        if ((callers_modes.c_lflag & ICANON) && (size == 0 || line[size - 1] != '\n'))
            line[size++] = (char)callers_modes.c_cc[VEOF];
        terminal_write(terminal.master, line, size);
    }
}

void terminal_relay(void)
{
    struct termios raw = callers_modes;
    if (terminal.master >= 0)
        output_thread = start(is_shared ? shared_terminal_relay : show_output);
    if (terminal.master < 0 || is_shared)
        return;
    pass_lines_typed_ahead();
    cfmakeraw(&raw);
    atexit(restore_modes);
    is_raw = tcsetattr(terminal.tty, TCSADRAIN, &raw) == 0;
    pthread_detach(start(pass_keys));
}

void terminal_end_line(void)
{
    if (is_raw)
        terminal_write(terminal.tty, "\r", 1);
}

/* A Ctrl-C that ended the jail reaches the caller's script too. */
void terminal_finish(int status)
{
    if (terminal.master < 0)
        return;
    if (is_shared)
        eventfd_write(terminal.jail_has_ended, 1);
    else
        close(terminal.slave);
    pthread_join(output_thread, NULL);
    restore_modes();
    if (last_key_interrupts && status == 128 + SIGINT)
        kill(0, SIGINT);
}
