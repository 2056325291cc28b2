/* --list and --clean: the trees in a directory's store. Each returns the exit status. */
#pragma once

int saved_list(const char *directory);
int saved_clean(const char *directory);
