/* The shell text that a node runs. Every word of a user's goes through shell_append_word(). */
#include "exec/container.h"
#include "exec/pool/shell.h"
#include "exec/pool/slurm/slurm.h"
#include "exec/transfer.h"

__asm__(".pushsection .rodata\n"
        ".global slurm_wrapper\n"
        "slurm_wrapper:\n"
        ".incbin \"exec/pool/slurm/wrapper.sh\"\n"
        ".byte 0\n"
        ".popsection");

/* These describe the submitter's own allocation, if it has one; the job gets them from Slurm. */
bool slurm_is_the_nodes(const EngineJob *job, const char *variable)
{
    if (g_str_has_prefix(variable, "TMPDIR="))
        return transfer_rules(job->ad).is_wanted;
    return (g_str_has_prefix(variable, "SLURM") && !g_str_has_prefix(variable, "SLURM_CONF") &&
            !g_str_has_prefix(variable, "SLURM_ARRAY_")) ||
           g_str_has_prefix(variable, "CUDA_VISIBLE_DEVICES=");
}

char *slurm_job_file(const EngineJob *job)
{
    g_autofree char *image = container_image(job->ad);
    GString *out = g_string_new(NULL);

    shell_append_command(out, job, image != NULL);
    shell_append_paths(out, job);
    shell_append_word(out, "image_name=", image ? image : "");
    shell_append_word(out, "\nwarning_signal=", slurm_warning_signal(job->ad) ?: "");
    g_string_append_c(out, '\n');
    slurm_append_transfer(job, out);
    shell_append_environment(out, job, slurm_is_the_nodes);
    return g_string_free(out, FALSE);
}
