/* What the machine has, and how slots divide it. */
#include "conf/config/machine.h"

#include "conf/attributes.h"
#include "conf/refusal.h"

#define CPUS_MAX 65536
#define SLOTS_MAX 4096
#define RESOURCE_IDS_MAX 65536

static int check_attribute_name(const char *name, GError **error)
{
    static const char *const built_in[] = {
        ATTR_Cpus, ATTR_Memory,   ATTR_Disk,  ATTR_TotalCpus, ATTR_TotalMemory, ATTR_TotalDisk,
        ATTR_Name, ATTR_SlotType, ATTR_State, ATTR_Start,     ATTR_Rank,        ATTR_Preempt};

    if (strpbrk(name, "-*"))
        return refuse(error, EINVAL, "a name has only letters, digits and _");
    for (guint i = 0; i < G_N_ELEMENTS(built_in); i++)
        if (g_ascii_strcasecmp(name, built_in[i]) == 0)
            return refuse(error, EINVAL, "%s is built in, and cannot be set here", built_in[i]);
    return 0;
}

/* Takes over `expr`. */
static int set_once(Ad *ad, const char *name, Expr *expr, GError **error)
{
    bool was_set = ad_get(ad, name) != NULL;

    ad_set(ad, name, expr);
    return was_set ? refuse(error, EINVAL, "%s is set twice", name) : 0;
}

static int print_literal(const config_setting_t *setting, GString *out, GError **error)
{
    const config_setting_t *item;

    if (config_setting_is_array(setting) || config_setting_is_list(setting)) {
        g_string_append_c(out, '{');
        for (guint i = 0; (item = config_setting_get_elem(setting, i)); i++)
            if (print_literal(item, g_string_append(out, i ? "," : ""), error) < 0)
                return -EINVAL;
        g_string_append_c(out, '}');
        return 0;
    }

    g_autofree char *text = NULL;
    if (setting_text(setting, &text, error) < 0)
        return -EINVAL;
    if (config_setting_type(setting) == CONFIG_TYPE_STRING)
        value_print(&(Value){.type = VALUE_STRING, .string = text}, out);
    else
        g_string_append(out, text);
    return 0;
}

static int read_attribute(Reading *reading, const Key *key, void *field, GError **error)
{
    g_autoptr(GString) literal = g_string_new(NULL);
    Expr *expr = NULL;

    if (check_attribute_name(key->attribute, error) < 0 ||
        print_literal(reading->at, literal, error) < 0 ||
        expr_parse(literal->str, &expr, error) < 0)
        return -EINVAL;
    return set_once(*(Ad **)field, key->attribute, expr, error);
}

int config_read_string_attribute(Reading *reading, const Key *key, void *field, GError **error)
{
    if (config_setting_type(reading->at) != CONFIG_TYPE_STRING)
        return refuse(error, EINVAL, "must be a string");
    return read_attribute(reading, key, field, error);
}

int config_read_attributes(Reading *reading, const Key *key G_GNUC_UNUSED, void *field,
                           GError **error)
{
    return setting_each_member(reading, read_attribute, field, error);
}

static int read_slot_policy(Reading *reading, const Key *key, void *field, GError **error)
{
    g_autoptr(Expr) expr = NULL;

    if (setting_read_policy(reading, key, &expr, error) < 0)
        return -EINVAL;
    return set_once(*(Ad **)field, key->attribute, g_steal_pointer(&expr), error);
}

static const ResourceConfig *find_resource(const Config *config, const char *name)
{
    for (guint i = 0; i < config->resources->len; i++) {
        const ResourceConfig *resource = &g_array_index(config->resources, ResourceConfig, i);
        if (g_ascii_strcasecmp(resource->name, name) == 0)
            return resource;
    }
    return NULL;
}

static int read_resource_count(Reading *reading, gint64 *count, GError **error)
{
    return setting_read_count(reading, &(Key){.most = RESOURCE_IDS_MAX}, count, error);
}

