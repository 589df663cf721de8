#include "cli/generate/generate.h"

const char manual_description[] =
    "hotview samples running programs, and shows in the terminal where their time goes. It needs "
    "no flags, root or frame pointers. It uses the processor's counters where it can, and "
    "otherwise a timer or ptrace; hotview doctor says which, and how to get the others.\n\n"
    "Without a target it opens the configure pane. With one it goes straight to the live view, "
    "where ? lists the keys. Without a terminal it acts as hotview record. Every run is saved, "
    "and hotview FILE.hv opens one. The -- may be left out before a command that has a slash.";

const struct explained manual_statuses[] = {
    {"1", "A command that does not collect has failed."},
    {"2", "The command line is wrong."},
    {"3", "diff --fail-over has found a regression."},
    {"125", "hotview could not collect, or collection broke off."},
    {"126, 127", "The program to launch cannot be run, or is not found."},
    {"other", "record exits with a launched program's status: 128 plus the signal if it was "
              "killed, and 0 if hotview ended it."},
    {0},
};

const struct explained manual_variables[] = {
    {"NO_COLOR", "Draw without colours."},
    {"LC_ALL, LC_CTYPE, LANG", "Outside a UTF-8 locale the screen is drawn in ASCII."},
    {"EDITOR, VISUAL", "What e opens in the source view."},
    {"XDG_CACHE_HOME, XDG_STATE_HOME", "Take the place of ~/.cache and ~/.local/state."},
    {"DEBUGINFOD_URLS", "The servers that --debuginfod asks."},
    {0},
};

const struct explained manual_files[] = {
    {"hotview-001.hv, hotview-002.hv, ...",
     "Results, in the current folder, or in $TMPDIR where that may not be written to. One that -o "
     "replaces is kept as FILE.old."},
    {"~/.local/state/hotview/", "What the configure pane remembers."},
    {"~/.cache/hotview/", "What is kept to make later runs quicker and, on a server, the copy of "
                          "hotview that --host sent. It may be removed between runs."},
    {0},
};
