/* Python's calls for frames need its global lock. Waiting for that can deadlock in a forked child,
 * or if our caller holds a lock of its own, as SQLite does. So we read the frames directly: a
 * thread's own cannot change while it is in here. None of these calls locks, allocates or raises.
 */
#include "libmktemp-doctored/script/script.h"

#include <stdlib.h>
#include <string.h>
#include <sys/types.h>

WEAK const unsigned long Py_Version;
WEAK char PyCode_Type;
WEAK const char *Py_GetVersion(void);
WEAK int Py_IsInitialized(void);
WEAK char *PyGILState_GetThisThreadState(void);
WEAK int PyFrame_GetLineNumber(const char *frame);
WEAK int PyCode_Addr2Line(const char *code, int offset);
WEAK int PyUnstable_InterpreterFrame_GetLine(const char *frame);
WEAK ssize_t PyUnicode_GetLength(const char *string);
WEAK uint32_t PyUnicode_ReadChar(const char *string, ssize_t index);
WEAK void _Py_DecRefShared(void *object); /* only in free-threaded builds, whose layout differs */

/* Offsets in 64-bit CPython, which keeps them within a minor version. */
static const struct python {
    uint8_t minor;
    uint8_t thread_frame; /* PyThreadState: frame, cframe or current_frame */
    int8_t cframe_frame;  /* _PyCFrame: current_frame, or -1 if there is no such step */
    uint8_t frame_caller; /* the frame: f_back or previous */
    uint8_t frame_code;   /* the frame: f_code or f_executable */
    uint8_t code_file;    /* PyCodeObject: co_filename */
} pythons[] = {
    {8, 24, -1, 24, 32, 104}, {9, 24, -1, 24, 32, 104}, {10, 24, -1, 24, 32, 104},
    {11, 56, 8, 48, 32, 112}, {12, 56, 0, 8, 0, 112},   {13, 72, -1, 8, 0, 112},
    {14, 72, -1, 8, 0, 112},
};

enum { OBJECT_TYPE = 8, FRAME_INSTRUCTION_3_11 = 56, CODE_INSTRUCTIONS_3_11 = 184 };

static const struct python *running_python(void)
{
    if (sizeof(void *) != 8 || !Py_IsInitialized || _Py_DecRefShared || !Py_IsInitialized())
        return NULL;
    unsigned long minor =
        &Py_Version ? (Py_Version >> 16) & 0xff : strtoul(Py_GetVersion() + strlen("3."), NULL, 10);
    for (size_t i = 0; i < sizeof pythons / sizeof *pythons; i++)
        if (pythons[i].minor == minor)
            return &pythons[i];
    return NULL;
}

/* From 3.14 on, a reference may have a flag in its lowest bits. */
static const char *field(const char *object, size_t offset)
{
    return object ? (const char *)(*(const uintptr_t *)(object + offset) & ~(uintptr_t)3) : NULL;
}

static int line_of(const struct python *python, const char *frame, const char *code)
{
    if (python->minor < 11)
        return PyFrame_GetLineNumber(frame);
    if (python->minor > 11)
        return PyUnstable_InterpreterFrame_GetLine(frame);
    const char *instruction = *(const char *const *)(frame + FRAME_INSTRUCTION_3_11);
    return PyCode_Addr2Line(code, (int)(instruction - (code + CODE_INSTRUCTIONS_3_11)));
}

/* As UTF-8, in which Python's U+DC80 to U+DCFF stand for bytes that it could not decode. */
static void add_python_string(struct text *out, const char *string)
{
    for (ssize_t i = 0, length = PyUnicode_GetLength(string); i < length; i++) {
        uint32_t point = PyUnicode_ReadChar(string, i);
        bool is_byte = point < 0x80 || (point >= 0xdc80 && point <= 0xdcff);
        int more = is_byte ? 0 : 1 + (point >= 0x800) + (point >= 0x10000);
        char bytes[4];
        for (int at = more; at > 0; at--, point >>= 6)
            bytes[at] = (char)(0x80 | (point & 0x3f));
        bytes[0] = (char)("\x00\xc0\xe0\xf0"[more] | point);
        text_add_bytes(out, bytes, more + 1);
    }
}

static bool is_standard_library(const char *file)
{
    if (strstr(file, "/lib/python3.") || strstr(file, "/lib64/python3."))
        return !strstr(file, "-packages/");
    return strstr(file, "<frozen ") == file;
}

/* Python puts frames of its own, with these for a file, between a call and its callee. */
static bool is_python_glue(const char *file)
{
    return strcmp(file, "<shim>") == 0 || strcmp(file, "__init__") == 0;
}

bool python_line(struct script *script)
{
    const struct python *python = running_python();
    if (!python)
        return false;
    const char *frame = field(PyGILState_GetThisThreadState(), python->thread_frame);
    if (python->cframe_frame >= 0)
        frame = field(frame, python->cframe_frame);

    const char *blamed_file = NULL;
    int blamed_line = 0;
    for (; frame; frame = field(frame, python->frame_caller)) {
        const char *code = field(frame, python->frame_code);
        if (field(code, OBJECT_TYPE) != &PyCode_Type)
            continue;
        char buffer[512];
        struct text file = text_in(buffer, sizeof buffer);
        add_python_string(&file, field(code, python->code_file));
        bool is_standard = is_standard_library(buffer);
        if (is_python_glue(buffer) || (is_standard && blamed_file))
            continue;
        if (!blamed_file)
            script->in_temp_module = is_standard && strstr(buffer, "/tempfile.py");
        blamed_file = field(code, python->code_file);
        blamed_line = line_of(python, frame, code);
        if (!is_standard)
            break;
    }
    if (!set_line(script, LANGUAGE_PYTHON, blamed_line))
        return false;
    add_python_string(script->file, blamed_file);
    return true;
}
