<?php
session_start();
$kept = tempnam("/tmp", "upload");
move_uploaded_file($_FILES["file"]["tmp_name"], $kept);
echo shell_exec("cat " . escapeshellarg($kept));
unlink($kept);
