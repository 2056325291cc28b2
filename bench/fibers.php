<?php
// fibers.php COUNT SIZE: forks COUNT times with 100 suspended fibers and SIZE bytes of touched heap,
// and prints the nanoseconds for each. A child kills itself, since exit would run PHP's shutdown.
[, $count, $size] = $argv;
$heap = str_repeat("\1", $size);
for ($i = 0; $i < 100; $i++) {
    $fibers[$i] = new Fiber(fn() => Fiber::suspend());
    $fibers[$i]->start();
}

$start = hrtime(true);
for ($i = 0; $i < $count; $i++) {
    $child = pcntl_fork();
    if ($child == 0)
        posix_kill(posix_getpid(), SIGKILL);
    if (pcntl_wait($status) < 0 || pcntl_wtermsig($status) != SIGKILL)
        exit(1);
}
echo (hrtime(true) - $start) / $count;