static int read_resource_ids(Reading *reading, char ***ids, GError **error)
{
    gint64 count = 0;

    if (config_setting_is_aggregate(reading->at))
        return setting_read_words(reading, NULL, ids, error);
    if (read_resource_count(reading, &count, error) < 0)
        return -EINVAL;
    *ids = g_new0(char *, (gsize)count + 1);
    for (int i = 0; i < count; i++)
        (*ids)[i] = g_strdup_printf("%d", i);
    return 0;
}

static int check_id_count(const GArray *resources, GError **error)
{
    guint count = 0;

    for (guint i = 0; i < resources->len; i++)
        count += g_strv_length(g_array_index(resources, ResourceConfig, i).ids);
    if (count > RESOURCE_IDS_MAX)
        return refuse(error, EINVAL, "the resources may count at most %d in all", RESOURCE_IDS_MAX);
    return 0;
}

static int read_resource(Reading *reading, const Key *key, void *field, GError **error)
{
    g_auto(GStrv) ids = NULL;

    if (find_resource(reading->config, key->attribute))
        return refuse(error, EINVAL, "%s is set twice", key->attribute);
    if (check_attribute_name(key->attribute, error) < 0 ||
        read_resource_ids(reading, &ids, error) < 0)
        return -EINVAL;

    ResourceConfig resource = {g_strdup(key->attribute), g_steal_pointer(&ids),
                               !config_setting_is_aggregate(reading->at)};
    g_array_append_val(*(GArray **)field, resource);
    return check_id_count(*(GArray **)field, error);
}

static int read_resources(Reading *reading, const Key *key G_GNUC_UNUSED, void *field,
                          GError **error)
{
    return setting_each_member(reading, read_resource, field, error);
}

static int read_share(Reading *reading, const Key *key, void *field, GError **error)
{
    const ResourceConfig *resource = find_resource(reading->config, key->attribute);
    gint64 count = 0;

    if (read_resource_count(reading, &count, error) < 0)
        return -EINVAL;
    if (resource)
        return set_once(*(Ad **)field, resource->name, expr_new_int(count), error);
    if (count > 0)
        return refuse_with_cure(error, EINVAL, "declare it in machine.resources",
                                "the machine has no %s", key->attribute);
    return 0;
}

static int read_shares(Reading *reading, const Key *key G_GNUC_UNUSED, void *field, GError **error)
{
    return setting_each_member(reading, read_share, field, error);
}

static int read_slot_count(Reading *reading, const Key *key, void *field, GError **error)
{
    gint64 count = 0;
    int result = setting_read_count(reading, key, &count, error);

    *(guint *)field = (guint)count;
    return result;
}

#define MACHINE(member) .offset = offsetof(Config, member)
#define SLOT(member) .offset = offsetof(SlotConfig, member)

const Key config_machine_keys[] = {
    {"cpus", setting_read_count, MACHINE(cpus), .least = 1, .most = CPUS_MAX},
    {"memory", setting_read_mib, MACHINE(memory_mib), .least = 1},
    {"disk", setting_read_kib, MACHINE(disk_kib), .least = 1},
    {"gpus", read_resource, MACHINE(resources), .attribute = ATTR_GPUs},
    {"resources", read_resources, MACHINE(resources)},
    {"arch", config_read_string_attribute, MACHINE(attributes), .attribute = ATTR_Arch},
    {"opsys", config_read_string_attribute, MACHINE(attributes), .attribute = ATTR_OpSys},
    {"attributes", config_read_attributes, MACHINE(attributes)},
    {0},
};

static const Key slot_keys[] = {
    {"count", read_slot_count, SLOT(count), .least = 1, .most = SLOTS_MAX},
    {"partitionable", setting_read_bool, SLOT(partitionable)},
    {"cpus", setting_read_count, SLOT(cpus), .least = 1, .most = CPUS_MAX},
    {"memory", setting_read_mib, SLOT(memory_mib), .least = 1},
    {"disk", setting_read_kib, SLOT(disk_kib), .least = 1},
    {"gpus", read_share, SLOT(resources), .attribute = ATTR_GPUs},
    {"resources", read_shares, SLOT(resources)},
    {"start", read_slot_policy, SLOT(attributes), .attribute = ATTR_Start},
    {"rank", read_slot_policy, SLOT(attributes), .attribute = ATTR_Rank},
    {"preempt", read_slot_policy, SLOT(attributes), .attribute = ATTR_Preempt},
    {"attributes", config_read_attributes, SLOT(attributes)},
    {0},
};

