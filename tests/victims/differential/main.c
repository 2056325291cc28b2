/* usage: differential EMPTY_DIRECTORY root|user|set-id standard|hardened deny|audit FIRST_SEED
 * COUNT kernel|walk
 *
 * Each sequence runs twice on the same random tree: through the guard, then through libc's own
 * functions, leaving out the calls that were refused. The two must agree. Where the model predicts
 * an objection, the call must fail: with the rule's event and error, or just as it fails without
 * the guard. Prints the first failing sequences, then a line of counts in JSON.
 */
#include "differential.h"

#include <grp.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>

#define CALLS 12
#define SHOWN 5

struct identity self;

static struct counts {
    unsigned long long seed, sequences, calls, succeeded, undecided, failed;
    unsigned long long seen[REASONS], missed[REASONS];
} * counts;
static struct step steps[MAX_STEPS];
static size_t tree_size, step_count;
static struct timespec shown_time;
static time_t sequence_start;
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
    shown_time.tv_sec = sequence_start + (probes ? step->era : 0);
    if (!probes && family != CHANGE_DIRECTORY && family != ENTER_HANDLE)
        shown_time.tv_nsec = (shown_time.tv_nsec + 1000) % 1000000000;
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

/* The guard logs to stderr, which must be a file that can be read back. */
static unsigned logged_rules(void)
{
    unsigned rules = 0;
    char text[4096] = "", field[32];
    if (pread(STDERR_FILENO, text, sizeof text - 1, 0) <= 0)
        return 0;
    require(ftruncate(STDERR_FILENO, 0) == 0 && lseek(STDERR_FILENO, 0, SEEK_SET) == 0, "stderr");
    for (int rule = 0; rule < RULES; rule++) {
        (void)snprintf(field, sizeof field, " event=%s ", reason_names[rule]);
        if (strstr(text, field))
            rules |= BIT(rule);
    }
    return rules;
}

static void tally(unsigned long long *values, unsigned reasons)
{
    for (int reason = 0; reason < REASONS; reason++)
        values[reason] += (reasons >> reason) & 1;
}

static const char *check_call(const struct step *step)
{
    const struct prediction *predicted = &step->predicted;
    unsigned refusals = BIT(REFUSALS) - 1;
    bool succeeded = step->guarded.result >= 0;
    counts->calls++;
    counts->succeeded += succeeded;
    counts->undecided += predicted->may && !predicted->must && (succeeded || step->logged);
    if (succeeded && predicted->must) {
        tally(counts->missed, predicted->must | (predicted->notes & refusals));
        return "a refusal was missed";
    }
    if (succeeded)
        tally(counts->seen, predicted->notes & ~refusals);
    if (!step->logged)
        return NULL;
    if (step->logged & ~(predicted->must | predicted->may))
        return "a refusal was not predicted";
    if (succeeded)
        return "a refused call went ahead";
    if (step->left_out && (step->logged & predicted->must))
        tally(counts->seen, step->logged | (predicted->notes & refusals));
    return NULL;
}

/* Returns the problem, if there is one. */
static const char *call_guarded(struct step *step)
{
    act_as(self.effective);
    step->predicted = model_predict(step);
    step->left_out = step->predicted.blocks;
    if (step->left_out)
        return NULL;
    step->guarded = perform(step, true);
    step->logged = logged_rules();
    if (!enforcing)
        step->logged = step->predicted.must = 0;
    step->left_out = step->guarded.error == EEXIST
                         ? step->logged & BIT(APPEARED)
                         : step->guarded.error == EACCES && (step->logged & ~BIT(APPEARED));
    model_observe(step);
    generate_note(step);
    if (step->predicted.restricts_path_handle && step->guarded.result >= 0 &&
        !(step->guarded.status_flags & O_PATH))
        step->flags = O_DIRECTORY | (step->flags & (O_CLOEXEC | O_NOFOLLOW));
    return check_call(step);
}

static const char *run_guarded(void)
{
    plant_tree();
    set_clock(&steps[0]);
    for (step_count = tree_size; step_count < tree_size + CALLS;) {
        struct step *step = &steps[step_count++];
        generate_step(step);
        set_clock(step);
        const char *problem = step->action == CALL ? call_guarded(step) : NULL;
        if (problem)
            return problem;
        if (step->action == WAIT)
            wait_for_a_child();
        if (step->action != CALL) {
            interfere(step);
            model_observe(step);
        }
    }
    return NULL;
}

/* The manual says where F_GETFL can be wrong about O_NOFOLLOW. */
static bool outcomes_agree(const struct step *step)
{
    const struct outcome *one = &step->guarded, *other = &step->plain;
    int ignored = self.always_walks || (step->flags & O_TRUNC) ? O_NOFOLLOW : 0;
    return one->result == other->result && one->error == other->error &&
           (one->status_flags | ignored) == (other->status_flags | ignored) &&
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
            if (step->predicted.two_faults && step->guarded.result < 0 && step->plain.result < 0)
                continue;
            if (!outcomes_agree(step)) {
                step_count = (size_t)(step - steps) + 1;
                return "the last call differs";
            }
        }
    }
    return NULL;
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
    sequence_start = time(NULL);
    generate_begin(counts->seed);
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

/* Neither the guard nor the model remembers anything from the sequence before. */
static void run_in_child(void)
{
    int status = 0;
    pid_t child = fork();
    if (child == 0) {
        (void)signal(SIGPIPE, SIG_IGN);
        (void)signal(SIGSEGV, print_crash);
        (void)signal(SIGABRT, print_crash);
        (void)signal(SIGALRM, print_crash);
        alarm(120);
        run_sequence();
        _exit(0);
    }
    require(waitpid(child, &status, 0) == child && status == 0, "a sequence ended early");
}

int main(int argc, char **argv)
{
    require(argc == 8, "seven arguments are needed");
    calls_load();
    self.set_id = getauxval(AT_SECURE);
    self.real = self.effective = strcmp(argv[2], "root") == 0 ? 0 : USER;
    require(self.set_id == (strcmp(argv[2], "set-id") == 0), "AT_SECURE");
    self.hardened = strcmp(argv[3], "hardened") == 0;
    self.always_walks = strcmp(argv[7], "walk") == 0;
    enforcing = strcmp(argv[4], "deny") == 0;
    tree_enter_jail(argv[1]);
    tree_digest_and_clear();
    require(setgroups(0, NULL) == 0, "setgroups");
    require(RAW(setresuid, self.real, 0, 0) == 0, "setresuid");

    counts = mmap(NULL, sizeof *counts, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    require(counts != MAP_FAILED, "mmap");
    counts->seed = strtoull(argv[5], NULL, 10);
    for (unsigned long long end = counts->seed + strtoull(argv[6], NULL, 10); counts->seed < end;
         counts->seed++)
        run_in_child();
    printf("{\"sequences\": %llu, \"calls\": %llu, \"succeeded\": %llu, \"undecided\": %llu, "
           "\"failed\": %llu",
           counts->sequences, counts->calls, counts->succeeded, counts->undecided, counts->failed);
    print_by_reason("seen", counts->seen);
    print_by_reason("missed", counts->missed);
    puts("}");
    return counts->failed != 0;
}
