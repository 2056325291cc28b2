/* stream_state fopen|freopen NAME MODE: probes NAME, has a plain file appear there, opens it, and
 * prints all that can be seen of the stream. The guard then opens the file itself.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <wchar.h>

int main(int argc, char **argv)
{
    if (argc != 4 || access(argv[2], F_OK) == 0)
        return 2;
    int fd = (int)syscall(SYS_openat, AT_FDCWD, argv[2], O_WRONLY | O_CREAT, 0644);
    if (write(fd, "before", 6) != 6 || close(fd) != 0)
        return 2;

    errno = 0;
    FILE *stream =
        strcmp(argv[1], "fopen") == 0 ? fopen(argv[2], argv[3]) : freopen(argv[2], argv[3], stdin);
    printf("errno=%d next=%d\n", errno, dup(STDERR_FILENO));
    if (!stream)
        return 0;
    fd = fileno(stream);
    int status = fcntl(fd, F_GETFL);
    printf("fd=%d status=%o cloexec=%d\n", fd, status & ~O_NOFOLLOW, fcntl(fd, F_GETFD));
    printf("nofollow=%d\n", !!(status & O_NOFOLLOW));
    printf("flags=%x flags2=%x wide=%d\n", stream->_flags, stream->_flags2, fwide(stream, 0));
    printf("offset=%ld position=%ld\n", (long)lseek(fd, 0, SEEK_CUR), ftell(stream));
    printf("wrote=%d\n", fwide(stream, 0) > 0 ? fputws(L"\xe9", stream) : fputs("after", stream));
    return fclose(stream);
}
