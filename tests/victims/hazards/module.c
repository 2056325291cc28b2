#include "tree.h"

int module_race(void);
int module_race(void)
{
    work(3);
    return race("spool/module");
}
