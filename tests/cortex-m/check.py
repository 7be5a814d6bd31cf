"""Headers on a Cortex-M0+: they link to the stated size, need no more stack, and answer as `bohta predict` does."""

import csv
import io
import json
import math
import random
import re
import struct
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

HERE = Path(__file__).resolve().parent
BOHTA = sys.argv[1]
LINK = "arm-none-eabi-gcc -mcpu=cortex-m0plus -mthumb -Os -ffunction-sections -fdata-sections -Wl,--gc-sections"
QEMU = "qemu-system-arm -M microbit -nodefaults -nic none -display none -semihosting -kernel"
COLUMNS = ["heat", "light", "load", "door", "site", "when"]
TARGETS = ["wear", "alarm", "state"]
# A larger float header would not fit the board.
MOST_FLOAT_PARAMETERS = 20_000

Row = dict[str, Any]


def call(*command: object, folder: Path) -> str:
    done = subprocess.run(list(map(str, command)), cwd=folder, capture_output=True, text=True, check=False, timeout=600)
    assert done.returncode == 0, f"{command}: {done.stderr}"
    return done.stdout or done.stderr


def readings(count: int, seed: int) -> list[Row]:
    """Every kind of input: plain numbers with gaps, a long tail, a flag, many categories and dates."""
    draw = random.Random(seed)
    rows = []
    for _ in range(count):
        heat = round(draw.gauss(20, 4), 4)
        light = draw.randrange(4096)
        load = round(draw.lognormvariate(0, 2), 2)
        door = draw.choice(["open", "shut", "ajar"])
        site = draw.randrange(15)
        when = datetime(1968, 1, 1) + timedelta(minutes=draw.randrange(30_000_000))
        wear = 3 * math.sin(heat / 3) + light / 1500 + math.asinh(load) + (door == "open") + site % 3
        wear += when.month / 5 + when.hour / 12 + when.weekday() / 4 + draw.gauss(0, 0.3)
        cells = [heat, light, load, door, f"site {site}", when]
        row: Row = {name: None if draw.random() < 0.03 else cell for name, cell in zip(COLUMNS, cells, strict=True)}
        rows.append(row | {"wear": wear, "alarm": wear > 8, "state": "abc"[(wear > 6) + (wear > 9)]})
    return rows


def write_table(path: Path, rows: Sequence[Row]) -> None:
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, [*COLUMNS, *TARGETS])
        writer.writeheader()
        writer.writerows(rows)


def field(name: str, cell: Any) -> str:
    if isinstance(cell, datetime):
        return ".in_{} = model_date({}, {}, {}, {}, {}, {})".format(name, *cell.timetuple()[:6])
    gap = "NULL" if name in ["door", "site"] else "NAN"
    return f".in_{name} = {gap if cell is None else json.dumps(cell)}"


