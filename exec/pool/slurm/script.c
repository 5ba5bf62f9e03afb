/* The shell text that a node runs. Every word of a user's goes through slurm_append_word(). */
#include "exec/pool/slurm/slurm.h"

__asm__(".pushsection .rodata\n"
        ".global slurm_wrapper\n"
        "slurm_wrapper:\n"
        ".incbin \"exec/pool/slurm/wrapper.sh\"\n"
        ".byte 0\n"
        ".popsection");

void slurm_append_word(GString *out, const char *before, const char *word)
{
    g_autofree char *quoted = g_shell_quote(word);

    g_string_append(g_string_append(out, before), quoted);
}

/* These describe the submitter's own allocation, if it has one; the job gets them from Slurm. */
static bool is_set_by_slurm(const char *variable)
{
    return (g_str_has_prefix(variable, "SLURM") && !g_str_has_prefix(variable, "SLURM_CONF")) ||
           g_str_has_prefix(variable, "CUDA_VISIBLE_DEVICES=");
}

static bool has_shell_name(const char *variable)
{
    gsize length = strspn(variable, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_");

    return length > 0 && variable[length] == '=' && !g_ascii_isdigit(*variable);
}

/* A command line can be read by anyone, so only names that a shell cannot export, such as those of
 * bash's functions, go through env. `command` keeps a read-only name from ending the shell. */
static void append_environment(const EngineJob *job, bool has_scratch, GString *out)
{
    g_autoptr(GString) odd = g_string_new(NULL);

    g_string_append(out, "take_environment() {\n    :");
    for (const char *const *variable = job->environment; *variable; variable++) {
        if (is_set_by_slurm(*variable) || (has_scratch && g_str_has_prefix(*variable, "TMPDIR=")))
            continue;
        if (has_shell_name(*variable)) {
            slurm_append_word(out, "\n    command export ", *variable);
            g_string_append(out, " 2>/dev/null");
        } else if (strchr(*variable, '=') > *variable && !strchr(job->argv[0], '=')) {
            slurm_append_word(odd, odd->len ? " " : " /usr/bin/env -- ", *variable);
        }
    }
    g_string_append_printf(out, "\n}\nexecute() { exec%s \"$@\"; }\n", odd->str);
}

static char *container_image(const Ad *ad)
{
    const char *image = ad_string(ad, "ContainerImage");

    if (!image && ad_string(ad, "DockerImage"))
        return g_strconcat("docker://", ad_string(ad, "DockerImage"), NULL);
    image = image ? image : ad_string(ad, "SingularityImage");
    return g_strdup(image ? image : "");
}

char *slurm_job_file(const EngineJob *job)
{
    g_autofree char *image = container_image(job->ad);
    GString *out = g_string_new(NULL);

    g_string_printf(out, "umask %03o", job->umask);
    slurm_append_word(out, "\ndirectory=", job->directory);
    slurm_append_word(out, "\ninput=", job->in ? job->in : "/dev/null");
    slurm_append_word(out, "\noutput=", job->out);
    slurm_append_word(out, "\nerrors=", job->err);
    slurm_append_word(out, "\nimage_name=", image);
    slurm_append_word(out, "\nprogram=", job->argv[0]);
    g_string_append(out, "\nset --");
    for (const char *const *word = job->argv + 1; *word; word++)
        slurm_append_word(out, " ", *word);
    g_string_append_c(out, '\n');
    append_environment(job, slurm_append_transfer(job, out), out);
    return g_string_free(out, FALSE);
}
