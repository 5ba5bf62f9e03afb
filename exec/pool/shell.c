#include "exec/pool/shell.h"

void shell_append_word(GString *out, const char *before, const char *word)
{
    g_autofree char *quoted = g_shell_quote(word);

    g_string_append(g_string_append(out, before), quoted);
}

void shell_append_command(GString *out, const EngineJob *job)
{
    g_string_append_printf(out, "umask %03o", job->umask);
    shell_append_word(out, "\nprogram=", job->argv[0]);
    g_string_append(out, "\nset --");
    for (const char *const *word = job->argv + 1; *word; word++)
        shell_append_word(out, " ", *word);
    g_string_append_c(out, '\n');
}

static bool has_shell_name(const char *variable)
{
    gsize length = strspn(variable, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_");

    return length > 0 && variable[length] == '=' && !g_ascii_isdigit(*variable);
}

/* A command line can be read by anyone, so only names that a shell cannot export, such as those of
 * bash's functions, go through env. `command` keeps a read-only name from ending the shell. */
void shell_append_environment(GString *out, const EngineJob *job,
                              bool (*is_the_nodes)(const EngineJob *job, const char *variable))
{
    g_autoptr(GString) odd = g_string_new(NULL);

    g_string_append(out, "take_environment() {\n    :");
    for (const char *const *variable = job->environment; *variable; variable++) {
        if (is_the_nodes(job, *variable))
            continue;
        if (has_shell_name(*variable)) {
            shell_append_word(out, "\n    command export ", *variable);
            g_string_append(out, " 2>/dev/null");
        } else if (strchr(*variable, '=') > *variable && !strchr(job->argv[0], '=')) {
            shell_append_word(odd, odd->len ? " " : " /usr/bin/env -- ", *variable);
        }
    }
    g_string_append_printf(out, "\n}\nexecute() { exec%s \"$@\"; }\n", odd->str);
}
