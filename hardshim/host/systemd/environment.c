#include "hardshim/host/systemd/environment.h"

#include "hardshim/host/systemd/syntax.h"
#include "hardshim/host/systemd/unit.h"
#include "hardshim/util/cli.h"

#include <glob.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct survey {
    const char *unit, *variable;
    bool after_ours;
    const char *value;
    const char *overrider, *unsetter, *root_changer; /* the files that do so, or NULL */
    char *environment_files;                         /* one on each line */
};

static void set_value(struct survey *survey, const char *path, const char *value)
{
    if (survey->after_ours)
        survey->overrider = path;
    else
        survey->value = value;
}

/* An empty value resets a list. */
static void apply(void *context, const char *path, const char *key, char *value)
{
    struct survey *survey = context;
    if (strcmp(key, "Environment") == 0) {
        if (!*value)
            set_value(survey, path, "");
        const char *start = format("%s=", survey->variable);
        for (const char *word; (word = next_word(&value));)
            if (strncmp(word, start, strlen(start)) == 0)
                set_value(survey, path, word + strlen(start));
    } else if (strcmp(key, "UnsetEnvironment") == 0) {
        if (!*value)
            survey->unsetter = NULL;
        for (const char *word; (word = next_word(&value));)
            if (strcmp(word, survey->variable) == 0)
                survey->unsetter = path;
    } else if (strcmp(key, "EnvironmentFile") == 0) {
        if (*value)
            survey->environment_files =
                format("%s%s\n", survey->environment_files, value + (*value == '-'));
        else
            survey->environment_files = value;
    } else if (strcmp(key, "RootDirectory") == 0 || strcmp(key, "RootImage") == 0) {
        survey->root_changer = *value ? path : NULL;
    }
}

/* What %LETTER stands for, as a glob. A specifier that we cannot expand matches anything. */
static const char *specifier_value(const char *unit, char letter)
{
    const char *at = strchr(unit, '@'), *suffix = strrchr(unit, '.');
    if (letter == '%')
        return "%";
    if (letter == 'E')
        return "/etc";
    if (letter == 't')
        return "/run";
    if (letter == 'i' && unit_template(unit))
        return format("%.*s", (int)(suffix - at - 1), at + 1);
    if (letter == 'p')
        return format("%.*s", (int)((at ? at : suffix) - unit), unit);
    return "*";
}

/* An environment file's name as a glob. */
static const char *expand(const char *unit, const char *name)
{
    const char *pattern = "";
    for (const char *mark; (mark = strchr(name, '%')) && mark[1]; name = mark + 2)
        pattern =
            format("%s%.*s%s", pattern, (int)(mark - name), name, specifier_value(unit, mark[1]));
    return format("%s%s", pattern, name);
}

static void cross_off(void *variable, const char *path, const char *key, char *value)
{
    (void)path, (void)value;
    if (strcmp(key, variable) == 0)
        *(char *)variable = '\0';
}

static bool sets(const char *environment_file, const char *variable)
{
    struct stat status;
    if (stat(environment_file, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    if (access(environment_file, R_OK) != 0) {
        say("warning: cannot check %s for %s: %m", quoted(environment_file), variable);
        return false;
    }
    char *sought = format("%s", variable);
    settings_in(environment_file, NULL, cross_off, sought);
    return !*sought;
}

static void warn(const struct survey *survey, const char *remedy)
{
    char *rest = survey->environment_files;
    for (const char *name; (name = strsep(&rest, "\n")) && *name;) {
        glob_t files = {0};
        glob(expand(survey->unit, name), GLOB_NOESCAPE, NULL, &files);
        for (size_t i = 0; i < files.gl_pathc; i++)
            if (sets(files.gl_pathv[i], survey->variable))
                say("warning: the EnvironmentFile %s sets %s, which overrides the drop-in; %s",
                    quoted(files.gl_pathv[i]), survey->variable, remedy);
        globfree(&files);
    }
    if (survey->overrider)
        say("warning: %s is read later and overrides %s; rename it to sort before " DROP_IN_NAME
            ", then enable again",
            quoted(survey->overrider), survey->variable);
    if (survey->unsetter)
        say("warning: %s unsets %s, which overrides the drop-in; change that, or use "
            "'hardshim enable --system'",
            quoted(survey->unsetter), survey->variable);
}

static struct survey survey_of(const char *unit, const char *variable)
{
    struct survey survey = {
        .unit = unit, .variable = variable, .value = "", .environment_files = format("%s", "")};
    settings_in(unit_file(unit), "[Service]", apply, &survey);
    for (const char **path = unit_drop_ins(unit); *path; path++) {
        int order = strcmp(basename(*path), DROP_IN_NAME);
        survey.after_ours = order > 0;
        if (order != 0)
            settings_in(*path, "[Service]", apply, &survey);
    }
    return survey;
}

const char *inherited_preload(const char *unit)
{
    struct survey survey = survey_of(unit, "LD_PRELOAD");
    warn(&survey, "add the guards there");
    if (survey.root_changer)
        say("warning: %s gives the service another root directory; make the guards visible there "
            "with BindReadOnlyPaths=",
            quoted(survey.root_changer));
    return survey.value;
}

void warn_if_overridden(const char *unit, const char *variable)
{
    struct survey survey = survey_of(unit, variable);
    warn(&survey, "remove it there");
}
