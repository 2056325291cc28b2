/* Strict mode's rings, which follow the process tree through fork and exec.
 *
 * One sealed memfd holds a slot for each live process of a tree. A process starts with a copy of
 * its parent's ring and a list of its ancestors' slots, so its probes fill only its own ring and
 * its creates can clear theirs.
 *
 * A POSIX lock on byte N of the file holds slot N. Such a lock has just the life we need: exec
 * keeps it, fork does not pass it on, and exit drops it.
 *
 * Any process that inherits the descriptor can write the file. Indexes read from it are reduced
 * to their range, and the seals rule out SIGBUS.
 */
#include "libraceguard-lite/names/shared_ring.h"

#include "common/fs/fs.h"
#include "common/log/log.h"
#include "common/sys/sys.h"

#include <errno.h>
#include <string.h>
#include <sys/resource.h>

#define FIRST_DESCRIPTOR 240
#define LAST_DESCRIPTOR 247
#define SEALS (F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW)
#define MAGIC UINT64_C(0x3379666172736821) /* changes with the layout */
#define SLOTS 512
#define PREFERRED_SLOTS 32 /* reusing a few keeps most of the file untouched */

/* Names one holder of a slot. Generation 0 is nobody. */
struct slot_ref {
    uint32_t slot, generation;
};

struct shared_file {
    uint64_t magic;
    struct {
        pid_t pid;
        uint32_t generation;
    } holders[SLOTS];
    struct {
        struct slot_ref ancestors[MAX_ANCESTORS];
        struct ring ring;
    } slots[SLOTS];
};

/* The 32-bit and 64-bit processes of one tree share the file. */
_Static_assert(sizeof(struct ring) == 16 + RING_SIZE * 52 &&
                   sizeof(struct shared_file) ==
                       8 + SLOTS * (8 + MAX_ANCESTORS * 8 + sizeof(struct ring)),
               "the layout must not depend on the processor");

static struct shared_file *shared;
static struct ring *fallback_ring;
static struct inode file;
static int descriptor;
static struct slot_ref own;
static pid_t own_pid;

static bool is_current(struct slot_ref ref)
{
    return ref.generation && shared->holders[ref.slot % SLOTS].generation == ref.generation;
}

static long lock_call(int command, uint32_t slot, struct flock64 *lock)
{
    *lock = (struct flock64){.l_type = F_WRLCK, .l_start = slot, .l_len = 1};
    return SYS(fcntl, descriptor, command, lock);
}

/* F_OFD_GETLK, unlike F_GETLK, reports the caller's own lock too. */
static struct slot_ref find_slot(pid_t pid)
{
    struct flock64 lock;
    for (uint32_t slot = 0; slot < SLOTS; slot++)
        if (shared->holders[slot].pid == pid && lock_call(F_OFD_GETLK, slot, &lock) == 0 &&
            lock.l_type != F_UNLCK && lock.l_pid == pid)
            return (struct slot_ref){slot, shared->holders[slot].generation};
    return (struct slot_ref){0};
}

static void inherit(uint32_t slot, struct slot_ref parent)
{
    __auto_type to = &shared->slots[slot];
    __auto_type from = &shared->slots[parent.slot % SLOTS];
    bool known = is_current(parent);
    for (int i = MAX_ANCESTORS - 1; i > 0; i--)
        to->ancestors[i] = known ? from->ancestors[i - 1] : (struct slot_ref){0};
    to->ancestors[0] = parent;
    if (known)
        to->ring = from->ring;
    else
        memset(&to->ring, 0, sizeof to->ring);
}

/* A process that closed the descriptor has lost its lock but still uses its slot. */
static bool claim(uint32_t slot, pid_t pid)
{
    struct flock64 lock;
    pid_t last = shared->holders[slot].pid;
    bool vacant = last <= 0 || last == pid || SYS(kill, last, 0) == -ESRCH;
    return vacant && lock_call(F_SETLK64, slot, &lock) == 0;
}

