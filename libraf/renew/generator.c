#include "libraf/renew/generator.h"

#include "common/fs/inode.h"
#include "common/sys/sys.h"
#include "libraf/renew/siphash.h"

#include <errno.h>
#include <sys/random.h>

enum purpose { FOR_CANARY, FOR_KEY_LOW, FOR_KEY_HIGH, FOR_DIGEST };

static bool from_getrandom(void *out, long size)
{
    long count = SYS(getrandom, out, size, GRND_NONBLOCK);
    /* Early in boot we must not wait. The kernel's own canaries are no better then. */
    if (count == -EAGAIN)
        count = SYS(getrandom, out, size, GRND_INSECURE);
    return count == size;
}

static bool from_device(void *out, long size)
{
    int fd = sys_open(AT_FDCWD, "/dev/urandom", O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);
    if (fd < 0)
        return false;
    struct inode inode;
    bool filled =
        inode_of(fd, &inode) == 0 && S_ISCHR(inode.mode) && SYS(read, fd, out, size) == size;
    sys_close(fd);
    return filled;
}

/* The stores are volatile so that no copy of a key is left in dead stack. */
static void move_key(struct generator *generator, volatile uint64_t key[2])
{
    for (int i = 0; i < 2; i++) {
        generator->key[i] = key[i];
        key[i] = 0;
    }
}

void generator_seed(struct generator *generator)
{
    uint64_t key[2] = {0};
    if (!from_getrandom(key, sizeof key) && !from_device(key, sizeof key))
        return;
    move_key(generator, key);
    generator->seeded = true;
}

struct nonce generator_nonce(struct generator *generator, uint64_t pid)
{
    return (struct nonce){__atomic_add_fetch(&generator->issued, 1, __ATOMIC_RELAXED), pid};
}

static uint64_t derive(const struct generator *generator, struct nonce nonce, enum purpose use)
{
    const uint64_t message[] = {nonce.serial, nonce.pid, use};
    return siphash(generator->key, message, sizeof message / sizeof *message);
}

/* A canary that looks like a small number could not be renewed in its turn. */
static uintptr_t avoid_small_numbers(uintptr_t canary)
{
    intptr_t upper_half = (intptr_t)canary >> (4 * sizeof canary);
    return upper_half == 0 || upper_half == -1 ? canary ^ (uintptr_t)INTPTR_MIN : canary;
}

uintptr_t generator_advance(struct generator *generator, struct nonce nonce)
{
    uint64_t canary = derive(generator, nonce, FOR_CANARY);
    volatile uint64_t key[2];
    key[0] = derive(generator, nonce, FOR_KEY_LOW);
    key[1] = derive(generator, nonce, FOR_KEY_HIGH);
    move_key(generator, key);
    /* As in glibc, a zero first byte stops string functions from reading or forging the rest. */
    return avoid_small_numbers((uintptr_t)canary) & ~(uintptr_t)0xff;
}

uint32_t generator_digest(const struct generator *generator, const uintptr_t *word)
{
    return (uint32_t)derive(generator, (struct nonce){*word, 0}, FOR_DIGEST);
}
