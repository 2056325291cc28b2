/* Does `new Throwable().getStackTrace()` through JNI. Only a native method may, so the caller
 * must know that the JDK's libjava or libnio made the call. */
#include "libmktemp-doctored/script/script.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "common/preload/real.h"

#define JNI_VERSION_1_6 0x10006

/* Indexes in JNI's tables of functions, which its specification fixes. */
enum {
    GET_ENV = 6, /* in the table of the JavaVM; the others are in that of the JNIEnv */
    FIND_CLASS = 6,
    EXCEPTION_CLEAR = 17,
    PUSH_LOCAL_FRAME = 19,
    POP_LOCAL_FRAME = 20,
    NEW_OBJECT_A = 30,
    GET_OBJECT_CLASS = 31,
    GET_METHOD_ID = 33,
    CALL_OBJECT_METHOD_A = 36,
    GET_STRING_UTF_CHARS = 169,
    RELEASE_STRING_UTF_CHARS = 170,
    GET_ARRAY_LENGTH = 171,
    GET_OBJECT_ARRAY_ELEMENT = 173,
    EXCEPTION_CHECK = 228,
};

/* All of those take up to three pointers or integers after the table's owner. */
static intptr_t jni(intptr_t owner, int function, intptr_t a, intptr_t b, intptr_t c)
{
    typedef intptr_t (*entry)(intptr_t, intptr_t, intptr_t, intptr_t);
    return (*(entry **)owner)[function](owner, a, b, c);
}

DECLARE_REAL(dlsym);

static intptr_t thread_environment(void)
{
    intptr_t machine = 0, env = 0;
    int count = 0;
    int (*list)(intptr_t *, int, int *) = REAL(dlsym)(RTLD_DEFAULT, "JNI_GetCreatedJavaVMs");
    if (list && list(&machine, 1, &count) == 0 && count > 0)
        jni(machine, GET_ENV, (intptr_t)&env, JNI_VERSION_1_6, 0);
    return env;
}

/* Calls a method that takes no arguments. Returns 0 if anything fails. */
static intptr_t call_method(intptr_t env, intptr_t object, const char *name, const char *signature)
{
    intptr_t class = object ? jni(env, GET_OBJECT_CLASS, object, 0, 0) : 0;
    intptr_t method =
        class ? jni(env, GET_METHOD_ID, class, (intptr_t)name, (intptr_t)signature) : 0;
    return method ? jni(env, CALL_OBJECT_METHOD_A, object, method, 0) : 0;
}

static intptr_t stack_trace(intptr_t env)
{
    intptr_t class = jni(env, FIND_CLASS, (intptr_t) "java/lang/Throwable", 0, 0);
    intptr_t init =
        class ? jni(env, GET_METHOD_ID, class, (intptr_t) "<init>", (intptr_t) "()V") : 0;
    intptr_t throwable = init ? jni(env, NEW_OBJECT_A, class, init, 0) : 0;
    return call_method(env, throwable, "getStackTrace", "()[Ljava/lang/StackTraceElement;");
}

/* "app//org.x.Job.save(Job.java:7)" is line 7 of "org/x/Job.java". */
static bool add_frame(struct script *script, const char *frame)
{
    const char *file = strchr(frame, '('), *colon = strrchr(frame, ':');
    if (!file || !colon || strstr(frame, "java.") == frame || strstr(frame, "jdk.") == frame ||
        strstr(frame, "sun.") == frame || colon < file ||
        !set_line(script, LANGUAGE_JAVA, strtol(colon + 1, NULL, 10)))
        return false;
    const char *slash = memrchr(frame, '/', (size_t)(file - frame));
    const char *method = memrchr(frame, '.', (size_t)(file - frame));
    for (const char *at = slash ? slash + 1 : frame, *dot; (dot = strchr(at, '.')) < method;) {
        text_add_bytes(script->file, at, (size_t)(dot - at));
        text_add(script->file, "/");
        at = dot + 1;
    }
    text_add_bytes(script->file, file + 1, (size_t)(colon - file - 1));
    return true;
}

bool java_line(struct script *script)
{
    intptr_t env = thread_environment();
    if (!env || (uint8_t)jni(env, EXCEPTION_CHECK, 0, 0, 0) ||
        (int)jni(env, PUSH_LOCAL_FRAME, 256, 0, 0))
        return false;
    bool found = false;
    intptr_t trace = stack_trace(env);
    int count = trace ? (int)jni(env, GET_ARRAY_LENGTH, trace, 0, 0) : 0;
    for (int i = 0; i < count && !found; i++) {
        intptr_t element = jni(env, GET_OBJECT_ARRAY_ELEMENT, trace, i, 0);
        intptr_t string = call_method(env, element, "toString", "()Ljava/lang/String;");
        const char *frame = string ? (char *)jni(env, GET_STRING_UTF_CHARS, string, 0, 0) : NULL;
        if (!frame)
            break;
        script->in_temp_module |=
            strstr(frame, ".File.createTempFile(") || strstr(frame, ".TempFileHelper.");
        found = add_frame(script, frame);
        jni(env, RELEASE_STRING_UTF_CHARS, string, (intptr_t)frame, 0);
    }
    jni(env, EXCEPTION_CLEAR, 0, 0, 0);
    jni(env, POP_LOCAL_FRAME, 0, 0, 0);
    return found;
}
