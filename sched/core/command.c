/* A job's Cmd and Arguments, as a shell would take them. job.h has the ways to ask. */

#include "conf/arguments.h"
#include "conf/text.h"
#include "sched/core/edit.h"

#define SHELL "/bin/sh"

char *command_interpreter(const char *script)
{
    static const char *const known[] = {"sh",  "bash",   "dash",    "ksh",
                                        "zsh", "python", "python3", NULL};

    if (!g_str_has_prefix(script, "#!"))
        return g_strdup(SHELL);

    g_autofree char *line = g_strndup(script + 2, strcspn(script + 2, "\n"));
    char *program = g_strstrip(line);
    if (g_str_has_prefix(program, "/usr/bin/env "))
        program = g_strchug(program + strlen("/usr/bin/env "));

    g_autofree char *name = g_path_get_basename(program);
    return g_strv_contains(known, name) ? g_strdup(program) : NULL;
}

char *command_of_ad(const Ad *ad)
{
    const char *program = ad_string(ad, ATTR_Cmd);
    const char *arguments = ad_string(ad, ATTR_Arguments);
    g_auto(GStrv) words = NULL;

    if (!program || arguments_split(arguments ? arguments : "", &words, NULL) < 0)
        return g_strdup("");
    if (g_strv_length(words) == 2 && strcmp(words[0], "-c") == 0) {
        g_autofree char *interpreter = command_interpreter(words[1]);
        if (g_strcmp0(interpreter, program) == 0)
            return g_strdup(words[1]);
    }

    GString *line = g_string_new(NULL);
    text_append_shell_word(line, program);
    for (char **word = words; *word; word++)
        text_append_shell_word(g_string_append_c(line, ' '), *word);
    return g_string_free(line, FALSE);
}

char *job_command(const Job *job)
{
    return command_of_ad(job->ad);
}
