#include "exec/container.h"

#include "conf/attributes.h"
#include "conf/backport.h"
#include "conf/host.h"
#include "conf/text.h"
#include "exec/transfer.h"
#include "exec/transfer/names.h"

#define NAME_CHARACTERS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_"

char *container_image(const Ad *ad)
{
    const char *image = ad_string(ad, ATTR_ContainerImage);
    const char *docker = ad_string(ad, ATTR_DockerImage);

    if (!image && docker)
        return g_strconcat(strstr(docker, "://") ? "" : "docker://", docker, NULL);
    image = image ? image : ad_string(ad, ATTR_SingularityImage);
    if (!image || !*image)
        return NULL;
    return g_strdup(image + (g_str_has_prefix(image, "file://") ? strlen("file://") : 0));
}

/* --mount takes CSV, so unlike --bind it can name any path. */
static void add_mount(GPtrArray *words, const char *source, const char *target)
{
    g_autoptr(GString) from = g_string_new(source);
    g_autoptr(GString) to = g_string_new(target);

    string_replace(from, "\"", "\"\"");
    string_replace(to, "\"", "\"\"");
    strv_add(words, "--mount");
    g_ptr_array_add(words, g_strdup_printf("type=bind,\"src=%s\",\"dst=%s\"", from->str, to->str));
}

static void add_directories(GPtrArray *words, const Launch *launch, const char *scratch)
{
    const char *start = transfer_rules(launch->ad).is_wanted ? scratch : launch->directory;
    const char *target = ad_string(launch->ad, ATTR_ContainerTargetDir);
    const char *empty = ad_string(launch->ad, ATTR_MountUnderScratch);

    if (scratch)
        add_mount(words, scratch, scratch);
    if (start != scratch && strcmp(start, "/") != 0)
        add_mount(words, start, start);
    if (target)
        add_mount(words, start, target);
    g_ptr_array_add(words, g_strconcat("--pwd=", target ? target : start, NULL));
    if (empty && scratch) {
        g_ptr_array_add(words, g_strconcat("--workdir=", scratch, NULL));
        g_ptr_array_add(words, g_strconcat("--scratch=", empty, NULL));
    }
}

/* Both runtimes know this prefix. Neither lets it set HOME, and neither passes on its own PATH, in
 * which it looks for squashfuse and its other helpers. */
static char **prevailing(const char *runtime, const char *const *const *layers, guint depth)
{
    g_autoptr(GPtrArray) variables = strv_new();
    g_autofree char *folder = g_path_get_dirname(runtime ? runtime : "/usr/bin/");

    g_ptr_array_add(variables,
                    g_strconcat("PATH=", folder, ":/usr/sbin:/usr/bin:/sbin:/bin", NULL));
    for (guint i = 0; i < depth; i++)
        for (const char *const *each = layers[i]; each && *each; each++)
            if ((*each)[strspn(*each, NAME_CHARACTERS)] == '=' &&
                !g_str_has_prefix(*each, "HOME=") && !g_str_has_prefix(*each, "SINGULARITY") &&
                !g_str_has_prefix(*each, "APPTAINER"))
                g_ptr_array_add(variables, g_strconcat("SINGULARITYENV_", *each, NULL));
    return strv_end(variables);
}

Container container_plan(const Launch *launch, const char *scratch)
{
    const Ad *ad = launch->ad;
    const char *runtime = host_container_runtime();
    g_autofree char *image = ad ? container_image(ad) : NULL;
    bool is_described = image && ad_bool(ad, NOTE_DESCRIBED, false);

    /* A submit file's Requirements ask for the runtime, so a person has waived that. */
    if (!image || (!runtime && is_described))
        return (Container){0};

    const char *program = launch->argv[0];
    bool is_fetched = strstr(image, "://");
    g_autofree char *source = is_fetched ? g_strdup(image) : path_from(launch->directory, image);
    bool has_entrypoint =
        ad_string(ad, ATTR_DockerImage) && !ad_bool(ad, ATTR_DockerOverrideEntrypoint, false);
    g_autoptr(GPtrArray) words = strv_new();
    g_autoptr(GPtrArray) needed = strv_new();

    strv_add(words, runtime ? runtime : "apptainer");
    strv_add(words, "--silent");
    strv_add(words, !program || !*program || has_entrypoint ? "run" : "exec");
    strv_add(words, "--no-eval");  /* or a shell would expand the arguments and variables */
    strv_add(words, "--no-privs"); /* root's jobs too run without capabilities */
    if (ad_string(ad, ATTR_AssignedGPUs))
        strv_add(words, "--nv");
    if (g_strcmp0(ad_string(ad, ATTR_DockerNetworkType), "none") == 0)
        strv_add_many(words, "--net", "--network=none");
    add_directories(words, launch, scratch);
    if (is_described && program && *program == '/' && ad_bool(ad, ATTR_TransferExecutable, true)) {
        add_mount(words, program, program);
        strv_add(needed, program);
    }
    strv_add(words, source);
    if (!is_fetched)
        strv_add(needed, source);

    const char *const *layers[] = {is_described ? (const char *const *)launch->context->environment
                                                : NULL,
                                   launch->environment};
    return (Container){strv_end(words), strv_end(needed),
                       prevailing(runtime, layers, G_N_ELEMENTS(layers))};
}

void container_clear(Container *container)
{
    g_strfreev(container->command);
    g_strfreev(container->needed);
    g_strfreev(container->environment);
}
