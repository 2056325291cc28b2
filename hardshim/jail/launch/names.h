/* Letting the program look up the policy's host names, with no DNS. */
#pragma once

#include "hardshim/jail/policy/policy.h"

/* A file to be the jail's /etc/hosts, or -1 if the policy has no names. */
int names_hosts_file(const struct policy *policy);

/* Call once the jail's network exists. */
void names_prepare_network(const struct policy *policy);

/* A file to stand at /etc/passwd, in which the caller has the jail's HOME; or -1 if a share does.
 */
int names_passwd_file(const struct policy *policy);
