/* The rules as the manual states them. No code is shared with the guard.
 *
 * The model reads the live tree just before each call. Nothing races with it, so it goes by name.
 */
#pragma once

#include "names.h"

#define MAX_LINKS 40

struct passed_link {
    uid_t owner;
    ino_t inode;
    ino_t top; /* the directory that it is fair for, or 0 */
    bool foreign, objectionable, last;
};

/* One path, followed as the kernel would. */
struct journey {
    int dirfd;
    bool stops_at_parent, follows, creates, needs_directory, shares_log;
    int rights;      /* both approved and requested */
    unsigned missed; /* a bit for each miss that still counts against the name */
    bool must_dangle, trailing_slash, absent;
    char at[16 * PATH_SIZE]; /* the way so far, with no link in it */
    struct stat here;
    ino_t entry; /* under the last name, where the journey stops at the parent */
    struct passed_link links[MAX_LINKS];
    int link_count;
    unsigned objections; /* of `appeared` and `swap` */
    unsigned limit;      /* the reasons against changing where the journey has led */
    unsigned inherited;  /* the part of `limit` that comes from the starting handle */
    bool squatted, uncertain;
    unsigned notes;
    unsigned contents_only; /* the same, against all changes but writing */
};

/* journey.c */
bool trusted(uid_t owner);
bool has_path(const struct operand *operand);
bool journey_make(struct journey *journey, const struct operand *operand);
void journey_judge_swap(struct journey *journey, int rights);

/* links.c */
void links_meet_entry(struct journey *journey, const struct stat *directory,
                      const struct stat *entry);
void links_look_above(struct journey *journey);
struct passed_link *links_enter(struct journey *journey, const struct stat *entry);
void links_arrive(struct journey *journey, struct passed_link *link);
void links_climb(struct journey *journey, ino_t from);
unsigned links_judge_read(struct journey *journey);
int links_count_readers(struct journey *journey); /* among the three accounts */
void links_note_own(ino_t link);
void links_note_gift(ino_t entry, uid_t receiver);
bool links_is_gift(const struct stat *entry);

/* misses.c */
bool exchanges(const struct step *step);
unsigned misses_at(const struct operand *operand);
void misses_judge(struct journey *journey, const struct stat *entry);
void misses_note_creation(const struct journey *journey);
void misses_observe(const struct step *step, const struct journey *journey, bool created);
int approved_rights(const struct operand *operand, bool loose);
