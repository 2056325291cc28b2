/* scenario WAY PLACE [CONDITION...]
 *
 * Forks once. The child returns through its frames, then prints "renewed" or "kept". The exit
 * status is the child's.
 */
#include "scenario.h"

#include <errno.h>

static const struct way *way;
static uintptr_t parent_mark;
static pid_t child = -1;
static int output;

__attribute__((noinline)) static void inner_frame(void)
{
    errno = EDOM;
    child = way->make_child();
    REQUIRE(child >= 0 && errno == EDOM);
}

__attribute__((noinline)) void fork_now(void)
{
    inner_frame();
}

void finish_child(void)
{
    if (child != 0)
        return;
    REQUIRE((~canary_mark() & 0xff) == 0);
    say(output, verdict(parent_mark));
    _exit(0);
}

/* A condition may change the canary under this frame. */
UNGUARDED int main(int argc, char **argv)
{
    REQUIRE(errno == 0 && argc >= 3);
    output = dup(STDOUT_FILENO);
    way = CHOOSE(ways, argv[1]);
    const struct place *place = CHOOSE(places, argv[2]);
    for (int i = 3; i < argc; i++)
        CHOOSE(conditions, argv[i])->impose();

    parent_mark = canary_mark();
    place->visit();
    finish_child();
    REQUIRE(canary_mark() == parent_mark);
    _exit(status_of(child));
}