static int check_fit(const char *what, double wanted, double had, GError **error)
{
    if (wanted > had)
        return refuse_with_cure(error, EINVAL, "make the slots fewer or smaller",
                                "the slots so far take %.0f %s, and the machine has %.0f", wanted,
                                what, had);
    return 0;
}

/* Only against what the file says of the machine: the host is the scheduler's to compare. */
static int check_slots_fit(const Config *config, GError **error)
{
    double cpus = 0, memory = 0, disk = 0;
    const SlotConfig *slots = &g_array_index(config->slots, SlotConfig, 0);

    for (guint i = 0; i < config->slots->len; i++) {
        cpus += (double)slots[i].cpus * slots[i].count;
        memory += (double)slots[i].memory_mib * slots[i].count;
        disk += (double)slots[i].disk_kib * slots[i].count;
    }
    if ((config->cpus && check_fit("CPUs", cpus, (double)config->cpus, error) < 0) ||
        (config->memory_mib &&
         check_fit("MiB of memory", memory, (double)config->memory_mib, error) < 0) ||
        (config->disk_kib && check_fit("KiB of disk", disk, (double)config->disk_kib, error) < 0))
        return -EINVAL;

    for (guint r = 0; r < config->resources->len; r++) {
        const ResourceConfig *resource = &g_array_index(config->resources, ResourceConfig, r);
        double wanted = 0;
        for (guint i = 0; i < config->slots->len; i++)
            wanted += ad_real(slots[i].resources, resource->name, 0) * slots[i].count;
        if (check_fit(resource->name, wanted, g_strv_length(resource->ids), error) < 0)
            return -EINVAL;
    }
    return 0;
}

SlotConfig *config_add_slot(Config *config)
{
    SlotConfig slot = {.count = 1, .resources = ad_new(NULL), .attributes = ad_new(NULL)};

    g_array_append_val(config->slots, slot);
    return &g_array_index(config->slots, SlotConfig, config->slots->len - 1);
}

int config_read_slots(Reading *reading, const Key *key G_GNUC_UNUSED, void *field G_GNUC_UNUSED,
                      GError **error)
{
    const config_setting_t *list = reading->at;
    guint total = 0;

    if (!config_setting_is_list(list))
        return refuse(error, EINVAL, "must be a list of groups, as in ( { cpus = 1; }, { } )");
    for (guint i = 0; (reading->at = config_setting_get_elem(list, i)); i++) {
        SlotConfig *slot = config_add_slot(reading->config);
        if (setting_read_group(reading, &(Key){.members = slot_keys}, slot, error) < 0 ||
            check_slots_fit(reading->config, error) < 0)
            return -EINVAL;
        total += slot->count;
        if (total > SLOTS_MAX)
            return refuse(error, EINVAL, "there may be at most %d slots", SLOTS_MAX);
    }
    return 0;
}

static void clear_resource(void *data)
{
    ResourceConfig *resource = data;

    g_free(resource->name);
    g_strfreev(resource->ids);
}

static void clear_slot(void *data)
{
    SlotConfig *slot = data;

    ad_unref(slot->resources);
    ad_unref(slot->attributes);
}

void config_machine_init(Config *config)
{
    config->attributes = ad_new(NULL);
    config->resources = g_array_new(FALSE, FALSE, sizeof(ResourceConfig));
    config->slots = g_array_new(FALSE, FALSE, sizeof(SlotConfig));
    g_array_set_clear_func(config->resources, clear_resource);
    g_array_set_clear_func(config->slots, clear_slot);
}

void config_machine_clear(Config *config)
{
    ad_unref(config->attributes);
    g_array_unref(config->resources);
    g_array_unref(config->slots);
}
