/* Starting the jail, and staying in touch until it ends. */
#pragma once

#include "hardshim/jail/policy/policy.h"

/* kernel.c: says how the policy is to be enforced, or dies and names what is missing. */
struct start kernel_check(void);
void kernel_explain_failure(void); /* after bubblewrap has failed */

/* bubblewrap.c */
int launch_jail(struct start start, char **command); /* returns seccomp's listener, or dies */
int launch_wait(void); /* until every process in the jail has ended; returns the exit status */

/* control.c: our end of the channel to jail-init. */
int control_open(void);                          /* returns the jail's end */
int control_ask(struct message message, int fd); /* returns a descriptor or -errno */
int control_make_socket(int family, int type, int protocol);
void control_send_signal(int signal, bool to_group);
void control_end_jail(void); /* as our own end would */

/* stdin.c */
int stdin_open(void);    /* returns what the jail is to get; call it before any thread starts */
void stdin_finish(void); /* leaves our standard input just after what the jail has read */

/* terminal.c: if the caller has a terminal, it stays outside, and the jail gets a new one. */
struct terminal {
    int tty;            /* the caller's */
    int master, slave;  /* the jail's */
    int jail_has_ended; /* an eventfd, if the caller's is shared with other programs */
};
int terminal_open(void);          /* returns the jail's terminal, or -1 */
void terminal_enter(void);        /* in the child, puts it where the caller's was */
void terminal_relay(void);        /* in the parent, starts to pass output and keys on */
bool terminal_resize(void);       /* returns whether there is a terminal to tell of the size */
void terminal_end_line(void);     /* after a line of ours, which a raw terminal leaves open */
void terminal_finish(int status); /* shows the rest of the output, and restores the modes */

/* shared_terminal.c: the relay for a jail in a pipeline or in the background. */
bool shared_terminal_prepare(const struct terminal *terminal);
void *shared_terminal_relay(void *terminal); /* a thread, which ends once all output is shown */
void terminal_write(int fd, const char *data, long size);
