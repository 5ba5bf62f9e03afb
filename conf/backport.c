#include "conf/backport.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

void *memory_dup(const void *memory, size_t size)
{
    return memory && size ? memcpy(g_malloc(size), memory, size) : NULL;
}

void string_replace(GString *text, const char *old, const char *replacement)
{
    g_return_if_fail(*old);
    if (!strstr(text->str, old))
        return;

    g_autoptr(GString) before = g_string_new_len(text->str, (gssize)text->len);
    const char *rest = before->str;
    g_string_truncate(text, 0);
    for (const char *found; (found = strstr(rest, old)); rest = found + strlen(old))
        g_string_append(g_string_append_len(text, rest, found - rest), replacement);
    g_string_append_len(text, rest, before->str + before->len - rest);
}

GPtrArray *strv_new(void)
{
    return g_ptr_array_new_with_free_func(g_free);
}

void strv_add(GPtrArray *list, const char *word)
{
    g_ptr_array_add(list, g_strdup(word));
}

void strv_add_all(GPtrArray *list, const char *const *words)
{
    while (*words)
        strv_add(list, *words++);
}

char **strv_end(GPtrArray *list)
{
    g_ptr_array_add(list, NULL);
    return (char **)g_ptr_array_steal(list, NULL);
}

void close_from(int first)
{
    /* Linux has it from 5.9. */
    if (syscall(__NR_close_range, first, ~0U, 0) == 0)
        return;

    /* Not opendir(), which allocates, nor a loop up to the limit, which may be a billion. */
    int folder = open("/proc/self/fd", O_RDONLY | O_DIRECTORY);
    _Alignas(struct dirent64) char entries[1024];
    for (long size; (size = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0;) {
        for (const struct dirent64 *entry = (void *)entries; (char *)entry < entries + size;
             entry = (void *)((char *)entry + entry->d_reclen)) {
            int fd = (int)strtol(entry->d_name, NULL, 10);
            if (fd >= first && fd != folder)
                close(fd);
        }
    }
    close(folder);
}

const char *signal_abbreviation(int signal)
{
#define NAME(name) [SIG##name] = #name
    static const char *const names[NSIG] = {
        NAME(HUP),  NAME(INT),    NAME(QUIT), NAME(ILL),  NAME(TRAP), NAME(ABRT),   NAME(BUS),
        NAME(FPE),  NAME(KILL),   NAME(USR1), NAME(SEGV), NAME(USR2), NAME(PIPE),   NAME(ALRM),
        NAME(TERM), NAME(STKFLT), NAME(CHLD), NAME(CONT), NAME(STOP), NAME(TSTP),   NAME(TTIN),
        NAME(TTOU), NAME(URG),    NAME(XCPU), NAME(XFSZ), NAME(PROF), NAME(VTALRM), NAME(WINCH),
        NAME(POLL), NAME(PWR),    NAME(SYS),
    };

    return signal > 0 && signal < NSIG ? names[signal] : NULL;
}
