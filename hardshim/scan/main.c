/* hardshim scan: lists the links on disk through which root's changes would be refused. */
#include "hardshim/scan/report.h"
#include "hardshim/scan/search.h"
#include "hardshim/util/cli.h"
#include "hardshim/util/path.h"

#include <getopt.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static const char help[] =
    "usage: hardshim scan [--all | --json | --suggest] [--exclude DIR]... [DIR...]\n\n"
    "Lists the links through which the race guard would refuse root's changes. With no DIR, it\n"
    "searches the local file systems. It changes nothing.\n\n"
    "  --all          print a line for each link, not for each group of similar ones\n"
    "  --exclude DIR  leave out this directory; a glob such as '*/node_modules' will do\n"
    "  --json         print one JSON object\n"
    "  --suggest      print only config lines that would let changes through these links\n\n"
    "Exits 0 if there is no such link, 1 if there is, and 2 on an error.\n";

struct options {
    bool lists_all, as_json, suggests;
    struct search search;
};

/* The search knows directories by their real names. */
static const char *exclusion(const char *name)
{
    char *real = realpath(name, NULL);
    if (real)
        return keep(real);
    if (*name == '*')
        return path_from("/", name) + 1;
    return path_from(NULL, name);
}

static struct options parse(int argc, char **argv)
{
    static const struct option known[] = {
        {"all", no_argument, NULL, 'a'},  {"exclude", required_argument, NULL, 'x'},
        {"json", no_argument, NULL, 'j'}, {"suggest", no_argument, NULL, 's'},
        {"help", no_argument, NULL, 'h'}, {0}};
    struct options options = {.search.excluded = keep(calloc((size_t)argc, sizeof(char *)))};
    for (int option; (option = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
        if (option == 'h')
            exit(fputs(help, stdout) < 0);
        if (option == '?')
            die_of_usage(NULL);
        if (option == 'x' && !*optarg)
            die_of_usage("--exclude needs a directory");
        if (option == 'x')
            options.search.excluded[options.search.excluded_count++] = exclusion(optarg);
        options.lists_all |= option == 'a';
        options.as_json |= option == 'j';
        options.suggests |= option == 's';
    }
    if (options.as_json && options.suggests)
        die_of_usage("give either --json or --suggest");
    return options;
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

static void add_link(const struct unfair_link *found, void *context)
{
    struct links *links = context;
    bool is_full = (links->count & (links->count - 1)) == 0;
    if (is_full)
        links->items = allocated(reallocarray(links->items, 2 * links->count + 1, sizeof *found));
    links->items[links->count++] =
        (struct unfair_link){.link = format("%s", found->link),
                             .target = found->target ? format("%s", found->target) : NULL,
                             .owner = found->owner};
}

static void judge_link(const struct found_link *link, void *links)
{
    unfair_each(link, add_link, links);
}

int scan_main(int argc, char **argv)
{
    static struct links links;
    struct options options = parse(argc, argv);
    if (geteuid() != 0)
        die("only root can tell what root would be refused; try sudo");
    for (int i = optind; i < argc; i++)
        argv[i] = real_directory(argv[i]);
    unfair_start();
    options.search.visit = judge_link;
    options.search.context = &links;
    bool complete = optind < argc || search_tree(&options.search, "/");
    for (int i = optind; i < argc; i++)
        complete &= search_tree(&options.search, argv[i]);

    links_sort(&links);
    if (options.as_json)
        links_print_json(&links, complete);
    else if (options.suggests)
        links_suggest(&links);
    else
        links_print(&links, !options.lists_all);
    if (links.count)
        return 1;
    return complete ? 0 : failure_status;
}
