/* Writes to a name that anyone can predict, and never probes it. */
#include "victim.h"

int main(void)
{
    hold("job.out");
    overwrite("job.out");
    return 0;
}
