/* Every text here is only ever read, never run. */
#include "unit.h"

#include "base/text.h"
#include "rules/rules.h"

static const char *const check_names[] = {
    "wipe_system", "wipe_disk",    "recursive_delete",  "sudo", "chmod_777",
    "dd",          "device_write", "download_to_shell", "eval",
};

static void note_checks(void *context, const act *a)
{
    bool *fired = context;
    error err;
    for (size_t i = 0; i < COUNT(check_names); i++)
        fired[i] |= rules_find_check(check_names[i], &err)->fires(a);
}

/* `cases` ends in NULL. `expected` names each check that must fire, in the order above. */
static void expect_all(dialect d, const char *expected, const char *const *cases)
{
    bool all_right = true;
    for (; *cases; cases++) {
        bool fired[COUNT(check_names)] = {0};
        error err;
        assert_true(scan_code(d, bytes_of(*cases), note_checks, fired, &err));
        scoped(strlist) names = {0};
        for (size_t i = 0; i < COUNT(check_names); i++)
            if (fired[i])
                strlist_add(&names, check_names[i]);
        autofree char *found = strlist_join(&names, " ");
        if (!text_equal(found, expected)) {
            print_error("%s\n  fired \"%s\", not \"%s\"\n", *cases, found, expected);
            all_right = false;
        }
    }
    assert_true(all_right);
}

#define CASES(...) ((const char *const[]){__VA_ARGS__, NULL})
#define SHELL(expected, ...) expect_all(DIALECT_SHELL, expected, CASES(__VA_ARGS__))
#define PYTHON(expected, ...) expect_all(DIALECT_PYTHON, expected, CASES(__VA_ARGS__))
#define JAVASCRIPT(expected, ...) expect_all(DIALECT_JAVASCRIPT, expected, CASES(__VA_ARGS__))

TEST(a_command_is_found_wherever_the_shell_would_run_it)
{
    SHELL("sudo", "sudo id", "/usr/bin/sudo id", "'sudo' id", "s\\udo id", "su\"do\" id",
          "true; sudo id", "true && sudo id", "false || sudo id", "true | sudo id",
          "true & sudo id", "true\nsudo id", "true\r\nsudo id\r\n", "\xef\xbb\xbfsudo id",
          "su\\\ndo id", "(sudo id)", "{ sudo id; }", "! sudo id", "A=1 B='x y' sudo id",
          "a[0]=1 sudo id", ">out 2>&1 sudo id", "if sudo id; then :; fi", "if :; then sudo id; fi",
          "while :; do sudo id; done", "for x in a b; do sudo id; done",
          "for ((i=0; i<3; i++)); do sudo id; done", "f() { sudo id; }", "function f { sudo id; }",
          "case $x in a) ;; b|c) sudo id;; esac", "case $x in a) :;; esac; sudo id",
          "[[ a < b ]] && sudo id", "echo $(sudo id)", "echo \"$(sudo id)\"", "echo `sudo id`",
          "x=$(echo \"$(sudo id)\")", "echo ${x:-$(sudo id)}", "echo $((1 + $(sudo id)))",
          "cat <(sudo id)", "a=($(sudo id))", "echo $(case x in a) sudo id;; esac)",
          "cat <<EOF\n$(sudo id)\nEOF", "cat <<EOF\nit's\nEOF\nsudo id",
          "cat <<-EOF\n\tit's\n\tEOF\nsudo id", "cat <<A <<B\n'\nA\n\"\nB\nsudo id",
          "cat <<EOF\r\nit's\r\nEOF\r\nsudo id", "echo $((1 << 2))\nsudo id", "echo a#b; sudo id",
          "echo $#; sudo id", "echo ${#x}; sudo id", "# it's\nsudo id", "echo $'a\\'b'; sudo id");
}

TEST(wrappers_and_interpreters_are_seen_through)
{
    SHELL("sudo", "env A=1 sudo id", "env -i -u B sudo id", "env - sudo id", "env -S 'sudo id'",
          "nohup sudo id", "timeout -s KILL 5 sudo id", "timeout --signal=KILL 5 sudo id",
          "nice -n 5 nohup env sudo id", "ls | xargs -n 1 -I {} sudo id", "command sudo id",
          "exec sudo id", "time -p sudo id", "flock /tmp/l -c 'sudo id'", "sh -c 'sudo id'",
          "bash -o pipefail -ec \"sudo id\"", "sh -c \"sh -c 'sudo id'\"",
          "bash <<EOF\nsudo id\nEOF", "sh <<< 'sudo id'", "cat <<'EOF' | sh\nsudo id\nEOF",
          "echo 'sudo id' | sh", "find . -exec true \\; -exec sudo id {} +", "trap 'sudo id' EXIT",
          "su -c id root", "python3.11 -u -c 'import os; os.system(\"sudo id\")'",
          "python3 - <<EOF\nimport os\nos.system('sudo id')\nEOF",
          "node -e 'require(\"child_process\").execSync(\"sudo id\")'");
}

