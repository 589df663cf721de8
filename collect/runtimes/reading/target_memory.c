#include "runtimes/reading/target_memory.h"

#include "base/id_map.h"

#include <stdlib.h>

#define BLOCK_SIZE TARGET_MEMORY_BLOCK_SIZE
#define LOWEST_ADDRESS 4096

static uint16_t *find_slot(struct target_memory *memory, uint64_t address)
{
    for (size_t at = address * HASH_FACTOR >> 40;; at++) {
        uint16_t *slot = &memory->index[at % COUNT_OF(memory->index)];
        if (!*slot || (uintptr_t)memory->sources[*slot - 1].iov_base == address)
            return slot;
    }
}

static void keep_first(struct target_memory *memory, size_t count)
{
    memset(memory->index, 0, sizeof memory->index);
    memset(memory->is_used, 0, sizeof memory->is_used);
    for (memory->block_count = 0; memory->block_count < count; memory->block_count++)
        *find_slot(memory, (uintptr_t)memory->sources[memory->block_count].iov_base) =
            (uint16_t)(memory->block_count + 1);
}

void target_memory_begin(struct target_memory *memory, uint32_t tid)
{
    if (!memory->blocks)
        memory->blocks = memory_allocate(TARGET_MEMORY_KEPT_BLOCKS, BLOCK_SIZE);
    size_t count = 0;
    for (size_t i = 0; tid == memory->tid && i < memory->block_count; i++)
        if (memory->is_used[i])
            memory->sources[count++] = memory->sources[i];
    keep_first(memory,
               count ? memory->read(tid, memory->sources, count, memory->blocks) / BLOCK_SIZE : 0);
    memory->tid = tid;
    memory->has_failed = false;
    memory->read_count = 0;
}

static bool read_exactly(struct target_memory *memory, uint64_t address, void *out, size_t size)
{
    memory->read_count += (unsigned)((size + BLOCK_SIZE - 1) / BLOCK_SIZE);
    return address >= LOWEST_ADDRESS && memory->read_count <= TARGET_MEMORY_READ_LIMIT &&
           memory->read(memory->tid, &(struct iovec){(void *)(uintptr_t)address, size}, 1, out) ==
               size;
}

static const uint8_t *block_at(struct target_memory *memory, uint64_t address)
{
    if (memory->block_count == TARGET_MEMORY_KEPT_BLOCKS)
        keep_first(memory, 0);
    uint16_t *slot = find_slot(memory, address);
    if (!*slot) {
        size_t next = memory->block_count;
        if (!read_exactly(memory, address, memory->blocks + next * BLOCK_SIZE, BLOCK_SIZE))
            return NULL;
        memory->sources[next] = (struct iovec){(void *)(uintptr_t)address, BLOCK_SIZE};
        *slot = (uint16_t)++memory->block_count;
    }
    memory->is_used[*slot - 1] = true;
    return memory->blocks + (size_t)(*slot - 1) * BLOCK_SIZE;
}

bool target_memory_copy(struct target_memory *memory, uint64_t address, void *out, size_t size)
{
    for (size_t done = 0; done < size;) {
        size_t skipped = (address + done) % BLOCK_SIZE;
        size_t part = MIN(size - done, BLOCK_SIZE - skipped);
        const uint8_t *block = block_at(memory, address + done - skipped);
        if (!block) {
            memset(out, 0, size);
            memory->has_failed = true;
            return false;
        }
        memcpy((uint8_t *)out + done, block + skipped, part);
        done += part;
    }
    return true;
}

bool target_memory_load(struct target_memory *memory, uint64_t address, uint64_t size, size_t limit,
                        struct buffer *out)
{
    out->size = 0;
    bool is_read =
        size <= limit &&
        (size > BLOCK_SIZE ? read_exactly(memory, address, buffer_reserve(out, size), size)
                           : target_memory_copy(memory, address, buffer_reserve(out, size), size));
    out->size = is_read ? size : 0;
    memory->has_failed |= !is_read;
    return is_read;
}

void target_memory_append_string(struct target_memory *memory, uint64_t address, size_t limit,
                                 struct buffer *out)
{
    for (char byte; limit-- && (byte = (char)target_memory_number(memory, address++, 1));)
        buffer_append(out, &byte, 1);
}

void target_memory_free(struct target_memory *memory)
{
    free(memory->blocks);
    memory->blocks = NULL;
}
