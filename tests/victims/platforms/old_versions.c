/* old_versions DIRECTORY
 *
 * Calls the functions that a program linked against glibc 2.0 or 2.1 would get on i386, and prints
 * what sets them apart from today's. DIRECTORY holds a dangling link named "link".
 */
#include <ftw.h>
#include <stdio.h>
#include <unistd.h>

#define UNKNOWN_FLAG 0x4000

FILE *old_fopen(const char *path, const char *mode);
int old_chown(const char *path, uid_t uid, gid_t gid);
int old_nftw(const char *path, __nftw_func_t visit, int fds, int flags);
__asm__(".symver old_fopen, fopen@GLIBC_2.0\n"
        ".symver old_chown, chown@GLIBC_2.0\n"
        ".symver old_nftw, nftw@GLIBC_2.1");

static int visit(const char *path, const struct stat *st, int type, struct FTW *place)
{
    return !path || !st || type < 0 || !place;
}

int main(int argc, char **argv)
{
    if (argc != 2 || chdir(argv[1]) != 0)
        return 125;
    FILE *old = old_fopen("old", "w"), *new = fopen("new", "w");
    printf("fopen %d %d\n", old && old->_vtable_offset, new &&new->_vtable_offset);
    printf("chown %d %d\n", old_chown("link", -1, -1), chown("link", -1, -1));
    printf("nftw %d %d\n", old_nftw(".", visit, 4, UNKNOWN_FLAG),
           nftw(".", visit, 4, UNKNOWN_FLAG));
    return 0;
}
