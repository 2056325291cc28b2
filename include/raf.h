/* libraf: a new stack canary in every forked child.
 *
 * Linking the library (pkg-config raf) has the same effect as preloading it.
 */
#ifndef RAF_H
#define RAF_H

#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Like fork(). The child has its own canary, and may return through every frame it inherited.
 * If that cannot be arranged, the child keeps the old canary and an event says why. */
pid_t raf_fork(void);

/* Gives the calling process a new canary, and repairs its live frames. Returns 0, or -1 with
 * nothing changed and errno set:
 *
 *   EBUSY    another thread, or a vfork parent, may share this memory
 *   ENOTSUP  the frames cannot be repaired, there is no randomness, or renewal is switched off
 */
int raf_renew_canary(void);

#ifdef __cplusplus
}
#endif

#endif
