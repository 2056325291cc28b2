#include "hardshim/host/mounts.h"

#include "hardshim/util/cli.h"

#include <mntent.h>
#include <stdio.h>
#include <string.h>

static bool holds_local_files(const char *type)
{
    static const char others[] =
        " 9p afs autofs binfmt_misc bpf ceph cgroup cgroup2 cifs configfs debugfs devpts efivarfs"
        " fuse fusectl glusterfs gpfs lustre mqueue nfs nfs4 nfsd proc pstore rpc_pipefs"
        " securityfs selinuxfs smb3 sysfs tracefs virtiofs ";
    return !strstr(others, format(" %.*s ", (int)strcspn(type, "."), type));
}

/* A later mount covers an earlier one. */
json_t *mounts_to_skip(void)
{
    json_t *skipped = allocated(json_object());
    FILE *table = setmntent("/proc/self/mounts", "re");
    if (!table)
        die("cannot read the list of mounts: %m; is /proc mounted?");
    for (const struct mntent *mount; (mount = getmntent(table));) {
        if (holds_local_files(mount->mnt_type) || strcmp(mount->mnt_dir, "/") == 0)
            json_object_del(skipped, mount->mnt_dir);
        else
            json_object_set_new_nocheck(skipped, mount->mnt_dir, json_true());
    }
    endmntent(table);
    return skipped;
}
