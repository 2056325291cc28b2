#include "common/sys/bpf.h"

#include "common/sys/arch/arch.h"

#include <linux/seccomp.h>
#include <stdint.h>
#include <string.h>

struct machine {
    struct seccomp_data call;
    uint32_t a, x, memory[BPF_MEMWORDS];
};

/* Returns false for what lies outside the call, and for its address, which is not known yet. */
static bool load(const struct machine *machine, struct sock_filter step, uint32_t *out)
{
    switch (BPF_MODE(step.code)) {
    case BPF_IMM:
        *out = step.k;
        return true;
    case BPF_LEN:
        *out = sizeof machine->call;
        return true;
    case BPF_MEM:
        *out = machine->memory[step.k % BPF_MEMWORDS];
        return true;
    default:
        if (step.k > sizeof machine->call - sizeof *out ||
            step.k - offsetof(struct seccomp_data, instruction_pointer) < sizeof(uint64_t))
            return false;
        memcpy(out, (const char *)&machine->call + step.k, sizeof *out);
        return true;
    }
}

static uint32_t calculate(unsigned operation, uint32_t a, uint32_t operand)
{
    switch (operation) {
    case BPF_ADD:
        return a + operand;
    case BPF_SUB:
        return a - operand;
    case BPF_MUL:
        return a * operand;
    case BPF_DIV:
        return a / operand;
    case BPF_AND:
        return a & operand;
    case BPF_OR:
        return a | operand;
    case BPF_XOR:
        return a ^ operand;
    case BPF_LSH:
        return a << operand % 32;
    case BPF_RSH:
        return a >> operand % 32;
    default:
        return -a;
    }
}

static uint32_t distance(struct sock_filter step, uint32_t a, uint32_t operand)
{
    switch (BPF_OP(step.code)) {
    case BPF_JEQ:
        return a == operand ? step.jt : step.jf;
    case BPF_JGT:
        return a > operand ? step.jt : step.jf;
    case BPF_JGE:
        return a >= operand ? step.jt : step.jf;
    case BPF_JSET:
        return a & operand ? step.jt : step.jf;
    default:
        return step.k;
    }
}

/* Returns false if the program cannot go on. */
static bool execute(struct machine *machine, struct sock_filter step, size_t *at)
{
    uint32_t operand = BPF_SRC(step.code) == BPF_X ? machine->x : step.k;
    switch (BPF_CLASS(step.code)) {
    case BPF_LD:
        return load(machine, step, &machine->a);
    case BPF_LDX:
        return load(machine, step, &machine->x);
    case BPF_ST:
        machine->memory[step.k % BPF_MEMWORDS] = machine->a;
        return true;
    case BPF_STX:
        machine->memory[step.k % BPF_MEMWORDS] = machine->x;
        return true;
    case BPF_ALU:
        if (BPF_OP(step.code) == BPF_DIV && !operand)
            return false;
        machine->a = calculate(BPF_OP(step.code), machine->a, operand);
        return true;
    case BPF_JMP:
        *at += distance(step, machine->a, operand);
        return true;
    default:
        if (BPF_MISCOP(step.code) == BPF_TAX)
            machine->x = machine->a;
        else
            machine->a = machine->x;
        return true;
    }
}

bool bpf_allows(const struct sock_filter *code, size_t length, long number, const long arguments[6])
{
    struct machine machine = {.call = {.nr = (int)number, .arch = SYS_AUDIT_ARCH}};
    for (int i = 0; i < 6; i++)
        machine.call.args[i] = (unsigned long)arguments[i];

    for (size_t at = 0; at < length; at++) {
        if (BPF_CLASS(code[at].code) == BPF_RET) {
            uint32_t action = BPF_RVAL(code[at].code) == BPF_A ? machine.a : code[at].k;
            action &= SECCOMP_RET_ACTION_FULL;
            return action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG;
        }
        if (!execute(&machine, code[at], &at))
            break;
    }
    return false;
}
