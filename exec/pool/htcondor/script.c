/* The script that HTCondor runs, and that becomes the job. A submit file could not carry every
 * argument and variable, and would show them to anyone who runs condor_q. */
#include "conf/text.h"
#include "exec/pool/htcondor/htcondor.h"
#include "exec/pool/shell.h"
#include "exec/transfer.h"

/* On a machine that does not share our files, only the job's own errors get the complaint. */
static const char giving_up[] =
    "give_up() {\n"
    "    printf 'jobfs: %s\\n' \"$2\" >&2\n"
    "    printf '%s %s' \"$1\" \"$2\" 2>/dev/null >\"$jobfs_complaint\"\n"
    "    exit " G_STRINGIFY(HTCONDOR_NOT_RUN_STATUS) "\n"
                                                     "}\n";

static const char opening[] =
    "cd \"$directory\" || give_up 14 \"cannot enter the directory $directory\"\n"
    "command exec <\"$input\" || give_up 8 \"cannot read the input file $input\"\n"
    "if [ -n \"$appends\" ]; then command exec >>\"$output\"; else command exec >\"$output\"; fi "
    "||\n"
    "    give_up 7 \"cannot write the output file $output\"\n"
    "if [ \"$errors\" -ef \"$output\" ]; then exec 2>&1\n"
    "elif [ -n \"$appends\" ]; then command exec 2>>\"$errors\"\n"
    "else command exec 2>\"$errors\"\n"
    "fi || give_up 7 \"cannot write the output file $errors\"\n";

static const char taking_the_copy[] =
    "if [ . -ef \"$_CONDOR_SCRATCH_DIR\" ] && [ -f \"./${program##*/}\" ] && ! stays; then\n"
    "    program=./${program##*/}\n"
    "    chmod u+rx \"$program\"\n"
    "fi\n";

static const char running[] =
    "case $program in */*) ;; *)\n"
    "    [ ! -f \"$program\" ] || [ ! -x \"$program\" ] || program=./$program ;;\n"
    "esac\n"
    "set -- \"$program\" \"$@\"\n"
    "take_environment\n"
    "case $1 in\n"
    "*/*) [ -f \"$1\" ] && [ -x \"$1\" ] ;;\n"
    "*) command -v -- \"$1\" >/dev/null ;;\n"
    "esac || give_up 6 \"cannot run $1: it is missing on its machine, or is not executable\"\n"
    "execute \"$@\"\n";

/* The submitter's own would describe another slot. */
bool htcondor_is_the_nodes(const EngineJob *job, const char *variable)
{
    static const char *const prefixes[] = {"_CONDOR_", "CUDA_VISIBLE_DEVICES=",
                                           "NVIDIA_VISIBLE_DEVICES=", "GPU_DEVICE_ORDINAL=", NULL};

    return text_has_any_prefix(variable, prefixes) ||
           (transfer_rules(job->ad).is_wanted && g_str_has_prefix(variable, "TMPDIR="));
}

static void append_opening(GString *out, const EngineJob *job)
{
    shell_append_paths(out, job);
    g_string_append(out, opening);
}

/* A compiled program that the machine has too runs where it is, beside its libraries. */
static void append_choice_of_program(GString *out, const EngineJob *job)
{
    TransferRules rules = transfer_rules(job->ad);
    bool may_stay = !rules.is_wanted || rules.leaves_binary;

    g_string_append_printf(out, "stays() { %s; }\n%s",
                           may_stay ? "head -c 4 \"$program\" 2>/dev/null | grep -q ELF" : "false",
                           taking_the_copy);
}

static void append_token(GString *out, const char *path)
{
    shell_append_word(out, "token=", path);
    g_string_append(out, "\n[ ! -f \"$_CONDOR_SCRATCH_DIR/${token##*/}\" ] || "
                         "token=$_CONDOR_SCRATCH_DIR/${token##*/}\n"
                         "export BEARER_TOKEN_FILE=\"$token\"\n");
}

char *htcondor_script(const EngineJob *job, const char *complaint)
{
    g_autofree char *travelling = htcondor_travelling_program(job);
    GString *out = g_string_new("#!/bin/sh\n");

    shell_append_word(out, "jobfs_complaint=", complaint);
    g_string_append(g_string_append_c(out, '\n'), giving_up);
    shell_append_command(out, job, false);
    shell_append_environment(out, job, htcondor_is_the_nodes);
    if (ad_string(job->ad, ATTR_ScitokensFile))
        append_token(out, ad_string(job->ad, ATTR_ScitokensFile));
    if (htcondor_hides_paths(job))
        append_opening(out, job);
    if (travelling || transfer_rules(job->ad).is_wanted)
        append_choice_of_program(out, job);
    return g_string_free(g_string_append(out, running), FALSE);
}
