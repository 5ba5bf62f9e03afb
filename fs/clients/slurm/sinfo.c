/* sinfo */
#include <time.h>

#include "fs/clients/slurm/format.h"
#include "fs/clients/slurm/jobs.h"
#include "fs/clients/slurm/node.h"

#define N G_GINT64_FORMAT

static const Option table[] = {
    {"all", 'a', 0, NULL},
    {"dead", 'd', 0, NULL},
    {"exact", 'e', 0, NULL},
    {"format", 'o', OPTION_VALUE, "FORMAT"},
    {"Format", 'O', OPTION_VALUE, NULL},
    {"list-reasons", 'R', 0, NULL},
    {"long", 'l', 0, NULL},
    {"noconvert", 0, 0, NULL},
    {"Node", 'N', 0, NULL},
    {"nodes", 'n', OPTION_VALUE, NULL},
    {"noheader", 'h', 0, NULL},
    {"partition", 'p', OPTION_VALUE, "PARTITION"},
    {"reservation", 'T', 0, NULL},
    {"responding", 'r', 0, NULL},
    {"sort", 'S', OPTION_VALUE, NULL},
    {"states", 't', OPTION_VALUE, NULL},
    {"summarize", 's', 0, NULL},
    SLURM_HELP_OPTIONS(0),
    {0},
};

/* A column's field is its letter. One that never changes has its value as `absent`. */
static const Column columns[] = {
    {'a', "available", "AVAIL", 0, "up"},
    {'A', "nodeai", "NODES(A/I)", 'A', ""},
    {'b', "features_act", "ACTIVE_FEATURES", 0, "(null)"},
    {'B', "maxcpuspernode", "MAX_CPUS_PER_NODE", 0, "UNLIMITED"},
    {'c', "cpus", "CPUS", 'c', ""},
    {'C', "cpusstate", "CPUS(A/I/O/T)", 'C', ""},
    {'d', "disk", "TMP_DISK", 0, "0"},
    {'D', "nodes", "NODES", 0, "1"},
    {'e', "freemem", "FREE_MEM", 'e', ""},
    {'E', "reason", "REASON", 0, "none"},
    {'f', "features", "AVAIL_FEATURES", 0, "(null)"},
    {'F', "nodeaiot", "NODES(A/I/O/T)", 'F', ""},
    {'g', "groups", "GROUPS", 0, "all"},
    {'G', "gres", "GRES", 'G', ""},
    {'h', "oversubscribe", "OVERSUBSCRIBE", 0, "NO"},
    {'H', "timestamp", "TIMESTAMP", 0, "Unknown"},
    {'l', "time", "TIMELIMIT", 0, "infinite"},
    {'L', "defaulttime", "DEFAULTTIME", 0, "n/a"},
    {'m', "memory", "MEMORY", 'm', ""},
    {'M', "preemptmode", "PREEMPT_MODE", 0, "OFF"},
    {'n', "nodehost", "HOSTNAMES", 'N', ""},
    {'N', "nodelist", "NODELIST", 'N', ""},
    {'o', "nodeaddr", "NODE_ADDR", 'N', ""},
    {'O', "cpusload", "CPU_LOAD", 'O', "N/A"},
    {'p', "prioritytier", "PRIO_TIER", 0, "1"},
    {'P', "partition", "PARTITION", 'P', ""},
    {'r', "root", "ROOT", 0, "no"},
    {'R', "partitionname", "PARTITION", 'R', ""},
    {'s', "size", "JOB_SIZE", 0, "1-infinite"},
    {'t', "statecompact", "STATE", 't', ""},
    {'T', "statelong", "STATE", 'T', ""},
    {'u', "user", "USER", 0, "Unknown"},
    {'v', "version", "VERSION", 0, SLURM_VERSION},
    {'V', "cluster", "CLUSTER", 0, "N/A"},
    {'w', "weight", "WEIGHT", 0, "1"},
    {'X', "sockets", "SOCKETS", 'c', ""},
    {'Y', "cores", "CORES", 0, "1"},
    {'z', "socketcorethread", "S:C:T", 'z', ""},
    {'Z', "threads", "THREADS", 0, "1"},
    {0, "allocmem", "ALLOCMEM", 'M', ""},
    {0, "gresused", "GRES_USED", 'U', "(null)"},
    {0, "statecomplete", "STATECOMPLETE", 'T', ""},
    {0},
};

