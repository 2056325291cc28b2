/* What the kernel's loaded AppArmor policy would do to a guarded program.
 *
 * Each check dies if the program would not start, and warns if it would start without a guard or
 * without the guards' settings. It does nothing where AppArmor's file system is not mounted.
 */
#pragma once

#include "hardshim/host/systemd/systemctl.h"

/* For a program that is to need both guards. If it `is_wrapped` already, this only warns. */
void apparmor_check_program(const char *path, bool is_wrapped);

/* For preloading the set `guards` into a service. */
void apparmor_check_unit(struct unit service, unsigned guards);

/* For preloading them into every program. With `adds_settings`, a config file is to be written. */
void apparmor_check_system(unsigned guards, bool adds_settings);
