/* libedit does the editing. Added here: pastes, signals, and keys that were pressed while the model was writing. */
#include "editor.h"

#include <histedit.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "failure.h"
#include "signals.h"

enum { HISTORY_LENGTH = 1000 };

/* On request, a terminal marks where pasted text starts and ends. */
#define MARK_PASTES "\033[?2004h"
#define STOP_MARKING_PASTES "\033[?2004l"
#define PASTE_START "\033[200~"
#define PASTE_END L"\033[201~"

struct editor {
    EditLine *line;
    History *history;
    FILE *screen;
    bool marks_pastes;
    bool is_interrupted, is_garbled; /* of the message being typed */
    int n_typed_ahead; /* bytes left of those that were waiting at its prompt; negative once a later one is read */
};

static const char *const bindings[][2] = {
    {PASTE_START, "paste"},        {"\033\r", "break-line"},
    {"\033\n", "break-line"},      {"^@", "end-typed-ahead"},
    {"^I", "ed-insert"},           {"^R", "em-inc-search-prev"},
    {"^W", "ed-delete-prev-word"}, {"\033[3~", "ed-delete-next-char"},
    {"\033[1;5C", "em-next-word"}, {"\033[1;5D", "ed-prev-word"},
};

static struct editor *editor_of(EditLine *line)
{
    void *editor;
    el_get(line, EL_CLIENTDATA, &editor);
    return editor;
}

/* ---- Keys ---- */

static void mark_pastes(const struct editor *editor, const char *request)
{
    if (editor->marks_pastes) {
        fputs(request, editor->screen);
        fflush(editor->screen);
    }
}

/*
 * False at Ctrl-C, and once the terminal has gone. libedit's own signal handling is not used, since it passes each
 * signal on to the whole process group.
 */
static bool read_byte(struct editor *editor, char *byte)
{
    while (!(editor->is_interrupted |= signals_take_interrupt())) {
        if (signals_take_resumption()) { /* the shell has set the terminal up for itself */
            el_set(editor->line, EL_PREP_TERM, 0);
            el_set(editor->line, EL_PREP_TERM, 1);
            mark_pastes(editor, MARK_PASTES);
            el_set(editor->line, EL_REFRESH);
        }
        if (signals_wait_for_input(STDIN_FILENO)) {
            editor->n_typed_ahead--;
            return read(STDIN_FILENO, byte, 1) == 1;
        }
        el_resize(editor->line);
    }
    return false;
}

static int read_character(EditLine *line, wchar_t *character)
{
    struct editor *editor = editor_of(line);
    mbstate_t state = {0};
    for (char byte; read_byte(editor, &byte);) {
        size_t length = mbrtowc(character, &byte, 1, &state);
        if (length == (size_t)-1) { /* the byte that showed it may still be a key, such as Enter */
            editor->is_garbled = true;
            state = (mbstate_t){0};
            length = (unsigned char)byte < 0x80 ? mbrtowc(character, &byte, 1, &state) : length;
        }
        if (length <= 1)
            return 1;
    }
    return 0;
}

/* ---- Commands ---- */

static void insert(EditLine *line, wchar_t character)
{
    el_winsertstr(line, (wchar_t[]){character, L'\0'});
}

/* All that is pasted is text, and none of it keys. */
static unsigned char paste(EditLine *line, int key)
{
    (void)key;
    size_t matched = 0; /* of the end mark */
    for (wchar_t character, last = 0; PASTE_END[matched]; last = character) {
        if (read_character(line, &character) != 1)
            return CC_EOF;
        if (character != PASTE_END[matched]) {
            for (size_t i = 0; i < matched; i++)
                insert(line, PASTE_END[i]);
            matched = 0;
        }
        if (character == PASTE_END[matched])
            matched++;
        else if (character != L'\n' || last != L'\r')
            insert(line, character == L'\r' ? L'\n' : character);
    }
    return CC_REFRESH;
}

static unsigned char break_line(EditLine *line, int key)
{
    (void)key;
    insert(line, L'\n');
    return CC_REFRESH;
}

