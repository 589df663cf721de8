#include "toolkit/term_builtin.h"

#include "base/buffer.h"

#include <curses.h>
#include <stdlib.h>
#include <string.h>
#include <term.h>

#define LEGACY_MAGIC 0432
#define ABSENT 0xffff

/* As terminfo's source has them, with 1 for a flag. */
// clang-format off
static const char *const capabilities[] = {
    "am=1", "xenl=1", "msgr=1", "cols=80", "lines=24", "colors=256", "pairs=256",
    "cr=\r", "ind=\n", "ri=\033M", "cud1=\n", "cub1=\b", "cuf1=\033[C", "cuu1=\033[A",
    "cup=\033[%i%p1%d;%p2%dH", "hpa=\033[%i%p1%dG", "csr=\033[%i%p1%d;%p2%dr",
    "clear=\033[H\033[2J", "ed=\033[J", "el=\033[K", "smam=\033[?7h", "rmam=\033[?7l",
    "smcup=\033[?1049h", "rmcup=\033[?1049l", "civis=\033[?25l", "cnorm=\033[?25h",
    "sgr0=\033[m", "bold=\033[1m", "dim=\033[2m", "smul=\033[4m", "rev=\033[7m",
    "setaf=\033[38;5;%p1%dm", "setab=\033[48;5;%p1%dm", "op=\033[39;49m",
    "smkx=\033[?1h\033=", "rmkx=\033[?1l\033>", "kmous=\033[M",
    "khome=\033[1~", "kend=\033[4~", "kpp=\033[5~", "knp=\033[6~", "kdch1=\033[3~",
    "kf1=\033OP", "kf2=\033OQ", "kf3=\033OR", "kf5=\033[15~", "kf6=\033[17~", "kf10=\033[21~",
};
// clang-format on

static const char *find_value(const char *name)
{
    size_t length = strlen(name);
    for (size_t i = 0; i < COUNT_OF(capabilities); i++)
        if (strncmp(capabilities[i], name, length) == 0 && capabilities[i][length] == '=')
            return capabilities[i] + length + 1;
    return NULL;
}

static void put_short(struct buffer *out, size_t value)
{
    buffer_append(out, (uint8_t[]){(uint8_t)value, (uint8_t)(value >> 8)}, 2);
}

/* The layout is that of term(5). */
static void compile(struct buffer *out)
{
    struct buffer body = {0};
    struct buffer texts = {0};
    size_t flags, numbers, strings;
    buffer_append(&body, TERM_BUILTIN_NAME, sizeof TERM_BUILTIN_NAME);
    for (flags = 0; boolnames[flags]; flags++)
        buffer_append(&body, &(uint8_t){find_value(boolnames[flags]) != NULL}, 1);
    buffer_append(&body, "", body.size % 2);
    for (numbers = 0; numnames[numbers]; numbers++) {
        const char *value = find_value(numnames[numbers]);
        put_short(&body, value ? strtoul(value, NULL, 10) : ABSENT);
    }
    for (strings = 0; strnames[strings]; strings++) {
        const char *value = find_value(strnames[strings]);
        put_short(&body, value ? texts.size : ABSENT);
        if (value)
            buffer_append(&texts, value, strlen(value) + 1);
    }
    const size_t header[] = {LEGACY_MAGIC, sizeof TERM_BUILTIN_NAME, flags, numbers, strings,
                             texts.size};
    for (size_t i = 0; i < COUNT_OF(header); i++)
        put_short(out, header[i]);
    buffer_append(out, body.data, body.size);
    buffer_append(out, texts.data, texts.size);
    buffer_free(&body);
    buffer_free(&texts);
}

char *term_builtin_description(void)
{
    struct buffer compiled = {0};
    struct buffer text = {0};
    compile(&compiled);
    buffer_append_string(&text, "hex:");
    for (size_t i = 0; i < compiled.size; i++)
        buffer_format(&text, "%02x", compiled.data[i]);
    buffer_free(&compiled);
    return buffer_string(&text);
}