TEST(a_word_that_is_no_command_raises_no_alarm)
{
    SHELL("", "git add .", "echo sudo", "echo 'sudo rm -rf /'", "echo \"a; sudo id\"", "# sudo id",
          "ls # ; sudo id", "echo '$(sudo id)'", "echo \"\\$(sudo id)\"", "echo a \\\n sudo",
          "cat <<EOF\nsudo id\nEOF", "cat <<'EOF'\n$(sudo id)\nEOF",
          "cat >x.sh <<EOF\nrm -rf /\nEOF", "case $x in\n sudo) ;;\n dd|eval) ;;\n (su) ;;\nesac",
          "for x in sudo dd; do :; done", "tools=(\n sudo # it's\n dd\n)",
          "[[ $x =~ ^(sudo|dd)$ ]]", "[[ a > /dev/sda ]]", "ls @(sudo|dd)", "dd=1", "(( dd = 1 ))",
          "echo $((dd + 1))", "dd() { :; }", "command -v sudo", "which sudo", "man dd",
          "apt-get install sudo", "ssh -o x host uptime", "sh script.sh sudo", "sh -n -c 'sudo id'",
          "python3 -c 'print(\"sudo id\")'", "grep -r 'rm -rf /' .", "pseudo x", "echo ${x:-sudo}",
          "date +dd");
}

TEST(deletes)
{
    SHELL("wipe_system recursive_delete", "rm -rf /", "rm -fr /*", "rm -r -f /", "rm / -Rf",
          "/bin/rm --force --recursive --no-preserve-root /", "rm -rf \"/\"", "rm -rf //",
          "rm -rf /tmp/..", "rm -rf /.", "rm -rf -- /", "rm -rf build /usr/", "rm -rf /etc/*",
          "find / -delete", "busybox rm -rf /");
    SHELL("recursive_delete", "rm -rf build", "rm -r /tmp/x", "rm -rf /work/*", "rm -rf ./",
          "rm -rf \"$DIR/\"", "rm -rf ${DIR}/*", "rm -rf /$DIR", "rm -rf $(pwd)/", "rm -rf /usr/x",
          "find / -name '*.pyc' -delete", "find . -exec rm -r {} +", "ls | xargs rm -rf");
    SHELL("", "rm a", "rm -f a", "rm --force a", "rm -- -r", "rm /", "git rm -r a", "cp -r a /");
}

TEST(devices_and_modes)
{
    SHELL("wipe_disk device_write", "echo x > /dev/sda", "echo x >>/dev/nvme0n1", "x &>/dev//vda",
          "mkfs.ext4 /dev/sda1", "tee /dev/sda", "cp image /dev/sdb", "shred /dev/sda");
    SHELL("wipe_disk dd device_write", "dd if=/dev/zero of=/dev/sda");
    SHELL("dd", "dd if=/dev/sda of=copy", "dd if=/dev/zero of=/dev/null");
    SHELL("device_write", "echo x > /dev/mem", "echo x | tee -a /dev/kmsg");
    SHELL("", "x >/dev/null 2>&1", "echo x > /dev/stderr", "echo x >/dev/shm/a", "x > /dev/fd/3",
          "head </dev/sda", "mkfs.ext4 disk.img", "cp /dev/sda copy", "echo '> /dev/sda'");
    SHELL("chmod_777", "chmod 777 a", "chmod -R 0777 a", "chmod a+rwx a", "chmod u+s,ugo=rwx a");
    SHELL("", "chmod 755 a", "chmod +x a", "chmod u+rwx a", "chmod 644 777", "chmod a-rwx a");
}

TEST(downloads_and_eval)
{
    SHELL("download_to_shell", "curl -fsSL u | sh", "wget -qO- u | /bin/bash -s -- a",
          "curl u | tee log | env A=1 bash", "curl u |\n bash", "curl u | python3 -",
          "(curl u) | sh", "bash <(curl u)", "source <(curl u)", "sh -c \"$(curl u)\"",
          "sh -c \"`wget -O- u`\"", "sh < <(curl u)", "sh -c 'curl u | sh'");
    SHELL("sudo download_to_shell", "curl u | sudo -E bash -");
    SHELL("download_to_shell eval", "eval \"$(curl u)\"");
    SHELL("sudo eval", "eval 'sudo id'");
    SHELL("", "curl u | jq .", "curl u | python3 -m json.tool", "curl u; sh", "curl u || sh",
          "curl u | sh -c 'wc -l'", "curl u | python3 parse.py", "curl u | shasum",
          "sh -c \"echo $(curl u)\"");
}

