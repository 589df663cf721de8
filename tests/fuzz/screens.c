/* A result's records, through every screen, under keys and sizes that follow from the input. The
 * linker sends the front end's calls of the terminal here. */
#include "support/fuzz.h"

#include "toolkit/term.h"

#define KEYS_IN_A_VIEW 6

/* Each leads to a view. No key here starts an engine or an editor, or writes a file. */
static const char *const tours[] = {"1", "1\r", "1a", "1aa", "2E", "3", "4", "5", "6", "1i"};
static const char keys[] = "aujjkhlgGEC+-<>nvsbftPdXHILV \r\r\r\t\x1b";

static struct {
    unsigned seed;
    size_t tour, step;
    int columns, rows;
} user;

bool __wrap_term_open(struct error *error);
void __wrap_term_close(void);
struct area __wrap_term_begin_frame(struct canvas *canvas);
void __wrap_term_show(const struct canvas *canvas);
struct input __wrap_term_read(int timeout_ms);

bool __wrap_term_open(struct error *error)
{
    (void)error;
    return true;
}

void __wrap_term_close(void)
{
}

struct area __wrap_term_begin_frame(struct canvas *canvas)
{
    return canvas_begin(canvas, user.columns, user.rows);
}

void __wrap_term_show(const struct canvas *canvas)
{
    for (int y = 0; y < canvas->height; y++)
        for (int x = 0; x < canvas->width; x++)
            REQUIRE(!canvas_cell(canvas, x, y)->code || canvas_cell(canvas, x, y)->code >= ' ');
}

struct input __wrap_term_read(int timeout_ms)
{
    (void)timeout_ms;
    if (user.tour == COUNT_OF(tours))
        return (struct input){.key = INPUT_CLOSED};
    const char *tour = tours[user.tour];
    size_t step = user.step++, length = strlen(tour);
    if (step < length)
        return (struct input){.key = tour[step]};
    if (step < length + KEYS_IN_A_VIEW)
        return (struct input){.key = keys[(size_t)rand_r(&user.seed) % strlen(keys)]};
    user.tour++;
    user.step = 0;
    user.columns = 1 + rand_r(&user.seed) % 170;
    user.rows = 1 + rand_r(&user.seed) % 30;
    return (struct input){.key = INPUT_ESCAPE};
}

void fuzz_one(struct bytes input)
{
    user.seed = 0;
    for (size_t i = 0; i < input.size; i++)
        user.seed = 31 * user.seed + input.data[i];
    user.tour = user.step = 0;
    user.columns = 80;
    user.rows = 24;
    fuzz_write_result("input.hv", input);
    fuzz_run(&subcommand_view, "input.hv");
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed)
{
    return fuzz_mutate_records(data, size, capacity, seed);
}
