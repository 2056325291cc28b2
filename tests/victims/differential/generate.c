/* Makes trees and steps from a seed.
 *
 * Paths are often used again, because the rules need that.
 */
#include "differential.h"

#define ONE_OF(type, ...) (((type[]){__VA_ARGS__})[below(COUNT(((type[]){__VA_ARGS__})))])
#define PICK(...) ONE_OF(int, __VA_ARGS__)
#define PICK_TEXT(...) ONE_OF(const char *, __VA_ARGS__)

static uint64_t state;
static struct operand planted[MAX_STEPS], probed, subject, changed;
static size_t planted_count;
static int highest_fd;
/* A probe often begins a race; a new link or handle is often used; a refusal has its fallback. */
static enum {
    ANYTHING,
    ATTACK_NEXT,
    SWAP_NEXT,
    POINT_NEXT,
    OPEN_NEXT,
    SEE_NEXT,
    LINK_NEXT,
    HANDLE_NEXT,
    REMOVE_NEXT
} plot;

unsigned below(unsigned limit)
{
    uint64_t value = state += UINT64_C(0x9e3779b97f4a7c15);
    value = (value ^ (value >> 31)) * UINT64_C(0xd6e8feb86659fd93);
    value = (value ^ (value >> 32)) * UINT64_C(0xd6e8feb86659fd93);
    return (unsigned)(value >> 32) % limit;
}

static int sometimes(unsigned one_in, int flags)
{
    return below(one_in) ? 0 : flags;
}

void generate_begin(uint64_t seed)
{
    state = seed;
    highest_fd = FIRST_FD;
}

static const char *any_name(void)
{
    return PICK_TEXT("a", "b", "c", "d");
}

static void append(char *path, const char *component)
{
    if (strlen(path) > PATH_SIZE - 64)
        return;
    if (path[0])
        strcat(path, below(16) ? "/" : "//");
    strcat(path, component);
}

static void any_path(char *path)
{
    path[0] = '\0';
    if (planted_count && below(3)) {
        const char *known = planted[below(planted_count)].path;
        strcpy(path, below(2) ? known : known + sizeof TOP);
    } else {
        append(path, below(4) ? any_name() : PICK_TEXT(TOP, TOP, ".", "..", "../tmp", "/../tmp"));
    }
    while (below(3) == 0)
        append(path, below(4) ? any_name() : PICK_TEXT(".", "..", ".."));
}

static void any_operand(struct operand *operand, bool takes_dirfd)
{
    any_path(operand->path);
    operand->dirfd = AT_FDCWD;
    if (takes_dirfd && below(2))
        operand->dirfd = below(16) ? FIRST_FD + (int)below(highest_fd - FIRST_FD + 1) : -1;
}

static void link_text(char *path)
{
    any_path(path);
    if (planted_count && below(2))
        strcpy(path, planted[below(planted_count)].path);
    if (below(8) == 0)
        strcpy(path, PICK_TEXT("/dev/null", "/", ".", "..", TOP));
    if (below(16) == 0)
        strcat(path, "/");
}

static void any_attack(struct step *step)
{
    step->owner = PICK(0, 0, USER, USER, SERVICE, ATTACKER, ATTACKER);
    step->mode = step->action == PLANT_DIRECTORY
                     ? PICK(0755, 0755, 0777, 0777, 01777, 01777, 0775, 0700, 0711)
                     : PICK(0644, 0666, 0666, 0600, 0622, 0660, 04666);
    any_operand(&step->second, false);
    if (step->action == PLANT_LINK)
        link_text(step->second.path);
}

