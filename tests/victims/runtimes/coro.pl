# Perl's Coro. Ceding from a callback of `first` makes a thread keep its C stack.
use strict;
use Coro;
use List::Util 'first';
use POSIX '_exit';

$| = 1;

sub fork_if {
    return if $_[0] ne $ARGV[0];
    if (fork) { wait; _exit($? ? 1 : 0) }
    print "$$\n";
    <STDIN>;
}

my $thread = async {
    first { cede } 1;
    fork_if 'inside';
    print "returned\n";
};
cede;
fork_if 'beside';
$thread->join;
