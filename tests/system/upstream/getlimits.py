#!/usr/bin/python3
"""Stands in for the one program that coreutils' tests need and Debian does not install."""

import ctypes
import locale
import re
import subprocess

locale.setlocale(locale.LC_NUMERIC, "")
POINT = locale.localeconv()["decimal_point"]
macros = subprocess.check_output(["cpp", "-dM", "/dev/null"], text=True)
WORD = 8 * ctypes.sizeof(ctypes.c_long)
SIGNED = {"SCHAR": 8, "SHRT": 16, "INT": 32, "PID_T": 32, "OFF_T": 64, "INTMAX": 64}
SIGNED |= {"LONG": WORD, "SSIZE": WORD, "TIME_T": WORD}
UNSIGNED = {"UCHAR": 8, "UINT": 32, "UID_T": 32, "GID_T": 32, "UINTMAX": 64}
UNSIGNED |= {"ULONG": WORD, "SIZE": WORD}
(UNSIGNED if "__CHAR_UNSIGNED__" in macros else SIGNED)["CHAR"] = 8

for name, bits in SIGNED.items():
    limit = 2 ** (bits - 1)
    print(f"{name}_MAX={limit - 1}\n{name}_OFLOW={limit}")
    print(f"{name}_MIN={-limit}\n{name}_UFLOW={-limit - 1}")
for name, bits in UNSIGNED.items():
    print(f"{name}_MAX={2**bits - 1}\n{name}_OFLOW={2**bits}")
for name, value in re.findall(r"__((?:FLT|L?DBL)_M(?:IN|AX))__ \D*([\d.]+e[-+]\d+)", macros):
    print(f"{name}={value.replace('.', POINT)}")
