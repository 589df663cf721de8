#include "base/os.h"

#include "base/os_threads.h"
#include "base/units.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <langinfo.h>
#include <locale.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#include <wchar.h>

const char os_path_separator = '/';
const char os_default_editor[] = "vi";

static atomic_uint stop_requests;

void os_init(void)
{
    /* A standard stream that is closed must not become the result file. */
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDWR | O_CLOEXEC);
    if (!setlocale(LC_CTYPE, "C.UTF-8"))
        setlocale(LC_CTYPE, "");
}

/* A static program on a bare machine finds no locale to load, and curses can then write only ASCII.
 */
static bool library_knows_utf8(void)
{
    return strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
}

/* By name, since ssh forwards a locale that the server often does not have. */
bool os_locale_is_utf8(void)
{
    static const char *const variables[] = {"LC_ALL", "LC_CTYPE", "LANG"};
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *name = getenv(variables[i]);
        if (name && *name)
            return library_knows_utf8() && (strcasestr(name, "utf-8") || strcasestr(name, "utf8"));
    }
    return false;
}

int os_character_width(uint32_t character)
{
    if (library_knows_utf8())
        return wcwidth((wchar_t)character);
    return character >= 0xa0 ? 1 : -1;
}

static uint64_t to_ns(struct timespec time)
{
    return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_nsec;
}

static uint64_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return to_ns(now);
}

uint64_t os_monotonic_ns(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

uint64_t os_unix_time_ns(void)
{
    return read_clock(CLOCK_REALTIME);
}

uint64_t os_thread_cpu_ns(void)
{
    return read_clock(CLOCK_THREAD_CPUTIME_ID);
}

void os_sleep_ns(uint64_t ns)
{
    nanosleep(&(struct timespec){(time_t)(ns / NS_PER_S), (long)(ns % NS_PER_S)}, NULL);
}

uint32_t os_cpu_count(void)
{
    return (uint32_t)sysconf(_SC_NPROCESSORS_ONLN);
}

void os_join_thread(pthread_t thread, uint32_t patience_s)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += patience_s;
    if (pthread_timedjoin_np(thread, NULL, &deadline) != 0)
        pthread_detach(thread);
}

bool os_is_terminal(FILE *stream)
{
    return isatty(fileno(stream));
}

bool os_is_closed_pipe(FILE *stream)
{
    (void)stream;
    return errno == EPIPE;
}

int os_terminal_columns(FILE *stream)
{
    struct winsize size;
    return ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

static void note_stop_request(int signal_number)
{
    stop_requests += signal_number != SIGPIPE;
}

void os_catch_stop_requests(void)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        struct sigaction before;
        sigaction(signals[i], NULL, &before);
        /* nohup must keep its meaning. A script's `kill -INT` must work although the shell starts
         * background jobs with that signal ignored. */
        if (signals[i] == SIGINT || before.sa_handler != SIG_IGN)
            sigaction(signals[i],
                      &(struct sigaction){.sa_handler = note_stop_request, .sa_flags = SA_RESTART},
                      NULL);
    }
}

const uint32_t os_signal_wait_ms = 1500;

unsigned os_stop_request_count(void)
{
    return stop_requests;
}

static volatile sig_atomic_t snapshot_requests;

static void note_snapshot_request(int signal_number)
{
    (void)signal_number;
    snapshot_requests++;
}

void os_catch_snapshot_requests(void)
{
    sigaction(SIGUSR1,
              &(struct sigaction){.sa_handler = note_snapshot_request, .sa_flags = SA_RESTART},
              NULL);
}

unsigned os_snapshot_request_count(void)
{
    return (unsigned)snapshot_requests;
}

int os_reap(uint32_t pid)
{
    int status = 0;
    for (int tries = 0; tries < 100 && waitpid((pid_t)pid, &status, WNOHANG) == 0; tries++)
        os_sleep_ns(10000000);
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

void os_call_without_signals(void (*call)(void *context), void *context)
{
    sigset_t signals;
    pthread_sigmask(SIG_SETMASK, NULL, &signals);
    os_block_signals();
    call(context);
    pthread_sigmask(SIG_SETMASK, &signals, NULL);
}

void os_block_signals(void)
{
    /* A fault must still reach the handlers that restore the terminal or survive a cut file. */
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
    sigset_t signals;
    sigfillset(&signals);
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        sigdelset(&signals, faults[i]);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
}

bool os_file_status(const char *path, struct os_file_status *status)
{
    struct stat info;
    if (stat(path, &info) != 0)
        return false;
    *status = (struct os_file_status){
        .size = (uint64_t)info.st_size,
        .modified_unix_ns = to_ns(info.st_mtim),
        .is_regular = S_ISREG(info.st_mode),
        .is_folder = S_ISDIR(info.st_mode),
        .is_fifo = S_ISFIFO(info.st_mode),
    };
    return true;
}

FILE *os_open_file(const char *path, const char *mode)
{
    char close_on_exec[8];
    snprintf(close_on_exec, sizeof close_on_exec, "%se", mode);
    return fopen(path, close_on_exec);
}

FILE *os_create_private_file(const char *path)
{
    int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return fd < 0 ? NULL : fdopen(fd, "w+b");
}

bool os_rename_file(const char *from, const char *to)
{
    return rename(from, to) == 0;
}

bool os_remove_file(const char *path)
{
    return remove(path) == 0;
}

void os_make_folders(const char *path)
{
    for (const char *slash = path; *slash && (slash = strchr(slash + 1, '/'));) {
        char *folder = memory_copy(path, (size_t)(slash - path));
        mkdir(folder, 0700);
        free(folder);
    }
}

bool os_list_folder(const char *path, struct strings *names)
{
    DIR *folder = opendir(path);
    if (!folder)
        return false;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            strings_add(names, entry->d_name);
    closedir(folder);
    return true;
}

char *os_host_name(void)
{
    char name[256] = "";
    gethostname(name, sizeof name - 1);
    return memory_copy_string(name);
}

char *os_program_path(void)
{
    return realpath("/proc/self/exe", NULL);
}

char *os_current_folder(void)
{
    return getcwd(NULL, 0);
}

char *os_temporary_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return memory_copy_string(folder && *folder ? folder : "/tmp");
}

char *os_settings_path(const char *name)
{
    const char *state = getenv("XDG_STATE_HOME");
    const char *home = getenv("HOME");
    char *path;
    if (state && *state)
        path = memory_format("%s/hotview/%s", state, name);
    else if (home && *home)
        path = memory_format("%s/.local/state/hotview/%s", home, name);
    else
        return NULL;
    os_make_folders(path);
    return path;
}