@dataclass
class Member:
    folder: Path
    place: int
    summary: dict[str, Any]
    rows: Sequence[Row]

    def export(self, precision: str) -> tuple[str, list[str]]:
        """Writes model.h, and returns its text and the predictions in that arithmetic."""
        for name in ["model.h", "model.json"]:
            flags = ["--member", self.place, "--precision", precision, "--out", name]
            call(BOHTA, "export", "run", *flags, folder=self.folder)
        printed = call(BOHTA, "predict", "model.json", "new.csv", folder=self.folder)
        return (self.folder / "model.h").read_text(), [
            row["prediction"] for row in csv.DictReader(io.StringIO(printed))
        ]

    def link(self, source: str, *libraries: str) -> set[str]:
        """Writes program.elf, and returns its symbols."""
        flags = ["-Wall", "-Werror", "-nostartfiles", "-T", HERE / "board.ld", "-I.", HERE / source, *libraries]
        call(*LINK.split(), *flags, "-o", "program.elf", folder=self.folder)
        return set(call("arm-none-eabi-nm", "--format=just-symbols", "program.elf", folder=self.folder).split())

    def run(self, header: str, *libraries: str) -> tuple[list[list[int]], set[str]]:
        """Each row's words, and the symbols of the program."""
        read = [name for name in COLUMNS if f" in_{name};" in header.replace("*", " ")]
        rows = [", ".join(field(name, row[name]) for name in read) for row in self.rows]
        (self.folder / "rows.h").write_text("".join(f"answer((model_row){{{row}}});\n" for row in rows))
        symbols = self.link("rows.c", *libraries)
        lines = call(*QEMU.split(), "program.elf", folder=self.folder).splitlines()
        return [[int(word, 16) for word in line.split()] for line in lines if re.fullmatch("[0-9a-f ]+", line)], symbols

    def check_int8(self) -> None:
        header, predictions = self.export("int8")
        stated = dict(re.findall(r"#define model_(\w+) \(?([-+.e\d]+)", header))
        # Without any library, a call to floating point, division or memset would not link.
        self.link("alone.c", "-nostdlib")
        text, data, *_ = call("arm-none-eabi-size", "program.elf", folder=self.folder).splitlines()[1].split()
        linked = int(text) + int(data)
        assert self.summary["bytes"] == int(stated["FLASH_BYTES"])
        assert linked <= self.summary["bytes"] <= 1.15 * linked, (linked, self.summary)

        words, _ = self.run(header)
        answers = [answer - (answer >> 31 << 32) for answer, _ in words]
        if "CLASSES" in stated:
            assert [self.labels()[answer] for answer in answers] == predictions
        else:
            origin = float(stated["ANSWER_ORIGIN"])
            assert answers == [round((float(cell) - origin) * float(stated["ANSWER_FACTOR"])) for cell in predictions]
        stack = max(stack for _, stack in words)
        assert stack <= int(stated["STACK_BYTES"]), (stack, stated)
        print(f"  {linked} of {self.summary['bytes']} bytes, {stack} of {stated['STACK_BYTES']} on the stack")

    def check_float(self) -> None:
        header, predictions = self.export("float")
        words, symbols = self.run(header, "-lm")
        assert not [symbol for symbol in symbols if re.match(r"__aeabi_(d|\w+2d)", symbol)], symbols
        assert ("asinhf" in symbols) == ("asinhf(" in header)
        for (word,), prediction in zip(words, predictions, strict=True):
            if "model_CLASSES" in header:
                assert self.labels()[word] == prediction
            else:
                assert abs(struct.unpack("f", struct.pack("I", word))[0] - float(prediction)) < 1e-4

    def labels(self) -> list[str]:
        target = json.loads((self.folder / "model.json").read_text())["encoding"]["target"]
        return list(target["classes"]["labels"])


def check(target: str, ignored: Sequence[str], flags: Sequence[str], places: Sequence[int]) -> None:
    print(target, *flags)
    rows = readings(40, 1)
    with TemporaryDirectory() as name:
        folder = Path(name)
        write_table(folder / "known.csv", readings(500, 0))
        write_table(folder / "new.csv", rows)
        ignore = ",".join([*ignored, *(other for other in TARGETS if other != target)])
        command = ["train", "known.csv", "--target", target, "--ignore", ignore, "--out", "run", "--json", *flags]
        front = json.loads(call(BOHTA, *command, folder=folder))["front"]
        for place in sorted({place % len(front) for place in places}):
            member = Member(folder, place, front[place], rows)
            member.check_int8()
            if front[place]["parameters"] <= MOST_FLOAT_PARAMETERS:
                member.check_float()


def main() -> None:
    adam = ["--scenario", "adam", "--generations", "30", "--set", "network.hidden=[5,4]", "--set"]
    quick = ["--set", "recipes.work=0.03", "--set", "recipes.folds=2", "--generations", "0"]
    check("wear", [], [*quick, "--max-bytes", "2048"], [0, -1])
    check("alarm", COLUMNS[2:], [*quick, "--max-bytes", "340"], [0, -1])
    check("state", ["when"], [*quick, "--max-bytes", "1024"], [0, -1])
    check("state", ["site"], [*quick, "--set", "network.width=8"], [0, -2, -1])
    check("wear", ["when"], [*quick, "--set", "network.width=8"], [1, -1])
    check("alarm", ["load"], [*adam, "network.activation=tanh"], [0])
    check("wear", ["load", "when"], [*adam, "network.activation=prelu"], [0])


if __name__ == "__main__":
    main()