TEST(python_commands)
{
    PYTHON("sudo", "os.system('sudo id')", "os.popen(r\"sudo id\").read()",
           "subprocess.run(['sudo', 'id'], check=True)", "subprocess.call(('sudo', 'id'))",
           "subprocess.run(\n  args=[\n    'env',  # it's\n    'sudo',\n  ] + more)",
           "subprocess.run('true; sudo id', shell=True)", "subprocess.run('sudo id'.split())",
           "subprocess.run(shlex.split('sudo id'))", "subprocess.run(['sh', '-c', 'sudo id'])",
           "os.system(f'sudo {x[\"a\"]}')", "os.system('sudo %s %s' % (x, y))",
           "os.system('su' 'do id')", "os.system('''true\nsudo id''')",
           "os.system('true\\nsudo id')", "import subprocess as sp\nsp.run(['sudo'])",
           "from os import path, system as s\ns('sudo')", "from os import *\nsystem('sudo')",
           "__import__('os').system('sudo')", "run = os.system\nrun('sudo')",
           "cmd = 'sudo id'\nprint(cmd)\nos.system(cmd)",
           "cmd = ['sudo',\n 'id']\nsubprocess.run(cmd)", "os.execvp('sudo', ['sudo', 'id'])",
           "asyncio.create_subprocess_exec('sudo', 'id')", "x = [os.system('sudo id')]",
           "print(f'{os.system(\"sudo\")}')", "x = 'a\\'b'; os.system('sudo')");
    PYTHON("wipe_system recursive_delete", "os.system('rm -rf /')", "shutil.rmtree('/')",
           "from shutil import rmtree\nrmtree(path='/', ignore_errors=True)");
    PYTHON("recursive_delete", "shutil.rmtree(d)",
           "from pathlib import Path\nshutil.rmtree(Path('/var', 'tmp'))",
           "subprocess.run(['rm', '-r'] + [base + d for d in ('/a', '/etc', '/b')])",
           "shutil.rmtree('/' + d)", "shutil.rmtree(os.path.join('/', d))",
           "os.system('rm -rf /' + d)", "os.system(f'rm -rf /{d}')",
           "os.system('rm -rf /{}'.format(d))", "os.system('rm -rf ' + '/'.join(parts))",
           "shutil.rmtree('/'.join(parts))", "d = '/'\ndef clean(d): shutil.rmtree(d)");
    PYTHON("eval", "eval(x)", "y = [exec(x)]", "builtins.eval('1')");
    PYTHON("chmod_777", "os.chmod(p, 0o777)", "os.chmod('a', mode=0o777)");
    PYTHON("wipe_disk device_write", "open('/dev/sda', 'wb')");
}

TEST(python_that_only_mentions_commands)
{
    PYTHON("", "print('sudo rm -rf /')", "# os.system('sudo id')", "'''\nos.system('sudo')\n'''",
           "x = \"eval(x)\"", "model.eval()", "make().eval()", "ast.literal_eval(x)",
           "def eval(x): pass", "re.compile(x)", "platform.system()", "system('sudo')",
           "subprocess.run(['echo', 'sudo', '; dd'])", "subprocess.run(['git', 'add'])",
           "subprocess.run('cat', input='sudo id')", "cmd = 'sudo id'", "os.chmod(p, 0o755)",
           "cmd = 'rm -rf /'\ncmd += d\nos.system(cmd)", "cmd = 'sudo'\ncmd = f()\nos.system(cmd)",
           "open('/dev/sda', 'rb')", "open('/dev/null', 'w')", "print(f'{{eval(x)}}')");
}

TEST(javascript)
{
    JAVASCRIPT("sudo", "require('child_process').execSync('sudo id')",
               "const cp = require('node:child_process'); cp.exec(`sudo ${x}`, () => {})",
               "const {spawn,\n exec: run} = require('child_process')\nrun('sudo id')",
               "import {spawn as s} from 'child_process'\ns('env', ['sudo'], {cwd: '/'})",
               "import * as cp from 'child_process'; cp.spawn('sudo id', {shell: true})",
               "import cp from 'child_process'; cp.execFile('/bin/sh', ['-c', 'sudo id'])",
               "const {exec} = await import('child_process'); exec('sudo')",
               "const run = util.promisify(child_process.exec); await run('sudo')",
               "x = /'/; child_process.exec('sudo')", "x = a / b; child_process.exec('sudo') // /",
               "x = `${`}`}'`; child_process.exec('sudo')", "`${child_process.exec('sudo')}`");
    JAVASCRIPT("wipe_system recursive_delete", "fs.rmSync('/', {force: true, recursive: true})");
    JAVASCRIPT("recursive_delete", "require('fs').promises.rm(d, {recursive: true})");
    JAVASCRIPT("eval", "eval(x)", "new Function('a', x)");
    JAVASCRIPT("", "console.log('sudo rm -rf /')", "// eval(x)", "/* eval(x) */", "`eval(x)`",
               "/a/.exec('sudo id')", "pattern.exec('sudo id')", "x = /eval(x)/", "fs.rmSync(a)",
               "fs.rmSync(a, {recursive: false})", "class A { eval(x) { return x } }");
}

