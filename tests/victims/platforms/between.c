/* between FUNCTION PATH TARGET
 *
 * Probes PATH, has a child link it to TARGET, reaps the child with FUNCTION, and creates PATH.
 * For nftw and fts, it walks TARGET instead and prints the names that it meets.
 */
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static int visit(const char *path, const struct stat *st, int type, struct FTW *place)
{
    if (type == FTW_F)
        printf("%s %lld\n", path + place->base, (long long)st->st_mtime);
    return 0;
}

static int walk_with_fts(char *top)
{
    FTS *tree = fts_open((char *[]){top, NULL}, FTS_PHYSICAL, NULL);
    for (FTSENT *entry; (entry = fts_read(tree));)
        if (entry->fts_info == FTS_F)
            printf("%s %lld\n", entry->fts_name, (long long)entry->fts_statp->st_mtime);
    return fts_close(tree);
}

int main(int argc, char **argv)
{
    if (argc != 4 || access(argv[2], F_OK) == 0)
        return 125;
    if (strcmp(argv[1], "nftw") == 0)
        return nftw(argv[3], visit, 4, FTW_CHDIR);
    if (strcmp(argv[1], "fts") == 0)
        return walk_with_fts(argv[3]);

    pid_t child = fork();
    if (child == 0)
        _exit(symlink(argv[3], argv[2]));
    struct rusage usage;
    if (strcmp(argv[1], "wait3") == 0)
        wait3(NULL, 0, &usage);
    else if (strcmp(argv[1], "wait4") == 0)
        wait4(child, NULL, 0, &usage);
    else /* reaps nothing that the guard can see */
        syscall(SYS_wait4, child, NULL, 0, NULL);
    return open(argv[2], O_WRONLY | O_CREAT | O_TRUNC, 0644) < 0 ? errno : 0;
}