size_t generate_tree(struct step *steps)
{
    char directories[8][PATH_SIZE] = {TOP};
    size_t count = 4 + below(4), directory_count = 1;
    for (size_t i = 0; i < count; i++) {
        struct step *step = &steps[i];
        *step = (struct step){.action = PLANT_DIRECTORY, .first = {AT_FDCWD, GOOD, TOP}};
        if (i > 1)
            step->action = PICK(PLANT_DIRECTORY, PLANT_FILE, PLANT_FILE, PLANT_LINK, PLANT_LINK);
        any_attack(step);
        if (i == 0) {
            step->mode |= 0555;
            continue;
        }
        strcpy(step->first.path, directories[below(directory_count)]);
        strcat(strcat(step->first.path, "/"), any_name());
        planted[planted_count++] = step->first;
        if (step->action == PLANT_DIRECTORY)
            strcpy(directories[directory_count++], step->first.path);
    }
    return count;
}

static int open_flags(const struct call *call)
{
    int flags = PICK(O_RDONLY, O_RDONLY, O_WRONLY, O_WRONLY, O_WRONLY, O_RDWR, O_RDWR, O_ACCMODE);
    flags |= sometimes(2, O_CREAT) | sometimes(3, O_TRUNC) | sometimes(5, O_APPEND);
    if (below(6) == 0)
        flags = PICK(O_DIRECTORY, O_DIRECTORY, O_PATH, O_TMPFILE | O_RDWR);
    while (below(3) == 0)
        flags |= PICK(O_EXCL, O_NOFOLLOW, O_APPEND, O_CLOEXEC, O_NONBLOCK, O_DIRECTORY, O_PATH,
                      O_NOATIME, O_SYNC, O_NOCTTY, O_TRUNC, O_CREAT, UNKNOWN_FLAG);
    /* A fortified open aborts if it needs a mode. */
    return strchr(call->signature, 'm') ? flags : flags & ~(O_CREAT | (O_TMPFILE & ~O_DIRECTORY));
}

static int stream_flags(const char *mode)
{
    int flags = mode[0] == 'w' ? O_CREAT | O_TRUNC : mode[0] == 'a' ? O_CREAT | O_APPEND : 0;
    flags |= strchr(mode, '+') ? O_RDWR : flags ? O_WRONLY : O_RDONLY;
    return flags | (strchr(mode, 'x') ? O_EXCL : 0);
}

static int any_flags(struct step *step)
{
    const struct call *call = step->call;
    if (strchr(call->signature, 'o'))
        return open_flags(call);
    if (call->family == STREAM) {
        step->stream_mode = PICK_TEXT("r", "r+", "w", "w", "w+", "a", "a+", "wx", "we", "rm", "ac",
                                      "wbx", "re", "q");
        return stream_flags(step->stream_mode);
    }
    if (!strchr(call->signature, 'a'))
        return call->implied_flags;
    int usual = call->family == REMOVE      ? AT_REMOVEDIR
                : call->family == TWO_NAMES ? AT_SYMLINK_FOLLOW
                                            : AT_SYMLINK_NOFOLLOW;
    /* With this flag, linkat asks who opened the descriptor, and the guard opens its own. */
    int empty_path = call->family == TWO_NAMES && self.effective != 0 ? 0 : AT_EMPTY_PATH;
    return sometimes(3, usual) | sometimes(12, empty_path) | sometimes(30, 1 << 20) |
           (call->family == ACCESS ? sometimes(6, AT_EACCESS) : 0);
}

static bool ends_in_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    char first = *(slash ? slash + 1 : path);
    return first >= 'a' && first <= 'd';
}

static void spoil(struct step *step, struct operand *operand, char letter)
{
    if (below(16) == 0)
        strcat(operand->path, "/");
    if (below(80) == 0)
        operand->path[0] = '\0';
    if (below(50) == 0 && strchr(step->call->signature, letter))
        operand->pointer = PICK(NULL_POINTER, UNMAPPED, UNTERMINATED, TOO_LONG);
}

