#include "hardshim/race/findings.h"

#include <fcntl.h>

#define CALLS_SHOWN 4

static const char *const new_file[LANGUAGES] = {
    [LANGUAGE_C] = "use mkstemp(3), or open with O_CREAT | O_EXCL, and keep to the descriptor",
    [LANGUAGE_SHELL] = "file=$(mktemp) || exit",
    [LANGUAGE_PYTHON] = "use tempfile.mkstemp() or NamedTemporaryFile(), or open(path, 'x')",
    [LANGUAGE_PERL] = "use File::Temp's tempfile(), or sysopen with O_CREAT | O_EXCL",
    [LANGUAGE_RUBY] = "use Tempfile.create, or File.open(path, 'wx', 0600)",
    [LANGUAGE_NODE] = "write in a folder from fs.mkdtemp(), or pass { flag: 'wx', mode: 0o600 }",
    [LANGUAGE_JAVA] = "use Files.createTempFile(), or open with StandardOpenOption.CREATE_NEW",
    [LANGUAGE_OTHER] = "create the file exclusively, under a random name and with mode 0600",
};

static const char *const new_folder[LANGUAGES] = {
    [LANGUAGE_C] = "use mkdtemp(3), or mkdir with mode 0700 and stop if that fails",
    [LANGUAGE_SHELL] = "folder=$(mktemp -d) || exit",
    [LANGUAGE_PYTHON] = "use tempfile.mkdtemp() or TemporaryDirectory()",
    [LANGUAGE_PERL] = "use File::Temp's tempdir()",
    [LANGUAGE_RUBY] = "use Dir.mktmpdir",
    [LANGUAGE_NODE] = "use fs.mkdtemp()",
    [LANGUAGE_JAVA] = "use Files.createTempDirectory() or Files.createTempFile(), not java.io.File",
    [LANGUAGE_OTHER] = "make a folder with a random name and mode 0700, and stop if that fails",
};

static const char *const their_folder[LANGUAGES] = {
    [LANGUAGE_C] = "take the owner's uid first, or openat each component with O_NOFOLLOW and use "
                   "the descriptor (fchown, fchmod)",
    [LANGUAGE_PYTHON] = "take the owner's uid first, or os.open each component with dir_fd and "
                        "O_NOFOLLOW and use the descriptor (os.fchown, os.fchmod)",
    [LANGUAGE_PERL] = "take the owner's uid first, or sysopen with O_NOFOLLOW and use the handle",
    [LANGUAGE_RUBY] = "take the owner's uid first, with Process::UID.change_privilege",
    [LANGUAGE_NODE] = "take the owner's uid first, with process.setuid()",
    [LANGUAGE_JAVA] = "run as the folder's owner, or use SecureDirectoryStream and NOFOLLOW_LINKS",
};

#define AS_OWNER "run this step as the folder's owner, with runuser or setpriv"
#define OWN_FOLDER                                                                                 \
    "keep it in a folder that nobody else can write, such as $XDG_RUNTIME_DIR or /run"

const struct rule_text rule_texts[RULES] = {
    [RULE_SHARED_WRITE] = {"shared-write", "a write at a name in a shared folder",
                           "could put a link or a file of their own at", new_file, NULL},
    [RULE_ADOPTED_FOLDER] = {"adopted-folder", "a folder in a shared one is used whoever made it",
                             "could first put a link or a folder of their own at", new_folder,
                             NULL},
    [RULE_SWAPPABLE_CHANGE] = {"swappable-change",
                               "a change by name below a folder that another account can write",
                               "could put a link in the place of", their_folder, AS_OWNER},
    [RULE_PRIVILEGED_READ] = {"privileged-read",
                              "root reads by name below a folder that another account can write",
                              "could put a link to a private file in the place of", their_folder,
                              AS_OWNER},
    [RULE_SHARED_READ] = {"shared-read", "a read, lock or connect at a name in a shared folder",
                          "could put their own file, FIFO or socket at", NULL, OWN_FOLDER},
    [RULE_READABLE_DATA] = {"readable-data", "private data is readable in a shared folder",
                            "can read what lies at", new_folder, NULL},
    [RULE_PRIVATE_CHECK] = {"private-check", "a check and then a create, in a private folder", NULL,
                            new_file, NULL},
    [RULE_ADOPTED_FILE] = {"adopted-file",
                           "a file in a shared folder is made only if it is missing",
                           "could first put a file of their own at", NULL, OWN_FOLDER},
    [RULE_HARD_LINK] = {"hard-link", "root changes a file that may be a hard link to another",
                        "could, where fs.protected_hardlinks is 0, link any file to", NULL,
                        "set fs.protected_hardlinks to 1, or skip files with more than one link"},
};

const char *describe_fix(const struct finding *finding)
{
    const struct rule_text *rule = &rule_texts[finding->rule];
    const char *fix = rule->fixes ? rule->fixes[finding->site.language] : NULL;
    return fix ? fix : rule->general_fix;
}

const char *describe_threat(const struct finding *finding)
{
    if (!finding->weakness.who)
        return "nobody else can write this directory, so the race needs a shared one";
    return format("%s %s %s", finding->weakness.who, rule_texts[finding->rule].harm,
                  quoted(finding->weakness.name->text));
}

const char *describe_status(const struct finding *finding)
{
    if (finding->rule == RULE_HARD_LINK)
        return "note";
    return finding->outcome == WRITTEN ? "written" : "exposed";
}

static const char *describe_call(const struct file_call *call)
{
    static const char *const access[] = {"O_RDONLY", "O_WRONLY", "O_RDWR", "O_RDWR"};
    const char *function = quoted(call->function);
    if (call->misses && call->use != USE_TEMP_NAME)
        return format("%s (missing)", function);
    if (call->use != USE_OPEN)
        return function;
    return format("%s (%s%s%s%s)", function, access[call->flags & O_ACCMODE],
                  call->flags & O_CREAT ? "|O_CREAT" : "", call->flags & O_EXCL ? "|O_EXCL" : "",
                  call->flags & O_NOFOLLOW ? "|O_NOFOLLOW" : "");
}

const char *describe_calls(const struct finding *finding)
{
    const char *calls = describe_call(finding->call);
    const struct file_call *call = finding->call->earlier;
    for (int count = 1; call && count < CALLS_SHOWN; call = call->earlier, count++)
        calls = format("%s, %s", describe_call(call), calls);
    return calls;
}
