/* hardshim events: reads the arguments, then the logs, and chooses the report. */
#include "hardshim/events/advice.h"
#include "hardshim/events/report.h"
#include "hardshim/events/source.h"
#include "hardshim/events/stamp.h"
#include "hardshim/util/cli.h"

#include <getopt.h>
#include <stdio.h>

static const char help[] =
    "usage: hardshim events [--since TIME] [--json] [--suggest] [FILE...]\n\n"
    "Sums up what the guards logged, by rule, program and link. Reads the journal, or each FILE:\n"
    "a guard's log, a syslog file, journalctl's output, a compressed one, or - for stdin.\n\n"
    "  --since TIME  leave out what is older: 7d, 12h, 30m, 2025-03-01, '2025-03-01 14:00'\n"
    "  --json        print one JSON object\n"
    "  --suggest     print the narrowest settings that would let the logged work through\n\n"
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

int events_main(int argc, char **argv)
{
    struct options options = parse(argc, argv);
    struct summary summary = {.since = options.since};
    fill_closed_standard_descriptors();
    if (optind == argc)
        source_read_journal(&summary);
    for (int i = optind; i < argc; i++)
        source_read_file(&summary, argv[i]);
    summary_finish(&summary);

    if (options.suggests)
        advice_print(&summary);
    else if (options.as_json)
        summary_print_json(&summary);
    else
        summary_print(&summary);
    return summary.incomplete ? failure_status : 0;
}
