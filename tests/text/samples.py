"""Seeded text that is hard on a tokeniser."""

import random

PHRASES = """\
The quick brown fox doesn't jump; I'LL say we've, they'Re, it'ſ and O'Brien's HTTPServer iPhone ǅungla.
Größere Änderungen kosten 1.234,56 € – « déjà vu », mañana, Łódź, İstanbul, Tiếng Việt.
Съешь же ещё этих мягких французских булок. Ξεσκεπάζω την ψυχοφθόρα βδελυγμία.
今天天气很好，我们去公园散步吧。 日本語のテキストとカタカナ、ｶﾀｶﾅ。 다람쥐 헌 쳇바퀴에 타고파
नमस्ते दुनिया, क़िला १२३४ สวัสดีครับ น้ำ مَرْحَبًا بالعالم ١٢٣٤ שָׁלוֹם עולם தமிழ் កម្ពុជា
😀 🎉🎉 👩‍👩‍👧‍👦 👍🏽 🇯🇵 ❤️ 1️⃣ 🦙.cpp 𝔘𝔫𝔦 ½ ² Ⅻ
e\u0301 a\u0323\u0307 q\u0307\u0323 \u1112\u1161\u11ab \u212b \u2126 \uf900 \u0301 \u0338
for (size_t i=0; i<n; ++i) { x[i] += 0x7fff * y->z; } // snake_case https://a.b/c/?d=1&e=2 </div>
def f(self, *args): return {"k": [1, 22, 333, 4444, 1234567890]} #!/bin/sh ==== ---- <0x41> ▁ ▁a▁▁b
"""
WORDS = PHRASES.split()
GAPS = [" "] * 12 + ["", "", "", "  ", "    ", " " * 19, "\n", "\n\n", "\r\n", " \n ", "\t", "\n\t\t", "/\n"]
ODD_GAPS = [
    "\0",
    "\v",
    "\x1c",
    "\x7f",
    "\x85",
    "\xa0",
    "\xad",
    "\u180e",
    "\u2003",
    "\u200b",
    "\u2028",
    "\u3000",
    "\ufeff",
]


def sample(generator, n_words, extra_words=()):
    def word():
        whole = generator.choice(extra_words if extra_words and generator.random() < 0.3 else WORDS)
        return whole if generator.random() < 0.8 else whole[generator.randrange(len(whole)) :]

    def gap():
        return generator.choice(ODD_GAPS if generator.random() < 0.05 else GAPS)

    return gap() * generator.randrange(2) + "".join(word() + gap() for _ in range(n_words - 1)) + word()


def samples(seed, count=300, extra_words=()):
    generator = random.Random(seed)
    return ["", " ", "  ", "\n", *(sample(generator, generator.randint(1, 30), extra_words) for _ in range(count))]


def long_words(seed, length=5000):
    """Each is longer than the window that merging works in."""
    generator = random.Random(seed)
    alphabets = ["a", " ", "\n", "7", "A", "=", "ab", "eht", " \n", "天气很", "🎉", [w for w in WORDS if w.isalpha()]]
    return ["".join(generator.choices(alphabet, k=length)) for alphabet in alphabets]
