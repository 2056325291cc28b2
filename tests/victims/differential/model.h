/* The rules as the manual states them. No code is shared with the guard.
 *
 * The model reads the live tree just before each call. Nothing races with it, so it goes by name.
 */
#pragma once

#include "names.h"

#define MAX_LINKS 40

#define NO_OWNER ((uid_t)-1)

/* What a link leaves on a handle or a resolved name. */
struct restriction {
    unsigned reasons; /* against a change */
    uid_t owner;
};

struct passed_link {
    uid_t owner;
    ino_t inode;
    off_t size;
    bool was_other_file;                   /* to a look at its absolute name */
    bool foreign, swapped, own, squatters; /* which rules watch it */
    bool arrived, prepared;
    enum reason fair; /* or REASONS */
    ino_t top;        /* the directory that it is fair or prepared for, or 0 */
    bool objectionable, last;
};

/* One path, followed as the kernel would. */
struct journey {
    int dirfd;
    bool stops_at_parent, follows, creates, needs_directory, shares_log;
    int rights;      /* both approved and requested */
    unsigned missed; /* a bit for each miss that still counts against the name */
    bool must_dangle, trailing_slash, absent, from_root, is_resolving;
    bool judged_in_parent;   /* the last entry cannot make a link fair */
    char at[16 * PATH_SIZE]; /* the way so far, with no link in it */
    struct stat here;
    ino_t entry; /* under the last name, where the journey stops at the parent */

    /* The first two stand for the links behind the starting handle and behind a resolved name. */
    struct passed_link links[MAX_LINKS + 2];
    int link_count;

    unsigned objections;    /* of `appeared` and `swap` */
    unsigned limit;         /* the reasons against changing where the journey has led */
    unsigned contents_only; /* the same, against all changes but writing */
    uid_t owner;            /* of the links that give those reasons */
    bool inherited, squatted, in_exposed_directory, uncertain;
    unsigned notes;
};

enum { BEHIND_HANDLE, BEHIND_NAME, FIRST_REAL_LINK };

#define EACH_LINK(link, journey)                                                                   \
    for (struct passed_link *link = (journey)->links;                                              \
         link < (journey)->links + FIRST_REAL_LINK + (journey)->link_count; link++)

/* journey.c */
bool trusted(uid_t owner);
bool exposed(const struct stat *directory);
bool has_path(const struct operand *operand);
bool journey_make(struct journey *journey, const struct operand *operand);
void journey_judge_swap(struct journey *journey, int rights);

/* links.c */
void links_meet_entry(struct journey *journey, const struct stat *directory,
                      const struct stat *entry);
void links_look_above(struct journey *journey);
void links_stand_in(struct journey *journey, int which, struct restriction restriction);
struct passed_link *links_enter(struct journey *journey, const struct stat *entry);
void links_arrive(struct journey *journey, struct passed_link *link);
void links_reach(struct journey *journey, ino_t climbed_from);
void links_conclude(struct journey *journey);
unsigned links_judge_read(struct journey *journey);
void links_note_own(const struct operand *operand, ino_t link);
void links_note_directory(ino_t directory);
void links_note_gift(ino_t entry, uid_t receiver);
bool links_is_gift(const struct stat *entry);
struct restriction restriction_join(struct restriction first, struct restriction second);

/* looks.c */
void looks_observe(const struct step *step, const struct journey *journey);
bool looks_found(ino_t file);
/* For the path's first `length` bytes, where `link` is and which lead to `target`, or 0. */
void looks_note_refusal(void);
enum recall { NOT_LOOKED_AT, AS_FOUND, CHANGED };
/* With a `target` of -1, where the link leads does not count. */
enum recall looks_recall(const struct operand *operand, size_t length,
                         const struct passed_link *link, ino_t target);
enum recall looks_recall_inner(const struct journey *journey, const char *name,
                               const struct passed_link *link);
/* Returns how many components of the path are a resolved name. */
int resolved_name_in(const char *path, struct restriction *restriction);

/* misses.c */
bool exchanges(const struct step *step);
unsigned misses_at(const struct operand *operand);
bool misses_may_be_at(const struct operand *operand);
void misses_judge(struct journey *journey, const struct stat *entry);
void misses_note_creation(const struct journey *journey);
void misses_observe(const struct step *step, const struct journey *journey, bool created);
int approved_rights(const struct operand *operand, bool loose);
