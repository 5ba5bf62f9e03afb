#include "fs/clients/slurm/node.h"

#include "fs/clients/slurm/jobs.h"

static int read_number(const char *tree, const char *key, gint64 *number, GError **error)
{
    g_autofree char *text = NULL;
    int result = client_read_status(tree, key, &text, error);

    *number = text ? g_ascii_strtoll(text, NULL, 10) : 0;
    return result;
}

int slurm_node_read(const char *tree, SlurmNode *node, GError **error)
{
    g_autoptr(GPtrArray) slots = ads_new();
    g_autofree char *machine = tree_machine(tree);
    int result = read_number(tree, "cpus", &node->cpus, error)
                     ?: read_number(tree, "cpus_claimed", &node->cpus_claimed, error)
                     ?: read_number(tree, "memory_mib", &node->memory_mib, error)
                     ?: read_number(tree, "memory_claimed_mib", &node->memory_claimed_mib, error)
                     ?: tree_slots(tree, slots, error);
    const Ad *slot = slots->len > 0 ? slots->pdata[0] : NULL;
    gint64 gpus = slot ? ad_int(slot, ATTR_TotalGPUs, 0) : 0;

    node->gpus = gpus;
    node->gpus_claimed = slot ? gpus - ad_int(slot, ATTR_GPUs, gpus) : 0;
    node->name = g_strndup(machine, strcspn(machine, "."));
    node->gres = gpus > 0 ? g_strdup_printf("gpu:%" G_GINT64_FORMAT, gpus) : g_strdup("(null)");
    node->partition = SLURM_DEFAULT_PARTITION;
    if (slot && g_strcmp0(ad_string(slot, ATTR_State), "Drained") == 0)
        node->state = node->cpus_claimed ? "draining" : "drained";
    else
        node->state = !node->cpus_claimed               ? "idle"
                      : node->cpus_claimed < node->cpus ? "mixed"
                                                        : "allocated";
    return result;
}

void slurm_node_clear(SlurmNode *node)
{
    g_free(node->name);
    g_free(node->gres);
}
