#include "exec/pool/shell.h"

#include "conf/jobad.h"

void shell_append_word(GString *out, const char *before, const char *word)
{
    g_autofree char *quoted = g_shell_quote(word);

    g_string_append(g_string_append(out, before), quoted);
}

static const char bash_on_node[] =
    "if [ -x /bin/bash ]; then program=/bin/bash; set -- --norc \"$@\"; fi\n";
/* Only for containers, because sh drops exported functions. */
static const char bash_in_container[] =
    "set -- -c '[ ! -x /bin/bash ] || exec /bin/bash --norc -c \"$0\"; eval \"$0\"' \"$2\"\n";

void shell_append_command(GString *out, const EngineJob *job, bool is_contained)
{
    g_string_append_printf(out, "umask %03o", job->umask);
    shell_append_word(out, "\nprogram=", job->argv[0]);
    g_string_append(out, "\nset --");
    for (const char *const *word = job->argv + 1; *word; word++)
        shell_append_word(out, " ", *word);
    g_string_append_c(out, '\n');
    if (bash_line(job->ad, job->argv))
        g_string_append(out, is_contained ? bash_in_container : bash_on_node);
}

void shell_append_paths(GString *out, const EngineJob *job)
{
    shell_append_word(out, "directory=", job->directory);
    shell_append_word(out, "\ninput=", job->in ? job->in : "/dev/null");
    shell_append_word(out, "\noutput=", job->out);
    shell_append_word(out, "\nerrors=", job->err);
    g_string_append_printf(out, "\nappends=%s\n",
                           ad_bool(job->ad, ATTR_AppendOutput, false) ? "yes" : "");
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

    g_string_append(out, "take_environment() {\n    export PWD");
    for (const char *const *variable = job->environment; *variable; variable++) {
        if (is_the_nodes(job, *variable) || g_str_has_prefix(*variable, "PWD="))
            continue;
        if (has_shell_name(*variable)) {
            g_autofree char *name = g_strndup(*variable, strcspn(*variable, "="));
            g_string_append(out, "\n    ");
            if (jobad_inherits_host_variable(job->ad, name))
                g_string_append_printf(out, "[ -n \"$%s\" ] || ", name);
            shell_append_word(out, "command export ", *variable);
            g_string_append(out, " 2>/dev/null");
        } else if (strchr(*variable, '=') > *variable && !strchr(job->argv[0], '=')) {
            shell_append_word(odd, odd->len ? " " : " /usr/bin/env -- ", *variable);
        }
    }
    g_string_append_printf(out, "\n}\nexecute() { exec%s \"$@\"; }\n", odd->str);
}
