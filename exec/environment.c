#include "exec/environment.h"

#include "conf/text.h"

bool program_is_shell(const char *program)
{
    static const char *const shells[] = {"sh",   "bash", "dash", "ash",  "zsh",     "ksh",
                                         "mksh", "fish", "csh",  "tcsh", "busybox", NULL};

    return program && g_strv_contains(shells, program + (*program == '-'));
}

/* Its own program, and what systemd gave to it alone. */
static const char *const of_the_process[] = {"_=",
                                             "JOURNAL_STREAM=",
                                             "LISTEN_FDNAMES=",
                                             "LISTEN_FDS=",
                                             "LISTEN_PID=",
                                             "NOTIFY_SOCKET=",
                                             "SYSTEMD_EXEC_PID=",
                                             "WATCHDOG_PID=",
                                             "WATCHDOG_USEC=",
                                             NULL};
/* If it is a job itself: what goes when its run ends. */
static const char *const of_its_run[] = {"_CONDOR_SCRATCH_DIR=",
                                         "_CONDOR_Assigned",
                                         "_CONDOR_JOB_AD=",
                                         "_CONDOR_JOB_IWD=",
                                         "_CONDOR_MACHINE_AD=",
                                         "_CONDOR_SLOT=",
                                         NULL};

char *environment_correct(GPtrArray *variables, const char *program)
{
    char **all = (char **)variables->pdata;
    bool is_shell = program_is_shell(program);
    bool is_job = g_environ_getenv(all, "JOBFS_JOB");
    bool has_scratch = is_job && g_environ_getenv(all, "_CONDOR_SCRATCH_DIR");
    const char *level = g_environ_getenv(all, "SHLVL");
    /* These count themselves only after their start. */
    bool counts_itself = g_strcmp0(program, "bash") == 0 || g_strcmp0(program, "zsh") == 0;

    for (guint i = variables->len - 1; i-- > 0;) {
        const char *variable = variables->pdata[i];

        if (text_has_any_prefix(variable, of_the_process) ||
            (is_job && text_has_any_prefix(variable, of_its_run)) ||
            (is_shell && g_str_has_prefix(variable, "OLDPWD=")) ||
            (has_scratch && g_str_has_prefix(variable, "TMPDIR=")) ||
            (counts_itself && g_str_has_prefix(variable, "SHLVL=")))
            g_ptr_array_remove_index(variables, i);
    }
    if (!counts_itself)
        return NULL;

    guint64 above = level ? g_ascii_strtoull(level, NULL, 10) : 0;
    char *made = g_strdup_printf("SHLVL=%" G_GUINT64_FORMAT, above + 1);
    g_ptr_array_insert(variables, (gint)variables->len - 1, made);
    return made;
}