static const char *short_state(const char *state)
{
    static const char *const names[][2] = {
        {"mixed", "mix"}, {"allocated", "alloc"}, {"draining", "drng"}, {"drained", "drain"}};

    for (guint i = 0; i < G_N_ELEMENTS(names); i++)
        if (strcmp(state, names[i][0]) == 0)
            return names[i][1];
    return state;
}

static char *cell_text(const void *row, int field)
{
    const SlurmNode *node = row;
    bool is_busy = node->cpus_claimed > 0;
    double load;

    switch (field) {
    case 'A':
    case 'F':
        return g_strdup_printf(field == 'A' ? "%d/%d" : "%d/%d/0/1", is_busy, !is_busy);
    case 'c':
    case 'z':
        return g_strdup_printf(field == 'c' ? "%" N : "%" N ":1:1", node->cpus);
    case 'C':
        return g_strdup_printf("%" N "/%" N "/0/%" N, node->cpus_claimed,
                               node->cpus - node->cpus_claimed, node->cpus);
    case 'e':
        return g_strdup_printf("%" N, node->memory_mib - node->memory_claimed_mib);
    case 'm':
    case 'M':
        return g_strdup_printf("%" N, field == 'm' ? node->memory_mib : node->memory_claimed_mib);
    case 'G':
    case 'N':
        return g_strdup(field == 'G' ? node->gres : node->name);
    case 'O':
        return getloadavg(&load, 1) == 1 ? g_strdup_printf("%.2f", load) : NULL;
    case 'U':
        return node->gpus ? g_strdup_printf("gpu:%" N, node->gpus_claimed) : NULL;
    case 'P':
    case 'R':
        return g_strconcat(
            node->partition,
            field == 'P' && strcmp(node->partition, SLURM_DEFAULT_PARTITION) == 0 ? "*" : "", NULL);
    case 't':
    case 'T':
        return g_strdup(field == 't' ? short_state(node->state) : node->state);
    default:
        return NULL;
    }
}

static char *usual_format(const Options *options, const SlurmNode *node)
{
    int name = (int)MAX(strlen(node->name), strlen("NODELIST"));
    int partition = (int)MAX(strlen(option_get(options, "partition") ?: ""), strlen("PARTITION"));

    if (option_get(options, "list-reasons"))
        return g_strdup("%20E %9u %19H %N");
    if (option_get(options, "summarize"))
        return g_strdup_printf("%%%dP %%.5a %%.10l %%.16F %%N", partition);
    if (option_get(options, "Node"))
        return g_strdup_printf(
            "%%%dN %%.6D %%.%dP %s", name + 1, partition,
            option_get(options, "long") ? "%.11T %4c %.8z %.6m %.8d %.6w %.8f %20E" : "%6t");
    return g_strdup_printf("%%%dP %%.5a %%.10l %s %%N", partition,
                           option_get(options, "long") ? "%.10s %.4r %.8h %.10g %.6D %.11T"
                                                       : "%.6D %.6t");
}

static int sinfo(char **argv, GError **error)
{
    g_auto(Options) options = options_new(table);
    g_auto(SlurmNode) node = {0};
    g_autoptr(GArray) cells = NULL;
    g_autofree char *tree = NULL;
    int result =
        slurm_start(&options, argv, "", &tree, error) ?: slurm_node_read(tree, &node, error);

    if (result != 0)
        return result;
    if (option_get(&options, "reservation")) {
        puts("No reservations in the system");
        return 0;
    }

    g_autofree char *usual = usual_format(&options, &node);
    g_autofree char *states = g_ascii_strdown(option_get(&options, "states") ?: "", -1);
    g_auto(GStrv) partitions =
        g_strsplit(option_get(&options, "partition") ?: node.partition, ",", -1);
    result =
        option_get(&options, "Format")
            ? format_parse_names(columns, option_get(&options, "Format"), &cells, error)
            : format_parse_letters(columns, option_get(&options, "format") ?: usual, &cells, error);
    if (result < 0)
        return result;
    if (!option_get(&options, "noheader") && option_get(&options, "long"))
        fputs(ctime(&(time_t){time(NULL)}), stdout);
    if (!option_get(&options, "noheader"))
        format_print(cells, cell_text, NULL);
    if (!option_admits(&options, "nodes", node.name) || option_get(&options, "dead") ||
        (option_get(&options, "list-reasons") && !g_str_has_prefix(node.state, "drain")) ||
        (*states && !strstr(states, short_state(node.state)) && !strstr(states, node.state)))
        return 0;
    for (char **partition = partitions; *partition; partition++) {
        node.partition = *partition;
        format_print(cells, cell_text, &node);
    }
    return 0;
}

SLURM_TOOL(sinfo)
