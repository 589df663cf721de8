#include "linux/ptrace/tracer/call_steps.h"

#include "base/units.h"
#include "linux/ptrace/tracer/call_table.h"
#include "linux/ptrace/tracer/descriptors.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

/* No call moves more, whatever it is asked. */
#define TRANSFER_LIMIT UINT64_C(0x7ffff000)
#define IO_EVENT_SIZE 32
/* From this call on, a 32-bit program's timespec has 64-bit members too. */
#define I386_FIRST_WIDE_TIME 403

/* The flags of io_uring_enter, which older headers lack. */
enum {
    RING_WAITS = 1 << 0,
    RING_HAS_ARGUMENT = 1 << 3,
    RING_ABSOLUTE_TIME = 1 << 5,
    RING_REGISTERED_ARGUMENT = 1 << 6,
};

/* The members of a msghdr and an mmsghdr each take one word, padding included. */
enum {
    MESSAGE_VECTOR = 2,
    MESSAGE_VECTOR_COUNT,
    MESSAGE_CONTROL,
    MESSAGE_LENGTH = 7,
    MESSAGE_WORDS,
};

/* One call, while its next step is worked out. */
struct unfinished {
    const struct tracee *tracee;
    struct traced_call call;
    const struct known_call *known;
    uint64_t flags;
};

/* The word at `index` of an array in the tracee; 0 if it cannot be read. */
static uint64_t read_word(const struct unfinished *it, uint64_t address, uint64_t index)
{
    uint64_t word = 0;
    size_t size = it->call.word_size;
    return tracees_read_memory(it->tracee, address + index * size, &word, size) ? word : 0;
}

static struct call_timeout read_timespec(const struct unfinished *it, uint64_t address)
{
    uint64_t parts[2] = {read_word(it, address, 0), read_word(it, address, 1)};
    if (it->call.number >= I386_FIRST_WIDE_TIME)
        tracees_read_memory(it->tracee, address, parts, sizeof parts);
    bool comes = address && parts[0] < UINT32_MAX;
    return (struct call_timeout){comes ? TIMEOUT_KNOWN : TIMEOUT_NONE,
                                 parts[0] * NS_PER_S + (uint32_t)parts[1]};
}

static struct unfinished describe(const struct tracee *tracee, const struct traced_call *call)
{
    struct unfinished it = {tracee, call_table_unpack(tracee, call)};
    it.known = call_table_find(&it.call);
    it.flags = it.known && it.known->flags ? it.call.arguments[it.known->flags] : 0;
    return it;
}

const char *call_steps_name(const struct tracee *tracee, const struct traced_call *call)
{
    const struct known_call *known = describe(tracee, call).known;
    return known ? known->name : NULL;
}

bool call_steps_may_be_partial(const struct tracee *tracee, const struct traced_call *call,
                               int64_t result)
{
    struct unfinished it = describe(tracee, call);
    const uint64_t *arguments = it.call.arguments;
    if (!it.known || it.known->shape == SHAPE_WAIT || result < 0)
        return false;
    if (it.known->shape == SHAPE_RING)
        return it.flags & RING_WAITS && (uint32_t)arguments[2] &&
               (!result || result == (uint32_t)arguments[1]);
    if (it.known->persistence == PERSISTS_RECEIVING && it.known->shape != SHAPE_MESSAGES &&
        !(it.flags & MSG_WAITALL))
        return false;
    return result && (!it.known->amount || (uint64_t)result < arguments[it.known->amount]);
}

/* Whether it would have gone on */

static bool waits_for_room(const struct unfinished *it)
{
    uint64_t fd = it->call.arguments[0];
    enum descriptor_kind kind = descriptors_kind(it->tracee, fd);
    uint64_t never_waits = it->known->shape == SHAPE_VECTOR ? RWF_NOWAIT : MSG_DONTWAIT;
    return kind == DESCRIPTOR_ENDLESS || (kind != DESCRIPTOR_FILE && !(it->flags & never_waits) &&
                                          descriptors_blocks(it->tracee, fd));
}

static bool waits_for_all(const struct unfinished *it)
{
    uint64_t fd = it->call.arguments[0];
    if (it->flags & (MSG_DONTWAIT | MSG_WAITFORONE | MSG_OOB | MSG_ERRQUEUE) ||
        !descriptors_blocks(it->tracee, fd))
        return false;
    if (it->known->shape != SHAPE_MESSAGES)
        return descriptors_is_stream_socket(it->tracee, fd);
    /* The kernel writes back what is left of this call's timeout. */
    struct call_timeout left = read_timespec(it, it->call.arguments[4]);
    return left.kind == TIMEOUT_NONE || left.length_ns;
}

