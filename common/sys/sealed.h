/* Variables that become read-only once the library has started, so that a stray write in the host
 * can neither redirect a call nor turn a guard off. preload/layout.ld gives them their own pages.
 */
#pragma once

#define SEALED __attribute__((section(".sealed")))

/* For an array that is seldom used, and so stays off the page that every process writes. */
#define SEALED_LARGE __attribute__((section(".sealed.large")))

/* The seal closes when nobody holds it open. At first the constructor does. Whoever may write
 * before that, in another thread, holds it meanwhile. */
void seal_hold(void);
void seal_release(void);
