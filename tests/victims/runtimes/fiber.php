<?php
// PHP's fibers. array_map puts C frames on the fiber's stack.

function fork_if($place)
{
    if ($place != $_SERVER['argv'][1])
        return;
    if (pcntl_fork()) {
        pcntl_wait($status);
        exit((int)($status != 0));
    }
    echo getmypid(), "\n";
    fgets(STDIN);
}

$fiber = new Fiber(function () {
    array_map(fn() => Fiber::suspend(), [1]);
    fork_if('inside');
    echo "returned\n";
});
$fiber->start();
fork_if('beside');
$fiber->resume();