static struct slot_ref take_slot(pid_t pid, struct slot_ref parent)
{
    for (uint32_t i = 0; i < SLOTS; i++) {
        uint32_t slot = ((uint32_t)pid % PREFERRED_SLOTS + i) % SLOTS;
        if ((parent.generation && slot == parent.slot) || !claim(slot, pid))
            continue;
        shared->holders[slot].pid = pid;
        struct slot_ref ref = {slot, ++shared->holders[slot].generation};
        inherit(slot, parent);
        return ref;
    }
    return (struct slot_ref){0};
}

static bool descriptor_is_intact(void)
{
    struct inode now;
    return inode_of(descriptor, &now) == 0 && inode_same(&now, &file);
}

/* Stores nothing in this process's memory, which a vfork child shares with its parent. */
static struct slot_ref slot_of(pid_t pid)
{
    if (pid == own_pid)
        return own;
    if (!descriptor_is_intact())
        return (struct slot_ref){0};
    struct slot_ref ref = find_slot(pid);
    if (ref.generation)
        return ref;
    struct slot_ref parent = find_slot((pid_t)SYS(getppid));
    return take_slot(pid, parent.generation ? parent : own);
}

static void report_alone(const char *reason)
{
    event_log(&(struct event){.event = "strict-alone", .action = "allow", .reason = reason});
}

static void take_own_slot(void)
{
    pid_t pid = sys_getpid();
    struct slot_ref ref = shared ? slot_of(pid) : own;
    if (shared && !ref.generation) {
        if (is_current(own))
            *fallback_ring = shared->slots[own.slot].ring;
        if (descriptor_is_intact())
            report_alone("too many processes share the cache");
        shared = NULL;
    }
    own = ref;
    own_pid = pid;
}

static bool attach(int fd)
{
    long seals = SYS(fcntl, fd, F_GET_SEALS);
    if (seals < 0 || (seals & SEALS) != SEALS || inode_of(fd, &file) != 0 ||
        file.owner != sys_geteuid() || file.size != sizeof *shared)
        return false;
    shared = sys_map(sizeof *shared, MAP_SHARED, fd);
    descriptor = fd;
    return shared;
}

static bool inherit_file(void)
{
    for (int fd = FIRST_DESCRIPTOR; fd <= LAST_DESCRIPTOR; fd++) {
        if (!attach(fd))
            continue;
        if (shared->magic == MAGIC)
            return true;
        SYS(munmap, shared, sizeof *shared);
        shared = NULL;
    }
    return false;
}

/* Growing a file past RLIMIT_FSIZE raises SIGXFSZ. */
static bool file_would_fit(void)
{
    uint64_t limit[2] = {0};
    SYS(prlimit64, 0, RLIMIT_FSIZE, NULL, limit);
    return limit[0] >= sizeof *shared;
}

/* A process that distrusts its caller shares with its forks only: it may execute the caller's
 * programs. */
static bool create_file(void)
{
    if (!file_would_fit())
        return false;
    int made = (int)SYS(memfd_create, "raceguard", MFD_ALLOW_SEALING);
    if (made < 0)
        return false;
    SYS(ftruncate, made, sizeof *shared);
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
    shared->magic = MAGIC;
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

void shared_ring_start(struct ring *fallback)
{
    fallback_ring = fallback;
    if ((process_distrusts_environment() || !inherit_file()) && !create_file()) {
        report_alone("cannot keep a shared cache on a descriptor from 240 to 247");
        return;
    }
    take_own_slot();
    if (shared)
        take_over_early_misses(&shared->slots[own.slot].ring);
    register_atfork(NULL, NULL, take_own_slot, NULL);
}

struct ring *shared_ring_own(void)
{
    struct slot_ref ref = shared ? slot_of(sys_getpid()) : (struct slot_ref){0};
    return is_current(ref) ? &shared->slots[ref.slot].ring : NULL;
}

size_t shared_ring_lineage(struct ring *rings[1 + MAX_ANCESTORS])
{
    struct slot_ref ref = shared ? slot_of(sys_getpid()) : (struct slot_ref){0};
    size_t count = 0;
    for (int i = -1; i < MAX_ANCESTORS && is_current(ref); i++) {
        struct slot_ref member = i < 0 ? ref : shared->slots[ref.slot].ancestors[i];
        if (is_current(member))
            rings[count++] = &shared->slots[member.slot % SLOTS].ring;
    }
    return count;
}
