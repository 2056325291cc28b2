#include "hardshim/race/advice.h"

#include "hardshim/util/cli.h"

#define NEW_FILE                                                                                   \
    {                                                                                              \
        "use mkstemp(3), or open with O_CREAT | O_EXCL, and keep to the descriptor",               \
            "file=$(mktemp) || exit",                                                              \
            "use tempfile.mkstemp() or NamedTemporaryFile(), or open(path, 'x')",                  \
            "use File::Temp's tempfile(), or sysopen with O_CREAT | O_EXCL"                        \
    }

#define NEW_FOLDER                                                                                 \
    {                                                                                              \
        "use mkdtemp(3), or mkdir with mode 0700 and stop if that fails",                          \
            "folder=$(mktemp -d) || exit", "use tempfile.mkdtemp() or TemporaryDirectory()",       \
            "use File::Temp's tempdir()"                                                           \
    }

#define THEIR_FOLDER                                                                               \
    {                                                                                              \
        "take the owner's uid first, or openat each component with O_NOFOLLOW and use the "        \
        "descriptor (fchown, fchmod)",                                                             \
            "run this step as the folder's owner, with runuser or setpriv",                        \
            "take the owner's uid first, or os.open each component with dir_fd and O_NOFOLLOW "    \
            "and use the descriptor (os.fchown, os.fchmod)",                                       \
            "take the owner's uid first, or sysopen with O_NOFOLLOW and use the handle"            \
    }

#define OWN_PLACE "keep it in a folder that nobody else can write, such as $XDG_RUNTIME_DIR or /run"

const struct advice advice[KINDS] = {
    [KIND_SHARED_WRITE] = {"a write at a name in a shared folder",
                           "could put a link or a file of their own at", NEW_FILE},
    [KIND_ADOPTED_FOLDER] = {"a folder in a shared one is used whoever made it",
                             "could first put a link or a folder of their own at", NEW_FOLDER},
    [KIND_SWAPPABLE_CHANGE] = {"a change by name below a folder that another account can write",
                               "could put a link in the place of", THEIR_FOLDER},
    [KIND_PRIVILEGED_READ] = {"root reads by name below a folder that another account can write",
                              "could put a link to a private file in the place of", THEIR_FOLDER},
    [KIND_SHARED_READ] = {"a read, lock or connect at a name in a shared folder",
                          "could put their own file, FIFO or socket at",
                          {OWN_PLACE, OWN_PLACE, OWN_PLACE, OWN_PLACE}},
    [KIND_READABLE_DATA] = {"data is left readable in a shared folder", "can read what is left at",
                            NEW_FOLDER},
    [KIND_PRIVATE_CHECK] = {"a check and then a create, in a private folder", NULL, NEW_FILE},
};

const char *advice_threat(const struct finding *finding)
{
    if (!finding->weakness.who)
        return "nobody else can write this directory, so the race needs a shared one";
    return format("%s %s %s", finding->weakness.who, advice[finding->kind].harm,
                  quoted(finding->weakness.name));
}
