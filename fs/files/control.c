#include "fs/files/control.h"

#include "conf/attributes.h"
#include "conf/concurrency.h"
#include "conf/refusal.h"
#include "fs/tree/node.h"
#include "sched/control.h"

static MachineSize size_of(const Call *call)
{
    return strcmp(call->node->name, ATTR_Cpus) == 0 ? SIZE_CPUS : SIZE_MEMORY;
}

static int show_size(const Call *call, GString *out, GError **error G_GNUC_UNUSED)
{
    g_string_append_printf(out, "%" G_GINT64_FORMAT "\n", machine_size(call->sched, size_of(call)));
    return 0;
}

static int store_size(const Call *call, const char *text, GError **error)
{
    return machine_write_size(call->sched, call->caller.user, size_of(call), text, error);
}

static const Entry sizes[] = {
    {ATTR_Cpus, MODE_WRITABLE, .show = show_size, .store = store_size},
    {ATTR_Memory, MODE_WRITABLE, .show = show_size, .store = store_size},
    {0},
};

const Directory machine_directory = {.rows = sizes};

static bool has_capacity(const Call *call)
{
    return concurrency_capacity(call->sched, call->node->name) >= 0;
}

static int show_capacity(const Call *call, GString *out, GError **error G_GNUC_UNUSED)
{
    if (has_capacity(call))
        g_string_append_printf(out, "%" G_GINT64_FORMAT "\n",
                               concurrency_capacity(call->sched, call->node->name));
    return 0;
}

static int store_capacity(const Call *call, const char *text, GError **error)
{
    return concurrency_write(call->sched, call->caller.user, call->node->name, text, error);
}

static int unlink_capacity(const Call *call, GError **error)
{
    return store_capacity(call, NULL, error);
}

static int find_capacity(const Call *call, const char *name, Node **node, GError **error)
{
    static const Entry entry = {NULL,
                                MODE_WRITABLE,
                                ENTRY_CUSTOM | ENTRY_EVICTABLE,
                                .present = has_capacity,
                                .show = show_capacity,
                                .store = store_capacity};

    if (!concurrency_is_name(name))
        return refuse_with_cure(error, ENOENT, "use up to 63 letters, digits, _ . and -",
                                "\"%.100s\" cannot be the name of a concurrency limit", name);
    *node = node_get(call->node, &entry, JOB_ID_NONE, name);
    return 0;
}

static void list_capacities(const Call *call, GPtrArray *names)
{
    g_ptr_array_extend_and_steal(names, concurrency_names(call->sched));
}

const Directory concurrency_directory = {
    .find = find_capacity, .list = list_capacities, .unlink = unlink_capacity};

int limits_show(const Call *call, GString *out, GError **error G_GNUC_UNUSED)
{
    limits_print(call->sched, out);
    return 0;
}
