/* kernel_features.h says what this does, and why it is safe. */
#include "libraceguard-lite/guard/kernel_features.h"

#include "common/config/settings.h"
#include "common/fs/fs.h"
#include "common/sys/sys.h"

#include <errno.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>

#define LINUX(major, minor) ((major) << 16 | (minor) << 8)

/* The releases that brought openat2, and taught audit's file watches that call and fchmodat2. */
#define HAS_OPENAT2 LINUX(5, 6)
#define AUDITS_OPENAT2 LINUX(5, 16)
#define AUDITS_FCHMODAT2 LINUX(7, 0)

/* The vDSO names the kernel in a note, which takes no system call to read. Without a vDSO, as under
 * valgrind, the kernel counts as old. */
static uint32_t kernel_version(void)
{
    static const struct {
        ElfW(Nhdr) head;
        char name[8];
    } note = {{sizeof "Linux", sizeof(uint32_t), 0}, "Linux"};
    int saved = errno;
    const char *vdso = (const char *)getauxval(AT_SYSINFO_EHDR);
    errno = saved;
    const ElfW(Ehdr) *head = (const void *)vdso;
    for (size_t i = 0; head && i < head->e_phnum; i++) {
        const ElfW(Phdr) *part = (const ElfW(Phdr) *)(vdso + head->e_phoff) + i;
        const char *found = NULL;
        if (part->p_type == PT_NOTE)
            found = memmem(vdso + part->p_offset, part->p_filesz, &note, sizeof note);
        if (found)
            return *(const uint32_t *)(found + sizeof note);
    }
    return 0;
}

static bool is_classic(void)
{
    return settings()->raceguard_syscalls == SYSCALLS_CLASSIC;
}

/* An inherited filter may answer for openat2 with any error, so the call is made with an argument
 * that the kernel is sure to reject, and with an error that no filter would choose. */
static bool openat2_reaches_kernel(void)
{
    return SYS(openat2, -1, "", NULL, sizeof(struct open_how)) == -EFAULT;
}

/* The kernel's version if openat2 reaches it, 1 if not, and 0 until that is known. */
static uint32_t openat2_kernel;

static uint32_t kernel_behind_openat2(void)
{
    if (!openat2_kernel) {
        uint32_t version = kernel_version();
        openat2_kernel = version >= HAS_OPENAT2 && openat2_reaches_kernel() ? version : 1;
    }
    return openat2_kernel;
}

bool openat2_has_become_filtered(void)
{
    if (openat2_reaches_kernel())
        return false;
    openat2_kernel = 1;
    return true;
}

/* Unlike stat, O_PATH needs no right to the file from a security module. */
static bool exists(const char *path)
{
    int fd = sys_open(AT_FDCWD, path, O_PATH, 0);
    if (fd >= 0)
        sys_close(fd);
    return fd >= 0;
}

/* Later releases of auditd keep their pid file in a directory. */
static bool machine_has_auditd(void)
{
    static enum { NOT_KNOWN, YES, NO } answer;
    if (answer == NOT_KNOWN)
        answer = exists("/run/auditd.pid") || exists("/run/audit") ? YES : NO;
    return answer == YES;
}

bool may_pin_with_openat2(void)
{
    return !is_classic() && kernel_behind_openat2() >= HAS_OPENAT2 && !machine_has_auditd();
}

/* A 64-bit kernel adds O_LARGEFILE to every openat2, even for a 32-bit program. */
bool may_open_with_openat2(int flags)
{
    bool refuses_large_files = sizeof(off_t) < sizeof(off64_t) && !(flags & (O_LARGEFILE | O_PATH));
    return !is_classic() && !refuses_large_files && kernel_behind_openat2() >= AUDITS_OPENAT2;
}

bool may_try_any_call(void)
{
    char *status = is_classic() || sandbox_exists() || !kernel_version() ? NULL : scratch_take();
    bool is_free = status && path_proc_is_mounted() &&
                   sys_read_text("/proc/thread-self/status", status, SCRATCH_SIZE) &&
                   strstr(status, "\nSeccomp:\t0\n");
    scratch_return(status);
    return is_free;
}

/* gVisor, which has no openat2, fails such calls with EBADF. */
bool may_prefer_descriptor_to_proc(void)
{
    return !is_classic() && !sandbox_exists() && kernel_behind_openat2() >= HAS_OPENAT2;
}

bool may_chmod_by_descriptor(void)
{
    return !is_classic() && kernel_version() >= AUDITS_FCHMODAT2 &&
           SYS(fchmodat2, -1, "", 0, ~0U) == -EINVAL;
}

/* From Linux 5.8. */
bool may_set_times_by_descriptor(void)
{
    static enum { NOT_KNOWN, YES, NO } answer;
    if (answer == NOT_KNOWN)
        answer = SYS(utimensat, -1, "", NULL, AT_EMPTY_PATH) == -EBADF ? YES : NO;
    return answer == YES;
}
