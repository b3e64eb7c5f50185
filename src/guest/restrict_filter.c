#include "guest/restrict_filter.h"

#include <errno.h>
#include <linux/audit.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/memory.h"

#if defined(__x86_64__) && !defined(__ILP32__)
#define NATIVE_ABI AUDIT_ARCH_X86_64
#elif defined(__aarch64__) && defined(__AARCH64EL__)
#define NATIVE_ABI AUDIT_ARCH_AARCH64
#else
#error "the seccomp rules are written for x86-64 and arm64"
#endif

/* removexattrat, on both. The calls of x32 lie far above it. */
enum { NEWEST_KNOWN_CALL = 466 };
enum { TEST_LENGTH = 3 };

static void emit(filter *f, uint16_t operation, uint32_t operand, size_t if_true, size_t if_false)
{
    /* The last slot is for the instruction that filter_install adds. */
    if (f->size + 1U >= COUNT(f->code))
        abort();
    f->code[f->size++] = (struct sock_filter){operation, if_true, if_false, operand};
}

static void emit_load(filter *f, uint32_t word)
{
    emit(f, BPF_LD | BPF_W | BPF_ABS, word, 0, 0);
}

static void emit_return(filter *f, uint32_t action)
{
    emit(f, BPF_RET | BPF_K, action, 0, 0);
}

/* Skips `rest` instructions unless the test holds. */
static void emit_test(filter *f, const filter_test *test, size_t rest)
{
    bool negated = test->kind == TEST_UNEQUAL;
    emit_load(f, test->word);
    emit(f, BPF_ALU | BPF_AND | BPF_K, test->mask, 0, 0);
    emit(f, BPF_JMP | (test->kind == TEST_ABOVE ? BPF_JGT : BPF_JEQ) | BPF_K, test->value,
         negated ? rest : 0, negated ? 0 : rest);
}

static void emit_rule(filter *f, const filter_rule *rule)
{
    size_t count = 0;
    while (count < COUNT(rule->tests) && rule->tests[count].kind != TEST_NONE)
        count++;

    emit_load(f, offsetof(struct seccomp_data, nr));
    emit(f, BPF_JMP | BPF_JEQ | BPF_K, rule->call, 0, count * TEST_LENGTH + 1);
    for (size_t i = 0; i < count; i++)
        emit_test(f, &rule->tests[i], (count - 1 - i) * TEST_LENGTH + 1);
    emit_return(f, rule->action);
}

void filter_add_unknown(filter *f)
{
    emit_test(f, &(filter_test)IS_NOT(offsetof(struct seccomp_data, arch), NATIVE_ABI), 1);
    emit_return(f, SECCOMP_RET_KILL_PROCESS);
    emit_test(f, &(filter_test)IS_ABOVE(offsetof(struct seccomp_data, nr), NEWEST_KNOWN_CALL), 1);
    emit_return(f, FAIL_WITH(ENOSYS));
}

void filter_add(filter *f, const filter_rule *rules, size_t count)
{
    for (size_t i = 0; i < count; i++)
        emit_rule(f, &rules[i]);
}

int filter_install(filter *f, unsigned flags)
{
    if (f->size == 0)
        return 0;
    f->code[f->size] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    struct sock_fprog program = {f->size + 1, f->code};
    return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
}
