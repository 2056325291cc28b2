/* usage: differential EMPTY_DIRECTORY root|user|set-id deny|audit FIRST_SEED COUNT
 *
 * Each sequence runs twice on the same random tree: through the guard, then through libc's own
 * functions, leaving out the calls that were refused. The two must agree. Where the model predicts
 * an objection, the call must fail: with the rule's error, or just as it fails without the guard.
 * Prints the first failing sequences, then a line of counts in JSON.
 */
#include "differential.h"

#include <signal.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>

#define BATCH 2000 /* sequences to a process, so that approvals never fill the guard's tables */
#define CALLS 12
#define SHOWN 5

struct identity self;

static const char *const rule_names[] = {"", "appeared", "foreign-link", "swap"};
static struct counts {
    unsigned long long seed, sequences, calls, succeeded, unusable, failed;
    unsigned long long refused[RULES], missed[RULES];
} * counts;
static struct step steps[MAX_STEPS];
static size_t tree_size, step_count;
static struct timespec shown_time;
static bool enforcing;

/* A sequence is far shorter than a clock tick, and the rules depend on ages. So the guard's coarse
 * clock is ours. It ticks whenever the tree may have changed. */
int clock_gettime(clockid_t clock, struct timespec *now)
{
    if (clock != CLOCK_REALTIME_COARSE || !shown_time.tv_sec)
        return raw ? (int)RAW(clock_gettime, clock, now)
                   : (int)syscall(SYS_clock_gettime, clock, now);
    *now = shown_time;
    return 0;
}

static void set_clock(const struct step *step)
{
    enum family family = step->action == CALL ? step->call->family : CHANGE;
    bool probes = family == PROBE || family == ACCESS;
    shown_time.tv_sec = time(NULL) + (probes ? step->era : 0);
    if (!probes && family != CHANGE_DIRECTORY && family != NO_PATH)
        shown_time.tv_nsec = (shown_time.tv_nsec + 1000) % 1000000000;
}

/* The saved uid stays root, for the attacker's turns. */
static void act_as(uid_t uid)
{
    static uid_t current;
    if (uid != current)
        require(RAW(setresuid, -1, uid, -1) == 0, "setresuid");
    current = uid;
}

static void wait_for_a_child(void)
{
    pid_t child = vfork();
    if (child == 0)
        _exit(0);
    require(waitpid(child, NULL, 0) == child, "waitpid");
}

static void interfere(const struct step *step)
{
    if (step->action == CLOSE) {
        close(step->first.dirfd);
    } else if (step->action != WAIT) {
        act_as(0);
        tree_attack(step);
    }
}

static void plant_tree(void)
{
    for (size_t i = 0; i < tree_size; i++)
        interfere(&steps[i]);
    require(RAW(chdir, TOP) == 0, TOP);
    RAW(openat, AT_FDCWD, steps[1].first.path, O_PATH);
}

/* Returns false if a refusal was missed. */
static bool call_guarded(struct step *step)
{
    act_as(self.effective);
    struct prediction prediction = model_predict(step);
    step->left_out = prediction.unusable;
    counts->unusable += prediction.unusable;
    if (prediction.unusable)
        return true;
    step->objection = enforcing ? prediction.rule : NO_RULE;
    step->guarded = perform(step, true);
    model_observe(step);
    generate_note(step);
    bool succeeded = step->guarded.result >= 0;
    counts->calls++;
    counts->succeeded += succeeded;
    if (!step->objection)
        return true;
    step->left_out =
        !succeeded && step->guarded.error == (step->objection == APPEARED ? EEXIST : EACCES);
    counts->refused[step->objection] += step->left_out;
    counts->missed[step->objection] += succeeded;
    return !succeeded;
}

static const char *run_guarded(void)
{
    plant_tree();
    set_clock(&steps[0]);
    for (step_count = tree_size; step_count < tree_size + CALLS;) {
        struct step *step = &steps[step_count++];
        generate_step(step);
        set_clock(step);
        if (step->action == CALL && !call_guarded(step))
            return "a refusal was missed";
        if (step->action == WAIT) {
            wait_for_a_child();
            model_observe(step);
        } else if (step->action != CALL) {
            interfere(step);
        }
    }
    return NULL;
}

static bool outcomes_agree(const struct outcome *one, const struct outcome *other)
{
    return one->result == other->result && one->error == other->error &&
           one->status_flags == other->status_flags &&
           one->descriptor_flags == other->descriptor_flags && one->file == other->file;
}

static const char *run_plain(void)
{
    plant_tree();
    for (struct step *step = steps + tree_size; step < steps + step_count; step++) {
        if (step->action != CALL) {
            interfere(step);
        } else if (!step->left_out) {
            act_as(self.effective);
            step->plain = perform(step, false);
            if (!outcomes_agree(&step->guarded, &step->plain)) {
                step_count = (size_t)(step - steps) + 1;
                return "the last call differs";
            }
        }
    }
    return NULL;
}

