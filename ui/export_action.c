/* Exporting what passes the zooms: first the format, then the file's name. */
#include "actions.h"

#include "base/os.h"
#include "base/text.h"
#include "export/export.h"

static void write_file(void *context, uint64_t format, const char *path)
{
    struct session *session = context;
    struct error error;
    selection_update(session->selection, &session->filter);
    if (export_to_file(exporters[format], session->selection, path, &error))
        session_say(session, INK_GOOD, "Wrote %s", path);
    else
        session_say(session, INK_BAD, "%s", error.cause);
}

static void ask_for_name(struct session *session, uint64_t format, const char *question,
                         dialog_answer *answer, const char *path)
{
    dialog_open(&session->dialog, "Export to", question, answer, session);
    dialog_preset(&session->dialog, format);
    field_set(&session->dialog.field, path);
}

static void write_unless_taken(void *context, uint64_t format, const char *path)
{
    struct os_file_status status;
    if (os_file_status(path, &status))
        ask_for_name(context, format, "That file exists. Enter replaces it.", write_file, path);
    else if (*path)
        write_file(context, format, path);
}

static void choose_format(void *context, uint64_t format, const char *text)
{
    (void)text;
    struct session *session = context;
    const char *name = text_base_name(session->run->path ? session->run->path : "hotview");
    int length = (int)(strlen(name) - (text_ends_with(name, ".hv") ? strlen(".hv") : 0));
    char *path = memory_format("%.*s%s", length, name, exporters[format]->extension);
    ask_for_name(session, format, "", write_unless_taken, path);
    free(path);
}

void action_export(struct session *session, const struct input *input)
{
    (void)input;
    dialog_open(&session->dialog, "Export", "", choose_format, session);
    for (size_t i = 0; exporters[i]; i++)
        dialog_add(&session->dialog, '1' + (int)i, exporters[i]->name, exporters[i]->summary, i);
}
