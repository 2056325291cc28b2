/* One sealed memfd holds a seat for each live process of a tree. A process starts with a copy of
 * its parent's ring and a list of its ancestors' seats, so its probes fill only its own ring and
 * its creates can clear theirs.
 *
 * A POSIX lock on byte N of the file holds seat N. Such a lock has just the life we need: exec
 * keeps it, fork does not pass it on, and exit drops it.
 *
 * Any process that inherits the descriptor can write the file. Indexes read from it are reduced
 * to their range, and the seals rule out SIGBUS.
 */
#include "libraceguard-lite/names/family.h"

#include "common/fs/inode.h"
#include "common/log/event.h"
#include "common/sys/process.h"
#include "common/sys/sys.h"

#include <errno.h>
#include <string.h>
#include <sys/resource.h>

#define FIRST_DESCRIPTOR 240
#define LAST_DESCRIPTOR 247
#define SEALS (F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW)
#define MAGIC UINT64_C(0x3279666172736821) /* changes with the layout */
#define SEATS 512
#define FAVOURITE_SEATS 32 /* reusing a few keeps most of the file untouched */
#define MAX_ANCESTORS 32

/* Names one occupant of a seat. Generation 0 is nobody. */
struct ticket {
    uint32_t seat, generation;
};

struct family {
    uint64_t magic;
    struct {
        pid_t pid;
        uint32_t generation;
    } occupants[SEATS];
    struct {
        struct ticket ancestors[MAX_ANCESTORS];
        struct ring ring;
    } seats[SEATS];
};

/* The 32-bit and 64-bit processes of one tree share the file. */
_Static_assert(sizeof(struct ring) == 16 + RING_SIZE * 52 &&
                   sizeof(struct family) ==
                       8 + SEATS * (8 + MAX_ANCESTORS * 8 + sizeof(struct ring)),
               "the layout must not depend on the processor");

static struct family *family;
static struct ring *fallback_ring;
static struct inode file;
static int descriptor;
static struct ticket own;
static pid_t own_pid;

static bool is_current(struct ticket ticket)
{
    return ticket.generation &&
           family->occupants[ticket.seat % SEATS].generation == ticket.generation;
}

static long lock_call(int command, uint32_t seat, struct flock64 *lock)
{
    *lock = (struct flock64){.l_type = F_WRLCK, .l_start = seat, .l_len = 1};
    return SYS(fcntl, descriptor, command, lock);
}

/* F_OFD_GETLK, unlike F_GETLK, reports the caller's own lock too. */
static struct ticket find_seat(pid_t pid)
{
    struct flock64 lock;
    for (uint32_t seat = 0; seat < SEATS; seat++)
        if (family->occupants[seat].pid == pid && lock_call(F_OFD_GETLK, seat, &lock) == 0 &&
            lock.l_type != F_UNLCK && lock.l_pid == pid)
            return (struct ticket){seat, family->occupants[seat].generation};
    return (struct ticket){0};
}

static void inherit(uint32_t seat, struct ticket parent)
{
    __auto_type to = &family->seats[seat];
    __auto_type from = &family->seats[parent.seat % SEATS];
    bool known = is_current(parent);
    for (int i = MAX_ANCESTORS - 1; i > 0; i--)
        to->ancestors[i] = known ? from->ancestors[i - 1] : (struct ticket){0};
    to->ancestors[0] = parent;
    if (known)
        to->ring = from->ring;
    else
        memset(&to->ring, 0, sizeof to->ring);
}

/* A process that closed the descriptor has lost its lock but still uses its seat. */
static bool claim(uint32_t seat, pid_t pid)
{
    struct flock64 lock;
    pid_t last = family->occupants[seat].pid;
    bool vacant = last <= 0 || last == pid || SYS(kill, last, 0) == -ESRCH;
    return vacant && lock_call(F_SETLK64, seat, &lock) == 0;
}

static struct ticket take_seat(pid_t pid, struct ticket parent)
{
    for (uint32_t i = 0; i < SEATS; i++) {
        uint32_t seat = ((uint32_t)pid % FAVOURITE_SEATS + i) % SEATS;
        if ((parent.generation && seat == parent.seat) || !claim(seat, pid))
            continue;
        family->occupants[seat].pid = pid;
        struct ticket ticket = {seat, ++family->occupants[seat].generation};
        inherit(seat, parent);
        return ticket;
    }
    return (struct ticket){0};
}

static bool descriptor_is_intact(void)
{
    struct inode now;
    return inode_of(descriptor, &now) == 0 && inode_same(&now, &file);
}