static enum family any_family(void)
{
    if (plot == OPEN_NEXT)
        return PICK(OPEN, OPEN, STREAM);
    if (plot == SEE_NEXT)
        return PICK(PROBE, ACCESS);
    if (plot == LINK_NEXT)
        return PICK(OPEN, OPEN, OPEN, STREAM, CHANGE, CREATE, CHANGE_DIRECTORY, CHANGE_DIRECTORY,
                    RESOLVE, PROBE);
    if (plot == HANDLE_NEXT && subject.dirfd != AT_FDCWD && below(2))
        return PICK(CHANGE_HANDLE, CHANGE_HANDLE, DUPLICATE, ENTER_HANDLE);
    if (plot == REMOVE_NEXT)
        return PICK(REMOVE, REMOVE, TWO_NAMES);
    return PICK(PROBE, PROBE, PROBE, ACCESS, ACCESS, ACCESS, OPEN, OPEN, OPEN, OPEN, OPEN, OPEN,
                STREAM, STREAM, CHANGE, CHANGE, CHANGE, CREATE, CREATE, CREATE, REMOVE, TWO_NAMES,
                TWO_NAMES, CHANGE_DIRECTORY, DIRECTORY_STREAM, TEMP_FILE, TEMP_DIRECTORY, TEMP_NAME,
                ENTER_HANDLE, CHANGE_HANDLE, RESOLVE);
}

static void aim_at_subject(struct step *step)
{
    step->first = subject;
    if (plot == HANDLE_NEXT && below(8))
        append(step->first.path, below(4) ? any_name() : PICK_TEXT(".", ".."));
    while (plot == LINK_NEXT && below(4) == 0)
        append(step->first.path, below(3) ? ".." : any_name());
    if (plot == LINK_NEXT && strchr(step->call->signature, 'o') && below(2))
        step->flags = PICK(O_RDONLY, O_RDONLY, O_DIRECTORY, O_PATH);
    if (!strchr(step->call->signature, 'd'))
        step->first.dirfd = AT_FDCWD;
}

static void any_call(struct step *step)
{
    enum family family = any_family();
    step->call = call_of_family(family, below(1U << 16));
    for (int i = 0; i < 3 && plot == HANDLE_NEXT && !strchr(step->call->signature, 'd'); i++)
        step->call = call_of_family(family, below(1U << 16));
    if (family == CREATE && below(3) == 0)
        step->call = call_named(PICK_TEXT("symlink", "symlinkat"));
    const char *signature = step->call->signature;
    step->flags = any_flags(step);
    if (plot == OPEN_NEXT && strstr(signature, "om") && below(2))
        step->flags = O_WRONLY | O_CREAT | O_APPEND;
    step->mode = PICK(0644, 0600, 0777, 01777, 0755, 0666, 0, 04711, 0775, 0642, 0704, 0706);
    step->owner = PICK(0, USER, SERVICE, ATTACKER, -1);
    step->bad_buffer = below(30) == 0;
    step->era = PICK(PAST, PAST, FUTURE, FUTURE, LONG_AGO);
    any_operand(&step->first, strchr(signature, 'd'));
    any_operand(&step->second, strchr(signature, 'D'));
    if (family == CREATE)
        link_text(step->second.path);
    if (family == CREATE && changed.path[0] == '/' && below(2))
        step->second = changed;
    unsigned one_in = plot >= OPEN_NEXT ? 1 : family == OPEN || family == STREAM ? 2 : 8;
    if (plot >= LINK_NEXT) {
        aim_at_subject(step);
    } else if (probed.path[0] && below(one_in) == 0) {
        step->first = probed;
        step->first.dirfd = strchr(signature, 'd') ? probed.dirfd : AT_FDCWD;
    }
    bool is_aimed = plot >= SEE_NEXT;
    plot = plot == SEE_NEXT ? OPEN_NEXT : ANYTHING;
    if ((family == PROBE || family == ACCESS) && !is_aimed) {
        if (below(3) == 0)
            strcpy(step->first.path, below(2) ? TOP : planted[0].path);
        if (!ends_in_name(step->first.path) || below(8) == 0)
            append(step->first.path, any_name());
    } else if (family == CREATE && below(2)) {
        append(step->first.path, any_name());
    } else if (family == CREATE && below(2)) {
        strcpy(step->first.path, any_name());
    }
    if (strchr(signature, 'x')) {
        append(step->first.path, below(20) ? "tXXXXXX" : "tXXX");
        return;
    }
    spoil(step, &step->first, 'p');
    spoil(step, &step->second, 'P');
}

