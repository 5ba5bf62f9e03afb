/* Slurm's nodes as ads. */
#include "conf/attributes.h"
#include "exec/pool/slurm/slurm.h"

/* The first, since free text such as Reason comes last. Empty if there is none. */
static const char *field(char **words, const char *key)
{
    for (; *words; words++)
        if (g_str_has_prefix(*words, key) && (*words)[strlen(key)] == '=')
            return strcmp(*words + strlen(key), "=(null)") == 0 ? "" : *words + strlen(key) + 1;
    return "";
}

static gint64 number(char **words, const char *key)
{
    return CLAMP(g_ascii_strtoll(field(words, key), NULL, 10), 0, G_MAXINT32);
}

/* Of a list such as gpu:a100:2(S:0,1),gpu:1,mps:100. */
static gint64 count_gpus(const char *gres)
{
    g_auto(GStrv) entries = g_strsplit(gres, ",", -1);
    gint64 count = 0;

    for (char **entry = entries; *entry; entry++) {
        (*entry)[strcspn(*entry, "(")] = '\0';
        if (g_str_has_prefix(*entry, "gpu:"))
            count += CLAMP(g_ascii_strtoll(strrchr(*entry, ':') + 1, NULL, 10), 1, G_MAXINT16);
    }
    return count;
}

static bool takes_jobs(const char *state)
{
    static const char *const obstacles[] = {"DOWN",   "DRAIN",          "FAIL",  "MAINT", "UNKNOWN",
                                            "FUTURE", "NOT_RESPONDING", "INVAL", NULL};
    g_auto(GStrv) flags = g_strsplit(state, "+", -1);

    for (char **flag = flags; *flag; flag++)
        for (const char *const *obstacle = obstacles; *obstacle; obstacle++)
            if (g_str_has_prefix(*flag, *obstacle))
                return false;
    return true;
}

static void set_resources(Ad *ad, char **words)
{
    gint64 cpus = number(words, *field(words, "CPUEfctv") ? "CPUEfctv" : "CPUTot");
    gint64 memory_mib = number(words, "RealMemory") - number(words, "MemSpecLimit");
    gint64 free_cpus = MAX(cpus - number(words, "CPUAlloc"), 0);
    const char *state = field(words, "State");

    ad_set_int(ad, ATTR_TotalCpus, cpus);
    ad_set_int(ad, ATTR_Cpus, free_cpus);
    ad_set_int(ad, ATTR_TotalMemory, memory_mib);
    ad_set_int(ad, ATTR_Memory, MAX(memory_mib - number(words, "AllocMem"), 0));
    ad_set_int(ad, ATTR_TotalGPUs, count_gpus(field(words, "Gres")));
    ad_set_string(ad, ATTR_State,
                  !takes_jobs(state) ? "Drained"
                  : free_cpus        ? "Unclaimed"
                                     : "Claimed");
    ad_set_string(ad, ATTR_SlurmState, state);
}

static Ad *parse_node(char **words)
{
    Ad *ad = ad_new(NULL);
    const char *arch = field(words, "Arch");

    ad_set_string(ad, ATTR_Name, field(words, "NodeName"));
    ad_set_string(ad, ATTR_Machine, field(words, "NodeName"));
    /* As HTCondor spells them. A node that has never been up has no Arch. */
    if (*arch)
        ad_set_string(ad, ATTR_Arch, strcmp(arch, "x86_64") == 0 ? "X86_64" : arch);
    ad_set_string(ad, ATTR_OpSys, "LINUX");
    ad_set_string(ad, ATTR_Partitions, field(words, "Partitions"));
    ad_set_string(ad, ATTR_Features, field(words, "AvailableFeatures"));
    ad_set_string(ad, ATTR_MyType, "Machine");
    ad_set_string(ad, ATTR_SlotType, "Partitionable");
    ad_set_bool(ad, ATTR_HasFileTransfer, true);
    set_resources(ad, words);
    return ad;
}

void slurm_parse_nodes(const char *text, GPtrArray *ads)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);

    for (char **line = lines; *line; line++) {
        g_auto(GStrv) words = g_strsplit(g_strstrip(*line), " ", -1);
        if (g_str_has_prefix(*line, "NodeName=") && *field(words, "Partitions"))
            g_ptr_array_add(ads, parse_node(words));
    }
}
