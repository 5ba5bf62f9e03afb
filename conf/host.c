#include "conf/host.h"
#include "conf/attributes.h"

#include <sys/utsname.h>

static gpointer find_runtime(gpointer unused G_GNUC_UNUSED)
{
    char *path = g_find_program_in_path("apptainer");

    return path ? path : g_find_program_in_path("singularity");
}

const char *host_container_runtime(void)
{
    static GOnce once = G_ONCE_INIT;

    return g_once(&once, find_runtime, NULL);
}

static const char *arch_name(const char *machine)
{
    if (strcmp(machine, "x86_64") == 0)
        return "X86_64";
    return g_pattern_match_simple("i?86", machine) ? "INTEL" : machine;
}

static void describe_distribution(Ad *ad)
{
    g_autofree char *id = g_get_os_info(G_OS_INFO_KEY_ID);
    g_autofree char *long_name = g_get_os_info(G_OS_INFO_KEY_PRETTY_NAME);
    g_autofree char *version = g_get_os_info(G_OS_INFO_KEY_VERSION_ID);
    char *rest;

    if (long_name)
        ad_set_string(ad, ATTR_OpSysLongName, long_name);
    if (!id || !version)
        return;
    id[0] = g_ascii_toupper(id[0]);
    gint64 major = g_ascii_strtoll(version, &rest, 10);
    g_autofree char *both = g_strdup_printf("%s%" G_GINT64_FORMAT, id, major);
    ad_set_string(ad, ATTR_OpSysName, id);
    ad_set_int(ad, ATTR_OpSysMajorVer, major);
    ad_set_int(ad, ATTR_OpSysVer, major * 100 + (*rest ? g_ascii_strtoll(rest + 1, NULL, 10) : 0));
    ad_set_string(ad, ATTR_OpSysAndVer, both);
}

static gpointer describe(gpointer unused G_GNUC_UNUSED)
{
    /* The last is what the Open Science Pool's files ask for. */
    static const char *const container[] = {"HasContainer",   "HasSingularity",  "HasApptainer",
                                            "HasSIF",         "HasSandboxImage", "HasDockerURL",
                                            "HAS_SINGULARITY"};
    Ad *ad = ad_new(NULL);
    struct utsname system;

    uname(&system);
    ad_set_string(ad, ATTR_Arch, arch_name(system.machine));
    ad_set_string(ad, ATTR_OpSys, "LINUX");
    describe_distribution(ad);
    for (gsize i = 0; host_container_runtime() && i < G_N_ELEMENTS(container); i++)
        ad_set_bool(ad, container[i], true);
    return ad;
}

const Ad *host_ad(void)
{
    static GOnce once = G_ONCE_INIT;

    return g_once(&once, describe, NULL);
}
