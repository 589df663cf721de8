#include "analyses/waits/reasons.h"

#include "abi/system_calls.h"
#include "files/procfs.h"

#include "base/memory.h"

#include <errno.h>
#include <inttypes.h>
#include <linux/futex.h>

#define CONTENDED 2

static const struct {
    int64_t number;
    enum wait_reason reason;
} known_calls[] = {
    {SYS_read, WAIT_IO},
    {SYS_readv, WAIT_IO},
    {SYS_write, WAIT_IO},
    {SYS_writev, WAIT_IO},
    {SYS_sendto, WAIT_IO},
    {SYS_sendmsg, WAIT_IO},
    {SYS_sendfile, WAIT_IO},
    {SYS_recvfrom, WAIT_IO},
    {SYS_recvmsg, WAIT_IO},
    {SYS_recvmmsg, WAIT_IO},
    {SYS_accept, WAIT_IO},
    {SYS_accept4, WAIT_IO},
    {SYS_connect, WAIT_IO},
    {SYS_pread64, WAIT_IO},
    {SYS_pwrite64, WAIT_IO},
    {SYS_preadv, WAIT_IO},
    {SYS_pwritev, WAIT_IO},
    {SYS_splice, WAIT_IO},
    {SYS_copy_file_range, WAIT_IO},
    {SYS_openat, WAIT_IO},
    {SYS_close, WAIT_IO},
    {SYS_newfstatat, WAIT_IO},
    {SYS_statx, WAIT_IO},
    {SYS_getdents64, WAIT_IO},
    {SYS_unlinkat, WAIT_IO},
    {SYS_ftruncate, WAIT_IO},
    {SYS_fallocate, WAIT_IO},
    {SYS_fsync, WAIT_IO},
    {SYS_fdatasync, WAIT_IO},
    {SYS_msync, WAIT_IO},
    {SYS_sync, WAIT_IO},
    {SYS_syncfs, WAIT_IO},
    {SYS_sync_file_range, WAIT_IO},
    {SYS_preadv2, WAIT_IO},
    {SYS_pwritev2, WAIT_IO},
    {SYS_sendmmsg, WAIT_IO},
    {SYS_ioctl, WAIT_IO},
    {SYS_msgrcv, WAIT_IO},
    {SYS_mq_timedreceive, WAIT_IO},
    {SYS_io_getevents, WAIT_IO},
    {SYS_io_uring_enter, WAIT_IO},
    {SYS_ppoll, WAIT_POLL},
    {SYS_pselect6, WAIT_POLL},
    {SYS_epoll_pwait, WAIT_POLL},
    {SYS_epoll_pwait2, WAIT_POLL},
    {SYS_nanosleep, WAIT_SLEEP},
    {SYS_clock_nanosleep, WAIT_SLEEP},
    {SYS_rt_sigsuspend, WAIT_SLEEP},
    {SYS_rt_sigtimedwait, WAIT_SLEEP},
    {SYS_wait4, WAIT_CHILD},
    {SYS_waitid, WAIT_CHILD},
    {SYS_clone, WAIT_CHILD},
    {SYS_clone3, WAIT_CHILD},
    {SYS_flock, WAIT_LOCK},
    {SYS_fcntl, WAIT_LOCK},
    {SYS_semop, WAIT_LOCK},
    {SYS_semtimedop, WAIT_LOCK},
#ifdef SYS_poll /* The newer architectures have none of these. */
    {SYS_poll, WAIT_POLL},
    {SYS_select, WAIT_POLL},
    {SYS_epoll_wait, WAIT_POLL},
    {SYS_pause, WAIT_SLEEP},
    {SYS_vfork, WAIT_CHILD},
    {SYS_open, WAIT_IO},
#endif
};

/* Every kind of wait in user space ends in this one call. What is waited for shows only in the
 * value that the caller expects: the C libraries and Rust mark a contended lock alike. */
static enum wait_reason futex_reason(const struct system_call *call)
{
    uint64_t operation = call->arguments[1] & (uint64_t)FUTEX_CMD_MASK;
    uint32_t expected = (uint32_t)call->arguments[2];
    if (operation != FUTEX_WAIT && operation != FUTEX_WAIT_BITSET)
        return operation == FUTEX_WAIT_REQUEUE_PI ? WAIT_CONDITION : WAIT_LOCK;
    if (expected == CONTENDED || (operation == FUTEX_WAIT && expected & FUTEX_WAITERS))
        return WAIT_LOCK;
    /* The kernel wakes a thread's joiner through a shared futex that holds the thread's id. */
    bool is_shared = !(call->arguments[1] & FUTEX_PRIVATE_FLAG);
    if (is_shared && expected > CONTENDED)
        return WAIT_CHILD;
    /* glibc's read-write locks have one more bit. */
    return expected == CONTENDED + 1 ? WAIT_LOCK : WAIT_CONDITION;
}

uint64_t system_calls_futex(const struct system_call *call)
{
    return call->number == SYS_futex ? call->arguments[0] : 0;
}

enum wait_reason wait_reasons_of_call(const struct system_call *call)
{
    if (call->number == SYS_futex)
        return futex_reason(call);
    enum wait_reason reason = WAIT_OTHER;
    for (size_t i = 0; i < COUNT_OF(known_calls); i++)
        if (known_calls[i].number == call->number)
            reason = known_calls[i].reason;
    /* Without descriptors, poll and select are ways to sleep. */
    bool has_nothing_to_watch = !call->arguments[0] && !call->arguments[1];
    return reason == WAIT_POLL && has_nothing_to_watch ? WAIT_SLEEP : reason;
}

bool wait_reasons_vary(const struct system_call *call)
{
    enum wait_reason reason = wait_reasons_of_call(call);
    return call->number == SYS_futex || (reason != WAIT_IO && reason != WAIT_CHILD);
}

/* A poll, a nap or a futex with a time limit that a stop has broken off goes on under another
 * number, with its arguments still in the registers. The function that it sleeps in tells which it
 * is. A nap's own functions are hidden, and some kernels give 0 for all. */
static int64_t find_resumed_call(uint32_t pid, uint32_t tid)
{
    struct buffer text = {0};
    procfs_read(&text, "/proc/%" PRIu32 "/task/%" PRIu32 "/wchan", pid, tid);
    const char *function = buffer_string(&text);
    int64_t number = SYS_restart_syscall;
    if (strstr(function, "futex"))
        number = SYS_futex;
    else if (strstr(function, "poll"))
        number = SYS_ppoll;
    else if (*function && *function != '0')
        number = SYS_nanosleep;
    buffer_free(&text);
    return number;
}

bool system_calls_read(uint32_t pid, uint32_t tid, struct system_call *call)
{
    struct buffer text = {0};
    uint64_t numbers[9];
    size_t count = 0;
    if (procfs_read(&text, "/proc/%" PRIu32 "/task/%" PRIu32 "/syscall", pid, tid)) {
        char *end = buffer_string(&text);
        for (const char *at = NULL; count < COUNT_OF(numbers) && at != end; count += at != end)
            numbers[count] = strtoull(at = end, &end, 0);
        errno = 0;
    }
    buffer_free(&text);
    if (count < 3)
        return false;
    *call = (struct system_call){(int64_t)numbers[0], {0}, numbers[count - 2], numbers[count - 1]};
    memcpy(call->arguments, numbers + 1, (count - 3) * sizeof *numbers);
    if (call->number == SYS_restart_syscall)
        call->number = find_resumed_call(pid, tid);
    return true;
}
