#include "conf/config/users.h"

#include "conf/backport.h"
#include "conf/refusal.h"

#define WEIGHT_MIN 0.001
#define WEIGHT_MAX 1000000

static bool says_unlimited(const Reading *reading)
{
    g_autofree char *text = NULL;

    return setting_text(reading->at, &text, NULL) == 0 &&
           g_ascii_strcasecmp(text, "unlimited") == 0;
}

#define DEFINE_OR_UNLIMITED(name, read)                                                            \
    static int name(Reading *reading, const Key *key, void *field, GError **error)                 \
    {                                                                                              \
        *(gint64 *)field = USER_UNLIMITED;                                                         \
        return says_unlimited(reading) ? 0 : read(reading, key, field, error);                     \
    }

DEFINE_OR_UNLIMITED(read_count, setting_read_count)
DEFINE_OR_UNLIMITED(read_mib, setting_read_mib)
DEFINE_OR_UNLIMITED(read_seconds, setting_read_seconds)

static int read_weight(Reading *reading, const Key *key G_GNUC_UNUSED, void *field, GError **error)
{
    g_autofree char *text = NULL;
    char *end;

    if (setting_text(reading->at, &text, error) < 0)
        return -EINVAL;

    double weight = *(double *)field = g_ascii_strtod(text, &end);
    if (*end || !(weight >= WEIGHT_MIN && weight <= WEIGHT_MAX))
        return refuse(error, EINVAL,
                      "\"%.80s\" is not a number from " G_STRINGIFY(WEIGHT_MIN) " to " G_STRINGIFY(
                          WEIGHT_MAX),
                      text);
    return 0;
}

static int read_default_time(Reading *reading, const Key *key, void *field, GError **error)
{
    const UserConfig *user = (UserConfig *)((char *)field - key->offset);

    if (read_seconds(reading, key, field, error) < 0)
        return -EINVAL;
    if (user->default_run_time_s != USER_UNLIMITED &&
        user->default_run_time_s > user->max_run_time_s)
        return refuse(error, EINVAL, "is above max_run_time");
    return 0;
}

/* Of `users`. The limits come first, so that their keys serve here too. */
typedef struct {
    UserConfig limits;
    char **names;
} Entry;

#define FIELD(member) .offset = offsetof(UserConfig, member)
#define USER_KEYS                                                                                  \
    {"running_jobs", read_count, FIELD(running_jobs)}, {"cpus", read_count, FIELD(cpus)},          \
        {"memory", read_mib, FIELD(memory_mib), .least = 1}, {"gpus", read_count, FIELD(gpus)},    \
        {"max_run_time", read_seconds, FIELD(max_run_time_s), .least = 1},                         \
        {"default_run_time", read_default_time, FIELD(default_run_time_s), .least = 1},            \
    {                                                                                              \
        "weight", read_weight, FIELD(weight)                                                       \
    }

const Key config_user_keys[] = {USER_KEYS, {0}};
static const Key entry_keys[] = {
    {"name", setting_read_words, .offset = offsetof(Entry, names)}, USER_KEYS, {0}};

static int add_entry(Config *config, const Entry *entry, GError **error)
{
    if (!entry->names || !*entry->names)
        return refuse_with_cure(error, EINVAL, "add name = \"alice\";", "names no user");
    for (char **name = entry->names; *name; name++) {
        if (**name == '@')
            return refuse_with_cure(error, EINVAL, "list its members, as in name = [\"a\", \"b\"];",
                                    "\"%.80s\" is a group", *name);
        if (!g_hash_table_insert(config->users, g_strdup(*name),
                                 memory_dup(&entry->limits, sizeof entry->limits)))
            return refuse(error, EINVAL, "\"%.80s\" has an entry already", *name);
    }
    return 0;
}

int config_read_users(Reading *reading, const Key *key G_GNUC_UNUSED, void *field G_GNUC_UNUSED,
                      GError **error)
{
    const config_setting_t *list = reading->at;
    int result = 0;

    if (!config_setting_is_list(list))
        return refuse(error, EINVAL,
                      "must be a list of groups, as in ( { name = \"alice\"; cpus = 8; } )");
    for (guint i = 0; result == 0 && (reading->at = config_setting_get_elem(list, i)); i++) {
        Entry entry = {.limits = reading->config->per_user};
        result = setting_read_group(reading, &(Key){.members = entry_keys}, &entry, error)
                     ?: add_entry(reading->config, &entry, error);
        g_strfreev(entry.names);
    }
    return result;
}

const UserConfig *config_of_user(const Config *config, const char *name, uid_t uid)
{
    if (g_hash_table_size(config->users) == 0)
        return &config->per_user;

    char number[16];
    g_snprintf(number, sizeof number, "%u", uid);
    return g_hash_table_lookup(config->users, name)
               ?: g_hash_table_lookup(config->users, number) ?: &config->per_user;
}
