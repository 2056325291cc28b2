/* hardshim scan: lists the links on disk through which root's changes would be refused. */
#include "hardshim/scan/scan.h"
#include "hardshim/util/cli.h"
#include "hardshim/util/path.h"

#include <fnmatch.h>
#include <getopt.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define PROGRESS_MS 200
#define ERASE_LINE "\033[K"

static const char help[] =
    "usage: hardshim scan [--all | --json | --suggest] [--exclude DIR]... [DIR...]\n\n"
    "Lists the links through which the race guard would refuse root's changes. With no DIR, it\n"
    "searches the local file systems. It changes nothing.\n\n"
    "  --all          print a line for each link, not for each group of similar ones\n"
    "  --exclude DIR  leave out this directory; a glob such as '*/node_modules' will do\n"
    "  --json         print one JSON object\n"
    "  --suggest      print only config lines that would let changes through these links\n\n"
    "Exits 0 if there is no such link, 1 if there is, and 2 on an error.\n";

static int lists_all, as_json, suggests;
static const char **excluded; /* absolute paths or globs, and then NULL */

/* The walk knows directories by their real names. */
static const char *exclusion(const char *name)
{
    if (!*name)
        die_of_usage("--exclude needs a directory");
    char *real = realpath(name, NULL);
    if (real)
        return keep(real);
    return *name == '*' ? path_from("/", name) + 1 : path_from(NULL, name);
}

static void parse_options(int argc, char **argv)
{
    static const struct option known[] = {
        {"all", no_argument, &lists_all, true}, {"exclude", required_argument, NULL, 'x'},
        {"json", no_argument, &as_json, true},  {"suggest", no_argument, &suggests, true},
        {"help", no_argument, NULL, 'h'},       {0}};
    const char **next = excluded = keep(calloc((size_t)argc, sizeof *excluded));
    for (int option; (option = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
        if (option == 'h')
            exit(fputs(help, stdout) < 0);
        if (option == '?')
            die_of_usage(NULL);
        if (option == 'x')
            *next++ = exclusion(optarg);
    }
    if (as_json && suggests)
        die_of_usage("give either --json or --suggest");
}

static char *real_directory(const char *name)
{
    struct stat status;
    char *real = realpath(name, NULL);
    if (!real || stat(keep(real), &status) != 0)
        die("cannot scan %s: %m", quoted(name));
    if (!S_ISDIR(status.st_mode))
        die("%s is not a directory", quoted(name));
    return real;
}

static void show_progress(void)
{
    static unsigned long directories;
    static int64_t shown_at;
    directories++;
    if (now_ms() - shown_at < PROGRESS_MS)
        return;
    shown_at = now_ms();
    if (isatty(STDERR_FILENO))
        fprintf(stderr, ERASE_LINE "%lu directories so far\r", directories);
}

static bool visit(const struct tree_entry *entry, void *is_complete)
{
    for (const char **glob = excluded; *glob; glob++)
        if (strcmp(*glob, entry->path) == 0 || fnmatch(*glob, entry->path, FNM_LEADING_DIR) == 0)
            return false;
    if (entry->error) {
        say("cannot read %s: %s", quoted(entry->path), strerror(entry->error));
        *(bool *)is_complete = false;
    } else if (entry->type == DT_LNK) {
        judge_link(entry);
    } else if (entry->type == DT_DIR) {
        show_progress();
    }
    return true;
}

int scan_main(int argc, char **argv)
{
    parse_options(argc, argv);
    if (geteuid() != 0)
        die("only root can tell what root would be refused; try sudo");
    for (int i = optind; i < argc; i++)
        argv[i] = real_directory(argv[i]);
    judge_start();
    bool is_complete = true;
    if (optind == argc)
        tree_walk("/", visit, &is_complete);
    for (int i = optind; i < argc; i++)
        tree_walk(argv[i], visit, &is_complete);
    if (isatty(STDERR_FILENO))
        fputs(ERASE_LINE, stderr);

    size_t count = sort_links();
    if (as_json)
        print_links_json(is_complete);
    else if (suggests)
        suggest_links();
    else
        print_links_text(!lists_all);
    if (count)
        return 1;
    return is_complete ? 0 : failure_status;
}
