/* Boost.Coroutine2, with stacks from the allocator that STACK names. */
#include <boost/coroutine2/all.hpp>

#include "parked.h"

using coroutine = boost::coroutines2::coroutine<void>;

static coroutine::push_type *yield;

static void body(coroutine::push_type &caller)
{
    yield = &caller;
    park([] { (*yield)(); });
}

int main(int argc, char **argv)
{
    read_arguments(argc, argv);
    coroutine::pull_type resume(boost::coroutines2::STACK(), body);
    fork_if("beside");
    resume();
}
