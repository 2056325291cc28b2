/* A rule that names a call has a gap unless some rule, with the same conditions or fewer, names
 * the call that the race guard may make in its place.
 */
#include "hardshim/host/auditd.h"

#include "hardshim/host/guard_calls.h"
#include "hardshim/util/cli.h"

#include <string.h>

#define RULE_START "-a always,exit "

struct audit_rule {
    const char *calls, *conditions; /* lists with commas; no key or argument is a condition */
    bool tests_arguments;
};

static bool has(const char *list, const char *item)
{
    return strstr(format(",%s,", list), format(",%s,", item));
}

/* Such as "-F arch=b64 -S open,openat -F exit=-EACCES -F key=access". */
static struct audit_rule parse_rule(char *text)
{
    struct audit_rule rule = {.calls = "", .conditions = ""};
    char *key = strstr(text, " -F key=");
    if (key)
        *key = '\0';
    for (const char *word, *before = ""; (word = strsep(&text, " ")); before = word) {
        if (strcmp(before, "-S") == 0 && !*rule.calls)
            rule.calls = word;
        else if (word[0] == 'a' && word[1] >= '0' && word[1] <= '3')
            rule.tests_arguments = true;
        else if (word[0] != '-')
            rule.conditions = joined_with(rule.conditions, ",", word);
    }
    return rule;
}

/* Ends with one that has no calls. */
static const struct audit_rule *loaded_rules(void)
{
    struct audit_rule *rules = grown(NULL, 0, sizeof *rules);
    size_t count = 0;
    char *output = NULL;
    if (run_tool((const char *[]){"auditctl", "-l", NULL}, NULL, &output) != 0)
        return rules;
    for (char *line; (line = strsep(&output, "\n"));) {
        if (strncmp(line, RULE_START, strlen(RULE_START)) != 0)
            continue;
        rules = grown(rules, count, sizeof *rules);
        rules[count++] = parse_rule(line + strlen(RULE_START));
    }
    return rules;
}

static bool records(const struct audit_rule *rule, const struct substitute *call)
{
    /* openat2 has its flags behind a pointer, where no rule can test them. */
    if (rule->tests_arguments && strcmp(call->name, "openat2") == 0)
        return false;
    return has(rule->calls, call->name) || has(rule->calls, "all") ||
           (call->number && has(rule->calls, call->number));
}

static bool is_as_wide(const struct audit_rule *rule, const struct audit_rule *other)
{
    for (char *rest = format("%s", rule->conditions), *one; (one = strsep(&rest, ","));)
        if (*one && !has(other->conditions, one))
            return false;
    return true;
}

static bool is_covered(const struct audit_rule *rule, const struct substitute *call,
                       const struct audit_rule *rules)
{
    for (const struct audit_rule *other = rules; other->calls; other++)
        if (records(other, call) && is_as_wide(other, rule))
            return true;
    return false;
}

/* As this machine's auditctl takes it. */
static const char *spelling(const struct substitute *call)
{
    char *unused = NULL;
    const char *argv[] = {"ausyscall", call->name, "--exact", NULL};
    if (call->number && run_tool(argv, NULL, &unused) != 0)
        return format("'-S %s' (%s)", call->number, call->name);
    return format("'-S %s'", call->name);
}

/* NULL if no rule misses `call`. */
static const char *remedy_for(const struct substitute *call, const struct audit_rule *rules)
{
    const char *missed = "";
    bool tests_arguments = false;
    for (char *rest = format("%s", call->replaces), *old; (old = strsep(&rest, ","));) {
        bool is_missed = false;
        for (const struct audit_rule *rule = rules; rule->calls; rule++) {
            if (has(rule->calls, old) && !is_covered(rule, call, rules)) {
                is_missed = true;
                tests_arguments |= rule->tests_arguments;
            }
        }
        if (is_missed)
            missed = joined_with(missed, " or ", old);
    }
    if (!*missed)
        return NULL;
    return format("%s to the rules that name %s%s", spelling(call), missed,
                  tests_arguments ? " (in a copy without any test of a0 to a3)" : "");
}

const char *auditd_gap(void)
{
    const struct audit_rule *rules = loaded_rules();
    const char *remedies = "", *avoidable = "";
    for (const struct substitute *call = substitutes; rules->calls && call->name; call++) {
        bool is_made = !call->since || guard_uses_calls_of(call->since);
        const char *remedy = is_made ? remedy_for(call, rules) : NULL;
        if (remedy)
            remedies = joined_with(remedies, ", and ", remedy);
        if (remedy && call->since)
            avoidable = joined_with(avoidable, " and ", call->name);
    }
    if (!*remedies)
        return NULL;
    const char *gap =
        format("the audit rules miss calls that the race guard makes; add %s", remedies);
    if (!*avoidable)
        return gap;
    return format("%s; or avoid %s with 'raceguard.syscalls = classic' in /etc/hardshim.conf", gap,
                  avoidable);
}
