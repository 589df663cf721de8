/* Each script is one line, and the next is sent only once it has answered, because sh may read
 * ahead. Nothing in a script comes from the user or from the server. */
#include "run/remote/link.h"

#include "base/os.h"
#include "base/text.h"
#include "base/version.h"
#include "run/remote/agent_program.h"

#include <stdlib.h>
#include <string.h>

/* What a login may print before sh starts. */
#define BANNER_LIMIT (1024 * 1024)
#define LAST_WORDS_MS 200
#define VERSION_LINE "hotview " HOTVIEW_VERSION

static const char answer_mark[] = "\n@hotview ";

/* Answers: the system and processor; the folder; the server's own hotview, if it is this one. */
static const char survey_script[] =
    "say() { printf '\\n@hotview %s\\n' \"$*\"; }; "
    "version() { \"$agent\" --version </dev/null 2>&1; }; "
    "say $(uname -sm); say \"$PWD\"; "
    "agent=$(command -v hotview) && [ \"$(version)\" = '" VERSION_LINE "' ] || agent=; "
    "say \"$agent\"\n";

#define USUAL_FOLDERS                                                                              \
    "\"${XDG_CACHE_HOME:-$HOME/.cache}/hotview\" \"${TMPDIR:-/tmp}/hotview-$(id -u)\""

/* Takes the checksum, the folders to try and the size. Answers: the program's path, if there is a
 * folder that is the user's alone and allows programs; whether a sound copy is there. Debian's
 * BusyBox has no cksum, and there the size has to do. */
static const char cache_script[] =
    "sum=%lu; "
    "usable() (umask 077; mkdir -p \"$1\" && [ ! -h \"$1\" ] && [ -O \"$1\" ] && chmod 700 \"$1\" "
    "&& touch \"$1/$$\" || exit; chmod 700 \"$1/$$\"; [ -x \"$1/$$\" ]; runs=$?; rm \"$1/$$\"; "
    "exit $runs); agent=; "
    "for cache in %s;"
    " do usable \"$cache\" 2>/dev/null && agent=$cache/agent-$sum/hotview && break; done; "
    "sound() { [ -x \"$1\" ] && "
    "[ \"$(cksum <\"$1\" 2>/dev/null || echo $sum $(wc -c <\"$1\"))\" = \"$sum %lu\" ]; }; "
    "say \"$agent\"; sound \"$agent\" && say yes || say no\n";

/* Takes the size. Answers once when ready for the bytes, and again with whether they are in place.
 * The cat reads on when the disk is full, so that the rest is never taken for a script. */
static const char upload_script[] =
    "say; (umask 077; mkdir -p \"${agent%%/*}\"; "
    "head -c %lu | { cat >\"$agent.$$\" || cat >/dev/null; }; chmod 700 \"$agent.$$\"; "
    "sound \"$agent.$$\" && mv -f \"$agent.$$\" \"$agent\" || { rm -f \"$agent.$$\"; false; }) "
    "&& say yes || say no\n";

struct setup {
    struct link *link;
    struct error *error;
    unsigned stop_requests;
    bool is_logged_in;
    char *answer;
};

static void announce(const struct link *link, const char *what)
{
    if (link->is_given_up)
        return;
    fprintf(stderr, "hotview: %s ", what);
    text_print_safe(stderr, link->host);
    fputs("\n", stderr);
    fflush(stderr);
}

static struct buffer *script(const struct setup *setup)
{
    return &setup->link->ends[PIPE_STDIN].data;
}

static bool explain_end(struct setup *setup)
{
    struct link *link = setup->link;
    while (link->ends[PIPE_STDERR].is_open &&
           pipes_move((struct pipe_end *[]){&link->ends[PIPE_STDERR], NULL}, LAST_WORDS_MS))
        link_take_complaints(link, link->is_given_up ? NULL : stderr);
    struct strings printed = {0};
    strings_split(&printed, buffer_string(&link->ends[PIPE_STDOUT].data), "\r\n");
    const char *why = *link->complaint ? link->complaint
                      : printed.count  ? printed.items[printed.count - 1]
                                       : "ssh ended without a word";
    if (!setup->is_logged_in) {
        error_fill(setup->error, ERROR_GENERAL, "cannot log in to %s: %s", link->host, why);
        error_fill_remedy(setup->error, "It will work once this does: %s uname",
                          buffer_string(&link->login));
    } else if (link->sudo && text_find(why, "sudo")) {
        error_fill(setup->error, ERROR_GENERAL, "cannot become root on %s: %s", link->host, why);
        error_fill_remedy(setup->error, "--sudo needs sudo to ask for no password (NOPASSWD in "
                                        "sudoers). Otherwise log in as root, or leave it out.");
    } else {
        error_fill(setup->error, ERROR_GENERAL, "cannot start hotview on %s: %s", link->host, why);
    }
    strings_free(&printed);
    return false;
}

/* Sets *at to where the mark first is, from `from` on, in what ssh has sent. */
static bool await(struct setup *setup, const void *mark, size_t size, size_t from, size_t *at)
{
    struct pipe_end *ends = setup->link->ends;
    const struct buffer *arrived = &ends[PIPE_STDOUT].data;
    for (*at = from;;) {
        for (; *at + size <= arrived->size; ++*at)
            if (memcmp(arrived->data + *at, mark, size) == 0)
                return true;
        if (setup->link->is_given_up ? *setup->link->is_given_up
                                     : os_stop_request_count() != setup->stop_requests)
            return error_set(setup->error, "connecting to %s was interrupted", setup->link->host);
        if (arrived->size > BANNER_LIMIT) {
            error_fill(setup->error, ERROR_GENERAL, "the login on %s prints more than %s",
                       setup->link->host, units_size(BANNER_LIMIT).text);
            return error_remedy(setup->error, "Keep its start-up files quiet without a terminal.");
        }
        if (!ends[PIPE_STDOUT].is_open)
            return explain_end(setup);
        pipes_move(
            (struct pipe_end *[]){&ends[PIPE_STDIN], &ends[PIPE_STDOUT], &ends[PIPE_STDERR], NULL},
            WIRE_TURN_MS);
        link_take_complaints(setup->link, setup->link->is_given_up ? NULL : stderr);
    }
}

