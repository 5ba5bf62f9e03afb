# shellcheck shell=bash
# The manual's links.
. tests/lib.sh

anchors_of() { sed -n 's/^#\+ //p' "$1" | tr 'A-Z ' 'a-z-' | tr -cd 'a-z0-9_\n-'; }

test_every_link_leads_to_a_page_and_heading() {
    local page link target count=0
    for page in "$ROOT"/{README,docs/*,docs/development/*}.md; do
        while read -r link; do
            target=${page%/*}/${link%%#*}
            [[ $link != '#'* ]] || target=$page
            [ -e "$target" ] && { [[ $link != *'#'* ]] || grep -qxF -- "${link#*#}" <(anchors_of "$target"); } ||
                echo "${page#"$ROOT"/}: $link" >>broken
            count=$((count + 1))
        done < <(grep -oE '\]\([^():$ ]+\)' "$page" | sed 's/^..//; s/.$//')
    done
    [ ! -e broken ] || fail "$(cat broken)"
    assert_between $count 100 10000
}

test_the_index_has_every_page() {
    local page
    for page in "$ROOT"/docs/{,development/}*.md; do
        [[ $page == */README.md ]] || assert_has "$ROOT/docs/README.md" "\(${page#"$ROOT"/docs/}\)"
    done
}
