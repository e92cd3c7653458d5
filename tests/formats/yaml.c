/* SPDX-License-Identifier: BSD-3-Clause */
/* YAML trees: reading, --set, checked values and writing. */
#include "formats/yaml.h"
#include "tests/formats/checks.h"

#include <math.h>

static crux_yaml *parse(const char *text) {
    crux_yaml *root = NULL;
    assert_ok(crux_yaml_parse(&root, "in/m.yaml", text, strlen(text)));
    return root;
}

/* Destroys the tree. */
static void assert_tree(crux_yaml *root, const char *expected) {
    crux_text flow = {0};
    crux_yaml_emit_flow(&flow, root);
    assert_string_equal(flow.data, expected);
    crux_text_free(&flow);
    crux_yaml_destroy(&root);
}

static void assert_text_refused(const char *text, const char *message) {
    crux_yaml *root = NULL;
    assert_refused(crux_yaml_parse(&root, "m.yaml", text, strlen(text)), message);
    assert_null(root);
}

static void saved_forms_read_alike(void **state) {
    (void)state;
    static const char *const forms[] = {"a: 1\nb: [é]",
                                        "\xEF\xBB\xBF---\r\na:\t1\r\n\t\r\n\t# note\r\nb:\r\n- é\r\n---\r\n",
                                        "{\n\t\"a\": 1,\n\t\"b\": [\"\\u00e9\"]\n}", "a: 1\rb: [\xE9]\r"};
    for (int i = 0; i < CRUX_LEN(forms); i++) assert_tree(parse(forms[i]), "{a: 1, b: [é]}");
    assert_tree(parse("# nothing\n"), "{}");
}

static void aliases_and_merges_expand(void **state) {
    (void)state;
    crux_yaml *root = parse("a: &a {p: 1, q: 2}\nb: &b {q: 3, r: 4}\nc: {<<: [*a, *b], p: 5}\nd: *a\n");
    assert_int_equal(crux_yaml_get(root, "d")->line, 4);
    assert_ok(crux_yaml_set(root, "d.p=6"));
    assert_tree(root, "{a: {p: 1, q: 2}, b: {q: 3, r: 4}, c: {p: 5, q: 2, r: 4}, d: {p: 6, q: 2}}");
}

static void slips_are_named_with_their_mend(void **state) {
    (void)state;
    assert_text_refused("a: 1\nb: 2\na: 3\n", "m.yaml:3: repeated key 'a'; it is also on line 1");
    assert_text_refused("a: 1\nb: {source: E[0:50]}\n", "quote the value");
    assert_text_refused("a: 1\nb: {map: a.fits[ERR]}\n", "m.yaml:2: ");
    assert_text_refused("a:\n\tb: 1\n", "m.yaml:2: not YAML at column 1");
    assert_text_refused("a:\n\tb: 1\n", "no tabs");
    assert_text_refused("a: [1, 2\nb: 3\nc: 4\n", "m.yaml:1: ");
    assert_text_refused("a: \"C:\\data\"\n", "single quotes");
    assert_text_refused("a: 1\nb:2\nc: 3\n", "space after the colon");
    assert_text_refused("a:\u00A0b\nc: 3\n", "no-break space");
    assert_text_refused("a: &a [*a]\n", "no anchor '&a'");
    assert_text_refused("a: !!python/tuple [1]\n", "unknown tag");
    assert_text_refused("a: 1\n---\na: 2\n", "m.yaml:2: a second document");
    assert_text_refused("x,y\n1,2\n", "expected lines of 'key: value'");
}

static void limits_hold(void **state) {
    (void)state;
    crux_text text = {0};
    crux_text_repeat(&text, '[', 100000);
    assert_text_refused(text.data, "levels deep");
    crux_text_clear(&text);
    crux_text_append(&text, "a0: &a0 x\n");
    for (int i = 1; i < 100; i++) crux_text_printf(&text, "a%d: &a%d [*a%d]\n", i, i, i - 1);
    assert_text_refused(text.data, "levels deep");
    crux_text_clear(&text);
    crux_text_append(&text, "a0: &a0 ");
    crux_text_repeat(&text, 'x', 1000);
    for (int i = 1; i < 40; i++) crux_text_printf(&text, "\na%d: &a%d [*a%d, *a%d]", i, i, i - 1, i - 1);
    assert_text_refused(text.data, "with aliases expanded");
    crux_text_free(&text);
}