/* Linux keeps a Ctrl-D that comes while no line is being edited as a zero byte. */
static unsigned char end_typed_ahead(EditLine *line, int key)
{
    (void)key;
    const LineInfoW *typed = el_wline(line);
    return editor_of(line)->n_typed_ahead >= 0 && typed->lastchar == typed->buffer ? CC_EOF : CC_NORM;
}

static char *prompt(EditLine *line)
{
    (void)line;
    return "> ";
}

/* ---- The editor ---- */

static void configure(struct editor *editor)
{
    EditLine *line = editor->line;
    history(editor->history, &(HistEvent){0}, H_SETSIZE, HISTORY_LENGTH);
    el_set(line, EL_CLIENTDATA, editor);
    el_set(line, EL_GETCFN, read_character);
    el_set(line, EL_PROMPT, prompt);
    el_set(line, EL_EDITOR, "emacs");
    el_set(line, EL_HIST, history, editor->history);
    el_set(line, EL_SETTY, "-d", "-inlcr", "-icrnl", NULL); /* or a pasted CRLF could not be told from two lines */
    el_wset(line, EL_ADDFN, L"paste", L"Insert pasted text", paste);
    el_wset(line, EL_ADDFN, L"break-line", L"Start a new line of the message", break_line);
    el_wset(line, EL_ADDFN, L"end-typed-ahead", L"End the input", end_typed_ahead);
    for (size_t i = 0; i < sizeof bindings / sizeof *bindings; i++)
        el_set(line, EL_BIND, bindings[i][0], bindings[i][1], NULL);

    const char *terminal = "dumb";
    el_get(line, EL_TERMINAL, &terminal);
    editor->marks_pastes = isatty(fileno(editor->screen)) && strcmp(terminal, "dumb") != 0;
}

ingot_status editor_open(struct editor **editor, ingot_error *err)
{
    if (!setlocale(LC_CTYPE, "C.UTF-8"))
        return FAIL(err, INGOT_UNSUPPORTED, "a chat needs the locale C.UTF-8, which this system lacks");
    struct editor *opened = *editor = calloc(1, sizeof *opened);
    if (!opened)
        return FAIL_NO_MEMORY(err);
    opened->screen = !isatty(STDERR_FILENO) && isatty(STDOUT_FILENO) ? stdout : stderr;
    if (!(opened->history = history_init()) || !(opened->line = el_init("ingot", stdin, opened->screen, stderr)))
        return FAIL_NO_MEMORY(err);
    configure(opened);
    return INGOT_OK;
}

void editor_close(struct editor *editor)
{
    if (!editor)
        return;
    mark_pastes(editor, STOP_MARKING_PASTES);
    if (editor->line)
        el_end(editor->line);
    if (editor->history)
        history_end(editor->history);
    free(editor);
}

/* NULL at the end of the input. Pastes stay marked afterwards, for one that comes during the answer. */
static const char *read_line(struct editor *editor)
{
    editor->is_interrupted = editor->is_garbled = false;
    signals_take_interrupt();
    signals_take_resumption();
    el_set(editor->line, EL_PREP_TERM, 1); /* before the prompt invites any key */
    ioctl(STDIN_FILENO, FIONREAD, &editor->n_typed_ahead);
    mark_pastes(editor, MARK_PASTES);
    int length;
    const char *typed = el_gets(editor->line, &length);
    if (!typed || editor->is_interrupted)
        fputc('\n', editor->screen);
    return editor->is_interrupted ? "" : typed;
}

ingot_status editor_read(struct editor *editor, struct text *message, ingot_error *err)
{
    message->length = 0;
    const char *typed;
    do {
        if (!(typed = read_line(editor)))
            return INGOT_OK;
    } while (!typed[strspn(typed, " \t\n")] && (editor->is_interrupted || !editor->is_garbled));

    TRY(text_append(message, typed, strlen(typed) + 1, err));
    message->length--;
    while (message->length > 0 && message->bytes[message->length - 1] == '\n')
        message->bytes[--message->length] = '\0';
    history(editor->history, &(HistEvent){0}, H_ENTER, message->bytes);
    return editor->is_garbled ? FAIL(err, INGOT_BAD_FILE, "what the terminal sent is not UTF-8") : INGOT_OK;
}
