/* The variables that tell a job its size, and those that HTCondor gives it. */
#include "exec/account.h"
#include "exec/transfer.h"
#include "sched/core/edit.h"
#include "sched/core/placement.h"
#include "sched/run/run.h"

static const char *const thread_counts[] = {"CUBACORES",
                                            "GOMAXPROCS",
                                            "JULIA_NUM_THREADS",
                                            "MKL_NUM_THREADS",
                                            "NUMEXPR_NUM_THREADS",
                                            "OMP_NUM_THREADS",
                                            "OMP_THREAD_LIMIT",
                                            "OPENBLAS_NUM_THREADS",
                                            "PYTHON_CPU_COUNT",
                                            "ROOT_MAX_THREADS",
                                            "TF_LOOP_PARALLEL_ITERATIONS",
                                            "TF_NUM_THREADS"};

static const char *home_of(const Owner *owner)
{
    const Account *account = account_of(owner->uid);

    return account && account->exists ? account->home : NULL;
}

void environment_note_home(const Owner *owner, Ad *common)
{
    if (home_of(owner))
        ad_set_string(common, NOTE_HOME, home_of(owner));
}

static void set(char ***added, const char *name, const char *value)
{
    if (value)
        *added = g_environ_setenv(*added, name, value, TRUE);
}

static void offer(const Job *job, char ***added, const char *name, const char *value)
{
    if (!g_environ_getenv(job_context(job)->environment, name))
        set(added, name, value);
}

/* A pool's machines do not have the tree. */
static void add_ads(const Job *job, char ***added)
{
    const char *tree = job_sched(job)->mount_path;
    g_autofree char *job_ad = g_build_filename(tree, "jobs", job_id_text(job->id).text, "ad", NULL);
    g_autofree char *slot_ad = g_build_filename(tree, "slots", job_slot(job), "ad", NULL);

    set(added, "_CONDOR_JOB_AD", job_ad);
    set(added, "_CONDOR_MACHINE_AD", job_slot(job) ? slot_ad : NULL);
    set(added, "_CONDOR_SLOT", job_slot(job));
}

/* A job that submits another hands on its own count, which nobody chose for that one. */
static void offer_thread_counts(const Job *job, char ***added, const char *cpus)
{
    char **own = job_context(job)->environment;
    const char *inherited = g_environ_getenv(own, "JOBFS_CPUS");
    bool is_described = job_flag(job, NOTE_DESCRIBED);

    if (is_described ? placement_is_htcondor(job) : !job_flag(job, NOTE_CPUS_GIVEN))
        return;
    for (gsize i = 0; i < G_N_ELEMENTS(thread_counts); i++) {
        const char *value = g_environ_getenv(own, thread_counts[i]);
        /* That one would overrule an OMP_NUM_THREADS of the user's. */
        if (!is_described && strcmp(thread_counts[i], "OMP_THREAD_LIMIT") == 0)
            continue;
        if (!value || g_strcmp0(value, inherited) == 0)
            set(added, thread_counts[i], cpus);
    }
}

char **environment_add_size(const Job *job, char **added)
{
    gint64 cpus = job->claim ? job_int(job, ATTR_CpusProvisioned) : 0;
    gint64 mib = job->claim ? job_limit_mib(job) : 0;
    char text[24];

    g_snprintf(text, sizeof text, "%" G_GINT64_FORMAT, mib ?: request_memory_mib(job, NULL));
    set(&added, "JOBFS_MEMORY_MIB", text);
    g_snprintf(text, sizeof text, "%" G_GINT64_FORMAT,
               cpus ?: MAX(job_number(job, ATTR_RequestCpus, NULL, 1), 1));
    set(&added, "JOBFS_CPUS", text);
    offer_thread_counts(job, &added, text);
    if (job_expr(job, ATTR_ArrayTask)) {
        g_snprintf(text, sizeof text, "%" G_GINT64_FORMAT, job_int(job, ATTR_ArrayTask));
        set(&added, "JOBFS_TASK", text);
    }
    return added;
}

char **environment_add_htcondors(const Job *job, char **added)
{
    if (!job_flag(job, NOTE_DESCRIBED) || placement_is_htcondor(job))
        return added;

    offer(job, &added, "HOME", home_of(job->owner) ?: ad_string(job->ad, NOTE_HOME));
    set(&added, "BATCH_SYSTEM", "HTCondor");
    set(&added, "_CONDOR_JOB_IWD", ad_string(job->ad, ATTR_Iwd));
    set(&added, "X509_USER_PROXY", ad_string(job->ad, ATTR_x509userproxy));
    set(&added, "BEARER_TOKEN_FILE", ad_string(job->ad, ATTR_ScitokensFile));
    if (!placement_of(job)->is_remote) {
        set(&added, "NVIDIA_VISIBLE_DEVICES", ad_string(job->ad, ATTR_AssignedGPUs));
        add_ads(job, &added);
    }
    return added;
}