static void print_outcome(const char *label, const struct outcome *outcome)
{
    const char *error = strerrorname_np(outcome->error);
    printf(" %s=%ld,%s,%#o,%d,%04x", label, outcome->result, error ? error : "-",
           outcome->status_flags, outcome->descriptor_flags, (unsigned)outcome->file & 0xffff);
}

static void print_step(const struct step *step)
{
    static const char *const actions[] = {"",       "wait",      "close", "link",  "file",
                                          "folder", "hard link", "move",  "delete"};
    static const char *const pointers[] = {"", "NULL ", "unmapped ", "unterminated ", "too long "};
    bool call = step->action == CALL;
    printf(call ? "  %s" : "  [%s]", call ? step->call->name : actions[step->action]);
    printf(" %d %s'%s'", step->first.dirfd, pointers[step->first.pointer], step->first.path);
    if (call ? strchr(step->call->signature, 'P') != NULL
             : step->action == PLANT_LINK || step->action == HARD_LINK || step->action == MOVE)
        printf(" from %d %s'%s'", step->second.dirfd, pointers[step->second.pointer],
               step->second.path);
    printf(" mode=%#o owner=%d", step->mode, (int)step->owner);
    if (call) {
        printf(" flags=%#o%s era=%d%s model=%s", step->flags,
               step->stream_mode ? step->stream_mode : "", step->era,
               step->bad_buffer ? " bad-buffer" : "", rule_names[step->objection]);
        print_outcome("guarded", &step->guarded);
        if (!step->left_out)
            print_outcome("plain", &step->plain);
    }
    putchar('\n');
}

static void print_sequence(const char *problem)
{
    printf("seed %llu, uid %d, euid %d: %s\n", counts->seed, (int)self.real, (int)self.effective,
           problem);
    for (size_t i = 0; i < step_count; i++)
        print_step(&steps[i]);
    (void)fflush(stdout);
}

static void print_crash(int signal)
{
    print_sequence(strsignal(signal));
    _exit(2);
}

static uint64_t finish_run(void)
{
    act_as(0);
    return tree_digest_and_clear();
}

static void run_sequence(void)
{
    generate_begin(counts->seed);
    model_begin();
    if (self.set_id)
        self.effective = (uid_t[]){0, 0, SERVICE, USER}[below(4)];
    tree_size = generate_tree(steps);
    const char *problem = run_guarded();
    uint64_t guarded_tree = finish_run();
    if (!problem) {
        problem = run_plain();
        if (finish_run() != guarded_tree && !problem)
            problem = "the final trees differ";
    }
    counts->sequences++;
    if (problem && counts->failed++ < SHOWN)
        print_sequence(problem);
}

static void run_batch(unsigned long long end)
{
    int status = 0;
    pid_t child = fork();
    if (child == 0) {
        (void)signal(SIGPIPE, SIG_IGN);
        (void)signal(SIGSEGV, print_crash);
        (void)signal(SIGABRT, print_crash);
        (void)signal(SIGALRM, print_crash);
        alarm(120);
        for (int i = 0; i < BATCH && counts->seed < end; i++, counts->seed++)
            run_sequence();
        _exit(0);
    }
    require(waitpid(child, &status, 0) == child && status == 0, "a batch ended early");
}

static void print_by_rule(const char *key, const unsigned long long *values)
{
    printf(", \"%s\": {", key);
    for (int rule = APPEARED; rule < RULES; rule++)
        printf("\"%s\": %llu%s", rule_names[rule], values[rule], rule < SWAP ? ", " : "}");
}

int main(int argc, char **argv)
{
    require(argc == 6, "five arguments are needed");
    calls_load();
    self.set_id = getauxval(AT_SECURE);
    self.real = self.effective = strcmp(argv[2], "root") == 0 ? 0 : USER;
    require(self.set_id == (strcmp(argv[2], "set-id") == 0), "AT_SECURE");
    enforcing = strcmp(argv[3], "deny") == 0;
    tree_enter_jail(argv[1]);
    tree_digest_and_clear();
    require(RAW(setresuid, self.real, 0, 0) == 0, "setresuid");

    counts = mmap(NULL, sizeof *counts, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    require(counts != MAP_FAILED, "mmap");
    counts->seed = strtoull(argv[4], NULL, 10);
    for (unsigned long long end = counts->seed + strtoull(argv[5], NULL, 10); counts->seed < end;)
        run_batch(end);
    printf("{\"sequences\": %llu, \"calls\": %llu, \"succeeded\": %llu, \"unusable\": %llu, "
           "\"failed\": %llu",
           counts->sequences, counts->calls, counts->succeeded, counts->unusable, counts->failed);
    print_by_rule("refused", counts->refused);
    print_by_rule("missed", counts->missed);
    puts("}");
    return counts->failed != 0;
}
