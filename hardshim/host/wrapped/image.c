#include "hardshim/host/wrapped/image.h"

#include "hardshim/util/cli.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_SIZE (1 << 30)

int image_draft(int fd, const char *path)
{
    struct stat status;
    int draft = memfd_create("program", MFD_ALLOW_SEALING);
    if (draft < 0 || fstat(fd, &status) != 0)
        die("cannot copy %s: %m", quoted(path));
    if (status.st_size > MAX_SIZE)
        die("%s is larger than 1 GiB; use 'hardshim enable --system' instead", quoted(path));
    off_t offset = 0;
    for (ssize_t count; (count = sendfile(draft, fd, &offset, MAX_SIZE));)
        if (count < 0)
            die("cannot copy %s: %m", quoted(path));
    return draft;
}

struct image image_seal(int draft)
{
    if (fcntl(draft, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK) != 0)
        die("cannot seal a copy of the program: %m");
    size_t size = (size_t)lseek(draft, 0, SEEK_END);
    const char *bytes = size ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, draft, 0) : "";
    if (bytes == MAP_FAILED)
        die("cannot map a copy of the program: %m");
    return (struct image){draft, bytes, size};
}

struct image image_read(int fd, const char *path)
{
    return image_seal(image_draft(fd, path));
}

bool image_equals(struct image one, struct image other)
{
    return one.size == other.size && memcmp(one.bytes, other.bytes, one.size) == 0;
}

bool image_write(struct image image, int fd)
{
    for (size_t done = 0; done < image.size;) {
        ssize_t count = write(fd, image.bytes + done, image.size - done);
        if (count < 0)
            return false;
        done += (size_t)count;
    }
    return true;
}
