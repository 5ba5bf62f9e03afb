#include "exec/allocation.h"

#include <stdlib.h>
#include <unistd.h>

#include "conf/attributes.h"
#include "exec/keeper/system.h"

#define MACHINE_AD "_CONDOR_MACHINE_AD"
#define GPUS_MAX 256

static gint64 number_in(const char *text)
{
    return text ? CLAMP(g_ascii_strtoll(text, NULL, 10), 0, G_MAXINT32) : 0;
}

static gint64 variable(const char *name)
{
    return number_in(getenv(name));
}

/* The one that marks the allocation's processes. On a login node, salloc sets only the job's id. */
static const char *marking_variable(void)
{
    if (getenv(MACHINE_AD))
        return MACHINE_AD;
    return getenv("SLURM_JOB_ID") && getenv("SLURM_CPUS_ON_NODE") ? "SLURM_JOB_ID" : NULL;
}

static gint64 attribute_in(const char *ad, const char *name)
{
    g_autofree char *start = g_strdup_printf("\n%s = ", name);
    const char *line = strstr(ad, start);

    return number_in(line ? line + strlen(start) : NULL);
}

/* A slot of HTCondor may itself lie in a job of Slurm, and is then the smaller. */
Allocation allocation_find(void)
{
    gint64 cpus = variable("SLURM_CPUS_ON_NODE");
    g_autofree char *text = NULL;

    if (getenv(MACHINE_AD) && g_file_get_contents(getenv(MACHINE_AD), &text, NULL, NULL)) {
        g_autofree char *ad = g_strconcat("\n", text, NULL);
        return (Allocation){true, attribute_in(ad, ATTR_Cpus), attribute_in(ad, ATTR_Memory),
                            MIN(attribute_in(ad, ATTR_GPUs), GPUS_MAX)};
    }
    if (!getenv("SLURM_JOB_ID") || cpus == 0)
        return (Allocation){0};

    gint64 gpus = MIN(variable("SLURM_GPUS_ON_NODE"), GPUS_MAX);
    gint64 memory_mib = variable("SLURM_MEM_PER_NODE")
                            ?: variable("SLURM_MEM_PER_CPU") * cpus
                               ?: variable("SLURM_MEM_PER_GPU") * gpus;
    return (Allocation){true, cpus, memory_mib, gpus};
}

static bool was_started_with(pid_t pid, const char *entry)
{
    g_autofree char *entries = NULL;
    gsize length = 0;

    g_file_get_contents(proc_path(pid, "environ").text, &entries, &length, NULL);
    for (gsize at = 0; at < length; at += strlen(entries + at) + 1)
        if (strcmp(entries + at, entry) == 0)
            return true;
    return false;
}

AllocationLeader allocation_leader(void)
{
    const char *name = marking_variable();
    g_autofree char *entry = name ? g_strconcat(name, "=", getenv(name), NULL) : NULL;
    AllocationLeader leader = {0};
    ProcStat stat;

    for (pid_t pid = getppid(); entry && was_started_with(pid, entry) && proc_stat(pid, &stat);
         pid = stat.parent)
        leader = (AllocationLeader){pid, stat.started_us};
    return leader;
}

bool allocation_has_ended(AllocationLeader leader)
{
    ProcStat stat;

    /* A shortage of descriptors must not pass for its end. */
    if (!proc_stat(leader.pid, &stat))
        return kill(leader.pid, 0) < 0 && errno == ESRCH;
    return stat.is_zombie || stat.started_us != leader.started_us;
}
