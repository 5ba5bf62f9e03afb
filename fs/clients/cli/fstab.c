/* Mounting from fstab. For the type fuse.jobfs, mount.fuse runs `jobfs SOURCE DIR -o OPTIONS`, so
 * the source, which is always "jobfs", arrives as a subcommand. It becomes `jobfs mount`. */
#include <mntent.h>
#include <stdio.h>

#include "conf/backport.h"
#include "conf/refusal.h"
#include "fs/common/command.h"
#include "fs/common/mountpoint.h"

#define SOURCE "jobfs"

static const char *const with_value[] = {"config", "state", "cpus", "memory", NULL};
/* mount(8) and mount.fuse add or pass on these, which make no difference to a tree. */
static const char *const without_effect[] = {
    "rw",    "dev",     "nodev",    "suid",       "nosuid",      "exec", "noexec",
    "atime", "noatime", "relatime", "nodiratime", "strictatime", "user", NULL};

/* mount(8) takes `shared` for a word of its own, about propagation, and does not pass it on. */
static bool is_shared_in_fstab(const char *directory)
{
    g_autofree char *wanted = path_resolve(directory);
    FILE *table = setmntent(_PATH_MNTTAB, "re");
    bool is_shared = false;

    if (!table)
        return false;
    for (const struct mntent *entry; (entry = getmntent(table));) {
        if (strcmp(entry->mnt_type, MOUNT_TYPE) != 0)
            continue;
        g_autofree char *listed = path_resolve(entry->mnt_dir);
        if (strcmp(listed, wanted) == 0) {
            is_shared = hasmntopt(entry, "shared");
            break;
        }
    }
    endmntent(table);
    return is_shared;
}

static int add_option(GPtrArray *words, const char *option, GError **error)
{
    g_autofree char *name = g_strndup(option, strcspn(option, "="));

    if (g_strv_contains(with_value, name)) {
        if (strlen(option) <= strlen(name) + 1)
            return refuse(error, EINVAL, "the mount option %s needs a value: %s=...", name, name);
        g_autofree char *flag = g_strconcat("--", option, NULL);
        strv_add(words, flag);
    } else if (strcmp(option, "allow_other") == 0) {
        strv_add(words, "--shared");
    } else if (!g_strv_contains(without_effect, name)) {
        return refuse_with_cure(error, EINVAL,
                                "the options are shared or allow_other, config=FILE, state=DIR, "
                                "cpus=N and memory=SIZE",
                                "a tree cannot be mounted with the option \"%s\"", option);
    }
    return 0;
}

static int run_fstab(int argc, char **argv)
{
    if (argc != 4 || strcmp(argv[2], "-o") != 0)
        return command_usage(SOURCE);

    g_auto(GStrv) options = g_strsplit(argv[3], ",", -1);
    g_autoptr(GPtrArray) builder = strv_new();
    g_autoptr(GError) error = NULL;

    strv_add_many(builder, "mount", argv[1]);
    if (is_shared_in_fstab(argv[1]))
        strv_add(builder, "--shared");
    for (char **option = options; *option; option++) {
        if (add_option(builder, *option, &error) < 0)
            return command_fail(error);
    }

    g_auto(GStrv) words = strv_end(builder);
    guint count = g_strv_length(words);
    /* Parsing drops words from the list, which must still be freed. */
    g_autofree char **arguments = memory_dup(words, (count + 1) * sizeof *words);
    return command_find("mount")->run((int)count, arguments);
}

COMMAND(run_fstab, SOURCE, "DIR -o OPTION,...", NULL)