static void set_changes_and_adds(void **state) {
    (void)state;
    crux_yaml *root = NULL;
    assert_ok(crux_yaml_create(&root));
    assert_ok(crux_yaml_set(root, "a.b=[1, {c: 2}]"));
    assert_ok(crux_yaml_set(root, "a.b.1.c=k(l=2)"));
    assert_ok(crux_yaml_set(root, "a.b[2]=3"));
    assert_ok(crux_yaml_set(root, "n.0="));
    assert_ok(crux_yaml_set_text(root, "t", "[a: 1", "--t"));
    assert_ok(crux_yaml_set_list(root, "x", (const char *[]){"no", "b"}, 2, NULL));
    assert_refused(crux_yaml_set(root, "a.b.4=1"), "--set a.b.4: 'b' is a list, so '4' must be an index from 0 to 3");
    assert_refused(crux_yaml_set(root, "t.u=1"), "has no 'u'");
    assert_refused(crux_yaml_set(root, "a=[1"), "--set a: not YAML");
    assert_refused(crux_yaml_set(root, "a"), "KEY.PATH=VALUE");
    crux_yaml *over = parse("a: {d: 1}\nw: {p.q: 1}");
    assert_ok(crux_yaml_merge(root, over));
    crux_yaml_destroy(&over);
    assert_ok(crux_yaml_set(root, "w.p.q=2"));
    crux_yaml_remove(root, "a.b.0");
    assert_tree(root, "{a: {b: [{c: k(l=2)}, 3], d: 1}, n: [null], t: \"[a: 1\", x: [\"no\", b], w: {p.q: 2}}");
}

static void values_are_checked(void **state) {
    (void)state;
    static const char *const keys[] = {"rate", "steps", "method"}, *const methods[] = {"lbfgs", "adam"};
    crux_yaml *root = parse("o:\n  rate: 1e-3\n  step: 10_000\n  method: Adan\non: Yes\ncomma: 0,5\nnone:\n");
    double number = 7;
    int64_t whole = 0;
    bool truth = false;
    int index = 0;
    assert_ok(crux_yaml_double(crux_yaml_get(root, "none"), 0, 1, &number));
    assert_true(number == 7);
    assert_ok(crux_yaml_double(crux_yaml_find(root, "o.rate"), 0, INFINITY, &number));
    assert_ok(crux_yaml_int64(crux_yaml_find(root, "o.step"), 0, INT64_MAX, &whole));
    assert_ok(crux_yaml_bool(crux_yaml_get(root, "on"), &truth));
    assert_true(number == 1e-3 && whole == 10000 && truth);
    assert_refused(crux_yaml_int64(crux_yaml_find(root, "o.rate"), 1, INT64_MAX, &whole),
                   "in/m.yaml:2: 'o.rate' must be a whole number of at least 1, not '1e-3'");
    assert_refused(crux_yaml_double(crux_yaml_get(root, "comma"), 0, 1, &number), "decimal point");
    assert_refused(crux_yaml_choice(crux_yaml_find(root, "o.method"), methods, 2, &index), "did you mean 'adam'?");
    assert_refused(crux_yaml_check_keys(crux_yaml_get(root, "o"), keys, 3),
                   "in/m.yaml:3: unknown key 'step' in o; did you mean 'steps'?");
    const crux_yaml *value = NULL;
    assert_refused(crux_yaml_require(crux_yaml_get(root, "o"), "steps", &value), "m.yaml:1: 'steps' is missing in o");
    crux_yaml_destroy(&root);
}

static void paths_follow_their_source(void **state) {
    (void)state;
    crux_yaml *root = parse("a: t.csv");
    assert_ok(crux_yaml_set(root, "b=t.csv"));
    char *from_file = NULL, *from_option = NULL;
    assert_ok(crux_yaml_path(crux_yaml_get(root, "a"), &from_file));
    assert_ok(crux_yaml_path(crux_yaml_get(root, "b"), &from_option));
    assert_string_equal(from_file, "in/t.csv");
    assert_string_equal(from_option, "t.csv");
    free(from_file);
    free(from_option);
    crux_yaml_destroy(&root);
}

static void any_text_survives_writing(void **state) {
    (void)state;
    static const char *const pieces[] = {"a",  " ", "#", ": ",   "\n",   "\t", "\"", "'",        "\\",
                                         "*",  "-", ",", "]",    "null", "1",  "é",  "\xC2\x85", "\xE2\x80\xA8",
                                         "<<", "~", "?", "\x01", ".",    "%",  "&"};
    uint64_t seed = 4;
    for (int trial = 0; trial < 3000; trial++) {
        crux_text text = {0}, document = {0};
        for (int i = 0; i < (trial % 100 ? trial % 5 : 900); i++)
            crux_text_append(&text, pieces[next_random(&seed) % CRUX_LEN(pieces)]);
        const char *original = crux_text_string(&text);
        crux_yaml *root = parse("");
        assert_ok(crux_yaml_set_list(root, "a.b", (const char *[]){original, original}, 2, NULL));
        crux_yaml_emit(&document, root);
        crux_yaml_destroy(&root);
        root = parse(document.data);
        assert_string_equal(crux_yaml_find(root, "a.b.1")->text, original);
        crux_yaml_destroy(&root);
        crux_text_free(&text);
        crux_text_free(&document);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(saved_forms_read_alike),
        cmocka_unit_test(aliases_and_merges_expand),
        cmocka_unit_test(slips_are_named_with_their_mend),
        cmocka_unit_test(limits_hold),
        cmocka_unit_test(set_changes_and_adds),
        cmocka_unit_test(values_are_checked),
        cmocka_unit_test(paths_follow_their_source),
        cmocka_unit_test(any_text_survives_writing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
