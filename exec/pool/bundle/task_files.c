/* Tasks as a node reads them. It is not known yet whether it has jobfs, so there are two forms. */
#include "conf/backport.h"
#include "conf/jobad.h"
#include "exec/pool/bundle/model.h"
#include "exec/pool/slurm/slurm.h"

__asm__(".pushsection .rodata\n"
        ".global bundle_loop\n"
        "bundle_loop:\n"
        ".incbin \"exec/pool/bundle/loop.sh\"\n"
        ".byte 0\n"
        ".popsection");

static void add_task(const Engine *engine, const Task *task, GVariantBuilder *list, GString *script)
{
    EngineJob job = task->spec->job;
    g_autoptr(GPtrArray) own = g_ptr_array_new();
    g_autoptr(GPtrArray) defaults = g_ptr_array_new();

    for (const char *const *variable = job.environment; *variable; variable++) {
        g_autofree char *name = g_strndup(*variable, strcspn(*variable, "="));
        if (!engine->is_the_nodes(&job, *variable) && strcmp(name, "PWD") != 0)
            g_ptr_array_add(jobad_inherits_host_variable(job.ad, name) ? defaults : own,
                            (char *)*variable);
    }
    g_ptr_array_add(own, NULL);
    g_ptr_array_add(defaults, NULL);
    g_variant_builder_add(list, TASK_FIELDS, job.argv, own->pdata, defaults->pdata, job.directory,
                          job.in ?: "", job.out, job.err,
                          (gboolean)ad_bool(job.ad, ATTR_UsesBash, false),
                          (gboolean)ad_bool(job.ad, ATTR_AppendOutput, false),
                          task->limits.memory_mib, (int)task->limits.at_limit);

    g_ptr_array_remove_index(own, own->len - 1);
    g_ptr_array_extend(own, defaults, NULL, NULL);
    job.environment = (const char *const *)own->pdata;

    g_autofree char *text = slurm_job_file(&job);
    g_string_append_printf(script, "%u)\n%s;;\n", task->index, text);
}

static int put(EngineCall *call, const char *folder, const char *name, const char *text,
               gsize length, GError **error)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);

    return user_file_replace(call->files, path, text, length, error);
}

int task_files_write(EngineCall *call, const Engine *engine, const char *folder, Task *const *tasks,
                     guint count, GError **error)
{
    guint first = tasks[0]->index;
    g_autofree char *list_name = g_strdup_printf("%u.tasks", first);
    g_autofree char *script_name = g_strdup_printf("%u.sh", first);
    g_autoptr(GString) script = g_string_new(NULL);
    GVariantBuilder builder;

    g_variant_builder_init(&builder, TASKS_TYPE);
    g_string_printf(script, "# %u\ncase $index in\n", first + count);
    for (guint i = 0; i < count; i++)
        add_task(engine, tasks[i], &builder, script);
    g_string_append(script, "esac\n");

    g_autoptr(GVariant) list = g_variant_ref_sink(g_variant_builder_end(&builder));
    if (first == 0 &&
        (put(call, folder, "loop.sh", bundle_loop, strlen(bundle_loop), error) < 0 ||
         put(call, folder, "wrapper.sh", slurm_wrapper, strlen(slurm_wrapper), error) < 0))
        return -EIO;
    if (put(call, folder, list_name, g_variant_get_data(list), g_variant_get_size(list), error) < 0)
        return -EIO;
    return put(call, folder, script_name, script->str, script->len, error);
}
