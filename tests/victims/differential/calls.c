/* The functions under test. */
#include "differential.h"

#include <dlfcn.h>

#define L AT_SYMLINK_NOFOLLOW
#define CREAT (O_WRONLY | O_CREAT | O_TRUNC)

long (*raw)(long number, ...);

/* clang-format off */
#define F(name, family, signature, flags) {#name, signature, family, flags, NULL, NULL}

static struct call calls[] = {
    F(stat, PROBE, "pb", 0),              F(stat64, PROBE, "pb", 0),
    F(lstat, PROBE, "pb", L),             F(lstat64, PROBE, "pb", L),
    F(__xstat, PROBE, "1pb", 0),          F(__xstat64, PROBE, "1pb", 0),
    F(__lxstat, PROBE, "1pb", L),         F(__lxstat64, PROBE, "1pb", L),
    F(fstatat, PROBE, "dpba", 0),         F(fstatat64, PROBE, "dpba", 0),
    F(__fxstatat, PROBE, "1dpba", 0),     F(__fxstatat64, PROBE, "1dpba", 0),
    F(statx, PROBE, "dpa1B", 0),
    F(eaccess, PROBE, "pr", 0),           F(euidaccess, PROBE, "pr", 0),
    F(access, ACCESS, "pr", 0),           F(faccessat, ACCESS, "dpra", 0),

    F(open, OPEN, "pom", 0),              F(open64, OPEN, "pom", 0),
    F(__open, OPEN, "pom", 0),            F(__open64, OPEN, "pom", 0),
    F(openat, OPEN, "dpom", 0),           F(openat64, OPEN, "dpom", 0),
    F(__open_2, OPEN, "po", 0),           F(__open64_2, OPEN, "po", 0),
    F(__openat_2, OPEN, "dpo", 0),        F(__openat64_2, OPEN, "dpo", 0),
    F(creat, OPEN, "pm", CREAT),          F(creat64, OPEN, "pm", CREAT),
    F(fopen, STREAM, "ps", 0),            F(fopen64, STREAM, "ps", 0),
    F(_IO_fopen, STREAM, "ps", 0),
    F(freopen, STREAM, "tsS", 0),         F(freopen64, STREAM, "tsS", 0),
    F(setmntent, STREAM, "ps", 0),        F(__setmntent, STREAM, "ps", 0),
    F(opendir, DIRECTORY_STREAM, "t", O_DIRECTORY | O_NONBLOCK),
    F(chdir, CHANGE_DIRECTORY, "p", 0),   F(fchdir, ENTER_HANDLE, "d", 0),
    F(dup, DUPLICATE, "d", 0),
    F(realpath, RESOLVE, "t0", 0),        F(canonicalize_file_name, RESOLVE, "t", 0),

    F(fchmod, CHANGE_HANDLE, "dm", 0),    F(fchown, CHANGE_HANDLE, "duu", 0),
    F(futimens, CHANGE_HANDLE, "dW", 0),  F(futimes, CHANGE_HANDLE, "dw", 0),
    F(fsetxattr, CHANGE_HANDLE, "dkW10", 0),
    F(fremovexattr, CHANGE_HANDLE, "dk", 0),

    F(chmod, CHANGE, "pm", 0),            F(lchmod, CHANGE, "pm", L),
    F(fchmodat, CHANGE, "dpma", 0),       F(fchownat, CHANGE, "dpuua", 0),
    F(chown, CHANGE, "puu", 0),           F(lchown, CHANGE, "puu", L),
    F(truncate, CHANGE, "pm", 0),         F(truncate64, CHANGE, "pm0", 0),
    F(utime, CHANGE, "pw", 0),            F(utimes, CHANGE, "pw", 0),
    F(lutimes, CHANGE, "pw", L),          F(futimesat, CHANGE, "dtw", 0),
    F(utimensat, CHANGE, "dpWa", 0),
    F(setxattr, CHANGE, "pkW10", 0),      F(lsetxattr, CHANGE, "pkW10", L),
    F(removexattr, CHANGE, "pk", 0),      F(lremovexattr, CHANGE, "pk", L),

    F(mkdir, CREATE, "pm", 0),            F(mkdirat, CREATE, "dpm", 0),
    F(mkfifo, CREATE, "pm", 0),           F(mkfifoat, CREATE, "dpm", 0),
    F(mknod, CREATE, "pm00", 0),          F(mknodat, CREATE, "dpm00", 0),
    F(__xmknod, CREATE, "0pmz", 0),       F(__xmknodat, CREATE, "0dpmz", 0),
    F(symlink, CREATE, "Pp", 0),          F(symlinkat, CREATE, "Pdp", 0),
    F(bind, CREATE, "nNl", 0),
    F(unlink, REMOVE, "p", 0),            F(unlinkat, REMOVE, "dpa", 0),
    F(rmdir, REMOVE, "p", 0),             F(remove, REMOVE, "p", 0),
    F(link, TWO_NAMES, "Pp", 0),          F(linkat, TWO_NAMES, "DPdpa", 0),
    F(rename, TWO_NAMES, "Pp", 0),        F(renameat, TWO_NAMES, "DPdp", 0),
    F(renameat2, TWO_NAMES, "DPdpe", 0),

    F(mkstemp, TEMP_FILE, "x", 0),        F(mkstemp64, TEMP_FILE, "x", 0),
    F(mkostemp, TEMP_FILE, "xO", 0),      F(mkostemp64, TEMP_FILE, "xO", 0),
    F(mkstemps, TEMP_FILE, "x0", 0),      F(mkstemps64, TEMP_FILE, "x0", 0),
    F(mkostemps, TEMP_FILE, "x0O", 0),    F(mkostemps64, TEMP_FILE, "x0O", 0),
    F(mkdtemp, TEMP_DIRECTORY, "x", 0),
    F(mktemp, TEMP_NAME, "x", 0),         F(tempnam, TEMP_NAME, "00", 0),
    F(tmpnam, TEMP_NAME, "x", 0),         F(tmpnam_r, TEMP_NAME, "x", 0),
};
/* clang-format on */

void calls_load(void)
{
    void *libc = dlopen("libc.so.6", RTLD_NOW);
    require(libc, "dlopen");
    raw = dlsym(libc, "syscall");
    for (struct call *call = calls; call < calls + COUNT(calls); call++) {
        call->guarded = dlsym(RTLD_DEFAULT, call->name);
        call->plain = dlsym(libc, call->name);
        require(call->plain && (call->guarded != call->plain || call->family == DUPLICATE),
                call->name);
    }
}

const struct call *call_named(const char *name)
{
    const struct call *call = calls;
    while (strcmp(call->name, name) != 0)
        call++;
    return call;
}

/* The functions of a family stand together in the table. */
const struct call *call_of_family(enum family family, unsigned choice)
{
    size_t first = 0, count = 1;
    while (calls[first].family != family)
        first++;
    while (first + count < COUNT(calls) && calls[first + count].family == family)
        count++;
    return &calls[first + choice % count];
}
