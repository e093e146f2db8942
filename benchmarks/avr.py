"""Run an exported student on a simulated ATmega328P, the Arduino Uno's processor.

It needs Debian's gcc-avr, avr-libc and simavr. The tests use it too.
"""

import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

INSTALLED = all(map(shutil.which, ("avr-gcc", "avr-g++", "simavr")))
FLAGS = ["-mmcu=atmega328p", "-Os", "-Wall", "-Wextra", "-Wshadow", "-Werror", "-pedantic"]

# For each row it prints the label, the cycles and the scores' bits, and at the end the most RAM
# that was in use. The stack is measured by how much of a pattern in free RAM it overwrites.
DRIVER = """\
#include <avr/interrupt.h>
#include <avr/pgmspace.h>
#include <avr/sleep.h>
#include <string.h>

static const REAL rows[ROWS][COLUMNS] PROGMEM = {CELLS};
static volatile uint16_t laps;
extern uint8_t __heap_start;

ISR(TIMER1_OVF_vect) { laps++; }

static void put(char c)
{
    loop_until_bit_is_set(UCSR0A, UDRE0);
    UDR0 = c;
}

static void print(uint32_t number)
{
    put('<');
    for (int8_t shift = 28; shift >= 0; shift -= 4)
        put('A' + ((number >> shift) & 15));
    put('\\n');
}

int main(void)
{
    REAL x[COLUMNS], out[SCORES];
    for (uint8_t *cell = &__heap_start; (uint16_t)cell < SP; cell++)
        *(volatile uint8_t *)cell = 0xA5;
    UCSR0B = 1 << TXEN0;
    TIMSK1 = 1 << TOIE1;
    TCCR1B = 1 << CS10;
    for (int i = 0; i < ROWS; i++) {
        memcpy_P(x, rows[i], sizeof x);
        TCNT1 = laps = 0;
        TIFR1 = 1 << TOV1;
        sei();
        volatile int label = PREDICT;
        cli();
        uint32_t cycles = (uint32_t)laps << 16 | TCNT1, bits;
        print(label);
        print(cycles);
        model_scores(x, out);
        for (int k = 0; k < SCORES; k++) {
            memcpy(&bits, &out[k], sizeof bits);
            print(bits);
        }
    }
    uint8_t *unused = &__heap_start;
    while (*unused == 0xA5)
        unused++;
    print(RAMEND + 1 - RAMSTART - (unused - &__heap_start));
    sleep_mode(); /* With interrupts off, this ends the simulation. */
    return 0;
}
"""


@dataclass(frozen=True)
class Run:
    labels: Any
    scores: Any
    cycles: Any
    """For each row's label."""
    ram: int
    """The most bytes in use, by the whole program: its data, the row and the deepest stack."""


def _call(*command: Any) -> str:
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return done.stdout + done.stderr


def run(path: Path, X: Any, cpp: bool = False) -> Run:
    """Score rows that fit in flash beside the student, whose file is named ``model``."""
    source = path.read_text(encoding="utf-8")
    n_scores = int(re.findall(r"model_scores: .*, (\d+) number", source)[0])
    spell = {"nan": "NAN", "inf": "INFINITY", "-inf": "-INFINITY"}
    rows = (", ".join(spell.get(cell, cell) for cell in map(str, row)) for row in np.float32(X))
    words = {
        "REAL": "float" if "model_scores(const float" in source else "double",
        "ROWS": len(X),
        "COLUMNS": X.shape[1],
        "SCORES": n_scores,
        "PREDICT": "model_predict(x)" if "model_predict(" in source else "0",
        "CELLS": ",\n".join(f"{{{row}}}" for row in rows),
    }
    main, program = path.with_name("main.cpp" if cpp else "main.c"), path.with_name("main.elf")
    text = re.sub(rf"\b({'|'.join(words)})\b", lambda found: str(words[found[0]]), DRIVER)
    main.write_text(f'#include "{path.name}"\n{text}')
    compiler = ["avr-g++", "-std=gnu++11"] if cpp else ["avr-gcc", "-std=c99"]
    _call(*compiler, *FLAGS, main, "-o", program, "-lm")
    printed = re.findall(
        "<([A-P]{8})", _call("simavr", "-m", "atmega328p", "-f", "16000000", program)
    )
    digits = str.maketrans("ABCDEFGHIJKLMNOP", "0123456789abcdef")
    *numbers, ram = (int(word.translate(digits), 16) for word in printed)
    table = np.array(numbers, np.uint32).reshape(len(X), 2 + n_scores)
    return Run(table[:, 0].view(np.int32), table[:, 2:].view(np.float32), table[:, 1], ram)


def flash(path: Path) -> int:
    """The bytes of a least program that calls ``model_predict``, with the arithmetic it links."""
    main, program = path.with_name("least.c"), path.with_name("least.elf")
    main.write_text(
        f'#include "{path.name}"\n'
        "void *volatile row;\nint main(void) { return model_predict(row); }\n"
    )
    _call("avr-gcc", "-std=c99", *FLAGS, main, "-o", program, "-lm")
    text, data = _call("avr-size", program).splitlines()[1].split()[:2]
    return int(text) + int(data)
