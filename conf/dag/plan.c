/* A plan's life: being read, stored and freed. */
#include "conf/dag/reading.h"

/* The path, the directory, the rescue file or nothing, and each file's path and text. */
#define STORED_TYPE "(ayayaya(ayay))"

static void node_free(void *data)
{
    DagNode *node = data;

    g_clear_pointer(&node->prepended, g_ptr_array_unref);
    g_clear_pointer(&node->appended, g_ptr_array_unref);
    g_clear_pointer(&node->above, g_ptr_array_unref);
    g_clear_pointer(&node->below, g_ptr_array_unref);
    g_free(node);
}

static void link_free(void *link)
{
    g_ptr_array_unref(((DagLink *)link)->parents);
    g_ptr_array_unref(((DagLink *)link)->children);
    g_free(link);
}

static void script_free(void *script)
{
    g_strfreev(((DagScript *)script)->words);
    g_free(script);
}

static DagPlan *plan_new(const DagSource *source)
{
    DagPlan *plan = g_atomic_rc_box_new0(DagPlan);

    plan->strings = g_string_chunk_new(1024);
    plan->source.path = g_string_chunk_insert(plan->strings, source->path);
    plan->source.directory = g_string_chunk_insert(plan->strings, source->directory);
    if (source->rescue)
        plan->source.rescue = g_string_chunk_insert(plan->strings, source->rescue);
    plan->nodes = g_ptr_array_new_with_free_func(node_free);
    plan->links = g_ptr_array_new_with_free_func(link_free);
    plan->categories = g_ptr_array_new_with_free_func(g_free);
    plan->scripts = g_ptr_array_new_with_free_func(script_free);
    plan->by_name = g_hash_table_new(g_str_hash, g_str_equal);
    plan->settings = g_ptr_array_new();
    plan->variables = g_ptr_array_new();
    plan->warnings = g_string_new(NULL);
    return plan;
}

static void plan_clear(void *data)
{
    DagPlan *plan = data;

    g_ptr_array_unref(plan->nodes);
    g_ptr_array_unref(plan->links);
    g_ptr_array_unref(plan->categories);
    g_ptr_array_unref(plan->scripts);
    g_ptr_array_unref(plan->settings);
    g_ptr_array_unref(plan->variables);
    g_hash_table_unref(plan->by_name);
    g_bytes_unref(plan->encoded);
    g_string_free(plan->warnings, TRUE);
    g_string_chunk_free(plan->strings);
}

DagPlan *dag_plan_ref(DagPlan *plan)
{
    return g_atomic_rc_box_acquire(plan);
}

void dag_plan_unref(DagPlan *plan)
{
    g_atomic_rc_box_release_full(plan, plan_clear);
}

static void encode_text(void *path, void *text, void *builder)
{
    g_variant_builder_add(builder, "(^ay@ay)", path,
                          g_variant_new_from_data(G_VARIANT_TYPE_BYTESTRING, text, strlen(text) + 1,
                                                  TRUE, NULL, NULL));
}

static GBytes *encode(const DagSource *source, GHashTable *by_path)
{
    GVariantBuilder texts;

    g_variant_builder_init(&texts, G_VARIANT_TYPE("a(ayay)"));
    g_hash_table_foreach(by_path, encode_text, &texts);

    g_autoptr(GVariant) stored =
        g_variant_ref_sink(g_variant_new("(^ay^ay^aya(ayay))", source->path, source->directory,
                                         source->rescue ? source->rescue : "", &texts));
    return g_variant_get_data_as_bytes(stored);
}

static int read_plan(const DagSource *source, const SubmitFiles *files, bool is_stored,
                     DagPlan **plan, GError **error)
{
    g_autoptr(DagPlan) made = plan_new(source);
    g_autoptr(GHashTable) categories = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) kept = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) texts = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    DagReading reading = {made, files, categories, texts, .kept = kept, .is_stored = is_stored};
    DagScope scope = {&reading, "", .directory = made->source.directory};
    int result = dag_scope_read(&scope, source->path, error);

    scope.is_rescue = true;
    if (result == 0 && source->rescue)
        result = dag_scope_read(&scope, source->rescue, error);
    if (result == 0)
        result = dag_check_cycles(made, error);
    budget_hold(files->budget, &reading.charged, 0, NULL);
    if (result != 0)
        return result;
    made->encoded = encode(source, texts);
    made->bytes = reading.memory_bytes + g_bytes_get_size(made->encoded);
    *plan = g_steal_pointer(&made);
    return 0;
}

int dag_plan_read(const DagSource *source, const SubmitFiles *files, DagPlan **plan, GError **error)
{
    return read_plan(source, files, false, plan, error);
}

static int read_stored(void *texts, const char *path, gsize most G_GNUC_UNUSED, char **text,
                       gsize *length, GError **error)
{
    *text = g_strdup(g_hash_table_lookup(texts, path));
    if (!*text)
        return refuse(error, ENOENT, "%s was not stored", path);
    *length = strlen(*text);
    return 0;
}

int dag_plan_decode(GBytes *bytes, DagPlan **plan, GError **error)
{
    g_autoptr(GVariant) stored =
        g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE(STORED_TYPE), bytes, FALSE));
    g_autoptr(GHashTable) texts = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GVariantIter) each = NULL;
    DagSource source;
    char *path;
    char *text;

    g_variant_get(stored, "(^&ay^&ay^&aya(ayay))", &source.path, &source.directory, &source.rescue,
                  &each);
    while (g_variant_iter_next(each, "(^&ay^&ay)", &path, &text))
        g_hash_table_insert(texts, path, text);
    if (!*source.rescue)
        source.rescue = NULL;
    return read_plan(&source, &(SubmitFiles){.read = read_stored, .data = texts}, true, plan,
                     error);
}
