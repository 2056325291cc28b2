<?php
// What a request does to a site's tree, by the name that the deploy moves and by the real one.
set_error_handler(function ($_, $message) {
    exit("$message\n");
});
foreach (['/srv/app/current', dirname(__DIR__)] as $top) {
    $release = require "$top/release.php";
    file_put_contents("$top/log/app.log", "served $release\n", FILE_APPEND | LOCK_EX);
    $draft = tempnam("$top/cache", 'draft');
    file_put_contents($draft, file_get_contents("$top/.env"));
    chmod($draft, 0664);
    rename($draft, "$top/cache/settings");
    mkdir($folder = "$top/public/uploads/" . uniqid());
    copy("$top/cache/settings", "$folder/file");
    touch(realpath("$folder/file"));
    unlink("$folder/file");
    rmdir($folder);
}
echo "ok\n";
