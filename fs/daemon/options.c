#include "fs/daemon/options.h"

#include <sys/stat.h>

#include "conf/attributes.h"
#include "conf/refusal.h"
#include "conf/size.h"
#include "fs/common/mountpoint.h"

#define CONFIG_SIZE_MAX MIB

static char *default_state_directory(const Options *options)
{
    if (options->shared)
        return g_strdup("/var/lib/jobfs");

    g_autofree char *base = g_path_get_basename(options->mount_path);
    g_autofree char *hash =
        g_compute_checksum_for_string(G_CHECKSUM_SHA256, options->mount_path, -1);
    const char *chosen = g_getenv("XDG_STATE_HOME");
    g_autofree char *usual = g_build_filename(g_get_home_dir(), ".local", "state", NULL);
    return g_strdup_printf("%s/jobfs/%.100s-%.12s", chosen && *chosen ? chosen : usual, base, hash);
}

static char *default_config_path(const Options *options)
{
    if (options->shared)
        return g_strdup("/etc/jobfs.conf");
    return g_build_filename(g_get_user_config_dir(), "jobfs", "jobfs.conf", NULL);
}

/* The daemon would wait for itself if it opened a path that leads into its own tree. */
static int resolve_outside(const Options *options, const char *what, const char *path,
                           char **resolved, GError **error)
{
    *resolved = path_resolve(path);
    if (path_is_within(*resolved, options->mount_path))
        return refuse_with_cure(error, EINVAL, "choose a place outside it, or mount elsewhere",
                                "the %s %s lies inside the mount", what, *resolved);
    return 0;
}

int options_set_paths(Options *options, const char *mount_path, const char *state_directory,
                      const char *config_path, GError **error)
{
    options->mount_path = path_resolve(mount_path);
    options->config_is_optional = !config_path;
    if (!*mount_path || strcmp(options->mount_path, "/") == 0)
        return refuse(error, EINVAL, "\"%s\" cannot be a mount point", mount_path);

    g_autofree char *state =
        state_directory ? g_strdup(state_directory) : default_state_directory(options);
    g_autofree char *config = config_path ? g_strdup(config_path) : default_config_path(options);
    int result =
        resolve_outside(options, "state directory", state, &options->state_directory, error);
    if (result < 0)
        return result;
    return resolve_outside(options, "configuration", config, &options->config_path, error);
}

static int read_config(const Options *options, char **text, GError **error)
{
    const char *path = options->config_path;
    struct stat status;
    gsize size;

    if (stat(path, &status) < 0) {
        if (!options->config_is_optional || (errno != ENOENT && errno != EACCES))
            return refuse_errno(error, "cannot read %s", path);
        *text = g_strdup("");
        return 0;
    }
    /* A pipe could not be read again, and could hold up the loop. */
    if (!S_ISREG(status.st_mode) && strcmp(path, "/dev/null") != 0)
        return refuse(error, EINVAL, "the configuration %s is not a regular file", path);
    if (status.st_size > CONFIG_SIZE_MAX)
        return refuse(error, EFBIG, "the configuration %s is larger than 1 MiB", path);
    if (!g_file_get_contents(path, text, &size, NULL))
        return refuse_errno(error, "cannot read %s", path);
    if (strlen(*text) != size)
        return refuse(error, EINVAL, "%s holds a NUL byte: it must be UTF-8 text", path);
    return 0;
}

/* 0 is a value that was not given. */
static void override(gint64 *setting, gint64 flag, const char *name, const char *unit,
                     GString *overridden)
{
    if (overridden && flag > 0 && *setting > 0 && *setting != flag)
        g_string_append_printf(overridden,
                               "%s--%s keeps machine.%s at %" G_GINT64_FORMAT
                               "%s, not the file's %" G_GINT64_FORMAT "%s",
                               overridden->len ? ", and " : "", name, name, flag, unit, *setting,
                               unit);
    if (flag > 0)
        *setting = flag;
}

/* A count of GPUs means the first of those that the daemon itself may use. */
static int take_visible_gpus(Config *config, GError **error)
{
    const char *mask = g_getenv("CUDA_VISIBLE_DEVICES");
    g_auto(GStrv) visible = g_strsplit(mask ? mask : "", ",", -1);

    for (guint i = 0; mask && i < config->resources->len; i++) {
        const ResourceConfig *gpus = &g_array_index(config->resources, ResourceConfig, i);

        if (!gpus->is_counted || g_ascii_strcasecmp(gpus->name, ATTR_GPUs) != 0)
            continue;
        for (guint at = 0; gpus->ids[at]; at++) {
            /* CUDA reads up to the first entry that names no device, such as -1. */
            if (!visible[at] ||
                !(g_ascii_isdigit(*g_strstrip(visible[at])) ||
                  g_str_has_prefix(visible[at], "GPU-") || g_str_has_prefix(visible[at], "MIG-")))
                return refuse_with_cure(error, EINVAL,
                                        "lower machine.gpus, list the GPUs' ids there, or unset "
                                        "the variable",
                                        "machine.gpus is %u, but CUDA_VISIBLE_DEVICES=%s allows %u",
                                        g_strv_length(gpus->ids), mask, at);
            g_free(gpus->ids[at]);
            gpus->ids[at] = g_strdup(visible[at]);
        }
    }
    return 0;
}

static void offer_allocated_gpus(Config *config)
{
    gint64 count = allocation_find().gpus;

    for (guint i = 0; i < config->resources->len; i++)
        if (g_ascii_strcasecmp(g_array_index(config->resources, ResourceConfig, i).name,
                               ATTR_GPUs) == 0)
            return;
    if (count == 0)
        return;

    ResourceConfig gpus = {g_strdup(ATTR_GPUs), g_new0(char *, (gsize)count + 1), true};
    for (int i = 0; i < count; i++)
        gpus.ids[i] = g_strdup_printf("%d", i);
    g_array_append_val(config->resources, gpus);
}

int options_load_config(const Options *options, Config **config, GString *overridden,
                        GError **error)
{
    g_autofree char *text = NULL;
    int result = read_config(options, &text, error);

    if (result == 0)
        result = config_parse(text, options->config_path, config, error);
    if (result == 0)
        offer_allocated_gpus(*config);
    if (result == 0 && (result = take_visible_gpus(*config, error)) < 0)
        g_clear_pointer(config, config_free);
    if (result < 0)
        return result;
    override(&(*config)->cpus, options->cpus, "cpus", "", overridden);
    override(&(*config)->memory_mib, options->memory_mib, "memory", " MiB", overridden);
    return 0;
}

void options_clear(Options *options)
{
    g_free(options->mount_path);
    g_free(options->state_directory);
    g_free(options->config_path);
}
