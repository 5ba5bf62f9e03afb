/* condor_version. Clients ask it what they may write, so it names the HTCondor that is followed. */
#include <sys/utsname.h>

#include "conf/submit/submit.h"
#include "fs/clients/htcondor/tool.h"

static int condor_version(char **argv, GError **error)
{
    static const int version[] = {SUBMIT_VERSION};
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    g_autofree char *system = g_get_os_info(G_OS_INFO_KEY_ID);
    g_autofree char *release = g_get_os_info(G_OS_INFO_KEY_VERSION_ID);
    struct utsname host;
    bool wants_arch = false;
    bool wants_system = false;
    const Flag flags[] = {
        {"arch", 1, "", flag_switch, &wants_arch},
        {"opsys", 1, "", flag_switch, &wants_system},
        {0},
    };
    int result = flags_parse(argv, "", flags, words, error);

    if (result == 0 && words->len > 0)
        result = refuse(error, EINVAL, "usage: condor_version [-arch] [-opsys]");
    if (result == 0 && uname(&host) < 0)
        result = refuse_errno(error, "uname");
    if (result != 0)
        return result;

    g_autofree char *arch = g_ascii_strup(host.machine, -1);
    if (wants_arch)
        puts(arch);
    if (wants_system)
        puts("LINUX");
    if (wants_arch || wants_system)
        return 0;
    if (system)
        system[0] = g_ascii_toupper(system[0]);
    printf("$CondorVersion: %d.%d.%d " SUBMIT_VERSION_DATE " BuildID: jobfs-" JOBFS_VERSION " $\n",
           version[0], version[1], version[2]);
    printf("$CondorPlatform: %s-%s_%s $\n", arch, system ? system : "Linux",
           release ? release : "0");
    return 0;
}

TOOL(condor_version)
