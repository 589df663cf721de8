#include "analyses/latency/ways_out.h"

#include "base/text.h"
#include "files/elf_file.h"
#include "symbols/names/disassembly.h"

/* A function's code, as far as its jumps have led. */
struct reached_code {
    const struct named_function *function;
    uint64_t shift; /* From an offset in the file to an address. */
    ARRAY(struct function_site) parts;
};

/* False if the target is no code of the function's. */
static bool follow_jump(struct reached_code *reached, uint64_t target)
{
    uint64_t offset = target - reached->shift;
    array_each (part, &reached->parts)
        if (offset - part->offset < part->size)
            return true;
    array_each (piece, &reached->function->pieces) {
        if (piece->module == reached->parts.items->module && offset - piece->offset < piece->size) {
            array_push(&reached->parts, *piece);
            return true;
        }
    }
    return false;
}

static void read_part(struct ways_out *ways, struct reached_code *reached,
                      const struct disassembly *code)
{
    bool may_run_on = true;
    array_each (instruction, &code->instructions) {
        const char *mnemonic = (const char *)code->text.data + instruction->mnemonic;
        const char *last_word = strrchr(mnemonic, ' ') ? strrchr(mnemonic, ' ') + 1 : mnemonic;
        bool is_return = text_starts_with(last_word, "ret");
        if (is_return)
            array_push(&ways->returns, code->address + instruction->start);
        if (instruction->is_jump && instruction->target)
            ways->jumps_out |= !follow_jump(reached, instruction->target);
        else if (instruction->is_jump && instruction->slot)
            ways->jumps_out = true;
        else if (instruction->is_jump || !*mnemonic)
            ways->may_have_others = true; /* A jump by a register is a switch or a tail call. */
        may_run_on = !is_return && !instruction->is_jump && !instruction->is_call;
    }
    ways->may_have_others |= may_run_on || ways->jumps_out;
}

void ways_out_find(struct ways_out *ways, const struct named_function *function,
                   const struct function_site *site, int fd, uint64_t entry)
{
    Elf *elf = elf_file_open(fd);
    enum architecture architecture = elf ? elf_file_architecture(elf) : ARCHITECTURE_UNKNOWN;
    elf_end(elf);
    struct reached_code reached = {function, entry - site->offset};
    array_push(&reached.parts, *site);
    for (size_t i = 0; i < reached.parts.count; i++) {
        struct function_site part = reached.parts.items[i];
        struct disassembly code = {0};
        disassembly_read(&code, fd, part.offset, part.size, part.offset + reached.shift,
                         architecture);
        read_part(ways, &reached, &code);
        disassembly_free(&code);
    }
    array_free(&reached.parts);
}
