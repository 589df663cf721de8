#include "toolkit/script.h"

#include "base/json.h"
#include "base/os.h"
#include "toolkit/keymap.h"
#include "toolkit/term.h"

static const char *const ink_names[INK_COUNT] = {"plain",   "dim",  "accent", "good",
                                                 "warning", "bad",  "module", "special",
                                                 "cool",    "mild", "warm",   "hot"};
static const char *const paper_names[] = {"none",    "selected", "inactive", "good",
                                          "warning", "bad",      "match",    "muted"};

FILE *script_open(void)
{
    const char *path = getenv("HOTVIEW_SCRIPT");
    return path ? os_open_file(path, "r") : NULL;
}

/* Returns the column after the cells that share the style of the one at `x`. */
static int dump_span(struct json *json, const struct canvas *canvas, int x, int y)
{
    int style = canvas_cell(canvas, x, y)->style;
    json_begin_object(json, NULL);
    json_put_integer(json, "x", x);
    struct buffer text = {0};
    for (; x < canvas->width && canvas_cell(canvas, x, y)->style == style; x++) {
        buffer_append_string(&text, input_spelling(canvas_cell(canvas, x, y)->code).text);
        buffer_append_string(&text, input_spelling(canvas_cell(canvas, x, y)->combining).text);
    }
    size_t paper = (size_t)(style & PAPER_MASK) / PAPER_SELECTED;
    char fill[32];
    snprintf(fill, sizeof fill, "fill%d", (int)paper - (int)COUNT_OF(paper_names));
    json_put_string(json, "text", buffer_string(&text));
    json_put_string(json, "ink", ink_names[style & INK_MASK]);
    json_put_string(json, "paper", paper < COUNT_OF(paper_names) ? paper_names[paper] : fill);
    json_put_bool(json, "bold", style & STYLE_BOLD);
    json_end_object(json);
    buffer_free(&text);
    return x;
}

static void dump(const struct canvas *canvas, const char *path)
{
    struct json json = {os_open_file(path, "w")};
    if (!json.out)
        return;
    json_begin_array(&json, NULL);
    for (int y = 0; y < canvas->height; y++) {
        json_begin_array(&json, NULL);
        for (int x = 0; x < canvas->width;)
            x = dump_span(&json, canvas, x, y);
        json_end_array(&json);
    }
    json_end_array(&json);
    fclose(json.out);
}

struct input script_read(FILE *script, const struct canvas *canvas)
{
    static const struct {
        const char *name;
        int key;
    } commands[] = {{"click", INPUT_CLICK},
                    {"wheel-up", INPUT_WHEEL_UP},
                    {"wheel-down", INPUT_WHEEL_DOWN},
                    {"resize", INPUT_RESIZE}};
    char line[4096];
    if (!fgets(line, sizeof line, script))
        return (struct input){.key = INPUT_CLOSED};
    line[strcspn(line, "\r\n")] = '\0';
    char *rest = line + strcspn(line, " ");
    if (*rest)
        *rest++ = '\0';

    struct input input = {0};
    if (strcmp(line, "key") == 0)
        input.key = keymap_parse_key(rest);
    else if (strcmp(line, "dump") == 0)
        dump(canvas, rest);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (strcmp(line, commands[i].name) == 0)
            input.key = commands[i].key;
    input.x = (int)strtol(rest, &rest, 10);
    input.y = (int)strtol(rest, &rest, 10);
    if (input.key == INPUT_RESIZE)
        term_resize(input.x, input.y);
    return input;
}
