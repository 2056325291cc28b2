/* The other processes that work in a tree, or have something of it open or mapped. Only those that
 * /proc lets us look into are found. */
#pragma once

struct process_list {
    char text[640]; /* such as "pid 7 (nginx), pid 9 (sh)"; empty if there is none */
};

/* `path` is where the directory `root` lies. */
struct process_list processes_using(int root, const char *path);

/* Only the other processes whose working directory is at or below `path`. It reads no tree. */
struct process_list processes_working_in(const char *path);

/* The processes in whose mount namespace `path` leads to the directory `name` in `slot`. */
struct process_list processes_with_view(int slot, const char *name, const char *path);
