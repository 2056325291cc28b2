#include "hardshim/util/suggest_risk.h"

#include "hardshim/util/cli.h"
#include "hardshim/util/path.h"

#include <grp.h>
#include <pwd.h>
#include <string.h>
#include <sys/stat.h>

const char *account_name(int64_t uid)
{
    const struct passwd *account = uid == (uid_t)uid ? getpwuid((uid_t)uid) : NULL;
    return account ? format("%s", account->pw_name) : format("%jd", (intmax_t)uid);
}

/* The other checks go by spelling, so they hold only for a name with no "//", "." or "..". */
static bool is_resolved(const char *name)
{
    char *ended = format("%s/", name);
    return strcmp(name, "/") == 0 ||
           !(strstr(ended, "//") || strstr(ended, "/./") || strstr(ended, "/../"));
}

static bool is_sensitive(const char *name)
{
    static const char places[] =
        "/bin /boot /dev /efi /etc /lib /lib32 /lib64 /libx32 /proc /root /run/systemd /run/udev "
        "/run/user /sbin /sys /usr /var/lib/dpkg /var/lib/hardshim /var/lib/rpm /var/spool/anacron "
        "/var/spool/at /var/spool/cron";
    char *rest = format("%s", places);
    for (const char *place; (place = strsep(&rest, " "));)
        if (path_is_under(name, place) || path_is_under(place, name))
            return true;
    const char *last = strrchr(name, '/');
    bool is_top_directory = last == name || strcmp(name, "/var/log") == 0;
    bool is_home = path_is_under(name, "/home") && last == name + strlen("/home");
    bool is_dot_file = strstr(name, "/."); /* .ssh, .profile and their like */
    return is_top_directory || is_home || is_dot_file;
}

static bool is_world_writable(const struct stat *directory)
{
    return directory->st_mode & S_IWOTH;
}

static bool others_may_write(const struct stat *directory)
{
    return directory->st_uid != 0 || (directory->st_mode & (S_IWGRP | S_IWOTH));
}

static bool is_private(const struct stat *file)
{
    return !(file->st_mode & (S_IRWXG | S_IRWXO));
}

/* Finds the nearest directory above `name` that passes the test. */
static bool lies_below(const char *name, bool (*test)(const struct stat *), struct stat *found)
{
    char *path = format("%s", name);
    for (char *slash; (slash = strrchr(path, '/'));) {
        *slash = '\0';
        if (stat(*path ? path : "/", found) == 0 && test(found))
            return true;
    }
    return false;
}

static bool is_in_another_home(const char *link, const char *target)
{
    static const char homes[] = "/home/";
    if (strncmp(target, homes, strlen(homes)) != 0)
        return false;
    size_t length = strlen(homes) + strcspn(target + strlen(homes), "/");
    return !path_is_under(link, format("%.*s", (int)length, target));
}

static bool is_in_group(int64_t uid, gid_t group)
{
    gid_t groups[256];
    int count = sizeof groups / sizeof *groups;
    const struct passwd *account = uid == (uid_t)uid ? getpwuid((uid_t)uid) : NULL;
    if (!account || getgrouplist(account->pw_name, account->pw_gid, groups, &count) < 0)
        return false;
    while (count--)
        if (groups[count] == group)
            return true;
    return false;
}

static const char *describe(const struct stat *file)
{
    return format("a %s of %s with mode %04o", S_ISDIR(file->st_mode) ? "directory" : "file",
                  quoted(account_name(file->st_uid)), file->st_mode & ALLPERMS);
}

static bool is_unreadable_by(int64_t uid, const struct stat *file)
{
    return file->st_uid != uid && !(file->st_mode & S_IROTH) &&
           !((file->st_mode & S_IRGRP) && is_in_group(uid, file->st_gid));
}

const char *doubt_about_link(const char *link, const char *target, int64_t owner)
{
    struct stat file;
    if (!is_resolved(link) || !is_resolved(target))
        return "a name is not in its resolved form";
    if (is_sensitive(target))
        return "the link leads to a sensitive place, as in an attack";
    if (is_in_another_home(link, target))
        return "the link leads into another account's home, as in an attack";
    if (lies_below(link, is_world_writable, &file))
        return "the link lies below a world-writable directory, where anyone can plant one";
    if (lies_below(target, is_private, &file) && file.st_uid != owner)
        return format("the target is private, as it lies in %s", describe(&file));
    if (stat(target, &file) != 0)
        return NULL;
    if (S_ISREG(file.st_mode) && (file.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH)))
        return format("the target is a program, %s", describe(&file));
    if (is_unreadable_by(owner, &file) && (is_private(&file) || !S_ISDIR(file.st_mode)))
        return format("the target is private, %s", describe(&file));
    return NULL;
}

const char *describe_target(const char *target, int64_t owner)
{
    struct stat file;
    if (stat(target, &file) != 0)
        return "Warning: the target is not on this machine now, so its owner and mode are not "
               "known.";
    const char *fact = describe(&file);
    if (is_unreadable_by(owner, &file))
        return format("Warning: the target is %s, which the link's owner may not read.", fact);
    if (file.st_uid != 0 && file.st_uid != owner)
        return format("Warning: the target is %s, and the link is another account's.", fact);
    return format("The target is %s.", fact);
}

const char *doubt_about_path(const char *path)
{
    struct stat directory;
    if (!is_resolved(path))
        return "the name is not in its resolved form";
    if (is_sensitive(path))
        return "the path is in a sensitive place, as in an attack";
    if (lies_below(path, others_may_write, &directory))
        return "another account could put a link to anywhere on this path";
    return NULL;
}
