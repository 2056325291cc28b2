/* hardshim events: reads the arguments, then the logs, and chooses the report. */
#include "common/config/file.h"
#include "hardshim/events/advice.h"
#include "hardshim/events/journal.h"
#include "hardshim/events/report.h"
#include "hardshim/events/source.h"
#include "hardshim/events/stamp.h"
#include "hardshim/util/cli.h"

#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>

static const char help[] =
    "usage: hardshim events [--since TIME] [--json] [--suggest] [FILE...]\n\n"
    "Sums up what the guards logged, by rule, program and link. Reads the journal, or each FILE:\n"
    "a guard's log, a syslog file, journalctl's output, a compressed one, or - for stdin.\n\n"
    "  --since TIME  leave out what is older: 7d, 12h, 30m, 2025-03-01, '2025-03-01 14:00'\n"
    "  --json        print one JSON object\n"
    "  --suggest     print exceptions that would let the logged work through\n\n"
    "Exits 0 if everything could be read, and 2 if not.\n";

struct options {
    int64_t since;
    bool as_json, suggests;
};

static struct options parse(int argc, char **argv)
{
    static const struct option known[] = {{"since", required_argument, NULL, 't'},
                                          {"json", no_argument, NULL, 'j'},
                                          {"suggest", no_argument, NULL, 's'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    struct options options = {.since = NO_TIME};
    for (int option; (option = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
        if (option == 'h')
            exit(fputs(help, stdout) < 0);
        if (option == '?')
            die_of_usage(NULL);
        if (option == 't' && (options.since = stamp_of_argument(optarg)) == NO_TIME)
            die_of_usage(format("%s is not a time such as 7d or 2025-03-01", quoted(optarg)));
        options.as_json |= option == 'j';
        options.suggests |= option == 's';
    }
    if (options.as_json && options.suggests)
        die_of_usage("--suggest prints settings, not JSON, so give one of --suggest and --json");
    return options;
}

static void apply(const struct config_value *value, void *log_file)
{
    if (value->key == KEY_LOG)
        *(const char **)log_file = value->number == LOG_TO_FILE ? format("%s", value->text) : NULL;
}

/* With `log = FILE`, root's events go there, and those of other accounts to the journal. */
static void read_this_machine(struct summary *summary)
{
    const char *log_file = NULL;
    config_files_read("", apply, &log_file);
    struct stat status;
    if (log_file && stat(log_file, &status) == 0 && S_ISREG(status.st_mode))
        source_read_file(summary, log_file);
    journal_read(summary);
}

int events_main(int argc, char **argv)
{
    static struct summary summary;
    struct options options = parse(argc, argv);
    summary.since = options.since;
    summary.journal_start = NO_TIME;
    summary.gaps = allocated(json_array());
    fill_closed_standard_descriptors();
    signal(SIGCHLD, SIG_DFL);
    if (optind == argc)
        read_this_machine(&summary);
    for (int i = optind; i < argc; i++)
        source_read_file(&summary, argv[i]);
    if (summary.suppressed)
        summary_add_gap(&summary, format("journald's rate limit dropped %jd messages of services, "
                                         "which may include events.",
                                         (intmax_t)summary.suppressed));
    summary_sort(&summary);

    if (options.suggests)
        advice_print(&summary);
    else if (options.as_json)
        summary_print_json(&summary);
    else
        summary_print(&summary);
    return summary.failed ? failure_status : 0;
}
