/* Standard input may answer only if it is out of the command's reach, or is a terminal, whose
 * type-ahead can be discarded. Otherwise the answer comes from /dev/tty. */
#include "common/sys/text.h"
#include "hardshim/txn/command.h"
#include "hardshim/util/input.h"

#include <string.h>
#include <sys/statfs.h>
#include <termios.h>
#include <unistd.h>

struct line {
    char text[16];
};

static struct line input_at_start;

/* The modes of stdin and /dev/tty, restored before we ask. By changing the kill and end-of-file
 * characters, the command could otherwise turn the terminal's reply to a query into a "y". */
static struct {
    int fd;
    struct termios modes;
} terminals[2] = {{.fd = STDIN_FILENO}};

/* What a file on standard input would answer now. It is empty for any other input. */
static struct line peek(void)
{
    struct line line = {0};
    (void)!pread(STDIN_FILENO, line.text, sizeof line.text, lseek(STDIN_FILENO, 0, SEEK_CUR));
    return line;
}

void answer_prepare(void)
{
    terminals[1].fd = open("/dev/tty", O_RDWR | O_CLOEXEC);
    for (int i = 0; i < 2; i++)
        if (tcgetattr(terminals[i].fd, &terminals[i].modes) != 0)
            terminals[i].fd = -1;
    if (input_open_any() != STDIN_FILENO)
        input_at_start = peek();
}

static bool is_inherited_elsewhere(const struct stat *input)
{
    DIR *descriptors = opendir("/proc/self/fd");
    bool found = !descriptors;
    for (const struct dirent *entry; (entry = next_entry(descriptors));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        struct stat other;
        found |= fd != STDIN_FILENO && fcntl(fd, F_GETFD) == 0 && fstat(fd, &other) == 0 &&
                 other.st_dev == input->st_dev && other.st_ino == input->st_ino;
    }
    return found;
}

/* Returns NULL if it can. */
static const char *why_stdin_cannot_answer(bool was_read)
{
    struct stat input;
    struct statfs system;
    if (was_read)
        return "the command has read from standard input";
    if (fstat(STDIN_FILENO, &input) != 0 || S_ISCHR(input.st_mode))
        return NULL;
    if (memcmp(peek().text, input_at_start.text, sizeof input_at_start.text) != 0)
        return "standard input has changed while the command ran";
    if (S_ISFIFO(input.st_mode) &&
        (fstatfs(STDIN_FILENO, &system) != 0 || system.f_type != PIPEFS_MAGIC))
        return "standard input is a named pipe, which the command could have written to";
    if (is_inherited_elsewhere(&input))
        return "the command had standard input on another descriptor too";
    return NULL;
}

/* Byte by byte, so that the rest of the input stays for whoever reads it next. */
static bool ask(int input, int output)
{
    struct line answer = {0};
    char letter;
    tcflush(input, TCIFLUSH);
    dprintf(output, "Commit? [y/N] ");
    for (size_t length = 0; !signals_received() && wait_for_input(input) &&
                            read(input, &letter, 1) == 1 && letter != '\n' &&
                            length < sizeof answer.text - 1;)
        if (letter != '\r')
            answer.text[length++] = letter;
    if (!isatty(input) || signals_received())
        dprintf(output, "\n");
    return text_is_word(answer.text, "y") || text_is_word(answer.text, "yes");
}

bool user_agrees(bool input_was_read)
{
    const char *why = why_stdin_cannot_answer(input_was_read);
    const int asked = why ? 1 : 0;
    tcsetattr(terminals[asked].fd, TCSAFLUSH, &terminals[asked].modes);
    if (!why)
        return ask(STDIN_FILENO, STDERR_FILENO);
    if (terminals[1].fd >= 0)
        return ask(terminals[1].fd, terminals[1].fd);
    say("%s, so that cannot answer, and there is no terminal to ask on", why);
    return false;
}
