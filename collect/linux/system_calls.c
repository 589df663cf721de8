#include "linux/system_calls.h"

#include "base/units.h"
#include "linux/procfs.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/futex.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#define CONTENDED 2

enum {
    REPEATS = 1,
    SENDS = 2,      /* Its third argument is a size. */
    SENDS_LIST = 4, /* Its size is not in its arguments. */
    MAY_WAIT_ALL = 8,
    TIMES_OUT = 16, /* Its fourth argument is in milliseconds. */
};

static const struct known_call {
    int64_t number;
    enum wait_reason reason;
    unsigned traits;
} known_calls[] = {
    {SYS_read, WAIT_IO, REPEATS},
    {SYS_readv, WAIT_IO, REPEATS},
    {SYS_write, WAIT_IO, REPEATS | SENDS},
    {SYS_writev, WAIT_IO, REPEATS | SENDS_LIST},
    {SYS_sendto, WAIT_IO, REPEATS | SENDS},
    {SYS_sendmsg, WAIT_IO, REPEATS | SENDS_LIST},
    {SYS_sendfile, WAIT_IO, SENDS_LIST},
    {SYS_recvfrom, WAIT_IO, REPEATS | MAY_WAIT_ALL},
    {SYS_recvmsg, WAIT_IO, REPEATS | MAY_WAIT_ALL},
    {SYS_recvmmsg, WAIT_IO},
    {SYS_accept, WAIT_IO, REPEATS},
    {SYS_accept4, WAIT_IO, REPEATS},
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
    {SYS_ioctl, WAIT_IO},
    {SYS_msgrcv, WAIT_IO},
    {SYS_mq_timedreceive, WAIT_IO},
    {SYS_io_getevents, WAIT_IO, REPEATS},
    {SYS_io_uring_enter, WAIT_IO, REPEATS},
    {SYS_ppoll, WAIT_POLL},
    {SYS_pselect6, WAIT_POLL},
    {SYS_epoll_pwait, WAIT_POLL, REPEATS | TIMES_OUT},
    {SYS_epoll_pwait2, WAIT_POLL, REPEATS},
    {SYS_nanosleep, WAIT_SLEEP},
    {SYS_clock_nanosleep, WAIT_SLEEP},
    {SYS_rt_sigsuspend, WAIT_SLEEP},
    {SYS_rt_sigtimedwait, WAIT_SLEEP, REPEATS},
    {SYS_wait4, WAIT_CHILD},
    {SYS_waitid, WAIT_CHILD},
    {SYS_clone, WAIT_CHILD},
    {SYS_clone3, WAIT_CHILD},
    {SYS_flock, WAIT_LOCK},
    {SYS_fcntl, WAIT_LOCK},
    {SYS_semop, WAIT_LOCK, REPEATS},
    {SYS_semtimedop, WAIT_LOCK, REPEATS},
#ifdef SYS_poll /* The newer architectures have none of these. */
    {SYS_poll, WAIT_POLL},
    {SYS_select, WAIT_POLL},
    {SYS_epoll_wait, WAIT_POLL, REPEATS | TIMES_OUT},
    {SYS_pause, WAIT_SLEEP},
    {SYS_vfork, WAIT_CHILD},
    {SYS_open, WAIT_IO},
#endif
};

static struct known_call find(const struct system_call *call)
{
    for (size_t i = 0; i < COUNT_OF(known_calls); i++)
        if (known_calls[i].number == call->number)
            return known_calls[i];
    return (struct known_call){call->number, WAIT_OTHER};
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
    return true;
}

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

enum wait_reason system_calls_wait_reason(const struct system_call *call)
{
    if (call->number == SYS_futex)
        return futex_reason(call);
    enum wait_reason reason = find(call).reason;
    /* Without descriptors, poll and select are ways to sleep. */
    bool has_nothing_to_watch = !call->arguments[0] && !call->arguments[1];
    return reason == WAIT_POLL && has_nothing_to_watch ? WAIT_SLEEP : reason;
}

bool system_calls_is_long_transfer(const struct system_call *call)
{
    unsigned traits = find(call).traits;
    uint64_t flags = call->arguments[call->number == SYS_recvmsg ? 2 : 3];
    return traits & SENDS_LIST || (traits & SENDS && call->arguments[2] > PIPE_BUF) ||
           (traits & MAY_WAIT_ALL && flags & MSG_WAITALL);
}

bool system_calls_can_repeat(const struct system_call *call)
{
    return find(call).traits & REPEATS;
}

uint64_t system_calls_timeout_ns(const struct system_call *call)
{
    int32_t timeout_ms = find(call).traits & TIMES_OUT ? (int32_t)call->arguments[3] : 0;
    return (uint64_t)MAX(timeout_ms, 0) * NS_PER_MS;
}
