"""The 8 kB letter model on a Cortex-M4, under QEMU. It needs gcc-arm-none-eabi and qemu-system-arm."""

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.common import kbench, row
from kbench import load_dataset, load_model

FLAGS = ["-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16", "-Os", "-std=c99"]
LINKING = ["--specs=nano.specs", "-nostartfiles", "-Wl,--gc-sections", "-T", "board.ld", "-lm"]
BOARD = """
ENTRY(reset)
SECTIONS {
    .text 0 : { KEEP(*(.vectors)) *(.text*) *(.rodata*) }
    .data 0x20000000 : { *(.data*) }
    .bss : { *(.bss*) }
}
"""
MAIN = """
#include "model.h"
#include "rows.h"
#define TOP ((unsigned *)0x20010000)
#define PAINT 0xdeadbeef

static void host(int operation, const void *argument) {
    register int r0 __asm__("r0") = operation;
    register const void *r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}

static void print(unsigned number) {
    char text[12] = {[10] = ' '}, *start = text + 10;
    do *--start = '0' + number % 10; while (number /= 10);
    host(4, start);
}

__attribute__((noinline)) static void predict_all(void) {
    float probabilities[MODEL_N_CLASSES];
    volatile unsigned *stack;
    __asm__("mov %0, sp" : "=r"(stack));
    for (int at = 1; at < 1000; at++) stack[-at] = PAINT;
    for (unsigned i = 0; i < sizeof rows / sizeof *rows; i++) print(PREDICT(rows[i], probabilities));
    int depth = 999;
    while (stack[-depth] == PAINT) depth--;
    print(4 * depth);
}

void reset(void) {
    *(volatile unsigned *)0xE000ED88 |= 0xF << 20; /* turns the floating-point unit on */
    predict_all();
    host(0x18, (void *)0x20026); /* exit */
}
__attribute__((section(".vectors"))) const void *const vectors[] = {TOP, (void *)reset};
"""


def build(folder: str, predict: str) -> tuple[int, int]:
    """The flash and the static RAM of the whole program."""
    sources = [f"-DPREDICT(row, p)={predict}", "main.c", "model.c", "-o", "program"]
    subprocess.run(["arm-none-eabi-gcc", *FLAGS, *sources, *LINKING], cwd=folder, check=True)
    sizes = subprocess.check_output(["arm-none-eabi-size", "program"], cwd=folder)
    text, data, bss = map(int, sizes.splitlines()[1].split()[:3])
    return text + data, data + bss


def main() -> None:
    X = load_dataset("letter").X_test
    with TemporaryDirectory() as folder:
        kbench("run", "letter", "--methods", "compact", "--max-bytes", "8000", folder=folder)
        print(kbench("export", "-o", "model.c", folder=folder))
        kbench("export", "-o", "model.npz", folder=folder)
        lines = ",\n".join(f"{{{', '.join(map(str, each))}}}" for each in X)
        Path(folder, "rows.h").write_text(f"static const float rows[][{X.shape[1]}] = {{{lines}}};")
        Path(folder, "main.c").write_text(MAIN)
        Path(folder, "board.ld").write_text(BOARD)
        bare = build(folder, "(unsigned)row[0]")
        flash, ram = build(folder, "model_predict(row, p)")
        qemu = [
            "qemu-system-arm",
            "-M",
            "mps2-an386",
            "-nographic",
            "-semihosting",
            "-kernel",
            "program",
        ]
        said = subprocess.run(qemu, cwd=folder, capture_output=True, check=True, timeout=120).stderr
        *labels, stack = map(int, said.split()[-len(X) - 1 :])
        same = (labels == load_model(Path(folder, "model.npz")).choose(X)).sum()
    row("flash, bytes", "static RAM", "stack", "labels as in Python", header=True)
    row(flash - bare[0], ram - bare[1], stack, f"{same} of {len(X)}")
