/* What src/ and ui/ need of the operating system, with one implementation for each. Paths and text
 * are UTF-8. Any thread, unless stated. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/strings.h"

/* Called first in main(). Makes the C library read text as UTF-8, whatever the user's locale.
 * On Windows it buffers stderr too: flush what must be seen before the program ends. */
void os_init(void);
/* Whether the user's own locale is UTF-8, and so whether the terminal can show more than ASCII. */
bool os_locale_is_utf8(void);
/* Terminal columns; negative for a character that cannot be printed. */
int os_character_width(uint32_t character);

uint64_t os_monotonic_ns(void);
uint64_t os_unix_time_ns(void);
uint64_t os_thread_cpu_ns(void);
void os_sleep_ns(uint64_t ns);

uint32_t os_cpu_count(void);

bool os_is_terminal(FILE *stream);
/* Whether a write to the stream has just failed because nobody reads it any more. */
bool os_is_closed_pipe(FILE *stream);
/* 0 when the stream is not a terminal. */
int os_terminal_columns(FILE *stream);

/* From here on Ctrl-C, a hang-up and a request to terminate are noted instead of ending the
 * program, and a closed pipe only fails the write. Main thread. */
void os_catch_stop_requests(void);
unsigned os_stop_request_count(void);
/* How long to wait on a queue and still notice one soon. It is long where a signal ends the wait.
 */
extern const uint32_t os_signal_wait_ms;
/* SIGUSR1, where there is one, is noted as those are. */
void os_catch_snapshot_requests(void);
unsigned os_snapshot_request_count(void);
/* For a child of ours that is ending: its status as a shell gives it, or 0 if that is not known. */
int os_reap(uint32_t pid);
/* Keeps signals meant for the program away from the calling thread and those that it starts. */
void os_block_signals(void);
/* The same only for the threads that `call` starts. */
void os_call_without_signals(void (*call)(void *context), void *context);

extern const char os_path_separator;
extern const char os_default_editor[];

struct os_file_status {
    uint64_t size;
    uint64_t modified_unix_ns;
    bool is_regular;
    bool is_folder;
    bool is_fifo;
};

/* These leave the reason for a failure in errno. */
bool os_file_status(const char *path, struct os_file_status *status);
FILE *os_open_file(const char *path, const char *mode);
/* To write and read back, for the user alone. Fails with EEXIST if the name is taken. */
FILE *os_create_private_file(const char *path);
/* It replaces `to`, and either may be open. */
bool os_rename_file(const char *from, const char *to);
bool os_remove_file(const char *path);
/* Makes the folders on the way to the file, for the user alone. A failure shows when it is opened.
 */
void os_make_folders(const char *path);
bool os_list_folder(const char *path, struct strings *names);

/* These return a string that the caller frees, or NULL. */
char *os_host_name(void);
char *os_program_path(void);
char *os_current_folder(void);
char *os_temporary_folder(void);
/* Where the file `name` belongs, of those that we keep between runs. Its folder is created. */
char *os_settings_path(const char *name);
