/* `jobfs eval`: tries out an expression, without a mount. */
#include "conf/classad/classad.h"
#include "conf/text.h"
#include "fs/common/command.h"

#include <stdio.h>
#include <time.h>

static int parse_ad_option(const char *option, const char *text, Ad **ad, GError **error)
{
    int status = text ? ad_parse(text, ad, error) : 0;

    if (status)
        g_prefix_error(error, "%s: ", option);
    return status;
}

static int run_eval(int argc, char **argv)
{
    g_autofree char *my_text = NULL, *target_text = NULL;
    /* As filenames, the ads keep their bytes whatever the locale. */
    const GOptionEntry options[] = {
        {"my", 0, 0, G_OPTION_ARG_FILENAME, &my_text, "The ad that MY names: '[a = 1; b = 2]'",
         "AD"},
        {"target", 0, 0, G_OPTION_ARG_FILENAME, &target_text, "The ad that TARGET names", "AD"},
        {0},
    };
    g_autoptr(GError) error = NULL;
    g_autoptr(Ad) my = NULL, target = NULL;
    g_autoptr(Expr) expr = NULL;

    if (!command_parse(options, 1, &argc, &argv))
        return EXIT_USAGE;
    if (parse_ad_option("--my", my_text, &my, &error) ||
        parse_ad_option("--target", target_text, &target, &error) ||
        expr_parse(argv[1], &expr, &error)) {
        command_fail(error);
        return EXIT_USAGE;
    }
    g_auto(Value) value = expr_eval(expr, my, target, time(NULL));
    g_autoptr(GString) out = g_string_new(NULL);
    value_print(&value, out);
    puts(out->str);
    if (expr_unknown_function(expr)) {
        g_autofree char *name = text_safe(expr_unknown_function(expr));
        fprintf(stderr, "jobfs: there is no function %s()\n", name);
    }
    return 0;
}

COMMAND(run_eval, "eval", "[--my AD] [--target AD] [--] EXPR",
        "Prints the value of a ClassAd expression.")
