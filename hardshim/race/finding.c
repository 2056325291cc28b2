#include "hardshim/race/finding.h"

#include "hardshim/race/history.h"
#include "hardshim/race/table.h"
#include "hardshim/util/cli.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#define SUSPICIONS_TRIED 3 /* of those that would be one finding */

const char *const kind_ids[KINDS] = {
    [KIND_SHARED_WRITE] = "shared-write",         [KIND_ADOPTED_FOLDER] = "adopted-folder",
    [KIND_SWAPPABLE_CHANGE] = "swappable-change", [KIND_PRIVILEGED_READ] = "privileged-read",
    [KIND_SHARED_READ] = "shared-read",           [KIND_READABLE_DATA] = "readable-data",
    [KIND_PRIVATE_CHECK] = "private-check",
};

struct finding *findings;

static struct finding **end = &findings;
static struct table by_key, by_fingerprint;

/* The last component, with a star for each word that may be a pid, a time or random. */
static const char *pattern_of(const char *name)
{
    char last[NAME_MAX + 1], pattern[sizeof last] = "", *out = pattern;
    snprintf(last, sizeof last, "%s", basename(name));
    for (const char *at = last; *at;) {
        size_t length = 0, lower = strspn(at, "abcdefghijklmnopqrstuvwxyz");
        while (isalnum((unsigned char)at[length]))
            length++;
        bool varies = lower < length || (length > 3 && strncmp(at, "tmp", 3) == 0);
        length += !length;
        out = varies ? stpcpy(out, "*") : mempcpy(out, at, length);
        at += length;
    }
    return interned(pattern);
}

static const char *name_pattern(const struct finding *finding)
{
    const char *name =
        finding->kind == KIND_ADOPTED_FOLDER ? finding->weakness.name : finding->call->name;
    for (const struct call *call = history_of(name); call; call = call->earlier)
        if (call->by_temp_maker)
            return "*";
    return pattern_of(name);
}

/* Without an exact line, only names and flags tell a script's statements apart. */
static const char *key_of(const struct finding *finding)
{
    static char key[3 * PATH_MAX];
    const struct site *site = &finding->site;
    const struct call *call = finding->call;
    const char *detail = site->is_exact ? "" : name_pattern(finding);
    if (finding->kind == KIND_ADOPTED_FOLDER && call->use != USE_MKDIR)
        return finding->weakness.name;
    snprintf(key, sizeof key, "%d %d %d %s\n%s\n%s", finding->kind, site->line,
             !site->is_exact && call_is_exclusive(call), site->file ? site->file : "",
             call->executable, detail);
    return key;
}

/* One process of a compiled program, such as tar, repeats the same call on unrelated names. */
static const char *loop_key_of(const struct finding *finding)
{
    static char key[128];
    const struct call *call = finding->call;
    if (finding->site.is_exact || is_shell(call->executable))
        return key_of(finding);
    snprintf(key, sizeof key, "%d %d %.*s", finding->kind, call->pid,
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
    if (finding->kind == KIND_ADOPTED_FOLDER)
        program = "";
    if (!what || !site->is_exact || finding->kind == KIND_ADOPTED_FOLDER)
        what = name_pattern(finding);
    const char *base = format("%s|%s|%s|%s", kind_ids[finding->kind],
                              file[0] == '/' ? pattern_of(file) : file, program, what);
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

struct finding *finding_add(enum kind kind, const struct call *call, struct weakness weakness,
                            bool is_certain)
{
    struct finding new = {kind, call, weakness, site_of(call), .is_certain = is_certain};
    struct finding *same = table_get(&by_key, key_of(&new));
    if (!same)
        same = table_get(&by_key, loop_key_of(&new));
    if (same && (same->is_certain || !is_certain)) {
        bool is_another = add_name(same, call->name);
        if (same->is_certain || new.site.is_exact || !is_another || same->names[SUSPICIONS_TRIED] ||
            kind == KIND_READABLE_DATA)
            return same;
        new.covered_by = same;
        new.fingerprint = same->fingerprint;
        return append(&new);
    }
    new.fingerprint = same ? same->fingerprint : fingerprint_of(&new);
    struct finding *kept = append(&new);
    if (same)
        same->covered_by = kept;
    table_set(&by_key, key_of(kept), kept);
    table_set(&by_key, loop_key_of(kept), kept);
    return kept;
}

bool finding_is_covered(const struct finding *finding)
{
    return finding->covered_by && finding->covered_by->is_certain;
}

bool finding_is_shown(const struct finding *finding)
{
    return finding->outcome == WRITTEN || (finding->is_certain && !finding_is_covered(finding));
}
