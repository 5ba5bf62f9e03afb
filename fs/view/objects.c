#include "fs/view/objects.h"

#include "fs/view/secrets.h"
#include "sched/job.h"

typedef struct {
    const char *name;
    gsize start, end;
} Member;

typedef struct {
    Objects *objects;
    GString *out;
} Printing;

static void ad_print_json_member(const char *name, Expr *expr, GString *out)
{
    g_autoptr(Ad) ad = ad_new(NULL);
    gsize start = out->len;

    ad_set(ad, name, expr_ref(expr));
    ad_print_json(ad, out);
    g_string_erase(out, (gssize)start, strlen("{\n  "));
    g_string_truncate(out, out->len - strlen("\n}"));
}

static void print_member(const char *name, Expr *expr, void *data)
{
    const Printing *printing = data;

    if (!job_shows_attribute(name, expr) || g_ascii_strcasecmp(name, "State") == 0 ||
        g_ascii_strcasecmp(name, "JobId") == 0 ||
        (!printing->objects->shows_secrets && secrets_include(name)))
        return;
    ad_print_json_member(name, expr, g_string_append(printing->out, "\n  "));
    g_string_append_c(printing->out, ',');
}

static void note_inherited(const char *name, Expr *expr, void *data)
{
    Objects *objects = data;
    Member member = {.name = name, .start = objects->text->len};

    print_member(name, expr, &(Printing){objects, objects->text});
    member.end = objects->text->len;
    g_array_append_val(objects->inherited, member);
}

static void adopt_parent(Objects *objects, const Ad *parent, bool shows_secrets)
{
    objects_clear(objects);
    *objects = (Objects){parent, shows_secrets, g_string_new(NULL),
                         g_array_new(FALSE, FALSE, sizeof(Member))};
    if (parent)
        ad_each(parent, note_inherited, objects);
}

static void print_inherited(const Objects *objects, const Ad *ad, GString *out)
{
    gsize start = 0;

    for (guint i = 0; i < objects->inherited->len; i++) {
        const Member *member = &g_array_index(objects->inherited, Member, i);
        if (ad_get_own(ad, member->name)) {
            g_string_append_len(out, objects->text->str + start, (gssize)(member->start - start));
            start = member->end;
        }
    }
    g_string_append(out, objects->text->str + start);
}

void objects_print(Objects *objects, JobId id, JobState state, const Ad *ad, bool shows_secrets,
                   GString *out)
{
    if (!objects->text || objects->parent != ad_parent(ad) ||
        objects->shows_secrets != shows_secrets)
        adopt_parent(objects, ad_parent(ad), shows_secrets);
    print_inherited(objects, ad, g_string_append_c(out, '{'));
    ad_each_own(ad, print_member, &(Printing){objects, out});
    /* JobStatus does not tell a draft, or a failed job from a completed one. */
    g_string_append(g_string_append(out, "\n  \"JobId\": \""), job_id_text(id).text);
    g_string_append(g_string_append(out, "\",\n  \"State\": \""), job_state_name(state));
    g_string_append(out, "\"\n}");
}

void objects_clear(Objects *objects)
{
    if (!objects->text)
        return;
    g_string_free(g_steal_pointer(&objects->text), TRUE);
    g_array_unref(objects->inherited);
}
