#include "sched/commit/machine_size.h"

#include "conf/size.h"
#include "conf/text.h"
#include "sched/commit/commit.h"
#include "sched/control.h"
#include "sched/core/settings.h"
#include "sched/match/machine.h"

#define CPUS_MAX 65536

static const struct {
    const char *setting;
    const char *configured; /* the setting for what the configuration said at that time */
    const char *detected;
} sizes[] = {
    [SIZE_CPUS] = {"machine.cpus", "machine.cpus.configured", ATTR_TotalCpus},
    [SIZE_MEMORY] = {"machine.memory", "machine.memory.configured", ATTR_TotalMemory},
};

static gint64 configured(const Config *config, MachineSize size)
{
    return size == SIZE_CPUS ? config->cpus : config->memory_mib;
}

static bool is_written(const Sched *sched, const Config *config, MachineSize size)
{
    return settings_number(sched, sizes[size].configured, -1) == configured(config, size);
}

/* 0 for what the host has. */
static gint64 in_force(const Sched *sched, const Config *config, MachineSize size)
{
    return is_written(sched, config, size) ? settings_number(sched, sizes[size].setting, 0)
                                           : configured(config, size);
}

static Config machine_sized(const Sched *sched, const Config *config)
{
    Config sized = *config;

    sized.cpus = in_force(sched, config, SIZE_CPUS);
    sized.memory_mib = in_force(sched, config, SIZE_MEMORY);
    return sized;
}

gint64 machine_size(const Sched *sched, MachineSize size)
{
    return in_force(sched, sched->config, size)
               ?: ad_int(sched->executor->ops->facts(sched->executor)->machine,
                         sizes[size].detected, 0);
}

static int remake(Sched *sched, GError **error)
{
    Config sized = machine_sized(sched, sched->config);
    Machine *machine = NULL;

    if (sized.cpus == sched->machine->given_cpus && sized.memory_mib == sched->machine->given_mib)
        return 0;

    int result = machine_new(&sized, sched->executor, &machine, error);
    if (result == 0)
        result = sched->executor->ops->configure(sched->executor, &sized, error);
    if (result < 0) {
        machine_free(machine);
        return result;
    }
    machine_replace(sched, machine);
    /* Guesses of memory are capped by the machine's. */
    settle_all_soon(sched);
    return 0;
}

static void forget(Sched *sched, MachineSize size)
{
    settings_put(sched, sizes[size].setting, NULL);
    settings_put(sched, sizes[size].configured, NULL);
}

void machine_follow_size(Sched *sched)
{
    g_autoptr(GError) error = NULL;
    bool has_failed = remake(sched, &error) < 0;

    if (has_failed)
        g_message("the sizes written to machine/ are dropped: %s", error->message);
    for (guint size = 0; size < G_N_ELEMENTS(sizes); size++)
        if (has_failed || !is_written(sched, sched->config, size))
            forget(sched, size);
}

static int parse(MachineSize size, const char *text, gint64 *amount, GError **error)
{
    if (size == SIZE_CPUS && !g_ascii_string_to_signed(text, 10, 1, CPUS_MAX, amount, NULL))
        return refuse_with_cure(error, EINVAL, "write one such as 8, or undefined",
                                "\"%.100s\" is no number of CPUs from 1 to %d", text, CPUS_MAX);

    int result = size == SIZE_MEMORY ? size_parse(text, MIB, amount, error) : 0;
    if (result == 0 && *amount == 0)
        return refuse_with_cure(error, EINVAL, "to start no more jobs, write pause to the root ctl",
                                "a machine needs some memory");
    return result;
}

int machine_write_size(Sched *sched, uid_t user, MachineSize size, const char *text, GError **error)
{
    g_autofree char *value = text_trimmed(text);
    gint64 amount = 0;

    if (!sched_is_administrator(sched, user))
        return refuse(error, EACCES, "only an administrator may change the machine");
    if (strcmp(value, "undefined") == 0) {
        forget(sched, size);
        return remake(sched, error);
    }

    int result = parse(size, value, &amount, error);
    if (result < 0 || amount == machine_size(sched, size))
        return result;
    settings_put_number(sched, sizes[size].setting, amount);
    settings_put_number(sched, sizes[size].configured, configured(sched->config, size));
    return remake(sched, error);
}
