/* V8's C++ interface, by its linker names. A Local<T> is passed and returned as one pointer.
 *
 * Only a synchronous call has a line. Node runs the others in threads that have no isolate.
 */
#include "libmktemp-doctored/script/script.h"

#include <string.h>

#define MAX_FRAMES 32
#define LINE_AND_SCRIPT_NAME 7

struct location {
    int line, column; /* from 0 */
};

struct utf8_value {
    const char *text;
    size_t length;
};

WEAK void *current_isolate(void) __asm__("_ZN2v87Isolate13TryGetCurrentEv");
WEAK bool in_context(void *isolate) __asm__("_ZN2v87Isolate9InContextEv");
WEAK void open_scope(void *scope, void *isolate) __asm__("_ZN2v811HandleScopeC1EPNS_7IsolateE");
WEAK void close_scope(void *scope) __asm__("_ZN2v811HandleScopeD1Ev");
WEAK void *stack_trace(void *isolate, int limit, int options) __asm__(
    "_ZN2v810StackTrace17CurrentStackTraceEPNS_7IsolateEiNS0_17StackTraceOptionsE");
WEAK int frame_count(void *trace) __asm__("_ZNK2v810StackTrace13GetFrameCountEv");
WEAK void *frame_at(void *trace, void *isolate,
                    unsigned index) __asm__("_ZNK2v810StackTrace8GetFrameEPNS_7IsolateEj");
WEAK struct location location_of(void *frame) __asm__("_ZNK2v810StackFrame11GetLocationEv");
WEAK void *script_name(void *frame) __asm__("_ZNK2v810StackFrame13GetScriptNameEv");
WEAK void
to_utf8(struct utf8_value *out, void *isolate,
        void *string) __asm__("_ZN2v86String9Utf8ValueC1EPNS_7IsolateENS_5LocalINS_5ValueEEE");
WEAK void free_utf8(struct utf8_value *value) __asm__("_ZN2v86String9Utf8ValueD1Ev");

static bool add_frame(struct script *script, void *isolate, void *frame)
{
    struct utf8_value file = {0};
    to_utf8(&file, isolate, script_name(frame));
    bool is_users = file.text && strstr(file.text, "node:") != file.text &&
                    set_line(script, LANGUAGE_NODE, location_of(frame).line + 1);
    if (is_users)
        text_add(script->file, file.text + (strstr(file.text, "file://") ? strlen("file://") : 0));
    free_utf8(&file);
    return is_users;
}

bool node_line(struct script *script)
{
    if (sizeof(void *) != 8 || !current_isolate || !in_context || !open_scope || !close_scope ||
        !stack_trace || !frame_count || !frame_at || !location_of || !script_name || !to_utf8 ||
        !free_utf8)
        return false;
    void *scope[8], *isolate = current_isolate();
    if (!isolate || !in_context(isolate))
        return false;
    bool found = false;
    open_scope(scope, isolate);
    void *trace = stack_trace(isolate, MAX_FRAMES, LINE_AND_SCRIPT_NAME);
    for (int i = 0; !found && i < frame_count(trace); i++)
        found = add_frame(script, isolate, frame_at(trace, isolate, (unsigned)i));
    close_scope(scope);
    return found;
}