/* Stores nothing in this process's memory, which a vfork child shares with its parent. */
static struct ticket seat_of(pid_t pid)
{
    if (pid == own_pid)
        return own;
    if (!descriptor_is_intact())
        return (struct ticket){0};
    struct ticket ticket = find_seat(pid);
    if (ticket.generation)
        return ticket;
    struct ticket parent = find_seat((pid_t)SYS(getppid));
    return take_seat(pid, parent.generation ? parent : own);
}

static void report_alone(const char *reason)
{
    event_log(&(struct event){.event = "strict-alone", .action = "allow", .reason = reason});
}

static void settle(void)
{
    pid_t pid = sys_getpid();
    struct ticket ticket = family ? seat_of(pid) : own;
    if (family && !ticket.generation) {
        if (is_current(own))
            *fallback_ring = family->seats[own.seat].ring;
        if (descriptor_is_intact())
            report_alone("too many processes share the cache");
        family = NULL;
    }
    own = ticket;
    own_pid = pid;
}

static bool attach(int fd)
{
    long seals = SYS(fcntl, fd, F_GET_SEALS);
    if (seals < 0 || (seals & SEALS) != SEALS || inode_of(fd, &file) != 0 ||
        file.owner != sys_geteuid() || file.size != sizeof *family)
        return false;
    family = sys_map(sizeof *family, MAP_SHARED, fd);
    descriptor = fd;
    return family;
}

static bool adopt(void)
{
    for (int fd = FIRST_DESCRIPTOR; fd <= LAST_DESCRIPTOR; fd++) {
        if (!attach(fd))
            continue;
        if (family->magic == MAGIC)
            return true;
        SYS(munmap, family, sizeof *family);
        family = NULL;
    }
    return false;
}

/* Growing a file past RLIMIT_FSIZE raises SIGXFSZ. */
static bool file_would_fit(void)
{
    uint64_t limit[2] = {0};
    SYS(prlimit64, 0, RLIMIT_FSIZE, NULL, limit);
    return limit[0] >= sizeof *family;
}

/* A process that distrusts its caller shares with its forks only: it may execute the caller's
 * programs. */
static bool found(void)
{
    if (!file_would_fit())
        return false;
    int made = (int)SYS(memfd_create, "raceguard", MFD_ALLOW_SEALING);
    if (made < 0)
        return false;
    SYS(ftruncate, made, sizeof *family);
    SYS(fcntl, made, F_ADD_SEALS, SEALS);
    int duplicate = process_distrusts_environment() ? F_DUPFD_CLOEXEC : F_DUPFD;
    int fd = (int)SYS(fcntl, made, duplicate, FIRST_DESCRIPTOR);
    sys_close(made);
    if (fd < 0)
        return false;
    if (fd > LAST_DESCRIPTOR || !attach(fd)) {
        sys_close(fd);
        return false;
    }
    family->magic = MAGIC;
    return true;
}

/* What was probed before our constructor went to the fallback ring. */
static void take_over_early_misses(struct ring *ring)
{
    for (size_t i = 0; i < RING_SIZE && i < fallback_ring->count; i++) {
        size_t place = ring->count++ % RING_SIZE;
        ring->misses[place] = fallback_ring->misses[i];
        ring->tags[place] = fallback_ring->tags[i];
    }
}

/* What pthread_atfork calls, with an owner that only the start files define. */
int register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void),
                    void *owner) __asm__("__register_atfork");

void family_start(struct ring *fallback)
{
    fallback_ring = fallback;
    if ((process_distrusts_environment() || !adopt()) && !found()) {
        report_alone("cannot keep a shared cache on a descriptor from 240 to 247");
        return;
    }
    settle();
    if (family)
        take_over_early_misses(&family->seats[own.seat].ring);
    register_atfork(NULL, NULL, settle, NULL);
}

struct ring *family_ring(void)
{
    struct ticket ticket = family ? seat_of(sys_getpid()) : (struct ticket){0};
    return is_current(ticket) ? &family->seats[ticket.seat].ring : NULL;
}

void family_each_ancestor(void (*visit)(struct ring *ring, void *context), void *context)
{
    struct ticket ticket = family ? seat_of(sys_getpid()) : (struct ticket){0};
    for (int i = 0; i < MAX_ANCESTORS && is_current(ticket); i++) {
        struct ticket ancestor = family->seats[ticket.seat].ancestors[i];
        if (is_current(ancestor))
            visit(&family->seats[ancestor.seat % SEATS].ring, context);
    }
}
