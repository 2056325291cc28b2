#include "differential.h"

const char *const reason_names[REASONS] = {
    "appeared",
    "swap",
    "foreign-link",
    "foreign-read",
    "squatter",
    "own-link",
    "restricted descriptor",
    "restricted directory",
    "fallback",
    "climbed",
    "no search",
    "contents only",
    "later link",
    "changed since look",
    "resolved name",
    "own target",
    "writable directory",
    "our file",
    "writable file",
    "null device",
    "readable",
    "shared log",
    "given away",
    "caller's link",
    "fair below",
    "seen",
    "prepared",
    "open for writing",
};

static void print_reasons(const char *label, unsigned reasons)
{
    for (int reason = 0; reason < REASONS; reason++)
        if (reasons & BIT(reason))
            printf(" %s='%s'", label, reason_names[reason]);
}

static void print_outcome(const char *label, const struct outcome *outcome)
{
    const char *error = strerrorname_np(outcome->error);
    printf(" %s=%ld,%s,%#o,%d,%04x", label, outcome->result, error ? error : "-",
           outcome->status_flags, outcome->descriptor_flags, (unsigned)outcome->file & 0xffff);
}

void print_step(const struct step *step)
{
    static const char *const actions[] = {"",       "wait",      "close", "link",  "file",
                                          "folder", "hard link", "move",  "delete"};
    static const char *const pointers[] = {"", "NULL ", "unmapped ", "unterminated ", "too long "};
    bool call = step->action == CALL;
    printf(call ? "  %s" : "  [%s]", call ? step->call->name : actions[step->action]);
    printf(" %d %s'%s'", step->first.dirfd, pointers[step->first.pointer], step->first.path);
    if (call ? strchr(step->call->signature, 'P') != NULL
             : step->action == PLANT_LINK || step->action == HARD_LINK || step->action == MOVE)
        printf(" from %d %s'%s'", step->second.dirfd, pointers[step->second.pointer],
               step->second.path);
    printf(" mode=%#o owner=%d", step->mode, (int)step->owner);
    if (call) {
        printf(" flags=%#o%s era=%d%s", step->flags, step->stream_mode ? step->stream_mode : "",
               step->era, step->bad_buffer ? " bad-buffer" : "");
        print_reasons("must", step->predicted.must);
        print_reasons("may", step->predicted.may);
        print_reasons("notes", step->predicted.notes);
        print_reasons("logged", step->logged);
        print_outcome("guarded", &step->guarded);
        if (!step->left_out)
            print_outcome("plain", &step->plain);
    }
    putchar('\n');
}

void print_by_reason(const char *key, const unsigned long long *values)
{
    printf(", \"%s\": {", key);
    for (int reason = 0; reason < REASONS; reason++)
        printf("\"%s\": %llu%s", reason_names[reason], values[reason],
               reason + 1 < REASONS ? ", " : "}");
}