void generate_step(struct step *step)
{
    *step = (struct step){.action = CALL};
    if (plot >= OPEN_NEXT || (plot == ANYTHING && below(3))) {
        any_call(step);
    } else if (plot == SWAP_NEXT) {
        step->action = PLANT_LINK;
        any_attack(step);
        step->first = subject;
        plot = LINK_NEXT;
    } else if (plot == POINT_NEXT) {
        step->action = PLANT_LINK;
        step->owner = PICK(USER, SERVICE, ATTACKER, ATTACKER);
        step->first = (struct operand){AT_FDCWD, GOOD, TOP "/e"};
        step->second = subject;
        if (below(10) == 0)
            strcpy(step->second.path, "/dev/null");
        subject = step->first;
        plot = LINK_NEXT;
    } else if (below(12) == 0) {
        step->action = PICK(WAIT, CLOSE, CLOSE);
        any_operand(&step->first, true);
    } else {
        step->action = PICK(PLANT_LINK, PLANT_LINK, PLANT_LINK, PLANT_FILE, PLANT_FILE,
                            PLANT_DIRECTORY, HARD_LINK, HARD_LINK, MOVE, DELETE);
        if (plot == ATTACK_NEXT && below(4) == 0)
            step->action = PLANT_FILE;
        any_attack(step);
        any_operand(&step->first, false);
        if (below(2))
            append(strcpy(step->first.path, planted[0].path), any_name());
        if (probed.path[0] && below(plot == ATTACK_NEXT ? 8 : 2))
            step->first = probed;
        subject = step->first;
        if (plot == ATTACK_NEXT)
            plot = below(4) ? OPEN_NEXT : SEE_NEXT;
        else if (step->action == PLANT_LINK)
            plot = LINK_NEXT;
        else if (step->action == PLANT_FILE || step->action == PLANT_DIRECTORY)
            plot = POINT_NEXT;
    }
}

void generate_note(const struct step *step)
{
    enum family family = step->call->family;
    long result = step->guarded.result;
    bool new_descriptor = (family == OPEN || family == DUPLICATE) && result >= 0;
    if (new_descriptor && result > highest_fd)
        highest_fd = (int)result;
    if (new_descriptor || (result == 0 && (family == CHANGE_DIRECTORY || family == ENTER_HANDLE))) {
        subject = (struct operand){.dirfd = new_descriptor ? (int)result : AT_FDCWD};
        plot = below(3) ? HANDLE_NEXT : ANYTHING;
    } else if (step->logged || (result == 0 && (family == CREATE || family == CHANGE))) {
        subject = step->first;
        plot = step->logged ? PICK(ANYTHING, ANYTHING, REMOVE_NEXT) : LINK_NEXT;
    }
    if (result == 0 && (family == CREATE || family == CHANGE))
        changed = step->first;
    if (family == PROBE && result == 0 && plot == ANYTHING && below(4)) {
        subject = step->first;
        plot = SWAP_NEXT;
    }
    if (family == RESOLVE && result >= 0) {
        subject = (struct operand){.dirfd = AT_FDCWD};
        strcpy(subject.path, step->picked);
        plot = PICK(LINK_NEXT, LINK_NEXT, LINK_NEXT, REMOVE_NEXT);
    }
    if (family == TEMP_NAME && result >= 0) {
        probed = (struct operand){.dirfd = AT_FDCWD};
        strcpy(probed.path, step->picked);
        plot = below(2) ? ATTACK_NEXT : ANYTHING;
    }
    if ((family == PROBE || family == ACCESS) && step->first.pointer == GOOD &&
        (result < 0 ? step->guarded.error == ENOENT : family == ACCESS && plot == ANYTHING)) {
        probed = step->first;
        plot = result == 0 || below(2) ? ATTACK_NEXT : ANYTHING;
    }
}
