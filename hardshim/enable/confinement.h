/* What a service's own sandbox does to the guards. */
#pragma once

/* Dies if the set `guards` would get the service killed, and warns if they would be hindered. */
void confinement_check(const char *unit, unsigned guards);
