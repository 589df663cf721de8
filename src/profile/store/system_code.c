/* Tells the code of the system and of languages' runtimes from the user's. */
#include "profile/store/profile.h"

#include "base/text.h"
#include "profile/store/runtimes.h"

#include <ctype.h>
#include <strings.h>

static bool starts_with_any(const char *text, const char *const *starts)
{
    while (*starts && !text_starts_with(text, *starts))
        starts++;
    return *starts;
}

bool profile_module_is_system(const struct profile *profile, uint32_t id)
{
    /* Each goes past the end of its stem, or librt would take in librtmp. */
    static const char *const starts[] = {
        "libc.so",  "libc-2.",   "libc.musl",   "libpthread.", "libpthread-", "libm.so",
        "libm-2.",  "librt.so",  "librt-2.",    "libdl.so",    "libdl-2.",    "ld-linux",
        "ld-musl-", "ld-2.",     "libgcc_",     "libstdc++",   "libc++",      "libgomp.",
        "libgomp-", "libomp.",   "libomp-",     "libomp5",     "libomp140",   "[vdso]",
        "ntdll.",   "kernel32.", "kernelbase.", "ucrtbase.",   "msvcrt.",
    };
    const struct module *module = &profile->modules.items[id];
    if (profile->languages && runtimes_own_module(profile, module))
        return true;
    if (module->kind != MODULE_FILE)
        return module->kind != MODULE_ANONYMOUS && module->kind != MODULE_SOURCE;
    /* Windows spells some with capitals: KernelBase.dll. */
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (*starts[i] == tolower((unsigned char)*module->name) &&
            strncasecmp(module->name, starts[i], strlen(starts[i])) == 0)
            return true;
    return false;
}

bool profile_line_is_system(const struct profile *profile, struct source_line source)
{
    /* Scopes catch the runtimes that are linked into the program, with or without lines. */
    static const char *const scopes[] = {
        "std::",    "__gnu_cxx::", "__gthread", "<std::",   "runtime.", "syscall.", "sync.",
        "pthread_", "__pthread_",  "__lll_",    "__futex_", "__libc_",  NULL,
    };
    static const char *const rust_scopes[] = {"core::", "alloc::", "<core::", "<alloc::", NULL};
    static const char *const folders[] = {"/usr/include/", "/include/c++/", "/lib/gcc/",
                                          "/lib/clang/", "/rustc/"};
    const struct function *function = &profile->functions.items[source.function];
    enum code_role role =
        profile->languages ? runtimes_role(profile, source.function) : ROLE_NATIVE;
    if (profile_module_of(profile, source.function)->language == LANGUAGE_DOTNET)
        return text_starts_with(function->name, "System.") ||
               text_starts_with(function->name, "Interop.");
    if (role != ROLE_NATIVE &&
        profile_module_of(profile, source.function)->kind != MODULE_ANONYMOUS)
        return role != ROLE_LANGUAGE || profile_module_is_system(profile, function->module);
    const char *path = profile->files.items[source.file ? source.file : function->file];
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (strstr(path, folders[i]))
            return true;
    /* In C++, those are the user's to name. */
    bool may_be_rust = !*function->parameters && (!*path || text_ends_with(path, ".rs"));
    return text_ends_with(function->name, "@plt") || starts_with_any(function->name, scopes) ||
           (may_be_rust && starts_with_any(function->name, rust_scopes)) ||
           profile_module_is_system(profile, function->module);
}
