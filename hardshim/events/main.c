/* hardshim events: reads the arguments, then the logs, and chooses the report. */
#include "common/config/config.h"
#include "hardshim/events/events.h"
#include "hardshim/util/cli.h"

#include <getopt.h>
#include <signal.h>
#include <sys/stat.h>

static const char help[] =
    "usage: hardshim events [--since TIME] [--json] [--suggest] [FILE...]\n\n"
    "Sums up what the guards logged, by rule, program and link. Reads the journal, or each FILE:\n"
    "a guard's log, a syslog file, journalctl's output, a compressed one, or - for stdin.\n\n"
    "  --since TIME  leave out what is older: 7d, 12h, 30m, 2025-03-01, '2025-03-01 14:00'\n"
    "  --json        print one JSON object\n"
    "  --suggest     print exceptions that would let the logged work through\n\n"
    "Exits 0 if everything could be read, and 2 if not.\n";

static int as_json, suggests;

static void parse_options(int argc, char **argv)
{
    static const struct option known[] = {{"since", required_argument, NULL, 't'},
                                          {"json", no_argument, &as_json, true},
                                          {"suggest", no_argument, &suggests, true},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    for (int option; (option = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
        if (option == 'h')
            exit(fputs(help, stdout) < 0);
        if (option == '?')
            die_of_usage(NULL);
        if (option == 't' && (summary.since = parse_since(optarg)) == NO_TIME)
            die_of_usage(format("%s is not a time such as 7d or 2025-03-01", quoted(optarg)));
    }
    if (as_json && suggests)
        die_of_usage("--suggest prints settings, not JSON, so give one of --suggest and --json");
}

static void find_log_file(const struct config_value *value, void *log_file)
{
    if (value->key == KEY_LOG)
        *(const char **)log_file = value->number == LOG_TO_FILE ? format("%s", value->text) : NULL;
}

/* With `log = FILE`, root's events go there, and those of other accounts to the journal. */
static void read_this_machine(void)
{
    const char *log_file = NULL;
    config_files_read("", find_log_file, &log_file);
    struct stat status;
    if (log_file && stat(log_file, &status) == 0 && S_ISREG(status.st_mode))
        read_log_file(log_file);
    read_journal();
}

int events_main(int argc, char **argv)
{
    summary.since = summary.journal_start = NO_TIME;
    summary.gaps = allocated(json_array());
    /* Without TZ, glibc checks the zone's file again for each time stamp. */
    setenv("TZ", ":/etc/localtime", false);
    parse_options(argc, argv);
    fill_closed_standard_descriptors();
    signal(SIGCHLD, SIG_DFL);
    if (optind == argc)
        read_this_machine();
    for (int i = optind; i < argc; i++)
        read_log_file(argv[i]);
    if (summary.suppressed)
        add_gap(format("journald's rate limit dropped %jd messages of services, which may include "
                       "events.",
                       (intmax_t)summary.suppressed));
    sort_groups();

    if (suggests)
        print_exceptions();
    else if (as_json)
        print_events_json();
    else
        print_events_text();
    return summary.failed ? failure_status : 0;
}
