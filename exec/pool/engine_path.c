#include "exec/pool/engine_path.h"

#include <stdlib.h>

#include "conf/backport.h"

static bool has_our_commands(const char *folder)
{
    g_autofree char *link = g_build_filename(folder, "sbatch", NULL);
    g_autofree char *program = realpath(link, NULL);

    return program && g_str_has_suffix(program, "/jobfs");
}

const char *engine_path(void)
{
    static char *path;

    if (path)
        return path;

    g_auto(GStrv) folders = g_strsplit(g_getenv("PATH") ?: "/bin:/usr/bin", ":", -1);
    g_autoptr(GPtrArray) others = strv_new();
    for (char **folder = folders; *folder; folder++)
        if (!has_our_commands(*folder))
            strv_add(others, *folder);

    g_auto(GStrv) kept = strv_end(others);
    return path = g_strjoinv(":", kept);
}

bool engine_path_has(const char *program)
{
    g_auto(GStrv) folders = g_strsplit(engine_path(), ":", -1);

    for (char **folder = folders; *folder; folder++) {
        g_autofree char *file = g_build_filename(*folder, program, NULL);
        if (g_file_test(file, G_FILE_TEST_IS_EXECUTABLE))
            return true;
    }
    return false;
}
