#include "linux/tracer/mending.h"

#include "base/os.h"
#include "linux/system_calls.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>

/* The kernel's own code for "again, unless a handler runs". */
#define RESTART_UNLESS_HANDLED 514

#ifdef __x86_64__

static bool read_call(const struct register_set *set, struct system_call *call, int64_t *result)
{
    struct user_regs_struct registers;
    if (set->size != sizeof registers)
        return false;
    memcpy(&registers, set->words, sizeof registers);
    *call = (struct system_call){
        (int64_t)registers.orig_rax,
        {registers.rdi, registers.rsi, registers.rdx, registers.r10, registers.r8, registers.r9}};
    *result = (int64_t)registers.rax;
    return call->number >= 0;
}

static void set_result(const struct tracee *tracee, int64_t result)
{
    ptrace(PTRACE_POKEUSER, tracee->tid, offsetof(struct user_regs_struct, rax), result);
}

#else

/* On aarch64 the result has replaced the first argument, so the call cannot be made again. */
static bool read_call(const struct register_set *set, struct system_call *call, int64_t *result)
{
    (void)set, (void)call, (void)result;
    return false;
}

static void set_result(const struct tracee *tracee, int64_t result)
{
    (void)tracee, (void)result;
}

#endif

/* A call that is made again waits its whole time again. Under a stream of ignored signals, which
 * only a traced thread is woken by, that time would never be up. */
static bool has_waited_long_enough(struct tracee *tracee, uint64_t timeout_ns)
{
    uint64_t now_ns = os_monotonic_ns();
    if (now_ns - tracee->last_repeat_ns > timeout_ns)
        tracee->first_repeat_ns = now_ns;
    bool is_up = timeout_ns && now_ns - tracee->first_repeat_ns >= timeout_ns;
    tracee->last_repeat_ns = is_up ? 0 : now_ns;
    return is_up;
}

static bool is_blocking_write(const struct tracee *tracee, const struct system_call *call)
{
    struct buffer text = {0};
    procfs_read(&text, "/proc/%u/fdinfo/%d", tracee->tid, (int)call->arguments[0]);
    const char *flags = procfs_field(buffer_string(&text), "flags");
    bool blocks = flags && !(strtoul(flags, NULL, 8) & O_NONBLOCK);
    buffer_free(&text);
    return blocks && call->number == SYS_write;
}

void mending_mend_call(struct tracer *tracer, struct tracee *tracee,
                       const struct register_set *registers, bool is_our_stop)
{
    struct system_call call;
    int64_t result;
    if (!read_call(registers, &call, &result))
        return;
    if (result == -EINTR && system_calls_can_repeat(&call)) {
        bool is_up = !is_our_stop && has_waited_long_enough(tracee, system_calls_timeout_ns(&call));
        set_result(tracee, is_up ? 0 : -RESTART_UNLESS_HANDLED);
    } else if (is_our_stop && result > 0 && (uint64_t)result < call.arguments[2] &&
               system_calls_is_long_transfer(&call) && is_blocking_write(tracee, &call)) {
        tracee->transfer_ns = os_monotonic_ns();
        tracees_send(tracer, tracee, (struct tracer_message){TRACER_CUT_TRANSFER}, NULL);
    }
}
