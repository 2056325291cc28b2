/* Random file calls, made through libraceguard-lite and then through libc alone. */
#pragma once

#include "../old_libc.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define UNKNOWN_FLAG (1 << 29) /* for open */
#define COUNT(array) (sizeof(array) / sizeof *(array))
#define PATH_SIZE 400
#define MAX_STEPS 24
#define FIRST_FD 3
#define BIT(number) (1U << (number))
#define TOP "/tmp"

enum { USER = 54321, SERVICE = 54322, ATTACKER = 54323 };

/* libc's own syscall(), which the guard does not see. */
extern long (*raw)(long number, ...);
#define RAW(name, ...) raw(SYS_##name, __VA_ARGS__)

enum family {
    PROBE,
    ACCESS,
    OPEN,
    STREAM,
    DIRECTORY_STREAM,
    CHANGE_DIRECTORY,
    CHANGE,
    CREATE,
    REMOVE,
    TWO_NAMES,
    TEMP_FILE,
    TEMP_DIRECTORY,
    TEMP_NAME,
    ENTER_HANDLE,
    CHANGE_HANDLE,
    DUPLICATE,
    RESOLVE,
};

struct call {
    const char *name;
    const char *signature; /* a letter for each argument: see argument() */
    enum family family;
    int implied_flags;
    long (*guarded)(long, ...), (*plain)(long, ...);
};

enum action { CALL, WAIT, CLOSE, PLANT_LINK, PLANT_FILE, PLANT_DIRECTORY, HARD_LINK, MOVE, DELETE };
enum pointer { GOOD, NULL_POINTER, UNMAPPED, UNTERMINATED, TOO_LONG };

/* Why a call is refused or let through. The test wants to see each reason at work. */
enum reason {
    APPEARED,
    SWAP,
    FOREIGN_LINK,
    FOREIGN_READ,
    SQUATTER,
    OWN_LINK,
    RULES,
    RESTRICTED_DESCRIPTOR = RULES,
    RESTRICTED_DIRECTORY,
    FALLBACK,
    CLIMBED,
    NO_SEARCH,
    CONTENTS_ONLY,
    LATER_LINK,
    CHANGED_SINCE_LOOK,
    RESOLVED_NAME,
    REFUSALS,
    FAIR_OWN = REFUSALS,
    FAIR_DIRECTORY,
    FAIR_OUR_FILE,
    FAIR_FILE,
    FAIR_NULL,
    READABLE,
    SHARED_LOG,
    GIVEN_AWAY,
    CALLERS_LINK,
    FAIR_BELOW,
    SEEN,
    PREPARED,
    OPEN_FOR_WRITING,
    REASONS,
};

/* Each number has a BIT for each reason. */
struct prediction {
    unsigned must;  /* the call must fail: by one of these rules, or as it does unguarded */
    unsigned may;   /* the design leaves it open whether these rules refuse the call */
    unsigned notes; /* reasons that are not rules */
    bool blocks;
    bool two_faults; /* if it fails, it may have two reasons, and the guard may give the other */
    bool restricts_path_handle; /* which the guard opens for reading, as O_PATH takes no mark */
};

/* What the clock shows during a probe. Every link is older than a probe in the FUTURE. */
enum era { PAST = -20, FUTURE = 20, LONG_AGO = -200 };

struct operand {
    int dirfd;
    enum pointer pointer;
    char path[PATH_SIZE];
};

struct outcome {
    long result;
    int error;
    int status_flags, descriptor_flags;
    uint64_t file; /* a digest of the file that was opened or probed */
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): in the order of use */
struct step {
    enum action action;
    const struct call *call;
    struct operand first, second;
    int flags;
    mode_t mode;
    uid_t owner;
    const char *stream_mode;
    bool bad_buffer;
    enum era era;
    char picked[PATH_SIZE]; /* the temp name or real path that the guarded call gave */
    struct prediction predicted;
    unsigned logged; /* a BIT for each rule that an event names */
    bool left_out;   /* of the unguarded run */
    struct outcome guarded, plain;
};

struct identity {
    uid_t real, effective;
    bool set_id, hardened;
    bool always_walks; /* the guard has no openat2 */
};
extern struct identity self;

/* accounts.c */
void accounts_write(void);
void act_as(uid_t uid);
bool account_may_use(uid_t account, const char *name, int rights);
bool account_may(uid_t account, int dirfd, const char *path, int rights);

/* calls.c */
void calls_load(void);
const struct call *call_named(const char *name);
const struct call *call_of_family(enum family family, unsigned choice);

/* generate.c */
void generate_begin(uint64_t seed);
unsigned below(unsigned limit);
size_t generate_tree(struct step *steps);
void generate_step(struct step *step);
void generate_note(const struct step *step);

/* perform.c */
struct outcome perform(struct step *step, bool guarded);

/* print.c */
extern const char *const reason_names[REASONS];
void print_step(const struct step *step);
void print_by_reason(const char *key, const unsigned long long *values);

/* tree.c */
void require(bool success, const char *what);
void tree_enter_jail(const char *directory);
void tree_attack(const struct step *step);
uint64_t tree_digest_and_clear(void);
uint64_t file_digest(const struct stat *file);

/* model.c */
struct prediction model_predict(const struct step *step);
void model_observe(const struct step *step);
