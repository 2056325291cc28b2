/* Creates a file safely, then sets its mode by name instead of by descriptor. */
#include "victim.h"

int main(void)
{
    FILE *file = fopen("report", "wx");

    if (!file || fclose(file) != 0)
        err(2, "report");
    hold("report");
    if (chmod("report", 0666) != 0)
        err(1, "report");
    return 0;
}
