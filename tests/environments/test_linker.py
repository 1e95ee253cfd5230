"""Hold our model of the loader against the real one, on seeded random layouts."""

import random
import re
from pathlib import Path

import pytest

from cudnn_shim.environment.linker import Files, Loaded, Process
from cudnn_shim.system import loader
from tests.support import run

LINKS = {"app": ["liba.so", "libb.so"], "liba.so": ["libc1.so"], "libb.so": ["libc1.so"], "libc1.so": ["libd.so"]}
FOLDERS = ["one", "two", "two/below", "work", f"two/{loader.lib_token()}"]
ENTRIES = ["$ORIGIN", "${ORIGIN}/../one", "$ORIGIN/below", "$ORIGIN/$LIB", "", "../two", "{top}/one", "{top}/two/below"]


def search_path(chooser, top):
    return ":".join(chooser.choices(ENTRIES, k=chooser.randint(1, 3))).replace("{top}", str(top))


def lay_out(chooser, top):
    """Build a program, and copies of its libraries in random folders with random run paths. Return the program."""
    (top / "empty.c").write_text("int main(void) { return 0; }")
    run("gcc", "-c", "-fPIC", top / "empty.c", "-o", top / "empty.o")
    for folder in (*FOLDERS, "built"):
        (top / folder).mkdir(parents=True, exist_ok=True)
    for name in ("libd.so", "libc1.so", "libb.so", "liba.so", "app"):
        kind = ["-Wl,--allow-shlib-undefined"] if name == "app" else ["-shared", f"-Wl,-soname={name}"]
        linked = ["-Wl,--no-as-needed", *(top / "built" / other for other in LINKS.get(name, ()))]
        for folder in ("built", *chooser.sample(FOLDERS, 3)):
            tags = chooser.choice(["--enable-new-dtags", "--disable-new-dtags"])
            path = [f"-Wl,{tags},-rpath={search_path(chooser, top)}"] if chooser.random() < 0.8 else []
            if folder != "built" and chooser.random() < 0.25:
                (top / folder / name).symlink_to(top / "built" / name)
            else:
                run("gcc", top / "empty.o", *kind, *linked, *path, "-o", top / folder / name)
    return top / folder / "app"


@pytest.mark.parametrize("seed", range(25))
def test_the_model_takes_the_files_that_the_loader_takes(tmp_path, monkeypatch, seed):
    chooser = random.Random(seed)
    program = lay_out(chooser, tmp_path)
    monkeypatch.chdir(tmp_path / "work")
    for _ in range(4):
        monkeypatch.setenv("LD_LIBRARY_PATH", search_path(chooser, tmp_path) if chooser.random() < 0.7 else "")
        listing = run(program, env={"LD_TRACE_LOADED_OBJECTS": 1}).stdout
        real = {Path(path).resolve() for path in re.findall(r"(\S*lib(?:a|b|c1|d)\.so) \(0x", listing)}
        process = Process(files := Files())
        process.load(Loaded(program, files.read(program)))
        assert {one.path.resolve() for one in process.loaded[1:] if one.path.suffix == ".so"} == real
        assert {missing.name for missing in process.missing} == set(re.findall(r"(\S+) => not found", listing))
