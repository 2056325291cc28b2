/* hardshim scan: lists the links on disk through which root's changes would be refused. */
#include "hardshim/scan/unfair.h"
#include "hardshim/util/cli.h"
#include "hardshim/util/descent.h"
#include "hardshim/util/json.h"
#include "hardshim/util/suggest.h"

#include <dirent.h>
#include <getopt.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define FORMAT_VERSION 1

static const char help[] =
    "usage: hardshim scan [--json | --suggest] [DIR...]\n\n"
    "Lists the links through which the race guard would refuse root's changes. With no DIR, it\n"
    "searches the local file systems. It changes nothing.\n\n"
    "  --json     print one JSON object\n"
    "  --suggest  print only config lines that would let changes through these links\n\n"
    "Exits 0 if there is no such link, 1 if there is, and 2 on an error.\n";

struct scan {
    bool as_json, suggests;
    json_t *links, *seen; /* a list, and the set of their names */
    struct suggestions suggestions;
};

static void add_link(const struct unfair_link *found, void *context)
{
    struct scan *scan = context;
    if (json_object_get(scan->seen, found->link))
        return;
    json_object_set_new_nocheck(scan->seen, found->link, json_true());
    json_array_append_new(scan->links,
                          json_pack("{so so sI}", "link", json_text(found->link), "target",
                                    json_text(found->target), "owner", (json_int_t)found->owner));
    const char *origin = format("a link of uid %u, found on disk", found->owner);
    if (scan->suggests && found->target)
        suggest_link(&scan->suggestions, origin, found->link, found->target, NULL);
    else if (scan->suggests)
        suggest_nothing(&scan->suggestions, origin, found->link, "its target's name is too long");
    else if (!scan->as_json)
        printf("%s -> %s (owner %u)\n", quoted(found->link),
               found->target ? quoted(found->target) : "?", found->owner);
}

static void visit(const struct found_file *entry, void *scan)
{
    if (entry->type == DT_LNK)
        unfair_each(&(struct found_link){entry->directory, entry->name, entry->path}, add_link,
                    scan);
}

static struct scan parse(int argc, char **argv)
{
    static const struct option known[] = {{"json", no_argument, NULL, 'j'},
                                          {"suggest", no_argument, NULL, 's'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    struct scan scan = {0};
    for (int option; (option = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
        if (option == 'h')
            exit(fputs(help, stdout) < 0);
        if (option == '?')
            die_of_usage(NULL);
        scan.as_json |= option == 'j';
        scan.suggests |= option == 's';
    }
    if (scan.as_json && scan.suggests)
        die_of_usage("give either --json or --suggest");
    return scan;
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

int scan_main(int argc, char **argv)
{
    struct scan scan = parse(argc, argv);
    if (geteuid() != 0)
        die("only root can tell what root would be refused; try sudo");
    for (int i = optind; i < argc; i++)
        argv[i] = real_directory(argv[i]);
    unfair_start();
    scan.links = allocated(json_array());
    scan.seen = allocated(json_object());
    bool complete = optind < argc || descend("/", visit, &scan);
    for (int i = optind; i < argc; i++)
        complete &= descend(argv[i], visit, &scan);

    size_t count = json_array_size(scan.links);
    if (scan.as_json)
        json_print(json_pack("{si sb sO}", "version", FORMAT_VERSION, "complete", complete, "links",
                             scan.links));
    else if (scan.suggests)
        suggestions_print(&scan.suggestions);
    else
        say("links through which root's changes would be refused: %zu", count);
    json_decref(scan.links);
    json_decref(scan.seen);
    if (count)
        return 1;
    return complete ? 0 : failure_status;
}
