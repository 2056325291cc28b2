#include "hardshim/host/system_mode.h"

#include "hardshim/host/config.h"
#include "hardshim/util/changes.h"
#include "hardshim/util/cli.h"
#include "hardshim/util/files.h"

#include <string.h>

#define MARK "# hardshim enable, format "
#define HEAD                                                                                       \
    MARK "1\n"                                                                                     \
         "# Written by 'hardshim enable --system'. Put your own settings in another file.\n"
#define AUDIT "raceguard.mode = audit\nquiet = yes\n"
#define HARDENED "raceguard.level = hardened\n"
#define CLASSIC "raceguard.syscalls = classic\n"

const char *system_mode_text(struct mode mode)
{
    return format("%s%s%s", mode.audit ? AUDIT : "", mode.hardened ? HARDENED : "",
                  mode.classic ? CLASSIC : "");
}

static const char *text_for(struct mode mode)
{
    return format(HEAD "%s", system_mode_text(mode));
}

struct mode system_mode_read(void)
{
    const char *text = file_read(MODE_FILE);
    if (!text || !strstr(text, MARK))
        return (struct mode){0};
    return (struct mode){strstr(text, AUDIT), strstr(text, HARDENED), strstr(text, CLASSIC)};
}

static enum origin origin_of_file(void)
{
    return own_file_origin(file_read(MODE_FILE), MARK, 1, text_for(system_mode_read()));
}

/* A program that ignores the file, or cannot read it, would refuse where an audit was promised. */
static void require_readable_and_trusted(const char *path, mode_t usual)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return;
    mode_t public = usual & (S_IRWXG | S_IRWXO);
    bool is_obeyed = status.st_uid == 0 && (status.st_mode & S_IFMT) == (usual & S_IFMT) &&
                     (status.st_mode & public) == public && !(status.st_mode & (S_IWGRP | S_IWOTH));
    if (!is_obeyed)
        die("some programs would ignore %s, so nothing was enabled; it must be a %s of root's with "
            "mode %04o",
            path, S_ISDIR(usual) ? "directory" : "file", usual & ALLPERMS);
}

void system_mode_write(struct mode mode)
{
    own_file_require(MODE_FILE, origin_of_file());
    if (!mode_is_set(mode))
        return;
    require_readable_and_trusted(CONFIG_DIRECTORY, S_IFDIR | 0755);
    require_readable_and_trusted(MODE_FILE, S_IFREG | 0644);
    if (file_update(MODE_FILE, text_for(mode)))
        report_change("wrote " MODE_FILE);
    /* This check comes last, as our own file may take the directory over its size limit. */
    const char *refusal = config_refusal(CONFIG_DIRECTORY);
    if (refusal)
        die("the guards ignore " CONFIG_DIRECTORY ", as %s; repair that, and enable again",
            refusal);
    report_file_text(text_for(mode));
}

bool system_mode_remove(void)
{
    enum origin origin = origin_of_file();
    own_file_remove(MODE_FILE, origin);
    if (origin == OURS)
        report_change("removed " MODE_FILE);
    return origin != OTHER_FORMAT;
}
