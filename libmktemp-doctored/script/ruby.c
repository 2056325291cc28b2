/* Ruby's calls for profilers read the thread's own frames, and need no lock. */
#include "libmktemp-doctored/script/script.h"

#include <string.h>

#define MAX_FRAMES 32

WEAK int ruby_native_thread_p(void);
WEAK int rb_profile_frames(int start, int limit, uintptr_t *frames, int *lines);
WEAK uintptr_t rb_profile_frame_path(uintptr_t frame);
WEAK const char *rb_string_value_ptr(uintptr_t *string);

static bool is_standard_library(const char *file)
{
    const char *below = strstr(file, "/lib/ruby/");
    return below ? !strstr(below, "/gems/") : strstr(file, "<internal:") == file;
}

bool ruby_line(struct script *script)
{
    uintptr_t frames[MAX_FRAMES];
    int lines[MAX_FRAMES];
    if (!rb_profile_frames || !ruby_native_thread_p || !ruby_native_thread_p())
        return false;
    int count = rb_profile_frames(0, MAX_FRAMES, frames, lines);
    for (int i = 0, seen = 0; i < count; i++) {
        if (lines[i] <= 0) /* a method written in C, which has no file */
            continue;
        uintptr_t path = rb_profile_frame_path(frames[i]);
        const char *file = rb_string_value_ptr(&path);
        if (!is_standard_library(file)) {
            set_line(script, LANGUAGE_RUBY, lines[i]);
            text_add(script->file, file);
            return true;
        }
        if (!seen++)
            script->in_temp_module = strstr(file, "/tempfile.rb") || strstr(file, "/tmpdir.rb");
    }
    return false;
}
