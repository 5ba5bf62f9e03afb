# Rewrites a page of docs/ as Markdown that suits the manual page `page`. Tables become definition
# lists, since their prose does not fit a terminal's columns, and links become references.

BEGIN {
    manual["commands.md"] = "jobfs(1)"
    manual["configuration.md"] = "jobfs.conf(5)"
    manual["tree.md"] = manual["jobs.md"] = manual["memory.md"] = "jobfs(7)"
    manual["scheduling.md"] = "jobfs(7)"
    home = "@PREFIX@/share/doc/jobfs/"
    this_manual = substr(page, 1, length(page) - 2) "(" substr(page, length(page)) ")"
}

# `make install` fills in the prefix.
function installed(target) {
    return sub(/^\.\.\//, "", target) ? home target : home "docs/" target
}

function reference(target) {
    sub(/#.*/, "", target)
    if (target == "" || (target in manual && manual[target] == this_manual))
        return ""
    return target in manual ? " in " manual[target] : " (" installed(target) ")"
}

function without_links(text,    done, link, middle) {
    while (match(text, /\[[^][]+\]\([^() ]+\)/)) {
        link = substr(text, RSTART + 1, RLENGTH - 2)
        done = done substr(text, 1, RSTART - 1)
        text = substr(text, RSTART + RLENGTH)
        middle = index(link, "](")
        done = done substr(link, 1, middle - 1) reference(substr(link, middle + 2))
    }
    return done text
}

function split_row(row, cells,    count, i) {
    gsub(/\\\|/, "\001", row)
    gsub(/^\| *| *\| *$/, "", row)
    count = split(row, cells, / *\| */)
    for (i = 1; i <= count; i++)
        gsub(/\001/, "|", cells[i])
    return count
}

# With more than two columns, each cell is a line that starts with its column's heading.
function print_row(    cells, count, i, body, label) {
    count = split_row($0, cells)
    for (i = 2; i <= count; i++) {
        label = columns > 2 && heading[i] != "" ? "*" heading[i] "*: " : ""
        if (cells[i] != "")
            body = body (body == "" ? "" : "  \n") label cells[i]
    }
    printf "%s\n: %s\n\n", cells[1], body
}

{
    sub(/^examples\//, home "&")
    gsub(/ examples\//, " " home "examples/")
    gsub(/`examples\//, "`" home "examples/")
}
/^ *```/ { in_code = !in_code }
in_code { print; next }

{ $0 = without_links($0) }
!/^\|/ { row = 0 }
/^\|/ {
    if (++row == 1) {
        columns = split_row($0, heading)
        if (columns == 2 && heading[1] != "")
            printf "*%s%s:*\n\n", heading[1], heading[2] == "" ? "" : " / " heading[2]
    } else if (row > 2) {
        print_row()
    }
    next
}
/^#+ / { gsub(/`/, "") }
/^# / { $0 = page == "jobfs.7" ? toupper($0) : "# DESCRIPTION" }
{ print }
END { print "" }
