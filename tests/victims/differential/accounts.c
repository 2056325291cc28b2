/* The jail's accounts. What one of them may do is the kernel's answer under its ids. */
#include "differential.h"

#include <grp.h>
#include <sys/fsuid.h>

static void write_file(const char *path, const char *text)
{
    int fd = (int)RAW(openat, AT_FDCWD, path, O_WRONLY | O_CREAT, 0644);
    require(write(fd, text, strlen(text)) > 0 && close(fd) == 0, path);
}

void accounts_write(void)
{
    require(RAW(mkdirat, AT_FDCWD, "/etc", 0755) == 0, "/etc");
    write_file("/etc/passwd", "user:x:54321:54321:::\nservice:x:54322:54322:::\n"
                              "attacker:x:54323:54323:::\n");
    write_file("/etc/group", "user:x:54321:\nservice:x:54322:attacker\nattacker:x:54323:\n");
}

/* The saved uid stays root, for the attacker's turns. */
void act_as(uid_t uid)
{
    static uid_t current;
    if (uid != current)
        require(RAW(setresuid, -1, uid, -1) == 0, "setresuid");
    current = uid;
}

/* Without regard to the way there. An owner can give itself any right. */
bool account_may_use(uid_t account, const char *name, int rights)
{
    struct stat file;
    act_as(0);
    int fd = (int)RAW(openat, AT_FDCWD, name, O_PATH);
    act_as(self.effective);
    bool may =
        fstat(fd, &file) == 0 && (file.st_uid == account || account_may(account, fd, "", rights));
    close(fd);
    return may;
}

bool account_may(uid_t account, int dirfd, const char *path, int rights)
{
    gid_t extra = SERVICE;
    act_as(0);
    require(setgroups(account == ATTACKER, &extra) == 0, "setgroups");
    int group = setfsgid(account);
    setfsuid(account);
    bool may = RAW(faccessat2, dirfd, path, rights, AT_EACCESS | AT_EMPTY_PATH) == 0;
    setfsuid(0);
    setfsgid((gid_t)group);
    require(setgroups(0, NULL) == 0, "setgroups");
    act_as(self.effective);
    return may;
}