static bool await_answer(struct setup *setup)
{
    struct buffer *arrived = &setup->link->ends[PIPE_STDOUT].data;
    size_t mark_size = strlen(answer_mark);
    size_t start, end;
    if (!await(setup, answer_mark, mark_size, 0, &start) ||
        !await(setup, "\n", 1, start + mark_size, &end))
        return false;
    free(setup->answer);
    setup->answer = memory_copy(arrived->data + start + mark_size, end - start - mark_size);
    buffer_drop_front(arrived, end + 1);
    setup->is_logged_in = true;
    if (!text_ends_with(setup->answer, "\r"))
        return true;
    error_fill(setup->error, ERROR_GENERAL, "ssh made a terminal, which would garble the stream");
    return error_remedy(setup->error, "Have the command of --ssh pass -T, not -t.");
}

static bool upload(struct setup *setup, const struct agent_program *program)
{
    struct link *link = setup->link;
    char *what = memory_format("sending a copy of itself (%s), just this once, to",
                               units_size(program->content.size).text);
    announce(link, what);
    free(what);
    buffer_format(script(setup), upload_script, (unsigned long)program->content.size);
    if (!await_answer(setup))
        return false;
    buffer_append(script(setup), program->content.data, program->content.size);
    if (!await_answer(setup))
        return false;
    if (strcmp(setup->answer, "yes") == 0)
        return true;
    error_fill(setup->error, ERROR_GENERAL, "cannot store %s on %s", link->agent_path, link->host);
    return error_remedy(setup->error, "Make room there, or install hotview on that machine.");
}

static bool place(struct setup *setup, const struct agent_program *program, const char *folder)
{
    struct link *link = setup->link;
    struct buffer folders = {0};
    /* In a folder of its own, since that is closed to others. */
    if (folder)
        strings_quote(&folders, folder);
    buffer_append_string(&folders, folder ? "/hotview-$(id -u)" : USUAL_FOLDERS);
    buffer_format(script(setup), cache_script, (unsigned long)program->checksum,
                  buffer_string(&folders), (unsigned long)program->content.size);
    buffer_free(&folders);
    if (!await_answer(setup))
        return false;
    memory_replace_string(&link->agent_path, setup->answer);
    if (!*link->agent_path) {
        error_fill(setup->error, ERROR_GENERAL,
                   folder ? "%s does not let you keep and run a program in %s"
                          : "%s lets you keep and run a program in neither ~/.cache nor %s",
                   link->host, folder ? folder : "/tmp");
        return error_remedy(setup->error, "Install hotview " HOTVIEW_VERSION
                                          " on its PATH, or name another folder with --agent-dir.");
    }
    if (!await_answer(setup) || (strcmp(setup->answer, "yes") != 0 && !upload(setup, program)))
        return false;

    buffer_append_string(script(setup), "say \"$(version)\"\n");
    if (!await_answer(setup))
        return false;
    if (strcmp(setup->answer, VERSION_LINE) == 0)
        return true;
    error_fill(setup->error, ERROR_GENERAL, "%s does not run as " VERSION_LINE " on %s: %s",
               program->path, link->host, *setup->answer ? setup->answer : "it prints nothing");
    return error_remedy(setup->error, "Build one that needs no libraries with `make static`. It is "
                                      "found by itself, or named with --agent FILE.");
}

static bool choose_agent(struct setup *setup, const struct options *options)
{
    struct link *link = setup->link;
    buffer_append_string(script(setup), survey_script);
    if (!await_answer(setup))
        return false;
    char system[128];
    snprintf(system, sizeof system, "%s", setup->answer);
    if (!await_answer(setup))
        return false;
    link->folder = memory_copy_string(setup->answer);
    if (!await_answer(setup))
        return false;
    link->agent_path = memory_copy_string(setup->answer);
    if (*link->agent_path && !options->agent)
        return true;

    struct agent_program program = {0};
    bool is_placed =
        agent_program_load(&program, options->agent, link->host, system, setup->error) &&
        place(setup, &program, options->agent_dir);
    agent_program_free(&program);
    return is_placed;
}

static bool start_agent(struct setup *setup)
{
    struct link *link = setup->link;
    *link->complaint = '\0';
    buffer_format(script(setup), "exec %s\"$agent\" agent\n", link->sudo ? "sudo -n -- " : "");
    struct buffer header = {0};
    stream_put_header(&header, STREAM_ZLIB);
    size_t start;
    bool has_started = await(setup, header.data, header.size, 0, &start);
    if (has_started)
        buffer_drop_front(&link->ends[PIPE_STDOUT].data, start);
    buffer_free(&header);
    return has_started;
}

bool link_set_up(struct link *link, const struct options *options, struct error *error)
{
    struct setup setup = {link, error, os_stop_request_count()};
    if (os_is_terminal(stderr))
        announce(link, "connecting to");
    bool is_set_up = choose_agent(&setup, options) && start_agent(&setup);
    free(setup.answer);
    return is_set_up;
}
