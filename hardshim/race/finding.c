#include "hardshim/race/finding.h"

#include "hardshim/host/proc.h"
#include "hardshim/race/history.h"
#include "hardshim/race/inputs.h"
#include "hardshim/race/name.h"
#include "hardshim/race/table.h"
#include "hardshim/util/cli.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

/* Undecided calls with no known line may come from different code, so this many names are tried. */
#define UNDECIDED_TRIED 3

const char *const rule_ids[RULES] = {
    [RULE_SHARED_WRITE] = "shared-write",
    [RULE_ADOPTED_FOLDER] = "adopted-folder",
    [RULE_SWAPPABLE_CHANGE] = "swappable-change",
    [RULE_PRIVILEGED_READ] = "privileged-read",
    [RULE_SHARED_READ] = "shared-read",
    [RULE_READABLE_DATA] = "readable-data",
    [RULE_PRIVATE_CHECK] = "private-check",
    [RULE_ADOPTED_FILE] = "adopted-file",
    [RULE_HARD_LINK] = "hard-link",
};

struct finding *findings;

static struct finding **end = &findings;
static struct table by_key, by_fingerprint;

const char *finding_name_pattern(const struct finding *finding, bool keeps_camel_case)
{
    const char *name =
        finding->rule == RULE_ADOPTED_FOLDER ? finding->weakness.name : finding->call->name;
    if (history_has_temp_library(name))
        return "*";
    return keeps_camel_case ? camel_case_pattern_of(name) : pattern_of(name);
}

static const char *name_pattern(const struct finding *finding)
{
    return finding_name_pattern(finding, has_fingerprint_2(finding->site.language));
}

/* Without an exact line, only names and flags tell a script's statements apart. */
static const char *key_of(const struct finding *finding)
{
    static char key[3 * PATH_MAX];
    const struct site *site = &finding->site;
    const struct file_call *call = finding->call;
    const char *detail = site->is_exact ? "" : name_pattern(finding);
    if (finding->rule == RULE_ADOPTED_FOLDER && call->use != USE_MKDIR)
        return finding->weakness.name;
    snprintf(key, sizeof key, "%d %d %d %s\n%s\n%s", finding->rule, site->line,
             !site->is_exact && call_is_exclusive(call), site->file ? site->file : "",
             call->executable, detail);
    return key;
}

/* One process of a compiled program, such as tar, repeats the same call on unrelated names. So do
 * the children of find and xargs. */
static const char *loop_key_of(const struct finding *finding)
{
    static char key[128];
    const struct file_call *call = finding->call;
    if (finding->site.is_exact || is_shell(call->executable) || is_interpreter(call->executable))
        return key_of(finding);
    pid_t parent = parent_of(call->pid);
    bool is_for_each =
        fnmatch("@(find|xargs)", basename(proc_link(parent, "exe")), FNM_EXTMATCH) == 0;
    snprintf(key, sizeof key, "%d %d %.*s", finding->rule, is_for_each ? parent : call->pid,
             (int)strcspn(call->frames, " "), call->frames);
    return key;
}

/* It has the text of the line, not its number, so that edits elsewhere leave it alone. A folder
 * that an earlier run left is adopted by another line, so there only its name counts. */
static const char *fingerprint_of(const struct finding *finding)
{
    const struct site *site = &finding->site;
    const char *file = site->file ? site->file : "";
    const char *program = pattern_of(finding->call->executable),
               *what = site_text(site, finding->call);
    if (finding->rule == RULE_ADOPTED_FOLDER)
        program = "";
    if (!what || !site->is_exact || finding->rule == RULE_ADOPTED_FOLDER)
        what = name_pattern(finding);
    const char *base =
        format("%s%s|%s|%s|%s", has_fingerprint_2(site->language) ? FINGERPRINT_2 : "",
               rule_ids[finding->rule], file[0] == '/' ? pattern_of(file) : file, program, what);
    const char *fingerprint = base;
    for (int count = 2; table_get(&by_fingerprint, fingerprint); count++)
        fingerprint = format("%s|%d", base, count);
    table_set(&by_fingerprint, fingerprint, fingerprint);
    return fingerprint;
}

/* Returns whether the name is new to the finding. */
static bool add_name(struct finding *finding, const char *name)
{
    finding->repeats++;
    for (size_t i = 0; i < NAMES_SHOWN && finding->names[i] != name; i++) {
        if (!finding->names[i]) {
            finding->names[i] = name;
            return true;
        }
    }
    return false;
}

static struct finding *append(const struct finding *finding)
{
    struct finding *kept = keep(malloc(sizeof *kept));
    *kept = *finding;
    add_name(kept, kept->call->name);
    *end = kept;
    end = &kept->next;
    return kept;
}

struct finding *finding_add(enum rule rule, const struct file_call *call, struct weakness weakness,
                            bool is_certain)
{
    struct finding new = {rule, call, weakness, site_of(call), .is_certain = is_certain};
    struct finding *same = table_get(&by_key, key_of(&new));
    if (!same)
        same = table_get(&by_key, loop_key_of(&new));
    if (same && (same->is_certain || !is_certain)) {
        bool is_another = add_name(same, call->name);
        if (same->is_certain || new.site.is_exact || !is_another || same->names[UNDECIDED_TRIED] ||
            rule == RULE_READABLE_DATA)
            return same;
        new.superseded_by = same;
        new.fingerprint = same->fingerprint;
        return append(&new);
    }
    new.fingerprint = same ? same->fingerprint : fingerprint_of(&new);
    struct finding *kept = append(&new);
    if (same)
        same->superseded_by = kept;
    table_set(&by_key, key_of(kept), kept);
    table_set(&by_key, loop_key_of(kept), kept);
    return kept;
}

static bool source_contains(const struct site *site, const char *word)
{
    struct stat status;
    bool is_file = site->file && stat(site->file, &status) == 0 && S_ISREG(status.st_mode);
    const char *source = is_file ? read_whole_file(site->file) : NULL;
    return source && strstr(source, word);
}

/* A name that is spelled out, by the user or in the source, is the same in every run. */
static bool name_varies(const struct finding *finding)
{
    const struct file_call *call = finding->call;
    char *directory = format("%s", call->name);
    cut_last_component(directory);
    if (made_in_this_run(directory))
        return true;
    if (mentioned_by_user(call->name, true) || mentioned_by_user(call->path, false))
        return false;
    return history_has_temp_library(call->name) ||
           (strchr(pattern_of(call->name), '*') &&
            !source_contains(&finding->site, strrchr(call->name, '/')));
}

struct finding *finding_add_candidate(enum rule rule, const struct file_call *call,
                                      struct weakness weakness, bool is_certain)
{
    struct finding *finding = finding_add(rule, call, weakness, is_certain);
    if (finding->call == call) {
        finding->outcome = LISTED;
        finding->name_varies = name_varies(finding);
    }
    return finding;
}

bool finding_tests_its_folder(const struct finding *finding)
{
    return !finding->is_certain && finding->used_after_test && !finding->used_untested;
}

bool finding_is_superseded(const struct finding *finding)
{
    return finding->superseded_by && finding->superseded_by->is_certain;
}

bool finding_is_shown(const struct finding *finding)
{
    if (finding->rule == RULE_HARD_LINK)
        return false;
    return finding->outcome == WRITTEN || (finding->is_certain && !finding_is_superseded(finding));
}
