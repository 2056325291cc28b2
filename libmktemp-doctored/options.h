/* The MKTEMP_DOCTORED_* variables, copied once. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <sys/un.h>
#include <time.h>

struct options {
    struct timespec pause;
    struct sockaddr_un peer;    /* sun_path is empty if we are to pause instead */
    char match[PATH_MAX];       /* empty if probes do not stop */
    char use[PATH_MAX];         /* empty if uses do not stop */
    struct sockaddr_un watcher; /* `hardshim race`, unless sun_path is empty */
    bool announce;
};

/* Loads on first use, so it may be called before our constructor. It keeps errno. */
const struct options *options(void);