static bool persists(const struct unfinished *it)
{
    const uint64_t *arguments = it->call.arguments;
    switch (it->known->persistence) {
    case PERSISTS_READING:
        return descriptors_kind(it->tracee, arguments[0]) == DESCRIPTOR_ENDLESS;
    case PERSISTS_WRITING:
        return waits_for_room(it);
    case PERSISTS_RECEIVING:
        return waits_for_all(it);
    case PERSISTS_SENDFILE:
        return descriptors_kind(it->tracee, arguments[0]) != DESCRIPTOR_PIPE;
    case PERSISTS_SPLICE:
        return descriptors_kind(it->tracee, arguments[0]) == DESCRIPTOR_PIPE &&
               descriptors_kind(it->tracee, arguments[2]) != DESCRIPTOR_PIPE;
    default:
        return true;
    }
}

/* Steps */

/* What is left of one iovec is moved by a plain call, as the program's own list is not ours to
 * change. A seccomp filter of its own, unlike a container's that we share, might kill it for that.
 */
static enum step_outcome step_in_element(const struct unfinished *it, uint64_t address,
                                         uint64_t size, struct call_step *step)
{
    if (tracees_status(it->tracee->tid).seccomp_filters >
        tracees_status((uint32_t)getpid()).seccomp_filters)
        return STEP_IMPOSSIBLE;
    bool is_vector = it->known->shape == SHAPE_VECTOR;
    bool sends = it->known->persistence == PERSISTS_WRITING || it->known->number == SYS_pwritev;
    int32_t number = is_vector ? (sends ? SYS_write : SYS_read) : sends ? SYS_sendto : SYS_recvfrom;
    uint64_t arguments[6] = {it->call.arguments[0], address, size, is_vector ? 0 : it->flags};
    step->call.number = call_table_number(&it->call, number);
    memcpy(step->call.arguments, arguments, sizeof arguments);
    step->size = size;
    return STEP_MADE;
}

static enum step_outcome step_in_vector(const struct unfinished *it, uint64_t vector,
                                        uint64_t count, uint64_t done, struct call_step *step)
{
    uint64_t room = TRANSFER_LIMIT - done;
    for (uint64_t i = 0; i < MIN(count, IOV_MAX); i++) {
        uint64_t size = read_word(it, vector, 2 * i + 1);
        if (done < size)
            return step_in_element(it, read_word(it, vector, 2 * i) + done, MIN(size - done, room),
                                   step);
        done -= size;
    }
    return STEP_NONE;
}

static enum step_outcome step_in_message(const struct unfinished *it, uint64_t message,
                                         uint64_t done, struct call_step *step)
{
    enum step_outcome outcome =
        step_in_vector(it, read_word(it, message, MESSAGE_VECTOR),
                       read_word(it, message, MESSAGE_VECTOR_COUNT), done, step);
    /* Descriptors that come with the rest would be lost. Those to be sent have gone already. */
    bool takes_control =
        it->known->persistence == PERSISTS_RECEIVING && read_word(it, message, MESSAGE_CONTROL);
    return outcome == STEP_MADE && takes_control ? STEP_IMPOSSIBLE : outcome;
}

static enum step_outcome step_in_messages(const struct unfinished *it, uint64_t done,
                                          struct call_step *step)
{
    uint64_t message_size = (uint64_t)MESSAGE_WORDS * it->call.word_size;
    uint64_t last = it->call.arguments[1] + (done - 1) * message_size;
    uint64_t count = MIN((uint32_t)it->call.arguments[2], IOV_MAX);
    if (it->known->persistence == PERSISTS_WRITING) {
        uint32_t length = (uint32_t)read_word(it, last, MESSAGE_LENGTH);
        enum step_outcome outcome = step_in_message(it, last, length, step);
        if (outcome != STEP_NONE) {
            step->length_address = last + (uint64_t)MESSAGE_LENGTH * it->call.word_size;
            return outcome;
        }
    }
    step->call.arguments[1] = last + message_size;
    step->call.arguments[2] = step->size = count - MIN(done, count);
    return step->size ? STEP_MADE : STEP_NONE;
}

static enum step_outcome step_by_amount(const struct unfinished *it, uint64_t done,
                                        struct call_step *step)
{
    uint64_t *arguments = step->call.arguments;
    uint8_t at = it->known->amount;
    uint64_t amount = MIN(arguments[at], TRANSFER_LIMIT);
    arguments[at] = step->size = amount - MIN(done, amount);
    if (it->known->shape == SHAPE_BUFFER)
        arguments[at - 1] += done;
    if (it->known->shape == SHAPE_EVENTS) {
        arguments[2] -= done;
        arguments[3] += done * IO_EVENT_SIZE;
    }
    /* It would not have waited for the pipe to fill again. */
    if (it->known->persistence == PERSISTS_SPLICE)
        arguments[5] |= SPLICE_F_NONBLOCK;
    /* The address goes with the first part only. */
    if (it->known->number == SYS_sendto) {
        arguments[3] &= ~(uint64_t)MSG_FASTOPEN;
        arguments[4] = arguments[5] = 0;
    }
    return step->size ? STEP_MADE : STEP_NONE;
}

