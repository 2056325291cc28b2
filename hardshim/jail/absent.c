/* hardshim jail, in a build without libseccomp. */
#include "hardshim/children.h"
#include "hardshim/cli.h"

int jail_main(int argc, char **argv)
{
    (void)argc, (void)argv;
    failure_status = CANNOT_START;
    die("this hardshim was built without the jail; install libseccomp's headers and build again");
}
