/* nftw's first version drops the flags that it does not know. The current one obeys
 * FTW_ACTIONRETVAL, and rejects the rest.
 */
#include "tree.h"

#include <ftw.h>

#define UNKNOWN_FLAG 0x1000

static int skip(const char *path, const struct stat *st, int type, struct FTW *place)
{
    (void)path, (void)st, (void)type, (void)place;
    return FTW_SKIP_SUBTREE;
}

static int skip64(const char *path, const struct stat64 *st, int type, struct FTW *place)
{
    (void)st;
    return skip(path, NULL, type, place);
}

int main(void)
{
    EXPECT(nftw("plain", skip, 1, FTW_ACTIONRETVAL) == 0);
    EXPECT(nftw64("plain", skip64, 1, FTW_ACTIONRETVAL) == 0);
    EXPECT(nftw("plain", skip, 1, UNKNOWN_FLAG) == -1 && errno == EINVAL);
    EXPECT(nftw64("plain", skip64, 1, UNKNOWN_FLAG) == -1 && errno == EINVAL);
    emit_outcome(race("spool/name"));
    return 0;
}
