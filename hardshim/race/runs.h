/* Running the command, proving findings by replays, and reporting what the runs showed. */
#pragma once

#include "hardshim/host/program.h"
#include "hardshim/race/findings.h"

struct run_result {
    int status; /* the exit status, or 128 plus a signal's number */
    bool library_loaded, timed_out, left_children;
};

/* unwatched.c: the programs that the command ran, and whose calls we did not see. */

/* Why the library cannot watch this program when `uid` and `gid` run it, or NULL. */
const char *unwatched_reason(const struct program *program, uid_t uid, gid_t gid);
void unwatched_note_exec(const struct file_call *call);
void unwatched_note_load(const struct file_call *call);
void unwatched_note_missed(const struct missed *missed);

/* Each program with its reason, or NULL if there is none. */
const char *unwatched_programs(void);

/* runner.c: running the command under the doctored library, and serving its calls. */

extern unsigned run_count;

typedef enum answer call_handler(struct file_call *call);

/* Returns in a new process, which cleans up when it exits or its parent dies. Its only children
 * are the command's. */
void runner_start(void);

/* Each call waits until `on_call`, if that is not NULL, has answered. When this returns, the
 * command is gone. So are its descendants, under --prove or after a timeout. */
struct run_result runner_run(call_handler *on_call);

/* Runs the reset command, if there is one, unwatched. Dies if it fails. */
void runner_reset(void);

/* decoy.c: the one link that is planted at a time, and the file or folder that it leads to. */

/* Plants a link at `name`, with the rights of the process that is about to make `call`. Never
 * replaces an entry. Returns false, with errno, if it cannot plant. */
bool decoy_plant(const struct name *name, const struct file_call *call);

/* Whether it was created, written, truncated, or given another mode, owner or time. */
bool decoy_changed(void);

/* Whether this is the decoy, and that is a file. */
bool decoy_is(const struct inode *inode);

/* Removes the link wherever the command has moved it, and puts a changed decoy there. */
void decoy_unplant(void);

/* Removes the file that took the link's place, if it is still at that name. */
void decoy_discard(void);

/* Closes a descriptor unless it is -1, and sets it to that. */
void close_and_forget(int *fd);

/* backup.c: copies of the older files that a replay empties, replaces, moves or removes. */

/* Returns false, with errno, if the call would destroy something that cannot be copied. */
bool backup_before(const struct file_call *call);

/* One of these ends each replay, once its processes are gone. */
void backup_restore(void);
void backup_discard(void);

/* replay.c: each finding gets runs of its own, with a link to a decoy planted. */

void replay_findings(void);

/* report.c and sarif.c */

/* Returns the exit status. */
int report_print(struct run_result first_run);

/* `incomplete` is why the test is, or NULL. */
void sarif_print(const char *incomplete);
