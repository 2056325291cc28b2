#include "hardshim/host/proc.h"
#include "hardshim/race/findings.h"

#include <string.h>

/* Undecided calls with no known line may come from different code, so this many names are tried. */
#define UNDECIDED_TRIED 3

struct finding *findings;

const char *finding_pattern(const struct finding *finding, bool keeps_camel_case)
{
    const struct name *name =
        finding->rule == RULE_ADOPTED_FOLDER ? finding->weakness.name : finding->call->name;
    return name->by_temp_library ? "*" : pattern_of(name->text, keeps_camel_case);
}

/* Without an exact line, only names and flags tell a script's statements apart. */
static const char *key_of(const struct finding *finding)
{
    const struct site *site = &finding->site;
    const struct file_call *call = finding->call;
    if (finding->rule == RULE_ADOPTED_FOLDER && call->use != USE_MKDIR)
        return finding->weakness.name->text;
    const char *key = format("%d %d %s\n%s", finding->rule, site->line,
                             site->file ? site->file : "", call->executable);
    if (site->is_exact)
        return key;
    return format("%s\n%d %s", key, call_is_exclusive(call),
                  finding_pattern(finding, has_fingerprint_2(site->language)));
}

/* One process of a compiled program, such as tar, repeats the same call on unrelated names. So do
 * the children of find and xargs. */
static const char *loop_key_of(const struct finding *finding)
{
    const struct file_call *call = finding->call;
    if (finding->site.is_exact || language_of_program(call->executable) != LANGUAGE_C)
        return key_of(finding);
    pid_t parent = parent_of(call->pid);
    bool is_for_each = matches("*/@(find|xargs)", proc_link(parent, "exe"));
    return format("%d %d %.*s", finding->rule, is_for_each ? parent : call->pid,
                  (int)strcspn(call->frames, " "), call->frames);
}

/* It has the text of the line, not its number, so that edits elsewhere leave it alone. A folder
 * that an earlier run left is adopted by another line, so there only its name counts. */
static const char *fingerprint_of(const struct finding *finding)
{
    static void *counts;
    const struct site *site = &finding->site;
    bool is_folder = finding->rule == RULE_ADOPTED_FOLDER;
    bool is_version_2 = has_fingerprint_2(site->language);
    const char *file = site->file ? site->file : "";
    const char *line = site->is_exact && !is_folder ? source_line(finding) : NULL;
    const char *fingerprint =
        format("%s%s|%s|%s|%s", is_version_2 ? "2|" : "", rule_texts[finding->rule].id,
               file[0] == '/' ? pattern_of(file, false) : file,
               is_folder ? "" : pattern_of(finding->call->executable, false),
               line ? line : finding_pattern(finding, is_version_2));
    int *count = table_at(&counts, fingerprint, sizeof(int));
    return ++*count == 1 ? fingerprint : format("%s|%d", fingerprint, *count);
}

/* Returns whether the name is new to the finding. */
static bool add_name(struct finding *finding, const struct name *name)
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
    static struct finding **end = &findings;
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
    static void *latest;
    struct finding new = {rule, call, weakness, site_of(call), .is_certain = is_certain};
    struct finding **by_site = table_at(&latest, key_of(&new), sizeof(struct finding *));
    struct finding **by_loop = table_at(&latest, loop_key_of(&new), sizeof(struct finding *));
    struct finding *same = *by_site ? *by_site : *by_loop;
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
    *by_site = *by_loop = append(&new);
    if (same)
        same->superseded_by = *by_site;
    return *by_site;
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
    const struct name *name = finding->call->name;
    if (made_in_this_run(finding->call->directory))
        return true;
    if (mentioned_by_user(name) || is_in_an_argument(finding->call->path))
        return false;
    return name->by_temp_library || (strchr(pattern_of(name->text, false), '*') &&
                                     !source_contains(&finding->site, strrchr(name->text, '/')));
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
    return finding->outcome == WRITTEN || (finding->is_certain && !finding_is_superseded(finding));
}

enum rank finding_rank(const struct finding *finding)
{
    if (finding->rule == RULE_HARD_LINK)
        return RANK_NOTE;
    if (finding->rule == RULE_PRIVATE_CHECK)
        return RANK_PRIVATE;
    return finding->outcome == WRITTEN ? RANK_WRITTEN : RANK_EXPOSED;
}

const struct finding *finding_next_shown(const struct finding *previous)
{
    const struct finding *finding = previous ? previous->next : findings;
    for (enum rank rank = previous ? finding_rank(previous) : 0; rank <= RANK_NOTE; rank++) {
        for (; finding; finding = finding->next)
            if (finding_is_shown(finding) && finding_rank(finding) == rank)
                return finding;
        finding = findings;
    }
    return NULL;
}
