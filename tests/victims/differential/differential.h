/* Random file calls, made through libraceguard-lite and then through libc alone. */
#pragma once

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

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define PATH_SIZE 400
#define MAX_STEPS 24
#define FIRST_FD 3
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
    NO_PATH,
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
enum rule { NO_RULE, APPEARED, FOREIGN_LINK, SWAP, RULES };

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
    char picked[PATH_SIZE]; /* the temp name that the guarded call chose */
    enum rule objection;
    bool left_out; /* of the unguarded run */
    struct outcome guarded, plain;
};

struct identity {
    uid_t real, effective;
    bool set_id;
};
extern struct identity self;

/* calls.c */
void calls_load(void);
const struct call *call_of_family(enum family family, unsigned choice);

/* generate.c */
void generate_begin(uint64_t seed);
unsigned below(unsigned limit);
size_t generate_tree(struct step *steps);
void generate_step(struct step *step);
void generate_note(const struct step *step);

/* perform.c */
struct outcome perform(struct step *step, bool guarded);

/* tree.c */
void require(bool success, const char *what);
void tree_enter_jail(const char *directory);
void tree_attack(const struct step *step);
uint64_t tree_digest_and_clear(void);
uint64_t file_digest(const struct stat *file);

/* model.c */
struct prediction {
    enum rule rule;
    bool unusable; /* the call would block, or the manual leaves its result open */
};
void model_begin(void);
struct prediction model_predict(const struct step *step);
void model_observe(const struct step *step);
