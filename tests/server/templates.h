/* Small chat templates, in the manner of each kind. */
#pragma once

#define TURNS(calls)                                                                                  \
    "{% for tool in tools or [] %}(tool {{ tool.function.name }}){% endfor %}{% for m in messages %}" \
    "({{ m.role }}){{ m.content }}{% for c in m.tool_calls %}" calls "{% endfor %}{% endfor %}(assistant)"
#define PLAIN "{% for m in messages %}({{ m.role }}){{ m.content }}{% endfor %}(assistant)"
#define STRICT                                                                         \
    "{% for m in messages %}{% if m.role != ['user', 'assistant'][loop.index0 % 2] %}" \
    "{{ raise_exception('Turns must alternate') }}{% endif %}{% endfor %}" PLAIN
#define THINKS PLAIN "<think>\n{% if enable_thinking is false %}</think>{% endif %}"
#define HERMES                                                                                                \
    TURNS("<tool_call>{\"name\": \"{{ c.function.name }}\", \"arguments\": {{ c.function.arguments | tojson " \
          "}}}</tool_call>")
#define MISTRAL TURNS("[TOOL_CALLS]{{ c.function.name }}[ARGS]{{ c.function.arguments | tojson }}")
#define LLAMA TURNS("{\"name\": \"{{ c.function.name }}\", \"parameters\": {{ c.function.arguments | tojson }}}")
#define MINICPM TURNS("<function name=\"{{ c.function.name }}\"></function>")
