/* The other processes that work in a tree, or have something of it open or mapped. Only those that
 * /proc lets us look into are found. */
#pragma once

struct users {
    char text[640]; /* such as "pid 7 (nginx), pid 9 (sh)"; empty if there is none */
};

/* `path` is where the directory `root` lies. */
struct users users_of(int root, const char *path);

/* Only the other processes whose working directory is at or below `path`. It reads no tree. */
struct users users_working_in(const char *path);