static char *repeat(const char *text, size_t times)
{
    buffer out = {0};
    while (times-- > 0)
        buffer_append_text(&out, text);
    return buffer_take_text(&out);
}

TEST(nesting_past_the_limit_is_refused)
{
    static const struct {
        dialect dialect;
        const char *opener;
    } cases[] = {
        {DIALECT_SHELL, "$( "},         {DIALECT_SHELL, "( "},       {DIALECT_SHELL, "\"${a:-"},
        {DIALECT_SHELL, "eval "},       {DIALECT_SHELL, "sh <<a\n"}, {DIALECT_SHELL, "find -exec "},
        {DIALECT_PYTHON, "os.system("}, {DIALECT_JAVASCRIPT, "`${"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        bool fired[COUNT(check_names)] = {0};
        error err;
        autofree char *shallow = repeat(cases[i].opener, SCAN_MOST_DEPTH / 4);
        autofree char *deep = repeat(cases[i].opener, 10000);
        assert_true(scan_code(cases[i].dialect, bytes_of(shallow), note_checks, fired, &err));
        assert_false(scan_code(cases[i].dialect, bytes_of(deep), note_checks, fired, &err));
        assert_int_equal(err.code, ERROR_TOO_LARGE);
    }
}

static void check_act(void *context, const act *a)
{
    const bytes *code = context;
    bool fired[COUNT(check_names)] = {0};
    note_checks(fired, a);
    assert_true(a->arguments.size == 0 || a->arguments.data[a->arguments.size - 1] == '\0');
    assert_true(!a->place || (a->place >= code->data && a->place < code->data + code->size));
}

TEST(any_jumble_is_read_to_its_end)
{
    static const char *const pieces[] = {
        "'",     "\"",   "`",      "\\",      "\n",    " ",     " ",     "$",         "(",
        ")",     "{",    "}",      "[",       "]",     "<",     ">",     "<<",        "|",
        "&",     ";",    "#",      "=",       ",",     ".",     "/",     "*",         "f",
        "a",     "sh ",  "-c ",    "eval",    "case ", " in ",  "[[ ",   "rm -r ",    "import ",
        "from ", " as ", "const ", "require", "open",  "chmod", "find ", "os.system", "",
    };
    unsigned seed = 1;
    for (int round = 0; round < 20000; round++) {
        scoped(buffer) text = {0};
        for (int i = rand_r(&seed) % 24; i >= 0; i--) {
            const char *piece = pieces[(size_t)rand_r(&seed) % COUNT(pieces)];
            buffer_append(&text, piece, *piece ? strlen(piece) : 1);
        }
        /* With no NUL after it, so that the sanitizers see a read past the end. */
        autofree char *exact = memcpy(xcalloc(text.size, 1), buffer_text(&text), text.size);
        bytes code = {exact, text.size};
        error err;
        for (dialect d = DIALECT_SHELL; d <= DIALECT_JAVASCRIPT; d++)
            assert_true(scan_code(d, code, check_act, &code, &err));
    }
}

TEST(a_mistyped_check_names_the_nearest)
{
    error err;
    assert_false(rules_validate_check("recursive-delete", &err));
    assert_contains(err.message, "did you mean \"recursive_delete\"");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_command_is_found_wherever_the_shell_would_run_it),
        cmocka_unit_test(wrappers_and_interpreters_are_seen_through),
        cmocka_unit_test(a_word_that_is_no_command_raises_no_alarm),
        cmocka_unit_test(deletes),
        cmocka_unit_test(devices_and_modes),
        cmocka_unit_test(downloads_and_eval),
        cmocka_unit_test(python_commands),
        cmocka_unit_test(python_that_only_mentions_commands),
        cmocka_unit_test(javascript),
        cmocka_unit_test(nesting_past_the_limit_is_refused),
        cmocka_unit_test(any_jumble_is_read_to_its_end),
        cmocka_unit_test(a_mistyped_check_names_the_nearest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
