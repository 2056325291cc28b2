/* What libmktemp-doctored tells `hardshim race` about one call, in one handshake. */
#pragma once

#include "common/sys/sys.h"

#include <stdint.h>

/* Its value is the name of the socket. */
#define WATCH_VARIABLE "MKTEMP_DOCTORED_WATCH"

/* What a call does with a name. The first three are sent after their call, the others before. */
enum use {
    USE_TEMP_NAME,     /* mktemp or its kin chose the name */
    USE_PROBE_MISSING, /* stat, access or the like found nothing there */
    USE_PROBE_FOUND,
    USE_OPEN,    /* also opendir, chdir and exec */
    USE_MKDIR,   /* fails if the name exists */
    USE_MAKE,    /* the same for a link, socket or special file, and for mkstemp and its kin */
    USE_ALTER,   /* chmod, chown, truncate and the like. An empty path means the descriptor. */
    USE_REMOVE,  /* unlink, rmdir */
    USE_MOVE,    /* the old name of rename or link */
    USE_REPLACE, /* the new name of rename */
    USE_CONNECT,
    USE_EXEC, /* the program at this name is about to run */
    USE_FORK, /* a script starts a process; there is no name */
    USE_LOAD, /* the library has been loaded into a program */
};

enum language {
    LANGUAGE_C,
    LANGUAGE_SHELL,
    LANGUAGE_PYTHON,
    LANGUAGE_PERL,
    LANGUAGE_RUBY,
    LANGUAGE_NODE,
    LANGUAGE_JAVA,
    LANGUAGE_OTHER,
    LANGUAGES
};

/* The strings of a message, in order. Each ends in NUL, and may be empty. */
enum message_text {
    TEXT_FUNCTION,
    TEXT_BASE, /* the absolute name of the directory where a relative path starts */
    TEXT_PATH,
    TEXT_SCRIPT, /* the script's file, if an interpreter made the call */
    TEXT_FRAMES, /* a line "OFFSET OBJECT" for each; the program's own OBJECT is empty */
    MESSAGE_TEXTS
};

struct message {
    uint32_t use;
    int32_t flags; /* as for open. Any use that follows no last link has O_NOFOLLOW. */
    uint32_t mode; /* of what it would create, or what chmod would set */
    uint32_t language;
    int32_t line;            /* in the script, or 0 */
    uint32_t in_temp_module; /* the caller is the language's module for temporary files */
    char texts[SCRATCH_SIZE - 6 * sizeof(uint32_t)];
};

/* One byte, or nothing for ANSWER_GO_ON. */
enum answer {
    ANSWER_GO_ON,
    ANSWER_PROBE_AGAIN, /* a link has been planted or taken away */
    ANSWER_STOP,        /* never sent: the command is killed before it makes the call */
};

/* Where a process records that it could not send a message. It is a file beside the socket, which
 * each process maps when it starts, so that no later sandbox, chroot or limit keeps it out. */
#define MISSED_SUFFIX ".missed"

#define MISSED_NAMES 16

struct missed {
    uint32_t count;
    char programs[MISSED_NAMES][128]; /* the first that were missed */
};
