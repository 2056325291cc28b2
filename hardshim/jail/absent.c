/* hardshim jail, in a build without libseccomp or Landlock's header. */
#include "hardshim/util/children.h"
#include "hardshim/util/cli.h"

int jail_main(int argc, char **argv)
{
    (void)argc, (void)argv;
    failure_status = CANNOT_START;
    die("this hardshim was built without the jail; building it needs the headers of "
        "libseccomp 2.5.2 and Linux 5.13, and running it Linux 5.19");
}
