#include "hardshim/util/changes.h"

#include "hardshim/util/cli.h"
#include "hardshim/util/json.h"

#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

bool dry_run;

/* With --json, each report goes to this file as [subject, key, value]. The children of attempt()
 * share it, and the main process puts the entries together when it exits. */
static int json_log = -1;
static pid_t main_process;
static const char *subject;

/* `key` is a member of the subject's result. */
static void record(const char *key, json_t *value)
{
    json_t *entry = allocated(json_pack("[oso]", json_text(subject), key, value));
    if (json_log >= 0)
        dprintf(json_log, "%s", (char *)keep(json_dumps(entry, 0)));
    json_decref(entry);
}

static void record_message(const char *text, bool is_fatal)
{
    if (strncmp(text, "warning: ", strlen("warning: ")) == 0)
        text += strlen("warning: ");
    record(is_fatal ? "error" : "warnings", json_text(text));
}

static json_t *result_for(json_t *whole, json_t *name)
{
    json_t *results = json_object_get(whole, "results"), *result;
    if (json_is_null(name))
        return whole;
    for (size_t i = 0; (result = json_array_get(results, i)); i++)
        if (json_equal(json_object_get(result, "name"), name))
            return result;
    result = json_pack("{sO sb sn s[] s[]}", "name", name, "changed", false, "error", "messages",
                       "warnings");
    json_array_append_new(results, allocated(result));
    return result;
}

static void print_json(int status, void *unused)
{
    (void)unused;
    if (getpid() != main_process)
        return;
    json_t *whole =
        json_pack("{si sb sb sb sn s[] s[] s[]}", "version", 1, "changed", false, "failed",
                  status != 0, "dry_run", dry_run, "error", "messages", "warnings", "results");
    lseek(json_log, 0, SEEK_SET);
    FILE *stream = allocated(fdopen(json_log, "r"));
    for (json_t *entry; (entry = json_loadf(stream, JSON_DISABLE_EOF_CHECK, NULL));) {
        json_t *result = result_for(whole, json_array_get(entry, 0));
        json_t *value = json_array_get(entry, 2);
        const char *key = json_string_value(json_array_get(entry, 1));
        if (json_is_array(json_object_get(result, key)))
            json_array_append(json_object_get(result, key), value);
        else
            json_object_set(result, key, value);
        if (strcmp(key, "changed") == 0)
            json_object_set(whole, key, value);
        json_decref(entry);
    }
    json_print(whole);
}

static void start_json(void)
{
    main_process = getpid();
    json_log = memfd_create("reports", MFD_CLOEXEC);
    if (json_log < 0 || on_exit(print_json, NULL) != 0)
        die("cannot collect the reports for --json: %m");
    on_message = record_message;
}

int next_option(int argc, char **argv, const struct option *options, const char *help)
{
    for (;;) {
        int option = getopt_long(argc, argv, "h", options, NULL);
        if (option == 'h')
            exit(fputs(help, stdout) < 0);
        if (option == '?')
            die_of_usage(NULL);
        if (option == 'j' && json_log < 0)
            start_json();
        dry_run |= option == 'n';
        if (option != 'j' && option != 'n')
            return option;
    }
}

void report_about(const char *name)
{
    subject = name;
    if (name)
        record("name", json_text(name));
}

__attribute__((format(printf, 1, 0))) static void report_list(const char *message, va_list list)
{
    const char *text = format_list(message, list);
    record("messages", json_text(text));
    if (json_log < 0)
        printf("%s%s\n", dry_run ? "dry run: " : "", text);
}

void report(const char *message, ...)
{
    va_list arguments;
    va_start(arguments, message);
    report_list(message, arguments);
    va_end(arguments);
}

void report_change(const char *message, ...)
{
    va_list arguments;
    va_start(arguments, message);
    report_list(message, arguments);
    va_end(arguments);
    record("changed", json_true());
}

void report_file_text(const char *text)
{
    if (dry_run && json_log < 0)
        fputs(text, stdout);
}

bool attempt(void (*action)(const char *name), const char *name)
{
    int status;
    fflush(stdout);
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        report_about(name);
        action(name);
        exit(0);
    }
    if (child < 0 || waitpid(child, &status, 0) < 0)
        die("cannot start a process: %m");
    if (WIFSIGNALED(status))
        say("work on %s was ended by signal %d; try again", name ? quoted(name) : "the search",
            WTERMSIG(status));
    return status == 0;
}

int attempt_each(void (*action)(const char *name), char *const *names)
{
    bool succeeded = true;
    for (; *names && names[1]; names++)
        succeeded &= attempt(action, *names);
    if (*names) { /* no work follows the last, so it needs no child */
        report_about(*names);
        action(*names);
    }
    return succeeded ? 0 : failure_status;
}