enum step_outcome call_steps_next(const struct tracee *tracee, const struct traced_call *call,
                                  uint64_t done, struct call_step *step)
{
    struct unfinished it = describe(tracee, call);
    const uint64_t *arguments = it.call.arguments;
    *step = (struct call_step){done ? it.call : *call, UINT64_MAX};
    if (!it.known)
        return STEP_IMPOSSIBLE;
    if (it.known->shape == SHAPE_RING) {
        step->call.arguments[1] = done ? 0 : arguments[1];
        return descriptors_ring_is_ready(tracee, arguments[0], (uint32_t)arguments[2]) && done
                   ? STEP_NONE
                   : STEP_MADE;
    }
    if (!done)
        return STEP_MADE;
    if (done >= TRANSFER_LIMIT || !persists(&it))
        return STEP_NONE;
    /* Peeking has consumed nothing, so it begins again. */
    step->starts_over = it.known->persistence == PERSISTS_RECEIVING && it.flags & MSG_PEEK;
    if (step->starts_over)
        return STEP_MADE;
    switch (it.known->shape) {
    case SHAPE_VECTOR:
        return step_in_vector(&it, arguments[1], arguments[2], done, step);
    case SHAPE_MESSAGE:
        return step_in_message(&it, arguments[1], done, step);
    case SHAPE_MESSAGES:
        return step_in_messages(&it, done, step);
    default:
        return step_by_amount(&it, done, step);
    }
}

void call_steps_add(const struct tracee *tracee, const struct call_step *step, uint64_t result,
                    uint64_t *done)
{
    uint64_t word;
    if (!step->length_address)
        *done = step->starts_over ? result : *done + result;
    else if (tracees_read_memory(tracee, step->length_address - 4, &word, sizeof word))
        /* msg_len is the upper half of this word, all of which the message holds. */
        ptrace(PTRACE_POKEDATA, tracee->tid, step->length_address - 4, word + (result << 32));
}

/* Timeouts */

static struct call_timeout read_ring_timeout(const struct unfinished *it)
{
    uint64_t argument[3] = {0};
    if (!(it->flags & RING_HAS_ARGUMENT) || it->flags & RING_ABSOLUTE_TIME)
        return (struct call_timeout){TIMEOUT_NONE};
    if (it->flags & RING_REGISTERED_ARGUMENT)
        return (struct call_timeout){TIMEOUT_UNKNOWN};
    tracees_read_memory(it->tracee, it->call.arguments[4], argument, sizeof argument);
    return read_timespec(it, argument[2]);
}

static struct call_timeout read_socket_timeout(const struct unfinished *it, bool was_eintr)
{
    struct call_timeout timeout = {TIMEOUT_NONE};
    uint64_t fd = it->call.arguments[0];
    /* A send that makes headway may start its time anew. */
    bool matters = was_eintr || it->known->timeout == SO_RCVTIMEO;
    if (!matters || descriptors_kind(it->tracee, fd) != DESCRIPTOR_SOCKET)
        return timeout;
    if (descriptors_socket_timeout(it->tracee, fd, it->known->timeout, &timeout.length_ns))
        timeout.kind = timeout.length_ns ? TIMEOUT_KNOWN : TIMEOUT_NONE;
    else
        timeout.kind = was_eintr ? TIMEOUT_UNKNOWN : TIMEOUT_POSSIBLE;
    return timeout;
}

struct call_timeout call_steps_timeout(const struct tracee *tracee, const struct traced_call *call,
                                       bool was_eintr)
{
    struct unfinished it = describe(tracee, call);
    struct call_timeout timeout = {TIMEOUT_NONE};
    enum timeout_form form = it.known ? it.known->timeout_form : TIMES_NEVER;
    if (form == TIMES_MILLISECONDS && (int32_t)it.call.arguments[it.known->timeout] >= 0)
        timeout = (struct call_timeout){TIMEOUT_KNOWN,
                                        (uint32_t)it.call.arguments[it.known->timeout] * NS_PER_MS};
    else if (form == TIMES_TIMESPEC)
        timeout = read_timespec(&it, it.call.arguments[it.known->timeout]);
    else if (form == TIMES_RING)
        timeout = read_ring_timeout(&it);
    else if (form == TIMES_SOCKET)
        timeout = read_socket_timeout(&it, was_eintr);
    timeout.result = it.known ? -it.known->timeout_errno : 0;
    return timeout;
}
